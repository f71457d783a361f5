"""Heartbeats: each process stores its last minutes of metrics in SQL, for the console."""

import asyncio
import logging
import os
import socket
import time
import uuid
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

import msgspec
import numpy as np
from msgspec import Struct
from prometheus_client.metrics import MetricWrapperBase

from askwho.services.core.service import Context
from askwho.services.core.tasks import sleep_unless_stopped
from askwho.shared import metrics
from askwho.shared.settings import Mode
from askwho.shared.store import cells, dead_letters, heartbeats
from askwho.shared.store.database import Connection, Database, SQLAlchemyError, cause_of

log = logging.getLogger(__name__)

BEAT_SECONDS = 2
KEPT_BEATS = 90
KEPT_SECONDS = BEAT_SECONDS * KEPT_BEATS


class Stage(Struct, array_like=True):
    """One service's work. `batches` are the cumulative buckets of the time that each took."""

    events: int
    batches: list[int]
    lag: int


class Beat(Struct, array_like=True):
    """What a process did from `start` to `end`."""

    start: float
    end: float
    events: int
    recommendations: int
    latencies: list[int]
    stages: dict[str, Stage]

    def since(self, earlier: "Beat") -> "Beat":
        """What this reading of the totals adds to an earlier one."""
        stages = {
            name: Stage(now.events - then.events, _less(now.batches, then.batches), now.lag)
            for (name, now), then in zip(self.stages.items(), earlier.stages.values(), strict=True)
        }
        return Beat(
            earlier.end,
            self.end,
            self.events - earlier.events,
            self.recommendations - earlier.recommendations,
            _less(self.latencies, earlier.latencies),
            stages,
        )


class Report(Struct):
    name: str
    services: list[str]
    ready: bool
    at: float
    beats: list[Beat]
    mode: Mode = "live"
    """The process's own setting."""


class Heartbeat:
    """One process's row in the table `workers`."""

    def __init__(self, database: Database, services: Collection[str], mode: Mode = "live") -> None:
        self._database, self._services, self._mode = database, list(services), mode
        # Containers on different machines can share a name and a process id.
        self._key, self._name = uuid.uuid4().hex, f"{socket.gethostname()}:{os.getpid()}"
        self._beats: deque[Beat] = deque(maxlen=KEPT_BEATS)
        self._totals: Beat | None = None

    def beat(self, now: float, ready: bool) -> None:
        """Beats begin once the process is ready. One that can't be stored goes with the next."""
        totals = _totals(now, self._services)
        if self._totals:
            self._beats.append(totals.since(self._totals))
        if self._totals or ready:
            self._totals = totals
        report = Report(self._name, self._services, ready, now, list(self._beats), self._mode)
        packed = msgspec.msgpack.encode(report)
        try:
            with self._database.write() as connection:
                heartbeats.put(connection, self._key, now, packed, expiry=now - KEPT_SECONDS)
                cells.forget(dead_letters.origins_among(connection, list(cells.damaged)))
        except SQLAlchemyError as error:  # the services report an outage
            log.debug("a heartbeat was not stored: %s", cause_of(error))

    def leave(self) -> None:
        """A process that was told to stop is not one that has gone silent."""
        with suppress(SQLAlchemyError), self._database.write() as connection:
            heartbeats.remove(connection, self._key)


async def keep_beating(
    context: Context, is_ready: Callable[[], bool], services: Collection[str], stop: asyncio.Event
) -> None:
    heartbeat = Heartbeat(context.database, services, context.settings.mode)
    while not stop.is_set():
        await asyncio.to_thread(heartbeat.beat, time.time(), is_ready())
        # All processes beat on the same seconds, so that their figures add up.
        await sleep_unless_stopped(stop, BEAT_SECONDS - time.time() % BEAT_SECONDS)
    await asyncio.to_thread(heartbeat.leave)


def reports(connection: Connection, now: float) -> Iterator[Report]:
    """What the processes of the last few minutes have said."""
    for packed in heartbeats.since(connection, now - KEPT_SECONDS):
        with suppress(msgspec.DecodeError, TypeError):  # another release's, during an upgrade
            yield msgspec.msgpack.decode(packed, type=Report)


def _totals(now: float, services: list[str]) -> Beat:
    stages = {
        service: Stage(
            sum(_samples(metrics.BATCH_SIZE, "_sum", service)),
            _samples(metrics.STAGE_SECONDS, "_bucket", service),
            sum(_samples(metrics.CONSUMER_LAG, "", service)),
        )
        for service in services
        if service in metrics.SERVICES
    }
    events = sum(_samples(metrics.EVENTS, "_total"))
    recommendations = sum(_samples(metrics.RECOMMENDATIONS, "_total"))
    latencies = _samples(metrics.LATENCY_SECONDS, "_bucket")
    return Beat(now, now, events, recommendations, latencies, stages)


def _samples(metric: MetricWrapperBase, suffix: str, service: str | None = None) -> list[int]:
    return [
        int(sample.value)
        for family in metric.collect()
        for sample in family.samples
        if sample.name == family.name + suffix and sample.labels.get("service") == service
    ]


def _less(now: list[int], then: list[int]) -> list[int]:
    return list(np.subtract(now, then).tolist())
