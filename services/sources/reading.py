"""Detects each source's format from its first bytes, and calls the reader for that format."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from os import PathLike, fspath
from typing import cast

from tqdm import tqdm

from askwho.services.connectors.core.note_cache import NoteCache, NoteStore
from askwho.services.connectors.core.read_stats import ReadStats, UnrecognisedError
from askwho.services.connectors.core.scratch import scratch_database
from askwho.services.connectors.discourse.history import TopicReader
from askwho.services.connectors.discourse.importer import read_forum
from askwho.services.connectors.files.archives import (
    HEAD_BYTES,
    File,
    files_in,
    reporting_read_errors,
)
from askwho.services.connectors.files.data_frames import records_of
from askwho.services.connectors.files.event_files import events_in_array, events_in_lines
from askwho.services.connectors.files.json_documents import decode_documents
from askwho.services.connectors.stackexchange import dump
from askwho.services.connectors.stackexchange.cells import DateOrder
from askwho.services.connectors.stackexchange.csv_header import has_header
from askwho.services.connectors.stackexchange.csv_rows import csv_rows
from askwho.services.connectors.stackexchange.xml_rows import xml_rows
from askwho.services.sources.ordering import in_time_order
from askwho.shared.contracts.events import Event
from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Settings

_TOPIC_OR_ARRAY = re.compile(rb'[{,]\s*"post_stream"\s*:|^\[\s*\{')
# A data frame as one object: its first value is a column or a row, and no second object follows.
_DATA_FRAME = re.compile(rb'\{\s*"[^"]*"\s*:\s*[{\[](?!.*\n\{)', re.DOTALL)
_EVENT_LINE = re.compile(rb'^[ \t]*\{[^\n]*"(?:question_id|answer_id|user_id)"\s*:', re.MULTILINE)
_EVENT_SUFFIX = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$", re.IGNORECASE)


def read(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]],
    settings: Settings | None = None,
    *,
    date_order: DateOrder | None = None,
    notes: NoteStore | None = None,
    stats: ReadStats | None = None,
) -> Generator[Event, None, None]:
    """The events of one source, or of several together, in time order.

    Everything is read before this returns, so a source that is missing, empty, truncated or
    unrecognised raises `AskwhoError` here. Bad rows are logged, skipped and counted in `stats`;
    without one, the iterator raises `AskwhoError` for them after its last event. With a
    deployment's `notes`, a Discourse gives only what that lacks, and its topics' places are noted.
    """
    sources = [fspath(path) for path in ([paths] if isinstance(paths, (str, PathLike)) else paths)]
    counts = stats or ReadStats()
    settings = settings or Settings()
    reader = _Reader(settings, date_order, notes, counts)

    def run() -> Generator[Event | None, None, None]:
        with scratch_database(dump.SCHEMA) as database:
            tables = dump.Dump(database, settings.community, counts)
            with in_time_order(reader.events(sources, tables), counts.events) as events:
                yield None
                total = counts.events.total()
                yield from tqdm(
                    tables.completed(events), total=total, unit="event", disable=None, leave=False
                )
        if stats is None:
            counts.check()

    events = run()
    next(events)
    return cast(Generator[Event, None, None], events)


class _Reader:
    def __init__(
        self,
        settings: Settings,
        date_order: DateOrder | None,
        notes: NoteStore | None,
        stats: ReadStats,
    ) -> None:
        self._settings = settings
        self._date_order = date_order
        self._notes = NoteCache(notes, settings.community)
        self._stats = stats
        self._saved = TopicReader.for_files(settings, self._notes, stats)

    def events(self, sources: list[str], tables: dump.Dump) -> Iterator[Event]:
        for source in sources:
            is_url = source.lower().startswith(("http://", "https://"))
            yield from self._forum(source) if is_url else self._files(source, tables)
        yield from tables.finish()
        yield from self._saved.finish()
        if not (self._stats.events or self._stats.up_to_date):
            cause = self._stats.first_bad_row or self._stats.omissions()
            raise AskwhoError(f"no events in {', '.join(sources)}{cause and ': '}{cause}")

    def _files(self, source: str, tables: dump.Dump) -> Iterator[Event]:
        found = False
        with closing(files_in(source, self._stats)) as files:
            for file in files:
                found = True
                try:
                    with reporting_read_errors(file.name):
                        yield from self._file(file, tables)
                except UnrecognisedError as error:
                    if not file.is_member:
                        raise
                    self._stats.bad("skipped a file", error)
        if not found:
            raise AskwhoError(f"{source} holds no event files, dump, CSV or Discourse topics")

    def _file(self, file: File, tables: dump.Dump) -> Iterator[Event]:
        start = file.head.removeprefix(BOM_UTF8).lstrip()
        if not start and len(file.head) < HEAD_BYTES:
            raise UnrecognisedError(f"{file.name} is empty")
        if start.startswith((b"<", BOM_UTF16_LE + b"<", BOM_UTF16_BE + b"\0<")):
            return tables.read(file.name, xml_rows(file, self._stats))
        if start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            raise UnrecognisedError(f"{file.name} is UTF-16 text: save it as UTF-8")
        is_lines = _EVENT_SUFFIX.search(file.name) or (
            # In CSV, a post may quote JSON.
            _EVENT_LINE.search(start) and (start.startswith(b"{") or not has_header(start))
        )
        if is_lines and not (_TOPIC_OR_ARRAY.search(start) or _DATA_FRAME.match(start)):
            return events_in_lines(file.name, file.stream, self._settings.community, self._stats)
        if start.startswith((b"{", b"[")):
            return self._documents(file)
        return tables.read(
            file.name, csv_rows(file.name, file.stream, self._date_order, self._stats)
        )

    def _documents(self, file: File) -> Iterator[Event]:
        community, public = self._settings.community, self._settings.discourse_public_categories
        for document in decode_documents(file):
            items = document if isinstance(document, list) else [document]
            first = items[0] if items and isinstance(items[0], dict) else {}
            if "post_stream" in first:
                for item in items:
                    yield from self._saved.saved_topic(file.name, item, public)
            elif records := records_of(document):
                yield from events_in_array(file.name, records, community, self._stats)
            elif file.is_member:
                self._stats.left_out["other files"] += 1
            else:
                raise UnrecognisedError(f"{file.name} is JSON, but not events or a Discourse topic")

    def _forum(self, url: str) -> Iterator[Event]:
        return read_forum(url, self._settings, self._notes, self._stats)
