"""Decodes stored cells. One that is damaged is reported, and does not stop the reader."""

import logging
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec

from askwho.shared import metrics

log = logging.getLogger(__name__)

T = TypeVar("T")

damaged: set[str] = set()
"""The damaged cells that this process has met."""


def decode(decoder: Callable[[bytes], T], data: Any, *location: object) -> T | None:
    """The cell's value, or None if it is damaged. `location` is a column, and the row's key."""
    try:
        return decoder(data)
    except (msgspec.DecodeError, TypeError, UnicodeError):
        if (cell := name(*location)) not in damaged:
            log.error("the stored cell %r is damaged; `askwho rebuild` sets it aside", cell)
            damaged.add(cell)
            metrics.DAMAGED_CELLS.set(len(damaged))
        return None


def forget(names: Iterable[str]) -> None:
    """These have been set aside, perhaps by another process."""
    damaged.difference_update(names)
    metrics.DAMAGED_CELLS.set(len(damaged))


def name(*location: object) -> str:
    return "/".join(map(str, location))
