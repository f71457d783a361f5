"""Recognises each source and hands it to its reader."""

import gzip
import lzma
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from askwho.services.sources.event_files import read_events
from askwho.services.sources.ordering import in_time_order
from askwho.services.sources.tally import Tally
from askwho.shared.errors import AskwhoError
from askwho.shared.events import DEFAULT_COMMUNITY, Event


def read(
    paths: Sequence[str | Path],
    *,
    community: str = DEFAULT_COMMUNITY,
    tally: Tally | None = None,
) -> Iterator[Event]:
    """The events of all the sources, in time order."""
    counts = tally or Tally()
    events = in_time_order(_events(paths, community, counts), counts.events)
    first = next(events, None)
    if first is None:
        raise AskwhoError(counts.first_bad_row or f"{paths[0]} holds no events")

    def rest() -> Iterator[Event]:
        yield first
        yield from tqdm(events, total=counts.events.total(), initial=1, disable=None, leave=False)
        if tally is None:
            counts.check()

    return rest()


def _events(paths: Sequence[str | Path], community: str, tally: Tally) -> Iterator[Event]:
    openers: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open}
    for path in paths:
        try:
            opener = openers.get(Path(path).suffix, open)
            with sys.stdin.buffer if path == "-" else opener(path, "rb") as stream:
                yield from read_events(str(path), stream, community, tally)
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise AskwhoError(f"can't read {path}: {error}") from None
