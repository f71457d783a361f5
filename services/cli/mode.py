"""`askwho mode`"""

import argparse
from typing import get_args

from askwho.services.cli.deployment import deployment
from askwho.shared.settings import Mode, Settings


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "wanted",
        nargs="?",
        choices=get_args(Mode),
        help="shadow decides and records but delivers nothing; paused invites nobody",
    )


def run(args: argparse.Namespace, settings: Settings) -> None:
    from askwho.shared.store import communities

    with deployment(settings) as context:
        if args.wanted:
            communities.set_mode(
                context.database, settings.community, args.wanted, settings.max_communities
            )
        with context.database.read() as connection:
            communities.require(connection, settings.community)
            print(communities.get(connection, settings.community).mode or settings.mode)
