"""Reads a Stack Exchange table from CSV, detecting its header, delimiter and date order."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from askwho.services.connectors.core.read_stats import ReadStats, UnrecognisedError, one_line
from askwho.services.connectors.stackexchange import cells
from askwho.services.connectors.stackexchange.cells import DateOrder
from askwho.services.connectors.stackexchange.tables import COLUMNS, Row, table_with
from askwho.shared.contracts.events import MAX_EVENT_BYTES
from askwho.shared.errors import AskwhoError

_MAX_LINES_ABOVE_HEADER = 30
_MAX_LINE_LENGTH = 4 * MAX_EVENT_BYTES
_MAX_UNDECIDED_ROWS = 100_000
_SPELLINGS = {name.lower(): name for name in chain.from_iterable(COLUMNS.values())}
_TEXT = {"Title", "Body", "Tags", "DisplayName"}
_OPTIONAL = {"Score", "AcceptedAnswerId", "ClosedDate"}
_MISSING = {"", "null", "nan", "nat", "na", "n/a", "none", "\\n"}


def csv_rows(
    name: str, stream: IO[bytes], order: DateOrder | None, stats: ReadStats
) -> Iterator[Row]:
    """The rows below the first line that has a known table's columns."""
    for (table, line, row), decided in _with_date_order(name, _rows(name, stream, stats), order):
        normalised = {}
        for column, text in row.items():
            try:
                normalised[column] = _normalised(column, text, decided)
            except ValueError as error:
                is_kept = column in _OPTIONAL
                cause = f"{column} {text[:50]!r} {error}{is_kept * '; the rest of the row is kept'}"
                stats.bad(f"{name}, line {line}", cause)
                if not is_kept:
                    break
        else:
            yield table, line, normalised


def _normalised(column: str, text: str, order: DateOrder | None) -> str:
    if column in _TEXT:
        return text
    if column.endswith("Date"):
        return cells.iso_date(text, order)
    return cells.whole_number(text) if column == "Score" else cells.identifier(text)


def _with_date_order(
    name: str, rows: Iterator[Row], order: DateOrder | None
) -> Iterator[tuple[Row, DateOrder | None]]:
    """Rows with a date like 01/02/2024 wait until another shows which number is the day."""
    waiting: list[Row] = []
    first_ambiguous = ""
    for row in rows:
        for column, text in row[2].items() if order is None else ():
            if column.endswith("Date") and (orders := cells.possible_orders(text)):
                order = orders.pop() if len(orders) == 1 else order
                first_ambiguous = (
                    first_ambiguous or f"{name}, line {row[1]}: {column} {text[:50]!r}"
                )
        waiting.append(row)
        if order or not first_ambiguous:
            yield from ((row, order) for row in waiting)
            waiting.clear()
        elif len(waiting) > _MAX_UNDECIDED_ROWS:
            break
    if waiting:
        raise AskwhoError(
            f"{first_ambiguous} is ambiguous: say --date-order dmy or --date-order mdy"
        )


def _rows(name: str, stream: IO[bytes], stats: ReadStats) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_LINE_LENGTH))
    lines = _lines(name, stream)
    header_line, delimiter, table, header = _find_header(name, lines)
    used = {column: header.index(column) for column in COLUMNS[table] if column in header}
    width = max(used.values()) + 1
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = header_line + reader.line_num + 1
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "end of data" in str(error):
                raise AskwhoError(
                    f"can't read {name}: it is truncated (a quote from line {line} never closes)"
                ) from None
            stats.bad(
                f"{name}, line {line}",
                f"malformed CSV, up to line {header_line + reader.line_num}: {error}",
            )
            continue
        if not any(map(str.strip, row)):
            continue
        if len(row) < width or any(map(str.strip, row[len(header) :])):
            cause = f"the header has {len(header)} cells and this row has {len(row)}"
            stats.bad(f"{name}, line {line}", cause)
        elif _column(row[used["Id"]]) == "Id":
            if list(map(_column, row)) != header:
                raise AskwhoError(f"{name}, line {line}: a second table starts; give it a file")
        else:
            yield table, line, _cells(row, used)


def _cells(row: list[str], used: dict[str, int]) -> dict[str, str]:
    found = {}
    for column, place in used.items():
        text = row[place].strip()
        if text not in ("", "NULL") if column in _TEXT else text.lower() not in _MISSING:
            found[column] = row[place] if column == "Body" else text
    return found


def _find_header(name: str, lines: Iterator[str]) -> tuple[int, str, str, list[str]]:
    for number, line in enumerate(islice(lines, _MAX_LINES_ABOVE_HEADER), 1):
        for delimiter in ",;\t|":
            row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = list(map(_column, row))
            if len(set(header) - {""}) > 1 and (table := table_with(header)):
                for needed in ("Id", "CreationDate"):
                    if needed in COLUMNS[table] and needed not in header:
                        raise UnrecognisedError(f"{name}, line {number}: no {needed} column")
                return number, delimiter, table, header
    raise UnrecognisedError(
        f"{name} isn't an event file, a dump, a Discourse topic, or CSV with a dump's columns "
        "(Id, CreationDate, and Title or ParentId)"
    )


def _column(heading: str) -> str:
    return _SPELLINGS.get(re.sub(r"[\W_]", "", heading).lower(), "")


def _lines(name: str, stream: IO[bytes]) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding="utf-8-sig")
    try:
        while line := text.readline(_MAX_LINE_LENGTH):
            if len(line) == _MAX_LINE_LENGTH:
                raise UnrecognisedError(f"{name} has a line of over {_MAX_LINE_LENGTH} characters")
            yield line
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end + 10].decode(errors="replace")
        raise UnrecognisedError(
            one_line(f"{name} isn't UTF-8 text, near “{near}”: save it as UTF-8 (CSV UTF-8)")
        ) from None
