"""The last few minutes of the whole deployment, added up from its processes' heartbeats."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from askwho.services.monitoring import heartbeat
from askwho.services.monitoring.heartbeat import BEAT_SECONDS, KEPT_BEATS, Beat, Report
from askwho.shared import metrics
from askwho.shared.store import dead_letters
from askwho.shared.store.database import Connection
from askwho.shared.store.heartbeats import SILENT_SECONDS

RECENT_SECONDS = 30
"""Figures, as against charts, are those of this much time."""
_SHOWN_LETTERS = 5


class Latency(Struct):
    """Seconds, estimated from a histogram's buckets."""

    median: float
    p95: float


class Flow(Struct):
    """Rates a second. `latency` runs from a question's receipt to its recommendation."""

    at: float
    events: float
    recommendations: float
    latency: Latency | None


class ServiceLoad(Struct):
    """`workers` counts those that are ready, `lag` messages, and `latency` is that of a batch."""

    service: str
    workers: int
    events: float
    lag: int
    latency: Latency | None


class WorkerStatus(Struct):
    name: str
    services: list[str]
    state: str


class Refused(Struct):
    at: float
    origin: str
    cause: str


class Live(Struct):
    """`now` covers the last half minute, and `series` the last three minutes."""

    now: Flow
    series: list[Flow]
    services: list[ServiceLoad]
    workers: list[WorkerStatus]
    dead_letters: int
    latest_dead_letters: list[Refused]


def live(connection: Connection, now: float) -> Live:
    reports = sorted(heartbeat.reports(connection, now), key=lambda r: (r.services, r.name))
    workers = [
        WorkerStatus(report.name, report.services, _state(report, now)) for report in reports
    ]
    recent = [
        [beat for beat in report.beats if beat.end > now - RECENT_SECONDS] for report in reports
    ]
    ready = [report for report in reports if _state(report, now) == "ready"]
    return Live(
        _flow(now, recent),
        _series(reports, now),
        [_load(service, ready, recent) for service in metrics.SERVICES],
        workers,
        dead_letters.count(connection),
        [Refused(*row) for row in dead_letters.latest(connection, _SHOWN_LETTERS)],
    )


def _state(report: Report, now: float) -> str:
    if now - report.at > SILENT_SECONDS:
        return "silent"
    return "ready" if report.ready else "starting"


def _series(reports: list[Report], now: float) -> list[Flow]:
    """It ends a beat ago, as the latest may not have come from everyone yet."""
    last = (now // BEAT_SECONDS - 1) * BEAT_SECONDS
    series = []
    for end in (last - BEAT_SECONDS * np.arange(KEPT_BEATS - 2)[::-1]).tolist():
        middle = end - BEAT_SECONDS / 2
        runs = [[beat] for r in reports for beat in r.beats if beat.start <= middle < beat.end]
        if runs:
            series.append(_flow(end, runs))
    return series


def _flow(at: float, runs: list[list[Beat]]) -> Flow:
    """Each run is some consecutive beats of one process."""
    return Flow(
        at,
        sum(beat.events / _span(run) for run in runs for beat in run),
        sum(beat.recommendations / _span(run) for run in runs for beat in run),
        _latency(beat.latencies for run in runs for beat in run),
    )


def _load(service: str, ready: list[Report], recent: list[list[Beat]]) -> ServiceLoad:
    own = [report for report in ready if service in report.services]
    runs = [run for run in recent if run and service in run[0].stages]
    return ServiceLoad(
        service,
        len(own),
        sum(beat.stages[service].events / _span(run) for run in runs for beat in run),
        sum(report.beats[-1].stages[service].lag for report in own if report.beats),
        _latency(beat.stages[service].batches for run in runs for beat in run),
    )


def _span(run: list[Beat]) -> float:
    # A step of the machine's clock can make it look shorter than a beat, or negative.
    return max(run[-1].end - run[0].start, BEAT_SECONDS)


def _latency(histograms: Iterable[list[int]]) -> Latency | None:
    size = len(metrics.SECONDS) + 1  # during an upgrade, another release's may differ
    buckets = np.sum([counts for counts in histograms if len(counts) == size], axis=0)
    if not buckets.any():
        return None
    counts, bounds = [0, *buckets], [0, *metrics.SECONDS, metrics.SECONDS[-1]]

    def quantile(share: float) -> float:
        rank = share * counts[-1]
        above = int(np.searchsorted(counts, rank))
        return float(np.interp(rank, counts[above - 1 : above + 1], bounds[above - 1 : above + 1]))

    return Latency(quantile(0.5), quantile(0.95))
