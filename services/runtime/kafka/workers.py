"""Each service as a Kafka worker: the topics that it reads and writes, and its error handling."""

import asyncio
import dataclasses
import logging
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

import msgspec
from faust.types import Message

from askwho.services.core.executor import SerialExecutor
from askwho.services.core.host import ServiceHost
from askwho.services.core.service import Context, Service
from askwho.services.core.tasks import TICK_SECONDS, sleep_unless_stopped
from askwho.services.notifier.service import Notifier
from askwho.services.profiler import intake
from askwho.services.profiler.recorder import EventRecorder
from askwho.services.profiler.service import Profiler
from askwho.services.runtime.kafka import wire
from askwho.services.runtime.kafka.consumer import GroupConsumer
from askwho.services.runtime.kafka.faust_driver import HEARTBEAT_SECONDS
from askwho.services.runtime.warmup import warm_up
from askwho.services.scorer.service import Scorer
from askwho.shared import metrics
from askwho.shared.contracts.batches import EventBatch, Outgoing, RankingBatch, UpdateBatch
from askwho.shared.contracts.dead_letters import DeadLetter
from askwho.shared.errors import AskwhoError
from askwho.shared.kafka import topics
from askwho.shared.store import parked
from askwho.shared.store.leases import FencedError

log = logging.getLogger(__name__)

# A batch costs far more than an event. Unspaced, a modest stream would make so many tiny batches
# that they queued for the processor, and each question would wait longer than this.
_SPACING_SECONDS = 0.035


class Worker(ABC):
    """Stays in its consumer group. When it is cut off, it leaves and joins again.

    What it had not acknowledged then goes to whoever owns the partition, itself included.
    """

    service: ClassVar[type[Service[Any, Any]]]
    topic: ClassVar[str]

    def __init__(self, context: Context) -> None:
        self.executor = SerialExecutor(self.service.name, context.settings.stall_after)
        self.context = dataclasses.replace(context, progress=self.executor.progress)
        self.host = ServiceHost(self.service, self.context, self.publish)
        self.consumer: GroupConsumer | None = None
        self._loop = asyncio.get_running_loop()
        self._caught_up_at = time.monotonic()

    @property
    def ready(self) -> bool:
        return bool(self.consumer and self.consumer.is_assigned)

    @property
    def stalled_seconds(self) -> float:
        """For how long the executor has made no progress, or messages have waited unread."""
        return max(
            self.executor.stalled_seconds,
            time.monotonic() - max(self._caught_up_at, self.executor.worked_at),
        )

    async def run(self, stop: asyncio.Event) -> None:
        await self.executor.run(lambda: warm_up(self.context.settings, [self.service.name]))
        with tempfile.TemporaryDirectory(prefix="askwho-") as datadir:
            while not stop.is_set():
                try:
                    await self._session(datadir, stop)
                except AskwhoError:
                    raise
                except Exception as error:
                    log.warning("the %s joins its group again after: %r", self.service.name, error)
                    await self.executor.run(self.host.abandon)
                    await sleep_unless_stopped(stop, 1)

    def subscribe(self, consumer: GroupConsumer) -> None:
        async def handle(messages: list[Message]) -> None:
            await self.work(lambda: self.step([message.value for message in messages]))

        consumer.read([self.topic], handle)

    async def work(self, step: Callable[[], None]) -> None:
        """Run a step, and again if it was fenced in a community that is still ours."""
        assert self.consumer
        while True:
            try:
                return await self.executor.run(step)
            except FencedError as error:
                # Either this worker was given up for dead, which its next heartbeat will tell,
                # or the community has been away and come back.
                log.warning("a stale write was refused: %s", error)
                await asyncio.sleep(2 * HEARTBEAT_SECONDS)
                if not self.consumer.is_assigned:
                    raise

    @abstractmethod
    def step(self, values: list[bytes | None]) -> None:
        """Handle messages of `topic`, on the executor. Returning acknowledges them."""

    @abstractmethod
    def publish(self, batch: Any) -> None:
        """Deliver the service's output, on the executor."""

    def tick(self, owns: Callable[[str], bool]) -> bool:
        """Do what is due, on the executor. Returns whether more is due at once."""
        return self.host.tick(owns)

    def send(self, topic: str, messages: Iterable[tuple[str, bytes]]) -> None:
        assert self.consumer
        sending = self.consumer.send(topic, list(messages))
        asyncio.run_coroutine_threadsafe(sending, self._loop).result()

    async def _session(self, datadir: str, stop: asyncio.Event) -> None:
        consumer = self.consumer = GroupConsumer(
            self.context.settings, self.service.name, self.topic, datadir
        )
        self.subscribe(consumer)
        try:
            await consumer.start()
            while not stop.is_set():
                if consumer.failure:
                    raise consumer.failure
                if not (consumer.is_assigned and await self._tick(consumer)):
                    await sleep_unless_stopped(stop, TICK_SECONDS)
            await consumer.drain()
            await self.executor.run(self.host.release)
        finally:
            await consumer.drain()
            with suppress(Exception):
                await asyncio.wait_for(consumer.stop(), 15)

    async def _tick(self, consumer: GroupConsumer) -> bool:
        lag = consumer.lag()
        metrics.CONSUMER_LAG.labels(self.service.name).set(lag)
        self._caught_up_at = (
            max(consumer.progressed_at, self._caught_up_at) if lag else time.monotonic()
        )
        return await self.executor.run(lambda: self.tick(consumer.owns))


