"""The interface that both runtimes give to a serving process."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

from askwho.services.core.executor import SerialExecutor
from askwho.services.query.service import QueryService
from askwho.shared.contracts.events import Event

T = TypeVar("T")


class Runtime(ABC):
    executors: list[SerialExecutor]

    @property
    @abstractmethod
    def ready(self) -> bool:
        """Whether events are being taken."""

    @property
    def stalled_seconds(self) -> float:
        """For how long there has been work and no progress."""
        return max(executor.stalled_seconds for executor in self.executors)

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
    async def query(self, community: str, question: Callable[[QueryService], T]) -> T:
        """Call a function with a community's models, which are up to date and hold still."""
