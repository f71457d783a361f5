"""Streams the rows of a dump's XML file with expat, skipping any that is malformed.

expat can't go on after an error. So the file is cut before a `<row`, which no attribute can hold,
into blocks that are parsed as documents of their own. A block that fails is parsed row by row.
"""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE, EncodedFile
from collections.abc import Iterator
from pyexpat import ErrorString, ExpatError, ParserCreate
from typing import IO, cast

from askwho.services.connectors.core.read_stats import ReadStats, UnrecognisedError, one_line
from askwho.services.connectors.files.archives import File
from askwho.services.connectors.stackexchange import tables
from askwho.services.connectors.stackexchange.recognition import table_named, table_with
from askwho.services.connectors.stackexchange.tables import COLUMNS, Row
from askwho.services.connectors.stackexchange.xml_characters import without_illegal_characters
from askwho.shared.contracts.events import MAX_EVENT_BYTES
from askwho.shared.errors import AskwhoError

_BLOCK_BYTES = 64 * 1024
# Escaping makes a row several times as long as its event.
_MAX_ROW_BYTES = 8 * MAX_EVENT_BYTES
_ROW_START = re.compile(rb"(?=<row\b)")
_COMMENT = re.compile(rb"<!--(?:[^-]|-(?!-))*+-->")


def xml_rows(file: File, stats: ReadStats) -> Iterator[Row]:
    """Each `<row>`, of the table that the root element names."""
    stream, encoding = file.stream, None
    if file.head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        stream = cast(IO[bytes], EncodedFile(stream, "utf-8", "utf-16", "surrogatepass"))
        encoding = "utf-8"
    start = _without_comments(stream.read(_BLOCK_BYTES))
    prolog = _ROW_START.split(start, 1)[0]
    parser = _Parser(file.name, prolog, encoding, stats)
    if parser.table not in COLUMNS:
        stats.left_out[f"files of {parser.table}"] += 1
        return
    if parser.is_empty and prolog == start:
        return
    buffer = start[len(prolog) :]
    while data := stream.read(_BLOCK_BYTES):
        buffer += data
        if (cut := buffer.rfind(b"<row")) > 0:
            yield from parser.rows(buffer[:cut])
            buffer = buffer[cut:]
        elif len(buffer) > _MAX_ROW_BYTES:
            cause = f"the row is over the limit of {_MAX_ROW_BYTES} bytes"
            stats.bad(f"{file.name}, line {parser.line}", cause)
            buffer, lines = _skip_to_next_tag(buffer, stream)
            parser.line += lines
    yield from parser.rows(parser.before_end(buffer))


def _skip_to_next_tag(buffer: bytes, stream: IO[bytes]) -> tuple[bytes, int]:
    """What follows the row that `buffer` starts with, and how many lines were skipped."""
    lines, data = 0, buffer[1:]
    while data and b"<" not in data:
        lines += data.count(b"\n")
        data = stream.read(_BLOCK_BYTES)
    skipped, bracket, rest = data.partition(b"<")
    return bracket + rest, lines + skipped.count(b"\n")


def _without_comments(xml: bytes) -> bytes:
    return _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), xml)


