"""Reads askwho's own events from JSON Lines or from a JSON array."""

import json
import logging
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import IO, Any

from askwho.services.connectors.core.read_stats import ReadStats, one_line
from askwho.services.connectors.files.data_frames import float_id_in, with_contract_types
from askwho.shared.contracts.events import MAX_EVENT_BYTES, Event, checked, decode_event
from askwho.shared.errors import InvalidEventError

log = logging.getLogger(__name__)

_MAX_LINE_BYTES = len(BOM_UTF8) + MAX_EVENT_BYTES + len(b"\r\n")


def events_in_lines(
    name: str, stream: IO[bytes], community: str, stats: ReadStats
) -> Iterator[Event]:
    """The events of one file. Those that name no community get `community`."""
    has_warned = False
    for number, line in enumerate(_lines(stream), 1):
        try:
            if line is None:
                raise InvalidEventError(f"the line is over the limit of {MAX_EVENT_BYTES} bytes")
            if line:
                event = _decode(line, community)
                if line.find(b'.0"') >= 0 and not has_warned:
                    has_warned = _warn_of_float_id(f"{name}, line {number}", event)
                yield event
        except InvalidEventError as error:
            stats.bad(f"{name}, line {number}", error)


def events_in_array(
    name: str, items: list[Any], community: str, stats: ReadStats
) -> Iterator[Event]:
    """The events of a JSON array. Those that name no community get `community`."""
    has_warned = False
    for number, item in enumerate(items, 1):
        try:
            event = _from_record(item, community)
            has_warned = has_warned or _warn_of_float_id(f"{name}, item {number}", event)
            yield event
        except InvalidEventError as error:
            stats.bad(f"{name}, item {number}", error)


def _warn_of_float_id(place: str, event: Event) -> bool:
    if warning := float_id_in(event):
        log.warning("%s", one_line(f"{place}: {warning}"))
    return bool(warning)


def _lines(stream: IO[bytes]) -> Iterator[bytes | None]:
    """Each line, trimmed, or None for one that is too long to hold."""
    while line := stream.readline(_MAX_LINE_BYTES):
        if len(line) < _MAX_LINE_BYTES or line.endswith(b"\n"):
            # On any line, since files get joined with `cat`.
            yield line.removeprefix(BOM_UTF8).strip()
            continue
        while line and not line.endswith(b"\n"):
            line = stream.readline(_MAX_LINE_BYTES)
        yield None


def _decode(line: bytes, community: str) -> Event:
    try:
        return decode_event(line, community=community)
    except InvalidEventError as error:
        # Converting only what the contract refuses keeps a clean file fast.
        try:
            record = json.loads(line.decode())  # Unlike msgspec, this reads NaN.
        except (ValueError, RecursionError):
            raise error from None
    return _from_record(record, community)


def _from_record(record: Any, community: str) -> Event:
    try:
        return checked(with_contract_types(record), community)
    except RecursionError:
        raise InvalidEventError("the event is nested too deeply") from None
