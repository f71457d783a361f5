"""`askwho demo`: serve a simulated community."""

import argparse
import asyncio

from askwho.shared.settings import Settings


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=float, metavar="N", help="stop after this long (default: at Ctrl-C)"
    )


def run(args: argparse.Namespace, settings: Settings) -> None:
    from askwho.services.jobs import demo

    if settings.broker:
        demo.feed(settings, args.seconds)
    else:
        asyncio.run(demo.serve_simulation(settings, args.seconds))
