"""The SOURCE argument, which every command that reads history takes alike."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from askwho.shared.events import Event
from askwho.shared.settings import Settings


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


@contextmanager
def open_source(args: argparse.Namespace, settings: Settings) -> Iterator[Iterator[Event]]:
    """The sources' events in time order. A source that can't be read raises on entry.

    Finish all output inside the block: leaving it prints the summary, and then raises
    `AskwhoError` if there were bad rows.
    """
    from askwho.services.sources import Tally, read

    tally = Tally()
    yield read(args.sources, community=settings.community, tally=tally)
    print(tally.summary(), file=sys.stderr)
    if not args.skip_bad:
        tally.check()
