"""Sorts events by time in bounded memory: an external sort in a temporary SQLite database."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from math import inf

import msgspec

from askwho.services.connectors.core.scratch import scratch_database
from askwho.shared.contracts.events import TYPES, Answer, Event, Question, stamped, type_of

_SCHEMA = "CREATE TABLE events (at REAL, follows INT, post INT, version REAL, event BLOB)"

_MOVE_EDITS = """
CREATE INDEX versions ON events (post, version) WHERE post != 0;
UPDATE events SET at = version WHERE post != 0 AND version > at AND follows = 0 AND EXISTS (
    SELECT 1 FROM events AS older WHERE older.post = events.post AND older.version < events.version
);
UPDATE events SET at = (SELECT at FROM events AS dated WHERE dated.rowid = events.follows)
WHERE follows != 0;
"""

# Among events about one subject at one time, each undated one goes a microsecond after the last.
_SEPARATE_TIES = """
UPDATE events SET at = at + ties.earlier * 1e-6 FROM (
    SELECT id, follows, sum(follows != 0) OVER tie - (first_value(follows) OVER tie != 0) AS earlier
    FROM (
        SELECT rowid AS id, at, follows, subject_of(event) AS subject FROM events
        WHERE at IN (SELECT at FROM events WHERE follows != 0)
    )
    WHERE subject NOT NULL WINDOW tie AS (PARTITION BY at, subject ORDER BY id)
) AS ties WHERE events.rowid = ties.id AND ties.follows != 0 AND ties.earlier > 0
"""
# For the types whose later event replaces an earlier one: the fields that name what it is about.
_SUBJECT_FIELDS = {
    "user": ("user_id",),
    "question": ("question_id",),
    "close": ("question_id",),
    "accept": ("question_id",),
    "vote": ("vote_id",),
    "delete": ("question_id", "answer_id"),
}

# sqlite3 binds None and bytes several times slower than numbers and bytearrays, so 0 is "none".
_Row = tuple[float, int, int, float, bytearray]
_BATCH_ROWS = 128
# Faster than `type_of`, in the loop that every event passes.
_TYPE_NAMES = {struct: name for name, struct in TYPES.items()}
_decode = msgspec.msgpack.Decoder(Event).decode


@contextmanager
def in_time_order(events: Iterable[Event], counts: Counter[str]) -> Iterator[Iterator[Event]]:
    """All of `events`, which are read and counted by type on entry.

    Ties keep their order. A post's first version goes at its `created_at`, and later ones at their
    `updated_at`. An event without `created_at` follows the one before it, and is given its time;
    or a microsecond more than an earlier event about the same subject, so that their order shows.
    """
    with scratch_database(_SCHEMA, page_size=32768) as database:
        sort = _ExternalSort(database, counts)
        sort.add_all(events)
        yield sort.sorted_events()


class _ExternalSort:
    def __init__(self, database: sqlite3.Connection, counts: Counter[str]) -> None:
        self._database = database
        self._counts = counts
        self._is_sorted = True
        self._has_edits = False
        self._has_undated = False

    def add_all(self, events: Iterable[Event]) -> None:
        rows = self._rows(events)
        while batch := list(islice(rows, _BATCH_ROWS)):
            self._database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", batch)

    def sorted_events(self) -> Iterator[Event]:
        order = "rowid"
        if self._has_edits:
            self._database.executescript(_MOVE_EDITS)
        if self._has_undated:
            self._database.create_function("subject_of", 1, _subject_of, deterministic=True)
            self._database.execute(_SEPARATE_TIES)
        if self._has_edits or self._has_undated or not self._is_sorted:
            # An index sorts the times without copying the events' text.
            self._database.execute("CREATE INDEX times ON events (at)")
            order = "at, rowid"
        rows = self._database.execute(f"SELECT at, follows, event FROM events ORDER BY {order}")
        for at, follows, data in rows:
            yield stamped(_decode(data), at) if follows else _decode(data)

    def _rows(self, events: Iterable[Event]) -> Iterator[_Row]:
        encode_into = msgspec.msgpack.Encoder().encode_into
        at, last_dated = -inf, 0
        for number, event in enumerate(events, 1):
            self._counts[_TYPE_NAMES[type(event)]] += 1
            if event.created_at:
                before, at, last_dated = at, event.created_at.timestamp(), number
                self._is_sorted &= before <= at
            elif last_dated:
                self._has_undated = True
            post, version = 0, 0.0
            if isinstance(event, (Question, Answer)):
                answer_id = event.answer_id if isinstance(event, Answer) else None
                post = hash((event.community, event.question_id, answer_id))
                version = event.updated_at.timestamp() if event.updated_at else -inf
                self._has_edits |= version > at
            data = bytearray()
            encode_into(event, data)
            yield at, 0 if event.created_at else last_dated, post, version, data


def _subject_of(data: bytes) -> str | None:
    event = _decode(data)
    if not (fields := _SUBJECT_FIELDS.get(type_of(event))):
        return None
    return repr([type_of(event), event.community, *(getattr(event, name) for name in fields)])
