"""One session in a service's consumer group: reading in batches, sending, acknowledging."""

import asyncio
import time
import warnings
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from aiokafka.errors import KafkaError
from aiokafka.partitioner import DefaultPartitioner
from faust.exceptions import AlreadyConfiguredWarning, FaustError
from faust.types import TP, EventT, Message

from askwho.services.core.host import TransportError
from askwho.services.runtime.kafka.faust_driver import make_app
from askwho.shared.settings import Settings

_HELD_MESSAGES = 1000
_HELD_BYTES = 1 << 20

Handler = Callable[[list[Message]], Awaitable[None]]


class GroupConsumer:
    """A Faust app. `topic` is the one whose partitions decide which communities are its own."""

    def __init__(self, settings: Settings, service: str, topic: str, datadir: str) -> None:
        self._prefix = settings.topic_prefix
        self._topic = self._prefix + topic
        self._app = make_app(settings, service, datadir)
        self._app.on_partitions_assigned.connect(self._assigned)  # type: ignore[arg-type]
        self._own: set[int] | None = None
        self._partitions: list[int] = []
        self._readers: list[_Reader] = []

    @property
    def is_assigned(self) -> bool:
        """Whether it has its partitions, and no rebalance is under way."""
        return self._own is not None and not self._app.rebalancing

    @property
    def failure(self) -> BaseException | None:
        failures = [reader.failure for reader in self._readers] + [self._app.crash_reason]
        return next(filter(None, failures), None)

    @property
    def progressed_at(self) -> float:
        return max(reader.progressed_at for reader in self._readers)

    def lag(self) -> int:
        return self._app.lag() + sum(reader.waiting for reader in self._readers)

    def owns(self, community: str) -> bool:
        if not self._own:
            return False
        return DefaultPartitioner()(community.encode(), self._partitions, []) in self._own

    def read(self, topics: Iterable[str], handle: Handler, spacing: float = 0) -> None:
        """Messages are acknowledged, in order, once `handle` has returned for them.

        Batches begin at least `spacing` seconds apart.
        """
        reader = _Reader(handle, spacing)
        self._readers.append(reader)
        channel = self._app.topic(*(self._prefix + topic for topic in topics))
        self._app.agent(channel, name=f"reader-{len(self._readers)}")(reader.agent)

    async def send(self, topic: str, messages: Iterable[tuple[str, bytes]]) -> None:
        """Returns once Kafka has them all."""
        send, name = self._app.producer.send, self._prefix + topic
        try:
            sent = [
                await send(name, key.encode(), value, None, None, None) for key, value in messages
            ]
            await asyncio.wait_for(asyncio.gather(*set(sent)), 45)
        except (KafkaError, FaustError, TimeoutError) as error:
            raise TransportError(f"cannot send to {name}: {error!r}") from None

    async def start(self) -> None:
        await self._app.start()

    async def drain(self) -> None:
        """Finish the batches in hand, and begin no more."""
        await asyncio.gather(*(reader.finish() for reader in self._readers))

    async def stop(self) -> None:
        """Commit what was acknowledged, and leave the group."""
        with warnings.catch_warnings(action="ignore", category=AlreadyConfiguredWarning):
            self._app.conf.stream_wait_empty = False  # what is unacknowledged now will stay so
        await self._app.stop()

    async def _assigned(self, _: object, assigned: set[TP], **__: Any) -> None:
        self._partitions = await self._app.partitions(self._topic)
        self._own = {tp.partition for tp in assigned if tp.topic == self._topic}


class _Reader:
    """Hands over all that has gathered once the last batch is done and `spacing` has passed.

    Faust's own `noack_take` polls, which costs either latency or a busy loop while idle.
    """

    def __init__(self, handle: Handler, spacing: float) -> None:
        self._handle, self._spacing = handle, spacing
        self._buffered: list[EventT[bytes]] = []
        self._bytes = 0
        self._in_progress = 0
        self._room = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._finished = False
        self.failure: BaseException | None = None
        self.progressed_at = time.monotonic()

    @property
    def waiting(self) -> int:
        return len(self._buffered) + self._in_progress

    async def agent(self, stream: Any) -> None:
        async for event in stream.noack().events():
            self._buffered.append(event)
            self._bytes += len(event.message.value or b"")
            if self._task is None and not self._finished:
                self._task = asyncio.create_task(self._work())
            if len(self._buffered) >= _HELD_MESSAGES or self._bytes >= _HELD_BYTES:
                self._room.clear()
                await self._room.wait()

    async def finish(self) -> None:
        self._finished = True
        if self._task:
            await self._task

    async def _work(self) -> None:
        try:
            while self._buffered and not self._finished:
                events, self._buffered, self._bytes = self._buffered, [], 0
                self._in_progress, began = len(events), time.monotonic()
                self._room.set()
                await self._handle([event.message for event in events])
                for event in events:
                    event.ack()
                self._in_progress, self.progressed_at = 0, time.monotonic()
                await asyncio.sleep(began + self._spacing - self.progressed_at)
        except Exception as error:
            self.failure, self._finished = error, True  # nothing later may be acknowledged
        self._task = None
