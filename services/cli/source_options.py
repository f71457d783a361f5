"""The SOURCE argument and its options, shared by every command that reads history."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from askwho.shared.contracts.events import Event
from askwho.shared.settings import Settings

if TYPE_CHECKING:
    from askwho.services.connectors.core.note_cache import NoteStore


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="an event file, a Stack Exchange dump or CSV, a folder of Discourse topics, "
        "a Discourse's URL, or - for standard input",
    )
    parser.add_argument(
        "--skip-bad", action="store_true", help="exit with 0 even if bad rows were skipped"
    )
    parser.add_argument(
        "--date-order",
        choices=("dmy", "mdy"),
        help="how to read 01/02/2024 in CSV, where no other date shows it",
    )


@contextmanager
def open_source(
    args: argparse.Namespace, settings: Settings, notes: "NoteStore | None" = None
) -> Iterator[Iterator[Event]]:
    """The sources' events in time order. A source that can't be read raises on entry.

    Finish all output inside the block: leaving it prints the summary, and then raises
    `AskwhoError` if there were bad rows. A command that feeds a deployment passes its `notes`.
    """
    from askwho.services.sources import ReadStats, read

    stats = ReadStats()
    events = read(args.sources, settings, date_order=args.date_order, notes=notes, stats=stats)
    with closing(events):
        yield events
    print(stats.summary(), file=sys.stderr)
    if not args.skip_bad:
        stats.check()
