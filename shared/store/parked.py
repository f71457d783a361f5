"""Ranking batches on which a community's notifier failed, kept for a retry."""

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select

from askwho.shared.contracts.batches import RankingBatch
from askwho.shared.store import cells
from askwho.shared.store.database import insert_new
from askwho.shared.store.routes import without_tag_text
from askwho.shared.store.schema import parked

_decode = msgspec.msgpack.Decoder(RankingBatch).decode


def add(connection: Connection, batch: RankingBatch) -> None:
    ranked = [replace(each, ranking=without_tag_text(each.ranking)) for each in batch.ranked]
    # Batches that begin alike may end differently, so each is filed under its last entry.
    row = {
        "community": batch.community,
        "last": _last(batch),
        "batch": msgspec.msgpack.encode(replace(batch, ranked=ranked)),
    }
    insert_new(connection, parked, [row])


def remove(connection: Connection, batch: RankingBatch) -> None:
    connection.execute(parked.delete().filter_by(community=batch.community, last=_last(batch)))


def communities(connection: Connection) -> set[str]:
    return set(connection.scalars(select(parked.c.community).distinct()))


def batches(connection: Connection, community: str) -> list[RankingBatch]:
    stored = select(parked.c.batch).filter_by(community=community).order_by(parked.c.last)
    found = (
        cells.decode(_decode, data, "parked", community) for data in connection.scalars(stored)
    )
    return list(filter(None, found))


def erase(connection: Connection, community: str, user_id: str) -> None:
    for batch in batches(connection, community):
        ranked = [replace(r, ranking=r.ranking.without({user_id})) for r in batch.ranked]
        remove(connection, batch)
        add(connection, replace(batch, ranked=ranked))


def _last(batch: RankingBatch) -> int:
    return batch.first + len(batch.clocks) - 1
