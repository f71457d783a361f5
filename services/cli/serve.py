"""`askwho serve`: run the services, embedded or on Kafka."""

import argparse
import asyncio

from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Settings

SERVICES = ("profiler", "scorer", "notifier", "gateway")


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "services", nargs="*", metavar="SERVICE", help=f"{', '.join(SERVICES)} (default: all)"
    )


def run(args: argparse.Namespace, settings: Settings) -> None:
    if unknown := set(args.services) - set(SERVICES):
        raise AskwhoError(
            f"no service is called {min(unknown)!r}; choose from {', '.join(SERVICES)}"
        )
    services = [name for name in SERVICES if name in args.services or not args.services]
    if not settings.broker and not set(SERVICES[:3]) <= set(services):
        raise AskwhoError("services run apart only on Kafka: give --broker, or name none")
    asyncio.run(_serve(settings, services))


async def _serve(settings: Settings, services: list[str]) -> None:
    from askwho.services.core.service import Context
    from askwho.services.server.process import serve
    from askwho.shared.store.database import Database

    with Database.open(settings.database) as database:
        context = Context(settings, database)
        if settings.broker:
            from askwho.services.runtime.kafka.runtime import KafkaRuntime

            await serve(context, KafkaRuntime(context, services), services)
        else:
            from askwho.services.runtime.embedded.runtime import EmbeddedRuntime

            await serve(context, EmbeddedRuntime(context), services)
