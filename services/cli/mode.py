"""`askwho mode`: show or set a community's mode."""

import argparse
import sys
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
    from askwho.services.query.mode import current_modes
    from askwho.shared.store import communities

    with deployment(settings) as context:
        if args.wanted:
            communities.set_mode(
                context.database, settings.community, args.wanted, settings.max_communities
            )
        with context.database.read() as connection:
            communities.require(connection, settings.community)
            modes = current_modes(context, connection, settings.community)
    print(modes.effective)
    if modes.own and modes.own != modes.effective:
        print(
            f"The community's own mode is {modes.own}, but the setting `mode` holds it at "
            f"{modes.ceiling}. Restart the server without that setting to lift it.",
            file=sys.stderr,
        )
