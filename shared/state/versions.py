"""Decides which of two changes to a value wins: last writer wins, or else the more private.

A change counts at the earlier of its own time and its first receipt, so a producer's fast clock
gains nothing. Where two changes tie, or can't be ordered, the more private value wins.
"""

from collections.abc import Callable, Hashable
from datetime import datetime
from math import inf
from typing import Any, Literal, NamedTuple, Self

MorePrivate = Callable[[Any, Any], Any]
"""Given two values, one that allows no more than either does."""


class Receipt(NamedTuple):
    """When askwho first got an event, and whether it came as history."""

    at: float = inf
    history: bool = False


class Version(NamedTuple):
    """When a change was made: from `at` to `until`, which differ for a time in whole seconds."""

    at: float
    until: float
    source: Literal["stated", "future", "undated", "undated history"] = "stated"
    stated: float = -inf

    @classmethod
    def of(cls, time: datetime | None, receipt: Receipt) -> Self:
        if time is None:
            return cls(receipt.at, receipt.at, "undated history" if receipt.history else "undated")
        stated = time.timestamp()
        if stated > receipt.at:
            return cls(receipt.at, receipt.at, "future", stated)
        return cls(stated, stated if time.microsecond else min(stated + 0.999999, receipt.at))

    def is_surely_after(self, other: Self) -> bool:
        """`other` must be the one that arrived first, here and below."""
        if self.source == "undated history":
            return other.source == "undated history"
        if self.source == other.source == "future" and self.stated <= other.stated:
            return False
        return self.at > other.until or (self.at == other.until and self.source != "stated")

    def may_be_after(self, other: Self) -> bool:
        # These two say only that the change was made at some time before its receipt.
        return other.source in ("future", "undated history") or self.until >= other.at

    def is_likely_after(self, other: Self) -> bool:
        """The best guess, for values of which none is more private. Arrival breaks a tie."""
        if self.source == other.source == "future":
            return self.stated >= other.stated
        return (self.at if other.source == "stated" else self.until) >= other.at > -inf or (
            self.at > other.at
        )


OLDEST = Version(-inf, -inf)
"""The version of a post that has no `updated_at`."""


class VersionedValues:
    """Values by key, each with the version that set it.

    >>> values = VersionedValues()
    >>> values.merge("opted_out", True, Version(5, 5), max)
    True
    >>> values.merge("opted_out", False, Version(5, 5), max), values.values
    (False, {'opted_out': True})
    """

    __slots__ = ("values", "versions")

    def __init__(self) -> None:
        self.values: dict[Any, Any] = {}
        self.versions: dict[Any, Version] = {}

    def merge(
        self, key: Hashable, value: Any, version: Version, more_private: MorePrivate | None = None
    ) -> bool:
        """Take a change, unless the one in place wins. Returns whether the value changed."""
        known, old = self.versions.get(key), self.values.get(key)
        if known is not None:
            if value == old and version.source == "undated history":
                return False  # it doesn't show that the value still held at any later time
            if more_private is None:
                if not version.is_likely_after(known):
                    return False
            elif not version.is_surely_after(known):
                if not version.may_be_after(known):
                    return False
                value = more_private(old, value)
                if value == old and version.source == "undated history":
                    return False
                version = max(known, version)
        self.values[key], self.versions[key] = value, version
        return known is None or value != old
