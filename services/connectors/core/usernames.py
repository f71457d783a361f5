"""Tracks who holds each username, so that a late event can't undo a rename or a takeover."""

import hashlib
from datetime import datetime

from msgspec import Struct

from askwho.services.connectors.core.building import build
from askwho.services.connectors.core.note_cache import NoteCache
from askwho.shared.contracts.events import Event


class Username(Struct):
    """Digests of a person's usernames, and when the current one was first and last seen."""

    current: str
    since: datetime
    seen_at: datetime
    former: tuple[str, ...] = ()


class Usernames:
    """The usernames of one service, which is a key of a `user` event's `accounts`."""

    def __init__(self, notes: NoteCache, service: str, name_prefix: str = "") -> None:
        self._notes = notes
        self._service = service
        self._name_prefix = name_prefix

    def of(self, user_id: str) -> Username | None:
        return self._notes.get(self._person_key(user_id), Username)

    def holder(self, username: str) -> str | None:
        """The id of the person who was last seen with this username, if they still have it."""
        user_id = self._notes.get(self._name_key(digest(username)), str)
        known = self.of(user_id) if user_id else None
        return user_id if known and known.current == digest(username) else None

    def record(self, user_id: str, username: str, at: datetime) -> list[Event]:
        """The events for a person who had this username at `at` or later."""
        if self._notes.journal.is_erased(user_id):
            return []
        mark, known = digest(username), self.of(user_id)
        events = [self._event(user_id, at, username, name=self._name_prefix + username)]
        if known and at < known.seen_at:
            return events  # The deployment keeps the later one.
        holder = self.holder(username)
        if holder and holder != user_id and (theirs := self.of(holder)):
            if at < theirs.seen_at:
                return [self._event(user_id, at, "", name=self._name_prefix + username)]
            events.insert(0, self._event(holder, at, ""))
        if known is None:
            known = Username(mark, at, at)
        elif known.current != mark:
            known = Username(mark, at, at, tuple({*known.former, known.current} - {mark}))
        known.seen_at = at
        self._notes.put(self._person_key(user_id), known)
        self._notes.put(self._name_key(mark), user_id)
        return events

    def erase(self, user_id: str) -> None:
        if known := self.of(user_id):
            self._notes.delete(self._person_key(user_id))
            for key in map(self._name_key, (known.current, *known.former)):
                if self._notes.get(key, str) == user_id:
                    self._notes.delete(key)

    def _event(self, user_id: str, at: datetime, account: str, name: str | None = None) -> Event:
        fields = {"user_id": user_id, "name": name, "accounts": {self._service: account}}
        return build("user", self._notes.community, at, **fields)

    def _person_key(self, user_id: str) -> str:
        return f"{self._service}/username-of/{user_id}"

    def _name_key(self, mark: str) -> str:
        return f"{self._service}/holder-of/{mark}"


def digest(username: str) -> str:
    """Both Discourse and GitHub ignore letter case in a username."""
    return hashlib.sha256(username.lower().encode(errors="replace")).hexdigest()[:16]
