"""Starts the rebuilds that are due, one at a time, each in a process of its own."""

import asyncio
import logging
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from askwho.services.core.service import Context
from askwho.services.core.tasks import sleep_unless_stopped
from askwho.shared.store import communities, journal, leases, snapshots, tombstones
from askwho.shared.store.database import Connection, DBAPIError
from askwho.shared.time_units import HOUR

log = logging.getLogger(__name__)

LATE_SHARE = 0.05
LATE_POSTS = 50
QUIET_SECONDS = 15
ERASURE_SECONDS = 6 * HOUR
"""Erasures gather for this long, so that one rebuild serves many and still ends within a day."""

_CHECK_SECONDS = 5
_RETRY_SECONDS = 600
_PASSED_ON = ("database", "clock", "model", "device", "seed", "max_age", "log_level")


async def keep_rebuilding(
    context: Context, owns: Callable[[str], bool], stop: asyncio.Event
) -> None:
    failed_at: dict[str, float] = {}
    while not stop.is_set():
        await sleep_unless_stopped(stop, _CHECK_SECONDS)
        with suppress(DBAPIError):  # the services report that
            for community in await asyncio.to_thread(_due, context, owns):
                may_retry = (
                    time.monotonic() - failed_at.get(community, -_RETRY_SECONDS) >= _RETRY_SECONDS
                )
                if may_retry and not stop.is_set() and not await _run(context, community, stop):
                    failed_at[community] = time.monotonic()


def is_due(connection: Connection, community: str, now: float) -> bool:
    """Whether many posts came out of order, or an erased person still weighs on the models."""
    state = communities.get(connection, community)
    if state.late_posts >= LATE_POSTS and now - state.late_at > QUIET_SECONDS:
        head = journal.head(connection, community).seq
        behind = head - leases.published_through(connection, community, "scorer")
        if state.late_posts >= LATE_SHARE * head and behind < LATE_SHARE * state.late_posts:
            return True
    first_erasure = tombstones.first_erased_at(connection, community, state.rebuilt_through)
    return first_erasure is not None and now - first_erasure > ERASURE_SECONDS


def _due(context: Context, owns: Callable[[str], bool]) -> list[str]:
    with context.database.read() as connection:
        done = snapshots.rebuilt(connection, "profiler")
        own = [c for c in communities.names(connection) if c not in done and owns(c)]
        return [c for c in own if is_due(connection, c, context.now())]


async def _run(context: Context, community: str, stop: asyncio.Event) -> bool:
    log.info("rebuilding the models of %r", community)
    # Variables, since a command line would show the database's password to everyone.
    variables = {
        f"ASKWHO_{name.upper()}": str(getattr(context.settings, name)) for name in _PASSED_ON
    }
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "askwho.services.cli", "rebuild", "--background"),
        env={k: v for k, v in os.environ.items() if not k.startswith("ASKWHO_")}
        | variables
        | {"ASKWHO_COMMUNITY": community},
    )
    while process.returncode is None and not stop.is_set():
        await sleep_unless_stopped(stop, 0.5)
    if process.returncode is None:
        process.terminate()
    return await process.wait() == 0
