"""Opens SQLite or PostgreSQL, brings its schema up to date, and hands out transactions."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock
from sqlalchemy import (
    URL,
    ColumnElement,
    Engine,
    LargeBinary,
    Table,
    create_engine,
    event,
    func,
    literal,
    make_url,
    select,
)
from sqlalchemy import Connection as Connection
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, OperationalError
from sqlalchemy.exc import DBAPIError as DBAPIError
from sqlalchemy.exc import SQLAlchemyError as SQLAlchemyError
from sqlalchemy.pool import StaticPool

from askwho.shared.errors import AskwhoError
from askwho.shared.store import schema

T = TypeVar("T")

_BUSY_SECONDS = 60
_MAX_COMPACTED_BYTES = 256 * 2**20
_SQLITE_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "secure_delete = ON",
    "wal_autocheckpoint = 16384",  # pages; a server calls `checkpoint` long before
    "journal_size_limit = 67108864",
    "cache_size = -32768",
)
_MIGRATION_LOCK = 0x61736B77686F
# A frozen worker's open transaction must not block whoever takes its communities over.
_POSTGRES_OPTIONS = "-c idle_in_transaction_session_timeout=15000"

# Lost connections, deadlocks, shutdowns, that very time-out, and too many connections.
_TRANSIENT_STATES = ("08", "40", "57", "25P03", "53300")


class Database:
    """A deployment's store. Safe to share between threads, and SQLite between processes."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        self.key = b""

    @classmethod
    def open(cls, url: str, create: bool = True) -> Self:
        """Connect and migrate. Raises `AskwhoError` if that can't be done."""
        address = _address(url)
        try:
            if address.get_backend_name() == "postgresql":
                return cls(_postgres_engine(address))._migrated()
            file = Path(address.database or "")
            if not create and not file.exists():
                raise AskwhoError(f"there is no database at {file}; name one with --database")
            # The file holds private posts. Processes that start together take turns, since
            # SQLite doesn't wait for its turn to switch to write-ahead logging.
            if not file.exists():
                file.touch(0o600)
            with FileLock(f"{file}-lock"):
                return cls(_sqlite_engine(address))._migrated()
        except (DBAPIError, OSError) as error:
            shown = address.set(query={})  # which may hold a password too
            raise AskwhoError(f"cannot open the database {shown}: {cause_of(error)}") from None

    @classmethod
    def scratch(cls) -> Self:
        """A private database for one thread, in memory until it grows, and gone when closed.

        Nothing outlives it, so it has no key and hides no ids.
        """

        def connect() -> sqlite3.Connection:
            connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            connection.execute("PRAGMA cache_size = -262144")
            connection.execute("PRAGMA journal_mode = MEMORY")
            return connection

        database = cls(create_engine("sqlite://", creator=connect, poolclass=StaticPool))
        with database.write() as connection:
            schema.metadata.create_all(connection)
        return database

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    def read(self) -> Connection:
        """A connection to use in a `with`. Each statement sees all that has been committed."""
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, which is durable once the block has ended."""
        with self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def consistent_read(self) -> Iterator[Connection]:
        """A connection that sees the database as it was at one moment, while others write on."""
        with self.engine.connect() as connection:
            isolate = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else isolate)
            self.allow_pauses(connection)
            yield connection

    def allow_pauses(self, connection: Connection) -> None:
        """Let this transaction idle, which PostgreSQL would take for a frozen worker's."""
        if not self.is_sqlite:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")

    def digest(self, *parts: str | bytes) -> bytes:
        """A hash that nobody can make or test without this database."""
        joined = b"\0".join(part.encode() if isinstance(part, str) else part for part in parts)
        return hashlib.blake2b(joined, key=self.key, digest_size=16).digest()

    def person(self, community: str, user_id: str) -> bytes:
        """What stands for someone once their id must not be stored."""
        return self.digest("person", community, user_id) if self.key else user_id.encode()

    def read_key(self, connection: Connection) -> None:
        """Restoring an export changes the key, maybe under a server that was waiting for it."""
        self.key = connection.scalar(select(schema.secrets.c.value)) or b""

    def checkpoint(self) -> None:
        """Move SQLite's log into its file, so that no commit has to stop and do that."""
        if self.is_sqlite:
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")

    def compact(self) -> None:
        """Rewrite SQLite's file, unless it is so large that writers would wait for long.

        `secure_delete` misses the old copies of rows that were moved between pages.
        """
        if self.is_sqlite:
            with self.read() as connection:
                size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                if connection.exec_driver_sql(size).scalar_one() <= _MAX_COMPACTED_BYTES:
                    connection.exec_driver_sql("VACUUM")

    def purge(self) -> bool:
        """Empty SQLite's log, where erased text lingers. Returns False if a reader blocks that."""
        if not self.is_sqlite:
            return True
        with self.read() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 200")  # writers wait meanwhile
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def _migrated(self) -> Self:
        from alembic import command
        from alembic.config import Config
        from alembic.runtime.migration import MigrationContext
        from alembic.script import ScriptDirectory

        config = Config()
        folder = str(Path(__file__).with_name("migrations"))
        config.set_main_option("script_location", folder.replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory(folder).walk_revisions()}
        with self.write() as connection:
            if not self.is_sqlite:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            version = MigrationContext.configure(connection).get_current_revision()
            if version is not None and version not in known:
                raise AskwhoError(
                    f"the database has schema version {version}, from a newer askwho; "
                    f"this one reads up to {schema.VERSION}: upgrade it"
                )
            config.attributes["connection"] = connection
            self.allow_pauses(connection)
            command.upgrade(config, "head")
            if version == "1":
                from askwho.shared.store import upgrades

                upgrades.from_version_1(connection)
            insert_new(connection, schema.secrets, [{"name": "digest", "value": os.urandom(32)}])
            self.read_key(connection)
        return self


