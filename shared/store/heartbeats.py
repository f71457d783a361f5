"""Each running process's latest report on itself."""

from sqlalchemy import Connection, select

from askwho.shared.store.schema import workers

SILENT_SECONDS = 10
"""A process that has not reported for this long is taken to be gone."""

_c = workers.c


def put(connection: Connection, worker: str, at: float, report: bytes, expiry: float) -> None:
    """Replace a process's report, and drop any from before `expiry`."""
    connection.execute(workers.delete().where((_c.worker == worker) | (_c.at < expiry)))
    connection.execute(workers.insert(), {"worker": worker, "at": at, "report": report})


def remove(connection: Connection, worker: str) -> None:
    connection.execute(workers.delete().filter_by(worker=worker))


def since(connection: Connection, start: float) -> list[bytes]:
    return list(connection.scalars(select(_c.report).where(_c.at >= start)))
