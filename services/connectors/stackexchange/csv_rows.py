"""Reads a Stack Exchange table from CSV, detecting its header, delimiter and date order."""

import csv
import io
from collections.abc import Iterator
from typing import IO

from askwho.services.connectors.core.read_stats import ReadStats, UnrecognisedError, one_line
from askwho.services.connectors.stackexchange import cells
from askwho.services.connectors.stackexchange.cells import DateOrder
from askwho.services.connectors.stackexchange.csv_header import Header, find_header
from askwho.services.connectors.stackexchange.tables import Row, cell, column_named
from askwho.shared.contracts.events import MAX_EVENT_BYTES
from askwho.shared.errors import AskwhoError

_MAX_LINE_LENGTH = 4 * MAX_EVENT_BYTES
_MAX_UNDECIDED_ROWS = 100_000
_TEXT = {"Title", "Body", "Tags", "DisplayName", "TagName", "Count"}
_MISSING_TEXT = {"", "NULL", "\\N"}
_OPTIONAL = {"Score", "AcceptedAnswerId", "ClosedDate"}
_MISSING = {"", "null", "nan", "nat", "na", "n/a", "none", "<na>", "\\n"}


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
    header = find_header(name, lines)
    if not header.places:
        stats.left_out[f"files of {header.table}"] += 1
        return
    width = max(map(max, header.places.values())) + 1
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    while True:
        line = header.line + reader.line_num + 1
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
                f"malformed CSV, up to line {header.line + reader.line_num}: {error}",
            )
            continue
        if not any(map(str.strip, row)):
            continue
        if len(row) < width or any(map(str.strip, row[len(header.columns) :])):
            cause = f"the header has {len(header.columns)} cells and this row has {len(row)}"
            stats.bad(f"{name}, line {line}", cause)
        elif _is_header(row, header):
            if list(map(column_named, row)) != header.columns:
                raise AskwhoError(f"{name}, line {line}: a second table starts; give it a file")
        else:
            try:
                yield header.table, line, _cells(row, header)
            except ValueError as error:
                stats.bad(f"{name}, line {line}", error)


def _cells(row: list[str], header: Header) -> dict[str, str]:
    found = {}
    for column, places in header.places.items():
        if len(places) == 1 and column != "Tags":
            raw = row[places[0]]
        else:
            raw = cell(row, header.columns, column, places)
        text = raw.strip()
        if text not in _MISSING_TEXT if column in _TEXT else text.lower() not in _MISSING:
            found[column] = raw if column == "Body" else text
    return found


def _is_header(row: list[str], header: Header) -> bool:
    place = next(iter(header.places.values()))[0]
    return not row[place].isdecimal() and column_named(row[place]) == header.columns[place]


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
