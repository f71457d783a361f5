"""A deployment as JSON Lines, and back: a backup, and the move between databases.

The first line names the format and its version. Each table follows as a line that names it and
its columns, and a line for each row, with bytes in base64. The last line counts the rows.
"""

import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby, islice
from pathlib import Path
from typing import IO, Any

import msgspec
import smart_open
from sqlalchemy import Connection, LargeBinary, Table, select
from tqdm import tqdm

from askwho.services.core.service import Context
from askwho.shared.errors import AskwhoError
from askwho.shared.store import schema
from askwho.shared.store.database import Database, insert_new

_FORMAT = "askwho-export"
_BROKEN = (
    EOFError,
    lzma.LZMAError,
    zlib.error,
    msgspec.DecodeError,
    KeyError,
    TypeError,
    ValueError,
)
_LEFT_OUT = (schema.workers,)


def export(database: Database, name: str) -> int:
    """Write one consistent moment of a deployment, which may be running. Returns the rows."""
    count = 0
    with (
        _created(name) as file,
        database.moment() as connection,
        tqdm(unit=" rows", disable=None) as bar,
    ):
        file.write(_line({"format": _FORMAT, "version": schema.VERSION}))
        for table in schema.metadata.sorted_tables:
            if table in _LEFT_OUT:
                continue
            file.write(_line({"table": str(table.name), "columns": [str(c.name) for c in table.c]}))
            ordered = select(table).order_by(*table.primary_key)
            for row in connection.execute(
                ordered.execution_options(yield_per=_rows_at_once(table))
            ):
                file.write(_line(tuple(row)))
                count += 1
                bar.update()
        file.write(_line({"rows": count}))
    return count


def is_export(name: str) -> bool:
    with suppress(OSError, *_BROKEN):
        if Path(name).is_file():
            with _opened(name) as file:
                return _FORMAT.encode() in file.read(40)
    return False


def restore(context: Context, name: str) -> int:
    """Fill an empty database, in one transaction. Returns the rows."""
    with _opened(name) as file, context.database.write() as connection:
        if connection.execute(select(schema.communities).limit(1)).first():
            raise AskwhoError("an export can only be restored into a database with no communities")
        connection.execute(schema.secrets.delete())
        try:
            return _read(
                connection, map(msgspec.json.decode, tqdm(file, unit=" rows", disable=None))
            )
        except _BROKEN as error:
            raise AskwhoError(f"{name} is damaged, and nothing was restored: {error!r}") from None


def _read(connection: Connection, lines: Iterator[Any]) -> int:
    if (version := next(lines)["version"]) != schema.VERSION:
        raise AskwhoError(
            f"the export has version {version}, from a newer askwho: upgrade this one"
        )
    count, heading = 0, {}
    for are_rows, group in groupby(lines, lambda line: isinstance(line, list)):
        if not are_rows:
            *_, heading = group
            continue
        table = schema.metadata.tables[heading["table"]]
        columns = heading["columns"]
        kinds = tuple(
            bytes | None if isinstance(table.c[c].type, LargeBinary) else Any for c in columns
        )
        while part := list(islice(group, _rows_at_once(table))):
            rows = msgspec.convert(part, list[tuple[*kinds]])  # type: ignore[valid-type]
            insert_new(connection, table, [dict(zip(columns, row, strict=True)) for row in rows])
            count += len(rows)
    if heading.get("rows") != count:
        raise EOFError("it ends early")
    return count


def _rows_at_once(table: Table) -> int:
    return 1 if table is schema.snapshots else 1000


def _line(value: object) -> bytes:
    return msgspec.json.encode(value) + b"\n"


def _opened(name: str) -> IO[bytes]:
    file: IO[bytes] = smart_open.open(Path(name).resolve(), "rb")
    return file


@contextmanager
def _created(name: str) -> Iterator[IO[bytes]]:
    """A private file, which takes its name only once it is whole."""
    if name == "-":
        yield sys.stdout.buffer
        return
    path = Path(name).resolve()
    if path.exists() and not is_export(name):
        raise AskwhoError(f"{name} exists and is not an export, so it is left alone")
    partial = path.with_name(f".{os.getpid()}-{path.name}")
    partial.touch(0o600)
    try:
        with smart_open.open(partial, "wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
