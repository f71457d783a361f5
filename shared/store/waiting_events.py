"""Events of a community whose profiler can't be loaded. They wait here, in order."""

import msgspec
from sqlalchemy import Connection, bindparam, func, select

from askwho.shared.contracts.batches import EventBatch
from askwho.shared.store import cells, leases
from askwho.shared.store.database import insert
from askwho.shared.store.schema import waiting_events

_c = waiting_events.c
_decode = msgspec.msgpack.Decoder(EventBatch).decode
_NUMBERS = select(_c.number).where(_c.community == bindparam("community")).order_by(_c.number)


def add(connection: Connection, batch: EventBatch) -> None:
    leases.exclude(connection, batch.community, "profiler")  # so that no two take one number
    last = connection.scalar(select(func.max(_c.number)).filter_by(community=batch.community))
    row = {
        "community": batch.community,
        "number": (last or 0) + 1,
        "batch": msgspec.msgpack.encode(batch),
    }
    insert(connection, waiting_events, [row])


def communities(connection: Connection) -> list[str]:
    return list(connection.scalars(select(_c.community).distinct()))


def numbers(connection: Connection, community: str) -> list[int]:
    return list(connection.scalars(_NUMBERS, {"community": community}))


def load(connection: Connection, community: str, number: int) -> EventBatch | None:
    data = connection.scalar(select(_c.batch).filter_by(community=community, number=number))
    return data and cells.decode(_decode, data, "waiting_events", community, number)


def remove(connection: Connection, community: str, number: int) -> None:
    connection.execute(waiting_events.delete().filter_by(community=community, number=number))
