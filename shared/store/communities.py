"""The list of communities, with each one's mode and its generation of models."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from askwho.shared.errors import InvalidEventError
from askwho.shared.store.database import insert_new
from askwho.shared.store.schema import communities

_GET = select(communities.c.mode, communities.c.generation, communities.c.rebuilt_through).where(
    communities.c.community == bindparam("community")
)


class Community(NamedTuple):
    mode: str | None = None
    generation: int = 0
    rebuilt_through: int = 0


def names(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(communities.c.community)))


def exists(connection: Connection, community: str) -> bool:
    return connection.execute(_GET, {"community": community}).first() is not None


def get(connection: Connection, community: str) -> Community:
    return Community(*connection.execute(_GET, {"community": community}).first() or ())


def register(connection: Connection, community: str, limit: int) -> None:
    """Add a community if it is new. Raises `InvalidEventError` if there are `limit` already."""
    if exists(connection, community):
        return
    if connection.execute(select(func.count()).select_from(communities)).scalar_one() >= limit:
        raise InvalidEventError(f"no room for another community: `max_communities` is {limit}")
    row = {"community": community, "generation": 0, "rebuilt_through": 0}
    insert_new(connection, communities, [row])


def change(connection: Connection, community: str, **values: object) -> None:
    connection.execute(communities.update().filter_by(community=community).values(**values))
