"""What people have said of themselves, or an operator of them, folded from `user` events."""

from collections import defaultdict
from dataclasses import dataclass

from askwho.shared import text
from askwho.shared.contracts.events import User, seconds
from askwho.shared.state.threads import VersionedFields

_FIELDS = tuple(name for name in User.__struct_fields__ if name not in ("community", "user_id"))


@dataclass(frozen=True, slots=True)
class Member:
    """One person's settings."""

    name: str | None = None
    groups: tuple[str, ...] = ()
    interests: tuple[str, ...] = ()
    bot: bool = False
    suspended: bool = False
    opted_out: bool = False
    away_until: float = float("-inf")
    daily_limit: int | None = None
    updated_at: float = float("-inf")

    def may_see(self, audience: tuple[str, ...]) -> bool:
        return not audience or not set(audience).isdisjoint(self.groups)


_UNKNOWN = Member()


class Roster:
    """One community's members. Anyone whom no event has described has the default settings."""

    def __init__(self) -> None:
        self._fields: defaultdict[str, VersionedFields] = defaultdict(VersionedFields)
        self._members: dict[str, Member] = {}
        self._interested: defaultdict[tuple[str, ...], dict[str, str]] = defaultdict(dict)

    def __getitem__(self, user_id: str) -> Member:
        return self._members.get(user_id, _UNKNOWN)

    def apply(self, event: User) -> None:
        user_id, fields = event.user_id, self._fields[event.user_id]
        for interest in self[user_id].interests:
            self._interested[tuple(text.words(interest))].pop(user_id, None)
        fields.merge(event, _FIELDS, seconds(event.created_at), ties=True)
        values = dict(fields.values)
        values["updated_at"] = seconds(values.pop("created_at", None))
        values["away_until"] = seconds(values.get("away_until"))
        self._members[user_id] = Member(**values)
        for interest in self[user_id].interests:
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