class ProfilerWorker(Worker):
    service = Profiler
    topic = topics.COMMUNITY_EVENTS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._recorder = EventRecorder(self.context, self.host, self._publish_dead_letters)

    def subscribe(self, consumer: GroupConsumer) -> None:
        super().subscribe(consumer)
        consumer.read(topics.INPUTS, self._receive, _SPACING_SECONDS)

    def step(self, values: list[bytes | None]) -> None:
        for batch in wire.decode(values, EventBatch):
            self._recorder.record(batch)

    def publish(self, batch: UpdateBatch) -> None:
        self.send(topics.PROFILE_UPDATES, wire.encode(batch))

    async def _receive(self, messages: list[Message]) -> None:
        assert self.consumer
        settings, now = self.context.settings, self.context.now()
        raw = (_raw(message, settings.topic_prefix, now) for message in messages)
        batches, letters = intake.admit(raw, settings.community)
        # This worker's own communities need no trip through the broker.
        own = {batch.community for batch in batches if self.consumer.owns(batch.community)}
        if others := [m for b in batches if b.community not in own for m in wire.encode(b)]:
            await self.consumer.send(self.topic, others)
        for batch in batches:
            if batch.community in own:
                await self.work(partial(self._recorder.record, batch))
        if letters:
            await self.executor.run(lambda: self._recorder.store_dead_letters(letters))

    def tick(self, owns: Callable[[str], bool]) -> bool:
        with suppress(FencedError):  # its new holder takes them up
            self._recorder.resume_waiting(owns)
        return super().tick(owns)

    def _publish_dead_letters(self, letters: list[DeadLetter]) -> None:
        self.send(topics.DEAD_LETTERS, [(d.origin, msgspec.json.encode(d)) for d in letters])


class ScorerWorker(Worker):
    service = Scorer
    topic = topics.PROFILE_UPDATES

    def step(self, values: list[bytes | None]) -> None:
        # A batch that fails isn't lost: the scorer reads it from the journal when it recovers.
        for batch in wire.decode(values, UpdateBatch):
            self.host.try_handle(batch)

    def publish(self, batch: RankingBatch) -> None:
        self.send(topics.EXPERT_RANKINGS, wire.encode(batch))


class NotifierWorker(Worker):
    service = Notifier
    topic = topics.EXPERT_RANKINGS

    def step(self, values: list[bytes | None]) -> None:
        for batch in wire.decode(values, RankingBatch):
            if not self.host.try_handle(batch):
                with self.context.database.write() as connection:
                    parked.add(connection, batch)

    def publish(self, batch: list[Outgoing]) -> None:
        self.send(topics.RECOMMENDATIONS, batch)


WORKERS: dict[str, type[Worker]] = {
    "profiler": ProfilerWorker,
    "scorer": ScorerWorker,
    "notifier": NotifierWorker,
}


def _raw(message: Message, prefix: str, now: float) -> intake.Message:
    # Kafka's time is the first receipt, however long the record then waited. It is rounded down.
    received_at = min(message.timestamp + 0.001, now) if message.timestamp > 0 else now
    return intake.Message(
        value=message.value,
        origin=f"{message.topic}/{message.partition}/{message.offset}",
        received_at=received_at,
        default_type=topics.INPUTS[message.topic.removeprefix(prefix)],
        history=topics.HISTORY_HEADER in dict(message.headers or ()),
        timestamp=message.timestamp,
    )
