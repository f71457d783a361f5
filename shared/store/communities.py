"""The list of communities, with each one's mode and its generation of models."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from askwho.shared.errors import CommunityLimitError, NotFoundError
from askwho.shared.settings import Mode
from askwho.shared.store.database import Database, insert_new
from askwho.shared.store.schema import communities


class Community(NamedTuple):
    mode: Mode | None = None
    generation: int = 0
    rebuilt_through: int = 0
    late_posts: int = 0
    late_at: float = 0
    load_version: int = 0


_GET = select(*(communities.c[name] for name in Community._fields)).where(
    communities.c.community == bindparam("community")
)


def names(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(communities.c.community)))


def exists(connection: Connection, community: str) -> bool:
    return connection.execute(_GET, {"community": community}).first() is not None


def require(connection: Connection, community: str) -> None:
    if not exists(connection, community):
        known = ", ".join(map(repr, names(connection)[:10])) or "none yet"
        raise NotFoundError(f"there is no community {community!r} (there are: {known})")


def get(connection: Connection, community: str) -> Community:
    return Community(*connection.execute(_GET, {"community": community}).first() or ())


def register(connection: Connection, community: str, limit: int) -> None:
    """Add a community if it is new. Raises `CommunityLimitError` if there are `limit` already."""
    if exists(connection, community):
        return
    if connection.execute(select(func.count()).select_from(communities)).scalar_one() >= limit:
        raise CommunityLimitError(f"no room for another community: `max_communities` is {limit}")
    insert_new(connection, communities, [{"community": community, **Community()._asdict()}])


def register_all(database: Database, wanted: set[str], limit: int) -> None:
    """Add all that are new or, with an `CommunityLimitError`, none."""
    with database.read() as connection:
        new = [community for community in sorted(wanted) if not exists(connection, community)]
    if new:
        with database.write() as connection:
            for community in new:
                register(connection, community, limit)


def change(connection: Connection, community: str, **values: object) -> None:
    connection.execute(communities.update().filter_by(community=community).values(**values))


def add_late_posts(connection: Connection, community: str, count: int, now: float) -> None:
    change(connection, community, late_posts=communities.c.late_posts + count, late_at=now)


def note_load_change(connection: Connection, community: str) -> None:
    change(connection, community, load_version=communities.c.load_version + 1)


def modes(connection: Connection) -> dict[str, Mode | None]:
    """What `set_mode` has stored for each community."""
    return dict(connection.execute(select(communities.c.community, communities.c.mode)).all())


def set_mode(database: Database, community: str, mode: Mode, limit: int) -> None:
    """A community may be given its mode before its first event."""
    with database.write() as connection:
        register(connection, community, limit)
        change(connection, community, mode=mode)
