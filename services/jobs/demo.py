"""The demo: a simulated community, with some history and then live."""

import asyncio
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain

from msgspec.structs import replace

from askwho.services.connectors.simulation.community import simulate
from askwho.services.core.service import Context
from askwho.services.core.tasks import sleep_unless_stopped
from askwho.services.runtime.embedded.runtime import EmbeddedRuntime
from askwho.services.server.process import PORTS, serve
from askwho.shared.contracts.batches import Outgoing
from askwho.shared.contracts.events import Event, Question, User, seconds
from askwho.shared.contracts.recommendations import decode_recommendation
from askwho.shared.kafka.client import Client
from askwho.shared.settings import Settings
from askwho.shared.store.database import Database
from askwho.shared.text import printable
from askwho.shared.time_units import DAY

LEARNED_DAYS = 8
ROUTED_DAYS = 3
"""After the days that are only learned from, these are played through, to fill the console."""
PEOPLE = 240
FEED_DAYS, FEED_PEOPLE = 16, 600
"""A feed needs more people, or its askers would meet the limit on questions in an hour."""
SPEED = 900
"""Simulated seconds in a real one: a question comes every second or two."""
BANNER = "This community is simulated: its people, questions and figures are made up."

_REMINDER_EVERY = 12


async def serve_simulation(settings: Settings, duration: float | None) -> None:
    """Serve from a temporary database, delivering to nobody, on a clock that runs fast."""
    quiet = replace(settings.without_channels(), clock="wall")
    with tempfile.TemporaryDirectory(prefix="askwho-demo-") as folder:
        quiet = replace(quiet, database=f"{folder}/demo.db")
        with Database.open(quiet.database) as database:
            demo = _Demo(quiet, database, duration)
            await serve(
                demo.context, demo, list(PORTS), demo.play, simulated=True, announce=demo.announce
            )


class _Demo(EmbeddedRuntime):
    """The embedded runtime, which is ready once it has been through the community's past."""

    def __init__(self, settings: Settings, database: Database, duration: float | None) -> None:
        self.context = Context(settings, database, self._now)
        super().__init__(self.context, self._show)
        self._duration = duration
        # Starting in the past means that a visitor's own question is never too old to route.
        self._time = time.time() - 365 * DAY
        self._live_since: float | None = None
        self._titles: dict[str, str | None] = {}
        self._reminder, self._shown = "", 0

    @property
    def ready(self) -> bool:
        return super().ready and self._live_since is not None

    def announce(self, address: str) -> None:
        self._reminder = f"\n    The console is at {address}\n"
        days = LEARNED_DAYS + ROUTED_DAYS
        print(
            BANNER, self._reminder, f"Learning from {days} days of it…", sep="\n", file=sys.stderr
        )

    async def play(self, stop: asyncio.Event) -> None:
        settings, start = self.context.settings, self._time
        events = simulate(settings.seed, start, people=PEOPLE, community=settings.community)
        learned, events = _split(events, start + LEARNED_DAYS * DAY)
        routed, events = _split(events, start + (LEARNED_DAYS + ROUTED_DAYS) * DAY)
        self._time = seconds(learned[-1].created_at)
        await self.accept(learned, history=True)
        await self._fast_forward(routed, stop)
        self._live_since = time.monotonic()
        if self._duration is not None:
            asyncio.get_running_loop().call_later(self._duration, stop.set)
        for event in events:
            await sleep_unless_stopped(stop, (seconds(event.created_at) - self._now()) / SPEED)
            if stop.is_set():
                return
            if isinstance(event, Question):
                self._titles[event.question_id] = event.title
            await self.accept([event])

    async def _fast_forward(self, events: list[Event], stop: asyncio.Event) -> None:
        """Each question is routed at its own time, before its answers are known."""
        first = 0
        for end, event in enumerate(events, 1):
            if (isinstance(event, Question) or end == len(events)) and not stop.is_set():
                self._time = seconds(event.created_at)
                await self.accept(events[first:end])
                first = end

    def _now(self) -> float:
        return (
            self._time + (time.monotonic() - self._live_since) * SPEED
            if self._live_since
            else self._time
        )

    def _show(self, records: list[Outgoing]) -> None:
        for outgoing in records if self._live_since else ():
            if self._shown % _REMINDER_EVERY == 0:  # or it scrolls out of sight
                print(self._reminder, file=sys.stderr)
            self._shown += 1
            record = decode_recommendation(outgoing.record)
            experts = ", ".join(f"{e.user_id} ({e.score:.0%})" for e in record.experts)
            title = self._titles.pop(record.question_id, None) or f"Question {record.question_id!r}"
            print(f"{title}\n    -> {printable(experts) or record.status}", flush=True)


def feed(settings: Settings, duration: float | None) -> None:
    """Publish to a deployment on Kafka, as the community "simulated"."""
    print(f"{BANNER}\nPublishing it as the community 'simulated'.", file=sys.stderr)
    start_time = time.time()
    events = simulate(settings.seed, start_time - FEED_DAYS * DAY, people=FEED_PEOPLE)
    history, events = _split((_on_wall_clock(event, start_time) for event in events), start_time)
    with Client(settings=settings) as client:
        client.publish(history, history=True)
        for event in events:
            if duration is not None and seconds(event.created_at) > start_time + duration:
                return
            time.sleep(max(seconds(event.created_at) - time.time(), 0))
            client.publish([event])


def _split(events: Iterator[Event], at: float) -> tuple[list[Event], Iterator[Event]]:
    history = []
    while seconds((event := next(events)).created_at) < at:
        history.append(event)
    return history, chain([event], events)


def _on_wall_clock(event: Event, start_time: float) -> Event:
    """A deployment's clock can't be sped up, so the events' times are drawn together instead."""
    at = start_time + (seconds(event.created_at) - start_time) / SPEED
    event = replace(event, created_at=datetime.fromtimestamp(at, UTC))
    if isinstance(event, User):
        return replace(event, daily_limit=3 * SPEED)  # one of its days holds so many of theirs
    # With the ids of an earlier run, posts would be dropped as repeats.
    names = ("question_id", "answer_id", "comment_id", "vote_id")
    ids = {name: f"{start_time:.0f}-{id_}" for name in names if (id_ := getattr(event, name, None))}
    return replace(event, **ids)
