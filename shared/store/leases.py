"""Fencing: one worker at a time may write for a service and a community."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection, bindparam, select

from askwho.shared.store.database import Database, insert_new
from askwho.shared.store.schema import leases

_HOLD = (
    leases.update()
    .where(
        leases.c.community == bindparam("of"),
        leases.c.service == bindparam("by"),
        leases.c.epoch == bindparam("since"),
    )
    .values(published_through=bindparam("through"))
)


class FencedError(Exception):
    """Another worker has taken the community over, so this one's write was refused."""


@dataclass
class Lease:
    """The right to write, until someone else takes it."""

    community: str
    service: str
    epoch: int
    published_through: int
    """All output up to this number has been delivered. `hold` stores it."""

    @classmethod
    def take(cls, database: Database, community: str, service: str) -> Self:
        """Take over from whoever had it."""
        key = {"community": community, "service": service}
        with database.write() as connection:
            insert_new(connection, leases, [key | {"epoch": 0, "published_through": 0}])
            database.read_key(connection)
            epoch, through = connection.execute(
                leases.update()
                .filter_by(**key)
                .values(epoch=leases.c.epoch + 1)
                .returning(leases.c.epoch, leases.c.published_through)
            ).one()
        return cls(community, service, epoch, through)

    def hold(self, connection: Connection) -> None:
        """Begin every write with this. Nobody can take over until the transaction ends."""
        values = {"of": self.community, "by": self.service, "since": self.epoch}
        if not connection.execute(_HOLD, values | {"through": self.published_through}).rowcount:
            raise FencedError(f"another {self.service} has taken over {self.community!r}")


def published_through(connection: Connection, community: str, service: str) -> int:
    """How far a service is known to have delivered its output."""
    mark = select(leases.c.published_through).filter_by(community=community, service=service)
    return connection.scalar(mark) or 0


def exclude(connection: Connection, community: str, service: str) -> None:
    """Wait for a service's transaction, and keep its next one waiting until this one ends."""
    key = {"community": community, "service": service}
    insert_new(connection, leases, [key | {"epoch": 0, "published_through": 0}])
    connection.execute(leases.update().filter_by(**key).values(epoch=leases.c.epoch))
