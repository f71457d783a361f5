"""The demo: a simulated community, with some history and then live."""

import asyncio
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import chain

from msgspec.structs import replace

from askwho.services.runtime.embedded import Embedded
from askwho.services.runtime.process import PORTS, serve
from askwho.services.runtime.runtime import pause
from askwho.services.service import Context
from askwho.services.sources.simulation import simulate
from askwho.shared.batches import Outgoing
from askwho.shared.client import Client
from askwho.shared.events import Event, Question, seconds
from askwho.shared.records import decode_recommendation
from askwho.shared.settings import Settings
from askwho.shared.store.database import Database

DAY = 86400
HISTORY_DAYS = 10
SPEED = 900
"""Simulated seconds in a real one: a question comes every second or two."""
BANNER = "This community is simulated: its people, questions and figures are made up."


async def serve_simulation(settings: Settings, duration: float | None) -> None:
    """Serve from a temporary database, delivering to nobody, on a clock that runs fast."""
    # Starting in the past means that a visitor's own question is never too old to route.
    opening, opened = time.time() - 365 * DAY, None
    history, events = _split(
        simulate(settings.seed, opening - HISTORY_DAYS * DAY, community=settings.community), opening
    )
    titles: dict[str, str | None] = {}

    def now() -> float:
        return opening + (time.monotonic() - opened) * SPEED if opened else opening

    def show(records: list[Outgoing]) -> None:
        for record in (decode_recommendation(outgoing.record) for outgoing in records):
            experts = ", ".join(f"{e.user_id} ({e.score:.0%})" for e in record.experts)
            title = titles.pop(record.question_id, None) or f"Question {record.question_id!r}"
            print(f"{title}\n    -> {experts or record.status}", flush=True)

    async def play(stop: asyncio.Event) -> None:
        nonlocal opened
        print(f"{BANNER}\nLearning from {HISTORY_DAYS} days of it…", file=sys.stderr)
        await runtime.accept(history, history=True)
        opened = time.monotonic()
        if duration is not None:
            asyncio.get_running_loop().call_later(duration, stop.set)
        for event in events:
            await pause(stop, (seconds(event.created_at) - now()) / SPEED)
            if stop.is_set():
                return
            if isinstance(event, Question):
                titles[event.question_id] = event.title
            await runtime.accept([event])

    quiet = replace(settings, clock="wall", webhook_url="", slack_url="", discourse_messages=False)
    with tempfile.TemporaryDirectory(prefix="askwho-demo-") as folder:
        quiet = replace(quiet, database=f"{folder}/demo.db")
        with Database.open(quiet.database) as database:
            context = Context(quiet, database, now)
            runtime = Embedded(context, show)
            await serve(context, runtime, list(PORTS), play, simulated=True)


def feed(settings: Settings, duration: float | None) -> None:
    """Publish to a deployment on Kafka, as the community "simulated".

    Its clock is the wall's, so this community is a busy one rather than a fast one.
    """
    print(f"{BANNER}\nPublishing it as the community 'simulated'.", file=sys.stderr)
    opening = time.time()
    busy = simulate(settings.seed, opening - DAY / 8, questions_per_day=15_000, people=20_000)
    history, events = _split(map(_of_this_run(opening), busy), opening)
    with Client(settings=settings) as client:
        client.publish(history, history=True)
        for event in events:
            wait = max(seconds(event.created_at) - time.time(), 0)
            if duration is not None and time.time() + wait > opening + duration:
                return
            time.sleep(wait)
            client.publish([event])


def _split(events: Iterator[Event], at: float) -> tuple[list[Event], Iterator[Event]]:
    history = []
    while seconds((event := next(events)).created_at) < at:
        history.append(event)
    return history, chain([event], events)


def _of_this_run(opening: float) -> Callable[[Event], Event]:
    """Gives posts ids that an earlier run hasn't used, or they would be dropped as repeats."""
    names = ("question_id", "answer_id", "comment_id", "vote_id")

    def renamed(event: Event) -> Event:
        ids = {
            name: f"{opening:.0f}-{id_}" for name in names if (id_ := getattr(event, name, None))
        }
        return replace(event, **ids)

    return renamed
