"""A serving process: its runtime, HTTP port, signal handlers, background tasks and watchdog."""

import asyncio
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from aiohttp import web

from askwho.services.core.service import Context
from askwho.services.core.tasks import run_together, sleep_unless_stopped
from askwho.services.gateway.app import make_app
from askwho.services.monitoring.heartbeat import keep_beating
from askwho.services.notifier.delivery.relay import keep_delivering
from askwho.services.runtime.interface import Runtime
from askwho.services.server.rebuild_scheduler import keep_rebuilding
from askwho.shared.errors import AskwhoError
from askwho.shared.state.modes import Modes
from askwho.shared.store import communities
from askwho.shared.store.database import DBAPIError

log = logging.getLogger(__name__)

PORTS = {"gateway": 8080, "profiler": 8081, "scorer": 8082, "notifier": 8083}

_DRAIN_SECONDS = 60


async def serve(
    context: Context,
    runtime: Runtime,
    services: Collection[str],
    alongside: Callable[[asyncio.Event], Awaitable[object]] = asyncio.Event.wait,
    simulated: bool = False,
    announce: Callable[[str], None] = lambda _: None,
) -> None:
    """Run until SIGTERM or SIGINT, and finish the work in hand.

    `alongside` gets the stop event, and `announce` the address once the port is open.
    """
    sys.setswitchinterval(0.001)  # or the loop waits 5 ms for each turn while an executor computes
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    app = make_app(context, runtime, services, simulated)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=10)
    await runner.setup()
    announce(await _listen(runner, context, services))
    closed = asyncio.Event()
    work = [runtime.run(closed), _close_after(stop, runner, closed), alongside(stop)]
    work.append(keep_beating(context, lambda: runtime.ready, services, stop))
    if "profiler" in services:
        work.append(_keep_checkpointing(context, stop))
    if "gateway" in services:
        from askwho.services.monitoring.hit_rate import keep_measuring

        work.append(keep_measuring(context, simulated, stop))
    if "scorer" in services:
        work.append(keep_rebuilding(context, runtime.scores, stop))
    if "notifier" in services:
        _log_modes(context)
        work.append(keep_delivering(context, stop))
    threading.Thread(target=_watchdog, args=(context, runtime, stop), daemon=True).start()
    await run_together(stop, *work)


async def _listen(runner: web.AppRunner, context: Context, services: Collection[str]) -> str:
    host, port = context.settings.host, context.settings.port
    if port is None:
        port = min(PORTS[service] for service in services)
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        raise AskwhoError(f"cannot listen on {host}:{port}: {error.strerror}; try --port") from None
    shown = f"[{host}]" if ":" in host else host
    address = f"http://{shown}:{runner.addresses[0][1]}"
    log.info("%s on %s", ", ".join(services), address)
    return address


def _log_modes(context: Context) -> None:
    ceiling = context.settings.mode
    with context.database.read() as connection:
        stored = communities.modes(connection)
    log.info("the setting `mode` is %s", ceiling)
    for community, own in sorted(stored.items()):
        mode = Modes(own, ceiling).effective
        held = f", although its own is {own}" if own and own != mode else ""
        log.info("%r is in the mode %s%s", community, mode, held)


async def _keep_checkpointing(context: Context, stop: asyncio.Event) -> None:
    while not stop.is_set():
        await sleep_unless_stopped(stop, 1)
        with suppress(DBAPIError):  # the services report that
            await asyncio.to_thread(context.database.checkpoint)


async def _close_after(stop: asyncio.Event, runner: web.AppRunner, closed: asyncio.Event) -> None:
    """Requests in hand need the services, so the port closes first."""
    await stop.wait()
    try:
        await runner.cleanup()
    finally:
        closed.set()


def _watchdog(context: Context, runtime: Runtime, stop: asyncio.Event) -> None:
    """End a process that hangs. A thread does this, since the loop may be what is hanging."""
    limit, stopping = context.settings.stall_after, 0
    silent = 0
    # Rounds are counted, not seconds, so that waking from a freeze is no cause to exit.
    while silent < 3 and stopping < max(limit, _DRAIN_SECONDS):
        time.sleep(1)
        silent = silent + 1 if runtime.stalled_seconds > limit else 0
        stopping += stop.is_set()
    log.error("askwho: no progress for %s, so this worker exits", limit)
    os._exit(1)
