"""Puts any number of events in time order, in bounded memory."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import inf

import msgspec

from askwho.services.sources.scratch import scratch_database
from askwho.shared.events import Answer, Event, Question, seconds, stamped, type_of

_SCHEMA = "CREATE TABLE events (at REAL, follows INT, post INT, version REAL, event BLOB)"

_MOVE_EDITS = """
CREATE INDEX versions ON events (post, version) WHERE post NOT NULL;
UPDATE events SET at = version WHERE post NOT NULL AND version > at AND follows IS NULL AND EXISTS (
    SELECT 1 FROM events AS older WHERE older.post = events.post AND older.version < events.version
);
UPDATE events SET at = (SELECT at FROM events AS dated WHERE dated.rowid = events.follows)
WHERE follows > 0;
"""

_Row = tuple[float, int | None, int | None, float | None, bytes]


@contextmanager
def in_time_order(events: Iterable[Event], counts: Counter[str]) -> Iterator[Iterator[Event]]:
    """All of `events`, which are read and counted by type on entry.

    Ties keep their order. A post's first version goes at its `created_at`, and later ones at their
    `updated_at`. An event without `created_at` follows the one before it, and is given its time.
    """
    with scratch_database(_SCHEMA) as database:
        spool = _Spool(database, counts)
        spool.fill(events)
        yield spool.drain()


class _Spool:
    def __init__(self, database: sqlite3.Connection, counts: Counter[str]) -> None:
        self._database = database
        self._counts = counts
        self._is_sorted = True
        self._has_edits = False

    def fill(self, events: Iterable[Event]) -> None:
        self._database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", self._rows(events))

    def drain(self) -> Iterator[Event]:
        order = "rowid"
        if self._has_edits:
            self._database.executescript(_MOVE_EDITS)
        if self._has_edits or not self._is_sorted:
            # Sorting an index leaves the text where it lies.
            self._database.execute("CREATE INDEX times ON events (at)")
            order = "at, rowid"
        decode = msgspec.msgpack.Decoder(Event).decode
        rows = self._database.execute(f"SELECT at, follows, event FROM events ORDER BY {order}")
        for at, follows, data in rows:
            yield stamped(decode(data), at) if follows else decode(data)

    def _rows(self, events: Iterable[Event]) -> Iterator[_Row]:
        encode = msgspec.msgpack.Encoder().encode
        at, last_dated = -inf, 0
        for number, event in enumerate(events, 1):
            self._counts[type_of(event)] += 1
            if event.created_at:
                before, at, last_dated = at, event.created_at.timestamp(), number
                self._is_sorted &= before <= at
            post = version = None
            if isinstance(event, Question | Answer):
                answer_id = event.answer_id if isinstance(event, Answer) else None
                post = hash((event.community, event.question_id, answer_id))
                version = seconds(event.updated_at)
                self._has_edits |= version > at
            yield at, None if event.created_at else last_dated, post, version, encode(event)
