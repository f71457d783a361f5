"""Finds a community's damaged cells and sets them aside, as dead letters."""

import os
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Column, Connection, select

from askwho.shared.contracts.dead_letters import DeadLetter
from askwho.shared.store import cells, dead_letters, journal, leases, ledger, schema
from askwho.shared.store.database import Database
from askwho.shared.store.dead_letters import Mentions

_CHECKED: tuple[tuple[Column[Any], Column[Any], Callable[[bytes], object]], ...] = (
    (schema.journal.c.event, schema.journal.c.seq, journal.decode_event),
    (schema.journal.c.facts, schema.journal.c.seq, journal.decode_facts),
    (schema.recommendations.c.record, schema.recommendations.c.number, ledger.decode_record),
    (schema.recommendations.c.verdicts, schema.recommendations.c.number, ledger.decode_verdicts),
)


def set_aside_damage(database: Database, community: str, now: float) -> list[str]:
    """Returns the names of the cells. A lost event may then be sent again, and is no repeat."""
    names = []
    for column, key, decoder in _CHECKED:
        with database.read() as connection:
            database.allow_pauses(connection)
            found = list(_damaged(connection, community, column, key, decoder))
        for number, data in found:
            names.append(cells.name(column, community, number))
            payload = data if isinstance(data, bytes) else str(data).encode()
            letter = DeadLetter(names[-1], "damaged", payload, datetime.fromtimestamp(now, UTC))
            mentions = Mentions.find(payload, is_cut=True)
            mentions.communities.add(community)
            with database.write() as connection:
                leases.exclude(connection, community, "profiler")
                _add_row_ids(connection, community, key, number, mentions)
                dead_letters.add(connection, [dead_letters.Refusal(letter, mentions, history=True)])
                row = key.table.update().filter_by(community=community).where(key == number)
                connection.execute(row.values(_replacement(connection, community, column, number)))
    return names


def _damaged(
    connection: Connection,
    community: str,
    column: Column[Any],
    key: Column[Any],
    decoder: Callable[[bytes], object],
) -> Iterator[tuple[int, Any]]:
    rows = select(key, column).where(key.table.c.community == community)
    for number, data in connection.execute(rows.execution_options(yield_per=1000)):
        if data and cells.decode(decoder, data, column, community, number) is None:
            yield number, data


def _add_row_ids(
    connection: Connection, community: str, key: Column[Any], number: int, mentions: Mentions
) -> None:
    """The damage may be in the ids themselves, by which a later deletion finds the letter."""
    own = select(key.table).filter_by(community=community).where(key == number)
    row = connection.execute(own).mappings().one()
    found = {"question_id": mentions.questions, "answer_id": mentions.answers}
    for name, ids in (found | {"user_id": mentions.users}).items():
        ids.update(filter(None, [row.get(name)]))


def _replacement(
    connection: Connection, community: str, column: Column[Any], number: int
) -> dict[str, Any]:
    if column is schema.journal.c.event:
        event = journal.stand_in(connection, community, number)
        columns = journal.event_columns(event, getattr(event, "question_id", None))
        return columns | {"key": os.urandom(16)}
    return {column.name: None if column.nullable else b""}
