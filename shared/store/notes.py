"""What sources remember between requests. Erasure doesn't look here: keep people out of it."""

from sqlalchemy import select

from askwho.shared.store.database import Database, insert_new
from askwho.shared.store.schema import notes


class Notes:
    """Durable values by community and key. Each call blocks."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def get(self, community: str, key: str) -> bytes | None:
        with self.database.read() as connection:
            return connection.scalar(select(notes.c.value).filter_by(community=community, key=key))

    def put(self, community: str, key: str, value: bytes) -> None:
        with self.database.write() as connection:
            insert_new(connection, notes, [{"community": community, "key": key, "value": value}])
            connection.execute(
                notes.update().filter_by(community=community, key=key).values(value=value)
            )
