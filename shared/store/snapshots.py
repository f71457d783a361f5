"""Models' states, kept so that a restart needn't replay the whole journal. They are a cache."""

import io
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection, Select, func, select

from askwho.shared.store.database import Database, insert
from askwho.shared.store.leases import Lease
from askwho.shared.store.schema import communities, snapshots

# SQLite has one writer at a time, so a snapshot goes in parts that hold nobody up for long.
_PART_BYTES = 1 << 18
_ARRAY = 1
_c = snapshots.c


class Snapshot(NamedTuple):
    """A model's state after the journal's entry `through`, as `pack` gave it."""

    generation: int
    through: int
    data: bytes


def pack(state: dict[str, Any]) -> bytes:
    """Nested arrays and plain values as one npz archive, which has checksums and no pickles."""
    arrays: dict[str, Any] = {}

    def set_aside(value: np.ndarray | np.generic) -> object:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := str(len(arrays))] = value
        return msgspec.msgpack.Ext(_ARRAY, name.encode())

    outline = msgspec.msgpack.encode(state, enc_hook=set_aside)
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, outline=np.frombuffer(outline, np.uint8), **arrays)
    return file.getvalue()


def unpack(data: bytes) -> dict[str, Any]:
    """The state that was packed. Raises if the data is damaged."""
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        state: dict[str, Any] = msgspec.msgpack.decode(
            arrays["outline"].tobytes(), ext_hook=lambda _, name: arrays[bytes(name).decode()]
        )
    return state


def parts(community: str, service: str, snapshot: Snapshot) -> Iterator[dict[str, Any]]:
    """The rows of a snapshot, for `put`."""
    starts = range(0, len(snapshot.data), _PART_BYTES)
    key = {"community": community, "service": service, "generation": snapshot.generation}
    for part, start in enumerate(starts):
        data = snapshot.data[start : start + _PART_BYTES]
        yield key | {"through": snapshot.through, "part": part, "parts": len(starts), "data": data}


def put(connection: Connection, row: dict[str, Any]) -> None:
    insert(connection, snapshots, [row])


def replace(
    database: Database, lease: Lease, snapshot: Snapshot, pause: Callable[[], object]
) -> None:
    """Store a snapshot in place of the lease holder's others, with a pause after each part."""
    with database.read() as connection:
        own = select(*snapshots.primary_key).filter_by(
            community=lease.community, service=lease.service
        )
        old = connection.execute(own.where(_c.generation <= snapshot.generation)).all()
    # One with the very same key is in the way. It was of no use, or there would be no new one.
    clashing = [key for key in old if (key.generation, key.through) == snapshot[:2]]
    steps = chain(
        ((_remove, key._asdict()) for key in clashing),
        ((put, row) for row in parts(lease.community, lease.service, snapshot)),
        ((_remove, key._asdict()) for key in old if key not in clashing),
    )
    for step, values in steps:
        with database.write() as connection:
            lease.hold(connection)
            step(connection, values)
        pause()


def _remove(connection: Connection, key: dict[str, Any]) -> None:
    connection.execute(snapshots.delete().filter_by(**key))


def load(connection: Connection, community: str, service: str, generation: int) -> Snapshot | None:
    """The latest whole snapshot."""
    rows = connection.execute(
        select(_c.through, _c.data)
        .filter_by(community=community, service=service, generation=generation)
        .where(_c.through == _latest(community, service, generation).scalar_subquery())
        .order_by(_c.part)
    ).all()
    return Snapshot(generation, rows[0][0], b"".join(row[1] for row in rows)) if rows else None


def reach(connection: Connection, community: str, service: str, generation: int) -> int:
    """The entry up to which the latest whole snapshot goes, or 0."""
    return connection.scalar(_latest(community, service, generation)) or 0


def _latest(community: str, service: str, generation: int) -> Select[int]:
    each = snapshots.alias()
    return (
        select(each.c.through)
        .filter_by(community=community, service=service, generation=generation)
        .group_by(each.c.through)
        .having(func.count() == func.max(each.c.parts))
        .order_by(each.c.through.desc())
        .limit(1)
    )


def discard_before(connection: Connection, community: str, generation: int) -> None:
    connection.execute(
        snapshots.delete().filter_by(community=community).where(_c.generation < generation)
    )


def discard(connection: Connection, community: str, generation: int) -> None:
    connection.execute(snapshots.delete().filter_by(community=community, generation=generation))


def discard_of(connection: Connection, community: str, service: str) -> None:
    connection.execute(snapshots.delete().filter_by(community=community, service=service))


def rebuilt(connection: Connection, service: str) -> list[str]:
    """The communities that have a snapshot of a later generation than the one in use."""
    later = select(snapshots.c.community).where(
        snapshots.c.community == communities.c.community,
        snapshots.c.service == service,
        snapshots.c.generation > communities.c.generation,
    )
    return list(connection.scalars(select(communities.c.community).where(later.exists())))
