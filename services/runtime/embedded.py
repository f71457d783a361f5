"""The embedded runtime: every service in this process, with no broker."""

import asyncio
import dataclasses
import logging
from collections.abc import Callable
from typing import TypeVar

from askwho.services.adviser import Adviser, Advisers
from askwho.services.runtime.lane import Lane, StoreError
from askwho.services.runtime.pipeline import Pipeline
from askwho.services.runtime.runtime import Runtime, keep_ticking
from askwho.services.runtime.warmup import warm_up
from askwho.services.service import Context
from askwho.shared.batches import Outgoing
from askwho.shared.events import Event

log = logging.getLogger(__name__)

T = TypeVar("T")


class Embedded(Runtime):
    def __init__(
        self, context: Context, deliver: Callable[[list[Outgoing]], None] = lambda _: None
    ) -> None:
        self._lane = Lane("services", context.settings.stall_after)
        self.lanes = [self._lane]
        self._context = dataclasses.replace(context, progress=self._lane.progress)
        self._pipeline = Pipeline(self._context, deliver)
        self._advisers = Advisers(self._context, self._pipeline.models)
        self._ready = False
        self._failure: StoreError | None = None

    @property
    def ready(self) -> bool:
        return self._ready

    async def run(self, stop: asyncio.Event) -> None:
        await self._lane.run(lambda: warm_up(self._context.settings))
        self._ready = True
        await keep_ticking(lambda: self._run(self._pipeline.tick), stop)
        self._ready = False
        await self._run(self._pipeline.close)

    def scores(self, community: str) -> bool:
        return True

    async def accept(self, events: list[Event], history: bool = False) -> None:
        await self._run(lambda: self._pipeline.submit(events, history))

    async def consult(self, community: str, question: Callable[[Adviser], T]) -> T:
        return await self._run(lambda: question(self._advisers.of(community)))

    async def _run(self, work: Callable[[], T]) -> T:
        if self._failure:
            raise self._failure
        try:
            return await self._lane.run(work)
        except StoreError as error:
            self._failure = error  # whoever met it first, the next tick ends the process
            raise