class _Parser:
    """Parses blocks of rows with the encoding and the root element that the prolog gives."""

    def __init__(self, name: str, prolog: bytes, encoding: str | None, stats: ReadStats) -> None:
        self._name = name
        self._encoding = encoding
        self._stats = stats
        self._root = self.table = ""
        self.is_empty = False
        self.line = 1 + prolog.count(b"\n")
        self._read_prolog(prolog)
        self._start, self._end = f"<{self._root}>".encode(), f"</{self._root}".encode()
        # Attributes that need no renaming.
        self._usual: set[str] = set()

    def before_end(self, block: bytes) -> bytes:
        """The last block, without the root's end tag. Raises `AskwhoError` if it has none."""
        rows, found, rest = block.rpartition(self._end)
        if not found or not rest.lstrip().startswith(b">"):
            raise AskwhoError(
                f"can't read {self._name}: it is truncated or damaged (the XML doesn't end)"
            )
        self._refuse_second_table(rest)
        return rows

    def rows(self, block: bytes) -> list[Row]:
        """The rows of the next block. Malformed ones are reported."""
        rows, error = self._parse(block)
        if not error:
            return rows
        self._refuse_second_table(block.partition(self._end + b">")[2])
        is_utf8 = (self._encoding or "utf-8").lower() == "utf-8"
        rows = []
        for row in _ROW_START.split(_without_comments(block)):
            found, error = self._parse(row)
            if error:
                found, error = self._parse(without_illegal_characters(row, is_utf8))
            if error:
                # If the row was read, the fault is in what follows it.
                line = self.line + error.lineno - 1 if found else self.line
                cause = f"malformed XML: {ErrorString(error.code)}"
                self._stats.bad(f"{self._name}, line {line}", cause)
                self.line += row.count(b"\n")
            rows += found
        return rows

    def _refuse_second_table(self, after_end: bytes) -> None:
        if _ROW_START.search(after_end):
            raise AskwhoError(f"{self._name} goes on after </{self._root}>: give each table a file")

    def _parse(self, block: bytes) -> tuple[list[Row], ExpatError | None]:
        """The rows up to any error. Without an error, `line` moves past the block."""
        rows: list[Row] = []
        lines_before = self.line - 1
        expat = ParserCreate(self._encoding)

        def add_row(tag: str, cells: dict[str, str]) -> None:
            table = self.table
            if not all(cells.values()):
                cells = {name: text for name, text in cells.items() if text}
            if not self._usual.issuperset(cells):
                table, cells = self._renamed(cells)
            rows.append((table, lines_before + expat.CurrentLineNumber, cells))

        expat.Parse(self._start, False)
        expat.StartElementHandler = add_row
        try:
            expat.Parse(b"%b%b>" % (block, self._end), True)
        except ExpatError as error:
            return rows, error.with_traceback(None)
        finally:
            # The handler refers to the parser, and that cycle would keep the rows in memory.
            expat.StartElementHandler = None
        self.line = lines_before + expat.CurrentLineNumber
        return rows, None

    def _renamed(self, cells: dict[str, str]) -> tuple[str, dict[str, str]]:
        """A row's table, and its attributes in the dump's spelling."""
        header, values = list(map(tables.column_named, cells)), list(cells.values())
        try:
            is_post_tag = self.table == "tags" and table_with(header) == "posttags"
            table = "posttags" if is_post_tag else self.table
            places = tables.places_in(header, table)
            row = {column: tables.cell(values, header, column, at) for column, at in places.items()}
        except ValueError as error:
            raise AskwhoError(one_line(f"{self._name}: {error}")) from None
        if table == self.table:
            self._usual.update(name for name in cells if not tables.needs_renaming(name, table))
        return table, {column: text for column, text in row.items() if text}

    def _read_prolog(self, prolog: bytes) -> None:
        expat = ParserCreate(self._encoding)
        expat.XmlDeclHandler = self._declaration
        expat.StartDoctypeDeclHandler = self._refuse_doctype
        expat.StartElementHandler = self._open_root
        expat.EndElementHandler = self._close_root
        try:
            expat.Parse(prolog, False)
        except ExpatError as error:
            cause = f"malformed XML: {ErrorString(error.code)}"
            raise UnrecognisedError(f"{self._name}, line {error.lineno}: {cause}") from None
        except (LookupError, ValueError) as error:
            raise AskwhoError(one_line(f"can't read {self._name}: {error}")) from None
        if not self._root:
            raise UnrecognisedError(
                f"{self._name} is truncated, or has no root element for its rows"
            )

    def _declaration(self, version: str, encoding: str | None, standalone: int) -> None:
        self._encoding = self._encoding or encoding

    def _refuse_doctype(self, *declaration: object) -> None:
        # Entity expansion attacks need a DOCTYPE, and no dump has one.
        raise UnrecognisedError(f"{self._name} has a DOCTYPE, which no Stack Exchange dump has")

    def _open_root(self, tag: str, attributes: dict[str, str]) -> None:
        if self._root or not (table := table_named(tag)):
            wanted = "<row>" if self._root else f"one of {', '.join(COLUMNS)}"
            raise UnrecognisedError(one_line(f"{self._name} holds <{tag[:50]}>, not {wanted}"))
        self._root, self.table = tag, table

    def _close_root(self, tag: str) -> None:
        self.is_empty = True
