"""Each person's settings, folded from `user` events in any order."""

from collections import defaultdict
from dataclasses import dataclass
from math import inf
from typing import Any

from askwho.shared import text
from askwho.shared.contracts.events import Accounts, User, seconds
from askwho.shared.state.versions import MorePrivate, Receipt, Version, VersionedValues

# Each setting, and which of two values wins when their order is unknown.
_SETTINGS: dict[str, MorePrivate | None] = {
    "name": None,
    "interests": None,
    "bot": max,
    "suspended": max,
    "opted_out": max,
    "away_until": max,
    "daily_limit": min,
}
_EXCLUSIONS = ("opted_out", "suspended")
_NO_ACCOUNTS = Accounts()
_UNKNOWN_RECEIPT = Receipt()


@dataclass(frozen=True, slots=True)
class Member:
    """One person's settings."""

    name: str | None = None
    accounts: Accounts = _NO_ACCOUNTS
    groups: tuple[str, ...] = ()
    interests: tuple[str, ...] = ()
    bot: bool = False
    suspended: bool = False
    opted_out: bool = False
    away_until: float = -inf
    daily_limit: int | None = None
    updated_at: float = -inf

    def may_see(self, audience: tuple[str, ...]) -> bool:
        return not audience or not set(audience).isdisjoint(self.groups)


class _MemberVersions:
    """One person's settings, each with the version that set it.

    An undated row of an imported file may be of any age. So it does nothing where it says what
    the last import said, and it ends no opt-out, suspension or removal from a group.
    """

    __slots__ = ("_accounts", "_groups", "_imported", "_listed", "_settings", "_updated_at")

    def __init__(self) -> None:
        self._settings, self._accounts = VersionedValues(), VersionedValues()
        self._groups = VersionedValues()
        self._listed: Version | None = None  # the latest whole list of groups
        self._imported: dict[str, Any] = {}
        self._updated_at = -inf

    def apply(self, event: User, receipt: Receipt) -> Member:
        version = Version.of(event.created_at, receipt)
        for name, more_private in _SETTINGS.items():
            if (value := self._news(event, name, version)) is None:
                continue
            if value or name not in _EXCLUSIONS or _may_lift(self._settings, name, version):
                self._settings.merge(name, value, version, more_private)
        if accounts := self._news(event, "accounts", version):
            for name in Accounts.__struct_fields__:
                if (account := getattr(accounts, name)) is not None:
                    self._accounts.merge(name, account, version)
        self._change_groups(event, version)
        self._updated_at = max(self._updated_at, version.at)
        values: dict[str, Any] = self._settings.values | {
            "accounts": Accounts(**self._accounts.values)
            if self._accounts.values
            else _NO_ACCOUNTS,
            "groups": tuple(group for group, is_in in self._groups.values.items() if is_in),
            "away_until": seconds(self._settings.values.get("away_until")),
        }
        return Member(**values, updated_at=self._updated_at)

    def _news(self, event: User, name: str, version: Version) -> Any:
        """A field's value, or None if it is absent or only repeats the last import."""
        value = getattr(event, name)
        if value is not None and version.source == "undated history":
            if self._imported.get(name) == value:
                return None
            self._imported[name] = value
        return value

    def _change_groups(self, event: User, version: Version) -> None:
        groups, listed = self._groups, self._news(event, "groups", version)
        changes = {} if listed is None else dict.fromkeys(groups.values, False)
        changes |= dict.fromkeys((*(listed or ()), *(event.add_groups or ())), True)
        changes |= dict.fromkeys(event.remove_groups or (), False)
        for group, is_in in changes.items():
            if group not in groups.values and self._listed and version.source != "undated history":
                groups.merge(group, False, self._listed)  # that list left it out
            if not is_in or _may_lift(groups, group, version):
                groups.merge(group, is_in, version, min)
        if listed is not None:
            self._listed = max(self._listed or version, version)


def _may_lift(values: VersionedValues, key: str, version: Version) -> bool:
    """Undated history may end only what an earlier row of the same import began."""
    return version.source != "undated history" or values.versions.get(key, version) == version


_UNKNOWN = Member()


class Roster:
    """One community's members. Anyone whom no event has described has the default settings."""

    def __init__(self) -> None:
        self.has_groups = False
        """Whether anyone has ever been in a group."""
        self._versions: defaultdict[str, _MemberVersions] = defaultdict(_MemberVersions)
        self._members: dict[str, Member] = {}
        self._interested: defaultdict[tuple[str, ...], dict[str, str]] = defaultdict(dict)

    def __getitem__(self, user_id: str) -> Member:
        return self._members.get(user_id, _UNKNOWN)

    def apply(self, event: User, receipt: Receipt = _UNKNOWN_RECEIPT) -> None:
        user_id = event.user_id
        for interest in self[user_id].interests:
            self._interested[tuple(text.words(interest))].pop(user_id, None)
        member = self._members[user_id] = self._versions[user_id].apply(event, receipt)
        self.has_groups |= bool(member.groups)
        for interest in member.interests:
            self._interested[tuple(text.words(interest))][user_id] = interest

    def interested_in(self, title: str | None, tags: tuple[str, ...]) -> dict[str, str]:
        """Who declared an interest that is one of the tags or stands in the title, and which."""
        if not self._interested:
            return {}
        words = text.words(title or "")
        phrases = [tuple(text.words(tag)) for tag in tags]
        phrases += [tuple(words[n : n + size]) for size in (3, 2, 1) for n in range(len(words))]
        found: dict[str, str] = {}
        for phrase in filter(None, phrases):
            found = self._interested.get(phrase, {}) | found
        return found
