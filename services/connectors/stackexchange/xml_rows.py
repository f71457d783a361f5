"""Streams the rows of a dump's XML file with expat, skipping any that is malformed."""

from collections.abc import Iterator
from pyexpat import ErrorString, ExpatError, ParserCreate, XMLParserType
from typing import IO

from askwho.services.connectors.core.read_stats import ReadStats, UnrecognisedError, one_line
from askwho.services.connectors.stackexchange.tables import COLUMNS, Row
from askwho.shared.contracts.events import MAX_EVENT_BYTES
from askwho.shared.errors import AskwhoError

_CHUNK_BYTES = 64 * 1024
# Parsing rows in batches makes better use of the CPU's caches.
_BATCH_ROWS = 128
# Escaping makes a row several times as long as its event.
_MAX_ROW_BYTES = 8 * MAX_EVENT_BYTES


def xml_rows(name: str, stream: IO[bytes], stats: ReadStats) -> Iterator[Row]:
    """Each `<row>`, of the table that the root element names."""
    parser = _Parser(name, stats)
    line = 1
    while chunk := stream.readline(_CHUNK_BYTES):
        if not parser.feed(chunk, line):
            while chunk and not chunk.endswith(b"\n"):
                chunk = stream.readline(_CHUNK_BYTES)
        line += chunk.endswith(b"\n")
        if len(parser.rows) >= _BATCH_ROWS or len(chunk) > _CHUNK_BYTES // 2:
            yield from parser.rows
            parser.rows.clear()
    parser.finish()
    yield from parser.rows


class _Parser:
    """expat can't go on after an error, so a new parser starts at the next line, the next row."""

    _expat: XMLParserType
    _in_row: bool
    _in_line: bool

    def __init__(self, name: str, stats: ReadStats) -> None:
        self.rows: list[Row] = []
        self._name = name
        self._stats = stats
        self._root = self._table = ""
        self._encoding: str | None = None
        self._restart(1)

    def feed(self, chunk: bytes, line: int) -> bool:
        """Parse on. False means that the rest of this line is to be dropped."""
        self._bytes_since_row += len(chunk)
        try:
            if self._bytes_since_row > _MAX_ROW_BYTES:
                return self._skip_row(line, f"the row is over the limit of {_MAX_ROW_BYTES} bytes")
            self._expat.Parse(chunk, False)
        except ExpatError as error:
            cause = f"malformed XML: {ErrorString(error.code)}"
            starts_tag = not self._in_line and chunk.lstrip().startswith(b"<")
            if not (self._table and self._in_row and starts_tag):
                return self._skip_row(line, cause)
            # The fault lies in the line before, and this one may be a good row.
            self._skip_row(line - 1, cause)
            return self.feed(chunk, line)
        except (LookupError, ValueError) as error:
            raise AskwhoError(one_line(f"can't read {self._name}: {error}")) from None
        self._in_row = self._bytes_since_row > 0 and (self._in_row or b"<row" in chunk)
        self._in_line = not chunk.endswith(b"\n")
        return True

    def finish(self) -> None:
        try:
            self._expat.Parse(b"", True)
        except ExpatError:
            raise AskwhoError(
                f"can't read {self._name}: it is truncated or damaged (the XML doesn't end)"
            ) from None

    def _skip_row(self, line: int, cause: str) -> bool:
        if not self._table:
            raise UnrecognisedError(f"{self._name}, line {line}: {cause}")
        self._stats.bad(f"{self._name}, line {line}", cause)
        self._restart(line + 1)
        return False

    def _restart(self, line: int) -> None:
        self._lines_before = line - 1
        self._bytes_since_row = 0
        self._in_row = self._in_line = False
        self._expat = ParserCreate(self._encoding)
        if self._table:
            self._expat.Parse(f"<{self._root}>".encode(), False)
            self._expat.StartElementHandler = self._row
        else:
            self._expat.XmlDeclHandler = self._declaration
            self._expat.StartDoctypeDeclHandler = self._refuse_doctype
            self._expat.StartElementHandler = self._open_root

    def _declaration(self, version: str, encoding: str | None, standalone: int) -> None:
        self._encoding = encoding

    def _refuse_doctype(self, *declaration: object) -> None:
        # Entity expansion attacks need a DOCTYPE, and no dump has one.
        raise UnrecognisedError(f"{self._name} has a DOCTYPE, which no Stack Exchange dump has")

    def _open_root(self, tag: str, attributes: dict[str, str]) -> None:
        if tag.lower() not in COLUMNS:
            raise UnrecognisedError(
                one_line(f"{self._name} holds <{tag[:50]}>, not one of {', '.join(COLUMNS)}")
            )
        self._root = tag
        self._table = tag.lower()
        self._expat.StartElementHandler = self._row

    def _row(self, tag: str, attributes: dict[str, str]) -> None:
        self._bytes_since_row = 0
        line = self._lines_before + self._expat.CurrentLineNumber
        self.rows.append((self._table, line, attributes))