def insert(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert rows that name every column. For speed, the driver gets them as they are."""
    if rows:
        statement, values = _insertion(table, connection.dialect.paramstyle)
        connection.exec_driver_sql(statement, list(map(values, rows)))


@cache
def _insertion(table: Table, style: str) -> tuple[str, Callable[[dict[str, Any]], tuple[Any, ...]]]:
    names = table.columns.keys()
    columns = ", ".join(f'"{name}"' for name in names)
    marks = ", ".join(["?" if style == "qmark" else "%s"] * len(names))
    return f"INSERT INTO {table.name} ({columns}) VALUES ({marks})", itemgetter(*names)


def insert_new(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert those rows whose key isn't there yet."""
    if rows:
        dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
        connection.execute(dialect.insert(table).on_conflict_do_nothing(), rows)


def contains(
    connection: Connection, column: ColumnElement[bytes], part: bytes
) -> ColumnElement[bool]:
    """Whether a column's bytes hold these. It reads every row, so it is for rare work alone."""
    find = func.instr if connection.dialect.name == "sqlite" else func.pg_catalog.position
    return find(column, literal(part, LargeBinary)) > 0


def in_parts(values: Sequence[T], size: int = 5000) -> Iterator[Sequence[T]]:
    """Runs of values, short enough to be the parameters of one statement."""
    return (values[start : start + size] for start in range(0, len(values), size))


def cause_of(error: BaseException) -> str:
    """What the driver said, on one line and without the statement, which holds users' text."""
    return " ".join(str(getattr(error, "orig", None) or error).split())


def is_transient(error: DBAPIError) -> bool:
    """Whether to try again: the server is restarting or busy, rather than full or broken."""
    if isinstance(error.orig, sqlite3.Error):
        return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
    state = getattr(error.orig, "sqlstate", None)
    if state is None:
        return error.connection_invalidated or isinstance(error, OperationalError)
    return str(state).startswith(_TRANSIENT_STATES)


def _address(url: str) -> URL:
    try:
        address = make_url(url if "://" in url else f"sqlite:///{url}")
    except (ArgumentError, ValueError):
        raise AskwhoError("`database` is not a URL such as sqlite:///askwho.db") from None
    if address.get_backend_name() in ("postgres", "postgresql"):
        return address.set(drivername="postgresql+psycopg")
    if address.get_backend_name() != "sqlite" or address.database in (None, "", ":memory:"):
        raise AskwhoError("`database` must be an SQLite file or a postgresql:// URL")
    return address


def _postgres_engine(address: URL) -> Engine:
    options = f"{address.query.get('options', '')} {_POSTGRES_OPTIONS}"
    try:
        return create_engine(
            address, hide_parameters=True, connect_args={"options": options, "connect_timeout": 10}
        )
    except ImportError:
        raise AskwhoError("PostgreSQL needs its driver: install askwho[postgres]") from None


def _sqlite_engine(address: URL) -> Engine:
    engine = create_engine(
        address,
        hide_parameters=True,
        connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine
