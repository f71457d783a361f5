"""The interface that both runtimes give to a serving process."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from askwho.services.core.executor import SerialExecutor
from askwho.services.core.host import ServiceHost
from askwho.services.core.service import Context
from askwho.services.query.service import QueryService
from askwho.shared.contracts.events import Event
from askwho.shared.store import communities

T = TypeVar("T")


class Runtime(ABC):
    executors: list[SerialExecutor]
    hosts: Sequence[ServiceHost[Any, Any]]

    def __init__(self, context: Context) -> None:
        self._context = context
        self._registered: set[str] = set()

    @property
    @abstractmethod
    def ready(self) -> bool:
        """Whether events are being taken."""

    @property
    def stalled_seconds(self) -> float:
        """For how long there has been work and no progress."""
        return max(executor.stalled_seconds for executor in self.executors)

    @property
    def failing_seconds(self) -> list[float]:
        """For each community on which a service keeps failing, how long it has."""
        return [seconds for host in self.hosts for seconds in host.failing_seconds]

    @abstractmethod
    async def run(self, stop: asyncio.Event) -> None:
        """Serve until `stop` is set, then finish the work in hand."""

    @abstractmethod
    def scores(self, community: str) -> bool:
        """Whether this process is a community's scorer."""

    @abstractmethod
    async def accept(self, events: list[Event]) -> None:
        """Returns once the events are durable. If it raises `InvalidEventError`, none was taken."""

    @abstractmethod
    async def query(self, community: str, question: Callable[[QueryService], T]) -> T:
        """Call a function with a community's models, which are up to date and hold still."""

    def _register_communities(self, events: list[Event]) -> None:
        """Blocks. Raises `InvalidEventError` unless there is room for all their communities."""
        if new := {event.community for event in events} - self._registered:
            limit = self._context.settings.max_communities
            communities.register_all(self._context.database, new, limit)
            self._registered |= new
