"""`askwho import`: load history or an export into a deployment."""

import argparse
import gc
import sys

from askwho.services.cli.deployment import deployment
from askwho.services.cli.source_options import add_source_arguments, open_source
from askwho.shared.settings import Settings


def arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)


def run(args: argparse.Namespace, settings: Settings) -> None:
    from askwho.services.jobs import backup
    from askwho.services.jobs.import_history import load_history
    from askwho.shared.kafka.client import Client
    from askwho.shared.store.notes import Notes

    gc.set_threshold(100_000)
    if len(args.sources) == 1 and backup.is_export(args.sources[0]):
        with deployment(settings, create=True) as context:
            print(f"Restored {backup.restore(context, args.sources[0]):,} rows.", file=sys.stderr)
        return
    with (
        deployment(settings, create=True) as context,
        open_source(args, settings, notes=Notes(context.database)) as events,
    ):
        if not settings.broker:
            load_history(context, events)
            return
        with Client(settings=settings) as client:
            client.publish(events, history=True)
        print("The history is on Kafka; the services learn from it as they read.", file=sys.stderr)
