"""Typed access to the notes that connectors store between requests, written on commit."""

from typing import Protocol, TypeVar

import msgspec

T = TypeVar("T")


class NoteStore(Protocol):
    """Durable values by community and key. Erasure doesn't visit them: they must name no one."""

    def get(self, community: str, key: str) -> bytes | None: ...

    def find(self, community: str, prefix: str) -> dict[str, bytes]: ...

    def put_many(self, community: str, values: dict[str, bytes]) -> None: ...


class NoteCache:
    """One community's notes, typed. Changes last only once committed, so that a request which
    fails can be made again with the same result."""

    def __init__(self, notes: NoteStore, community: str) -> None:
        self.community = community
        self._notes = notes
        self._changes: dict[str, bytes] = {}

    def get(self, key: str, kind: type[T]) -> T | None:
        value = self._changes.get(key) or self._notes.get(self.community, key)
        return msgspec.json.decode(value, type=kind) if value else None

    def find(self, prefix: str, kind: type[T]) -> dict[str, T]:
        """The notes whose key starts with `prefix`, by the rest of their key."""
        values = self._notes.find(self.community, prefix) | self._changes
        return {
            key.removeprefix(prefix): msgspec.json.decode(value, type=kind)
            for key, value in values.items()
            if key.startswith(prefix)
        }

    def put(self, key: str, value: object) -> None:
        self._changes[key] = msgspec.json.encode(value)

    def commit(self) -> None:
        if self._changes:
            self._notes.put_many(self.community, self._changes)
            self._changes = {}
