"""`askwho publish`: send a source's events to Kafka."""

import argparse
import sys

from askwho.services.cli.source_options import add_source_arguments, open_source
from askwho.shared.settings import Settings


def arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)


def run(args: argparse.Namespace, settings: Settings) -> None:
    from askwho.shared.kafka.client import Client

    with open_source(args, settings) as events, Client(settings=settings) as client:
        print(f"Published {client.publish(events):,} events.", file=sys.stderr)
