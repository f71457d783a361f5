"""Typed access to the notes that connectors store between requests, written on commit."""

from typing import Protocol, TypeVar

import msgspec

from askwho.services.connectors.core.journal import EmptyJournal, Journal

T = TypeVar("T")


class NoteStore(Protocol):
    """A deployment's notes, by community and key, and its journal.

    Notes hold nobody's text. One about a person must be removed by `erase_from_cache`.
    """

    def get(self, community: str, key: str) -> bytes | None: ...

    def find(self, community: str, prefix: str) -> dict[str, bytes]: ...

    def put_many(self, community: str, values: dict[str, bytes]) -> None:
        """An empty value deletes its key."""

    def journal(self, community: str) -> Journal: ...


class NoteCache:
    """One community's notes. Changes last only once committed, so that a request which fails can
    be made again with the same result. Without a store, they are kept in memory alone."""

    def __init__(self, store: NoteStore | None, community: str) -> None:
        self.community = community
        self.has_deployment = store is not None
        self.journal = EmptyJournal() if store is None else store.journal(community)
        self._store = store
        self._changes: dict[str, bytes] = {}

    def get(self, key: str, kind: type[T]) -> T | None:
        value = self._changes.get(key)
        if value is None and self._store is not None:
            value = self._store.get(self.community, key)
        return msgspec.json.decode(value, type=kind) if value else None

    def find(self, prefix: str, kind: type[T]) -> dict[str, T]:
        """The notes whose key starts with `prefix`, by the rest of their key."""
        stored = {} if self._store is None else self._store.find(self.community, prefix)
        return {
            key.removeprefix(prefix): msgspec.json.decode(value, type=kind)
            for key, value in (stored | self._changes).items()
            if value and key.startswith(prefix)
        }

    def put(self, key: str, value: object) -> None:
        self._changes[key] = msgspec.json.encode(value)

    def delete(self, key: str) -> None:
        self._changes[key] = b""

    def commit(self) -> None:
        if self._changes and self._store is not None:
            self._store.put_many(self.community, self._changes)
            self._changes = {}
