"""A community's mode, as its running notifiers hold it."""

import time
from contextlib import suppress

import msgspec

from askwho.services.core.service import Context
from askwho.shared.settings import Mode
from askwho.shared.state.modes import Modes, strictest
from askwho.shared.store import communities, heartbeats
from askwho.shared.store.database import Connection


class _Process(msgspec.Struct):
    """The part of a heartbeat that matters here."""

    services: list[str]
    mode: Mode


def current_modes(context: Context, connection: Connection, community: str) -> Modes:
    """The ceiling is the `mode` setting of the notifiers that run, or else of this process."""
    ceilings = []
    for report in heartbeats.since(connection, time.time() - heartbeats.SILENT_SECONDS):
        with suppress(msgspec.DecodeError, TypeError):
            process = msgspec.msgpack.decode(report, type=_Process)
            ceilings += [process.mode] if "notifier" in process.services else []
    ceiling = strictest(*ceilings) if ceilings else context.settings.mode
    return Modes(communities.get(connection, community).mode, ceiling)
