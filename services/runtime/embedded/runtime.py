"""The embedded runtime: every service in this process, with no broker."""

import asyncio
import dataclasses
import logging
from collections.abc import Callable
from typing import TypeVar

from askwho.services.core.batching import batched
from askwho.services.core.executor import SerialExecutor, StoreError
from askwho.services.core.service import Context
from askwho.services.core.tasks import keep_ticking
from askwho.services.query.service import QueryService, QueryServiceCache
from askwho.services.runtime.embedded.pipeline import Pipeline
from askwho.services.runtime.interface import Runtime
from askwho.services.runtime.warmup import warm_up
from askwho.shared.contracts.batches import Outgoing
from askwho.shared.contracts.events import Event

log = logging.getLogger(__name__)

T = TypeVar("T")


class EmbeddedRuntime(Runtime):
    def __init__(
        self, context: Context, deliver: Callable[[list[Outgoing]], None] = lambda _: None
    ) -> None:
        self._executor = SerialExecutor("services", context.settings.stall_after)
        self.executors = [self._executor]
        super().__init__(dataclasses.replace(context, progress=self._executor.progress))
        self._pipeline = Pipeline(self._context, deliver)
        self.hosts = self._pipeline.hosts
        self._queries = QueryServiceCache(self._context, self._pipeline.models)
        self._ready = False
        self._failure: StoreError | None = None

    @property
    def ready(self) -> bool:
        return self._ready

    async def run(self, stop: asyncio.Event) -> None:
        await self._executor.run(lambda: warm_up(self._context.settings))
        self._ready = True
        await keep_ticking(lambda: self._run(self._pipeline.tick), stop)
        self._ready = False
        await self._run(self._pipeline.close)

    def scores(self, community: str) -> bool:
        return True

    async def accept(self, events: list[Event], history: bool = False) -> None:
        batches = list(batched(events, self._context.now, history))  # received now, not when run

        def take() -> None:
            self._register_communities(events)
            self._pipeline.accept(batches)

        await self._run(take)

    async def query(self, community: str, question: Callable[[QueryService], T]) -> T:
        return await self._run(lambda: question(self._queries.of(community)))

    async def _run(self, work: Callable[[], T]) -> T:
        if self._failure:
            raise self._failure
        try:
            return await self._executor.run(work)
        except StoreError as error:
            self._failure = error  # whoever met it first, the next tick ends the process
            raise
