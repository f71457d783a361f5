"""`askwho export`: write a deployment's journal and ledger as JSON Lines."""

import argparse
import sys

from askwho.services.cli.deployment import deployment
from askwho.shared.settings import Settings


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        default="-",
        metavar="FILE",
        help="compressed if it ends in .gz or .xz (default: standard output)",
    )


def run(args: argparse.Namespace, settings: Settings) -> None:
    from askwho.services.jobs import backup

    with deployment(settings) as context:
        print(f"Exported {backup.export(context.database, args.file):,} rows.", file=sys.stderr)
