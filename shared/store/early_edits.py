"""Edits that came before their question. They wait here, outside the journal."""

from collections.abc import Collection

import msgspec
from sqlalchemy import Connection, select

from askwho.shared.contracts.batches import Arrival
from askwho.shared.contracts.events import Question, seconds
from askwho.shared.store import cells
from askwho.shared.store.database import in_parts, insert_new
from askwho.shared.store.schema import early_edits

_c = early_edits.c
_decode = msgspec.msgpack.Decoder(Arrival).decode


def add(connection: Connection, arrival: Arrival, due_at: float | None) -> None:
    edit = arrival.event
    assert isinstance(edit, Question)
    row = {
        "community": edit.community,
        "question_id": edit.question_id,
        "updated_at": seconds(edit.updated_at),
        "user_id": edit.user_id,
        "due_at": due_at,
        "arrival": msgspec.msgpack.encode(arrival),
    }
    insert_new(connection, early_edits, [row])


def question_ids(connection: Connection, community: str, due_by: float | None = None) -> set[str]:
    found = select(_c.question_id).filter_by(community=community)
    return set(connection.scalars(found if due_by is None else found.where(_c.due_at <= due_by)))


def communities_due(connection: Connection, now: float) -> set[str]:
    return set(connection.scalars(select(_c.community).where(_c.due_at <= now)))


def of_question(connection: Connection, community: str, question_id: str) -> list[Arrival]:
    own = select(_c.arrival).filter_by(community=community, question_id=question_id)
    stored = connection.scalars(own.order_by(_c.updated_at))
    found = (cells.decode(_decode, data, "early_edits", community, question_id) for data in stored)
    return list(filter(None, found))


def remove(connection: Connection, community: str, ids: Collection[str]) -> None:
    for part in in_parts(list(ids)):
        own = early_edits.delete().filter_by(community=community)
        connection.execute(own.where(_c.question_id.in_(part)))


def erase(connection: Connection, community: str, user_id: str) -> None:
    connection.execute(early_edits.delete().filter_by(community=community, user_id=user_id))
