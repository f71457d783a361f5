"""The export format: every table as JSON Lines.

The first line names the format and its version. Each table follows as a line that names it and
its columns, and a line for each row, with bytes in base64. The last line counts the rows.
"""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

import msgspec
from sqlalchemy import Connection, LargeBinary, Table, select

from askwho.shared.errors import AskwhoError
from askwho.shared.store import schema, upgrades
from askwho.shared.store.database import insert_new

FORMAT = "askwho-export"
_LEFT_OUT = (schema.workers,)


def dump(connection: Connection) -> Iterator[Any]:
    """The value of each line. The last is `{"rows": count}`."""
    count = 0
    yield {"format": FORMAT, "version": schema.VERSION}
    for table in schema.metadata.sorted_tables:
        if table in _LEFT_OUT:
            continue
        yield {"table": str(table.name), "columns": [str(c.name) for c in table.c]}
        ordered = select(table).order_by(*table.primary_key)
        for row in connection.execute(ordered.execution_options(yield_per=_rows_at_once(table))):
            yield tuple(row)
            count += 1
    yield {"rows": count}


def load(connection: Connection, lines: Iterator[Any]) -> int:
    """Fill an empty database from the values of an export's lines. Returns the rows."""
    if connection.execute(select(schema.communities).limit(1)).first():
        raise AskwhoError("an export can only be restored into a database with no communities")
    connection.execute(schema.secrets.delete())
    if (version := next(lines)["version"]) not in ("1", schema.VERSION):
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
        binary = {column.name for column in table.c if isinstance(column.type, LargeBinary)}
        kinds = tuple(bytes | None if c in binary else Any for c in columns)
        while part := list(islice(group, _rows_at_once(table))):
            rows = msgspec.convert(part, list[tuple[*kinds]])  # type: ignore[valid-type]
            named = [dict(zip(columns, row, strict=True)) for row in rows]
            if version == "1":
                named = [upgrades.row_from_version_1(table.name, row) for row in named]
            insert_new(connection, table, named)
            count += len(rows)
    if heading.get("rows") != count:
        raise EOFError("it ends early")
    if version == "1":
        upgrades.from_version_1(connection)
    return count


def _rows_at_once(table: Table) -> int:
    return 1 if table is schema.snapshots else 1000
