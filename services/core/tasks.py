"""Asyncio tasks that run until a stop event is set."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

TICK_SECONDS = 0.25


async def sleep_unless_stopped(stop: asyncio.Event, seconds: float) -> None:
    """Sleep, but no longer than until `stop` is set."""
    with suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), seconds)


async def keep_ticking(tick: Callable[[], Awaitable[bool]], stop: asyncio.Event) -> None:
    while not stop.is_set():
        if not await tick():
            await sleep_unless_stopped(stop, TICK_SECONDS)


async def run_together(stop: asyncio.Event, *work: Awaitable[object]) -> None:
    """Run things that end when `stop` is set. If one fails, stop the rest and raise its error."""
    tasks = [asyncio.ensure_future(each) for each in work]
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
    stop.set()
    await asyncio.gather(*tasks, return_exceptions=True)
    for task in [*done, *tasks]:
        task.result()
