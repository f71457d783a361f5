"""The `notes` table: connectors' state between requests."""

from sqlalchemy import func, select

from askwho.shared.store.database import Database, in_parts, insert_new
from askwho.shared.store.journal_view import JournalView
from askwho.shared.store.schema import notes


class Notes:
    """Durable values by community and key. Each call blocks."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def get(self, community: str, key: str) -> bytes | None:
        with self.database.read() as connection:
            value: bytes | None = connection.scalar(
                select(notes.c.value).filter_by(community=community, key=key)
            )
        return value

    def find(self, community: str, prefix: str) -> dict[str, bytes]:
        """All values whose key begins with `prefix`."""
        found = select(notes.c.key, notes.c.value).where(
            notes.c.community == community, func.substr(notes.c.key, 1, len(prefix)) == prefix
        )
        with self.database.read() as connection:
            return dict(connection.execute(found).all())

    def journal(self, community: str) -> JournalView:
        return JournalView(self.database, community)

    def put(self, community: str, key: str, value: bytes) -> None:
        self.put_many(community, {key: value})

    def put_many(self, community: str, values: dict[str, bytes]) -> None:
        """An empty value deletes its key."""
        rows = [{"community": community, "key": k, "value": v} for k, v in values.items() if v]
        with self.database.write() as connection:
            for keys in in_parts(list(values)):
                connection.execute(
                    notes.delete().where(notes.c.community == community, notes.c.key.in_(keys))
                )
            insert_new(connection, notes, rows)
