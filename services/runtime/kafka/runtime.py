"""The Kafka runtime: some of the services in this process, and the rest anywhere."""

import asyncio
import dataclasses
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TypeVar

from askwho.services.core.executor import SerialExecutor
from askwho.services.core.service import Context
from askwho.services.core.tasks import run_together
from askwho.services.query.service import QueryService, QueryServiceCache
from askwho.services.runtime.interface import Runtime
from askwho.services.runtime.kafka.workers import WORKERS
from askwho.shared.contracts.events import Event
from askwho.shared.errors import AskwhoError, UnavailableError
from askwho.shared.kafka import topics
from askwho.shared.kafka.client import Client
from askwho.shared.store.database import DBAPIError

T = TypeVar("T")


class KafkaRuntime(Runtime):
    """Make it inside the running loop."""

    def __init__(self, context: Context, services: Collection[str]) -> None:
        super().__init__(context)
        self._workers = {name: WORKERS[name](context) for name in WORKERS if name in services}
        self.hosts = [worker.host for worker in self._workers.values()]
        self._query_executor = SerialExecutor("gateway", context.settings.stall_after)
        self.executors = [
            self._query_executor,
            *(worker.executor for worker in self._workers.values()),
        ]
        self._queries = QueryServiceCache(
            dataclasses.replace(context, progress=self._query_executor.progress)
        )
        self._client = Client(settings=context.settings)
        self._has_topics = False

    @property
    def ready(self) -> bool:
        return self._has_topics and all(worker.ready for worker in self._workers.values())

    @property
    def stalled_seconds(self) -> float:
        return max(
            [
                self._query_executor.stalled_seconds,
                *(worker.stalled_seconds for worker in self._workers.values()),
            ]
        )

    async def run(self, stop: asyncio.Event) -> None:
        await asyncio.to_thread(topics.ensure_topics, self._context.settings)
        self._has_topics = True
        with self._client:
            await run_together(
                stop, stop.wait(), *(worker.run(stop) for worker in self._workers.values())
            )

    def scores(self, community: str) -> bool:
        scorer = self._workers.get("scorer")
        return bool(scorer and scorer.consumer and scorer.consumer.owns(community))

    async def accept(self, events: list[Event]) -> None:
        with suppress(DBAPIError):  # Kafka can take events while the database is away
            await asyncio.to_thread(self._register_communities, events)
        try:
            await asyncio.to_thread(self._client.publish, events)
        except AskwhoError as error:
            raise UnavailableError(str(error)) from None

    async def query(self, community: str, question: Callable[[QueryService], T]) -> T:
        return await self._query_executor.run(lambda: question(self._queries.of(community)))
