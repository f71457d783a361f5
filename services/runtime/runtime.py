"""What a process asks of either runtime."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from askwho.services.adviser import Adviser
from askwho.services.runtime.lane import Lane
from askwho.shared.events import Event

T = TypeVar("T")

TICK_SECONDS = 0.25


class Runtime(ABC):
    lanes: list[Lane]

    @property
    @abstractmethod
    def ready(self) -> bool:
        """Whether events are being taken."""

    @property
    def silence(self) -> float:
        """For how long there has been work and no progress."""
        return max(lane.silence for lane in self.lanes)

    @abstractmethod
    async def run(self, stop: asyncio.Event) -> None:
        """Serve until `stop` is set, then finish the work in hand."""

    @abstractmethod
    def scores(self, community: str) -> bool:
        """Whether this process is a community's scorer."""

    @abstractmethod
    async def accept(self, events: list[Event]) -> None:
        """Returns once the events are durable."""

    @abstractmethod
    async def consult(self, community: str, question: Callable[[Adviser], T]) -> T:
        """Call a function with a community's models, which are up to date and hold still."""


async def pause(stop: asyncio.Event, seconds: float) -> None:
    """Sleep, but no longer than until `stop` is set."""
    with suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), seconds)


async def keep_ticking(tick: Callable[[], Awaitable[bool]], stop: asyncio.Event) -> None:
    while not stop.is_set():
        if not await tick():
            await pause(stop, TICK_SECONDS)


async def together(stop: asyncio.Event, *work: Awaitable[object]) -> None:
    """Run things that end when `stop` is set. If one fails, stop the rest and raise its error."""
    tasks = [asyncio.ensure_future(each) for each in work]
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
    stop.set()
    await asyncio.gather(*tasks, return_exceptions=True)
    for task in [*done, *tasks]:
        task.result()
