"""`askwho rebuild`: learn a community's models again from its journal."""

import argparse
import gc
import os
import sys

from askwho.services.cli.deployment import deployment
from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Settings


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--background", action="store_true", help="run at low priority, without a progress bar"
    )


def run(args: argparse.Namespace, settings: Settings) -> None:
    from tqdm import tqdm

    from askwho.services.jobs.rebuild import rebuild
    from askwho.shared.store.repair import set_aside_damage

    if args.background:
        os.nice(5)
    gc.set_threshold(100_000)
    with deployment(settings) as context:
        damaged = set_aside_damage(context.database, settings.community, context.now())
        count = rebuild(
            context,
            settings.community,
            lambda events, total: iter(
                tqdm(events, total=total, unit=" events", disable=args.background or None)
            ),
        )
    print(
        f"Rebuilt from {count:,} events; the services change over by themselves.", file=sys.stderr
    )
    if damaged:
        raise AskwhoError(
            f"{len(damaged):,} damaged cell(s), the first {damaged[0]}, are now dead letters; "
            "send again any event that was lost"
        )
