"""`askwho tail`: print recommendations from Kafka."""

import argparse
import sys
from itertools import islice

from askwho.shared.settings import Settings


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--new", action="store_true", help="skip what the topic holds already")
    parser.add_argument("--count", type=int, metavar="N", help="stop after this many")
    parser.add_argument(
        "--wait", type=float, metavar="SECONDS", help="stop once none has come for this long"
    )


def run(args: argparse.Namespace, settings: Settings) -> None:
    from askwho.shared.kafka.client import Client

    records = Client(settings=settings).records(not args.new, args.wait)
    for record in islice(records, args.count and max(args.count, 0)):
        sys.stdout.buffer.write(record + b"\n")
        sys.stdout.buffer.flush()
