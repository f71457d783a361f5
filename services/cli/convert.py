"""`askwho convert`: write any supported source as events, in time order, to standard output."""

import argparse
import sys

from askwho.services.cli.source_options import add_source_arguments, open_source
from askwho.shared.contracts.events import encode_event
from askwho.shared.settings import Settings


def arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)


def run(args: argparse.Namespace, settings: Settings) -> None:
    output = sys.stdout.buffer
    with open_source(args, settings) as events:
        output.writelines(encode_event(event) + b"\n" for event in events)
        output.flush()
