"""Opens a temporary SQLite database, for tables that may outgrow memory."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from askwho.shared.errors import AskwhoError

_SETUP = """
PRAGMA cache_size = -32768;
PRAGMA temp_store = FILE;
PRAGMA journal_mode = OFF;
"""


@contextmanager
def scratch_database(schema: str, page_size: int = 4096) -> Iterator[sqlite3.Connection]:
    """A database in memory up to 32 MB, and then in an unlinked file, which no crash leaves."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.executescript(f"PRAGMA page_size = {page_size};{_SETUP}{schema}")
            yield database
    except sqlite3.OperationalError as error:
        raise AskwhoError(
            f"can't use a temporary file: {error}; set TMPDIR to a folder with room for the source"
        ) from error
