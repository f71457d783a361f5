"""A keyed hash of each erased person's id, which keeps their later events out for good."""

from sqlalchemy import Connection, bindparam, func, select

from askwho.shared.store.schema import tombstones

_c = tombstones.c
_AFTER = select(_c.digest, _c.seq).where(
    _c.community == bindparam("community"), _c.seq > bindparam("after")
)


def add(connection: Connection, community: str, digest: bytes, seq: int, now: float) -> None:
    row = {"community": community, "digest": digest, "seq": seq, "erased_at": now}
    connection.execute(tombstones.insert(), row)


def exists(connection: Connection, digest: bytes) -> bool:
    return connection.execute(select(_c.seq).filter_by(digest=digest)).first() is not None


def since(connection: Connection, community: str, after: int = 0) -> dict[bytes, int]:
    """The digest of each person erased after an entry, and the entry that erased them."""
    return dict(connection.execute(_AFTER, {"community": community, "after": after}).all())


def first_erased_at(connection: Connection, community: str, after: int) -> float | None:
    """The time of the first erasure after an entry."""
    first = select(func.min(_c.erased_at)).where(_c.community == community, _c.seq > after)
    at: float | None = connection.scalar(first)
    return at
