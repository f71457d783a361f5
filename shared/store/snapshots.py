"""Models' states, kept so that a restart needn't replay the whole journal. They are a cache."""

import io
from typing import Any, NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection, select

from askwho.shared.store.schema import communities, snapshots

_PART_BYTES = 1 << 26  # both databases refuse a value of a gigabyte
_ARRAY = 1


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


def save(connection: Connection, community: str, service: str, snapshot: Snapshot) -> None:
    """Store a snapshot in place of those of its generation."""
    key = {"community": community, "service": service, "generation": snapshot.generation}
    connection.execute(snapshots.delete().filter_by(**key))
    for part, start in enumerate(range(0, len(snapshot.data), _PART_BYTES)):
        data = snapshot.data[start : start + _PART_BYTES]
        row = key | {"part": part, "through": snapshot.through, "data": data}
        connection.execute(snapshots.insert(), row)


def load(connection: Connection, community: str, service: str, generation: int) -> Snapshot | None:
    rows = connection.execute(
        select(snapshots.c.through, snapshots.c.data)
        .filter_by(community=community, service=service, generation=generation)
        .order_by(snapshots.c.part)
    ).all()
    return Snapshot(generation, rows[0][0], b"".join(row[1] for row in rows)) if rows else None


def reach(connection: Connection, community: str, service: str, generation: int) -> int:
    """The entry up to which the stored snapshot goes, or 0."""
    through = select(snapshots.c.through).filter_by(
        community=community, service=service, generation=generation, part=0
    )
    return connection.scalar(through) or 0


def discard_before(connection: Connection, community: str, generation: int) -> None:
    older = snapshots.c.generation < generation
    connection.execute(snapshots.delete().filter_by(community=community).where(older))


def discard(connection: Connection, community: str, generation: int) -> None:
    connection.execute(snapshots.delete().filter_by(community=community, generation=generation))


def rebuilt(connection: Connection, service: str) -> list[str]:
    """The communities that have a snapshot of a later generation than the one in use."""
    later = select(snapshots.c.community).where(
        snapshots.c.community == communities.c.community,
        snapshots.c.service == service,
        snapshots.c.generation > communities.c.generation,
    )
    return list(connection.scalars(select(communities.c.community).where(later.exists())))
