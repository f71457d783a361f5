"""Heartbeats, and what the Live page makes of them."""

import pytest
from sqlalchemy import func, select

from askwho.services.gateway.console.live import live
from askwho.services.monitoring.heartbeat import Heartbeat
from askwho.services.profiler import intake
from askwho.shared import metrics
from askwho.shared.store import dead_letters
from askwho.shared.store.database import Database
from askwho.shared.store.schema import workers

START = 1_000_000.0


@pytest.fixture
def database(database_url):
    metrics.start_services(metrics.SERVICES)
    with Database.open(database_url) as database:
        yield database
    metrics.CONSUMER_LAG.labels("scorer").set(0)


def seen(database, at):
    with database.read() as connection:
        return live(connection, START + at)


def score(heartbeat, at, events, seconds=0.02, lag=0):
    metrics.BATCH_SIZE.labels("scorer").observe(events)
    metrics.STAGE_SECONDS.labels("scorer").observe(seconds)
    metrics.CONSUMER_LAG.labels("scorer").set(lag)
    heartbeat.beat(START + at, ready=True)


def test_rates_and_lag_add_up_over_workers_and_latencies_are_pooled(database):
    for events, seconds in ((20, 0.02), (40, 0.02), (60, 0.7)):
        heartbeat = Heartbeat(database, ["scorer"])
        heartbeat.beat(START, ready=True)
        score(heartbeat, 2, events, seconds, lag=5)
    profiler, scorer, _ = seen(database, 3).services
    assert (scorer.workers, scorer.events, scorer.lag) == (3, 60, 15)
    assert 0.01 < scorer.latency.median <= 0.025
    assert 0.5 < scorer.latency.p95 <= 1
    assert (profiler.workers, profiler.events, profiler.latency) == (0, 0, None)


def test_a_late_beat_is_spread_over_the_time_that_it_covers(database):
    heartbeat = Heartbeat(database, ["profiler"])
    heartbeat.beat(START, ready=True)
    for at, events in ((2, 10), (8, 12)):
        metrics.EVENTS.labels("vote").inc(events)
        heartbeat.beat(START + at, ready=True)
    found = seen(database, 10)
    assert [(p.at - START, p.events) for p in found.series] == [(2, 5), (4, 2), (6, 2), (8, 2)]
    assert found.now.events == pytest.approx(22 / 8)


def test_a_worker_starts_falls_silent_and_is_pruned(database):
    first, second = Heartbeat(database, ["scorer"]), Heartbeat(database, ["gateway"])
    first.beat(START, ready=False)
    assert [worker.state for worker in seen(database, 1).workers] == ["starting"]
    score(first, 2, 1)
    assert [worker.state for worker in seen(database, 3).workers] == ["ready"]
    later = seen(database, 20)
    assert ([worker.state for worker in later.workers], later.services[1].workers) == (
        ["silent"],
        0,
    )
    second.beat(START + 600, ready=True)
    second.leave()
    with database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(workers)) == 0


def test_beats_that_the_database_refused_go_with_the_next(database):
    heartbeat = Heartbeat(database, ["scorer"])
    heartbeat.beat(START, ready=True)
    workers.drop(database.engine)
    score(heartbeat, 2, 40)
    workers.create(database.engine)
    score(heartbeat, 4, 0)
    assert seen(database, 5).services[1].events == 10


def test_dead_letters_show_their_cause_and_never_their_bytes(database):
    letters = [
        intake.refuse(intake.Message(b"private", f"questions/0/{n}", n), "not JSON")
        for n in range(8)
    ]
    with database.write() as connection:
        dead_letters.add(connection, letters)
    found = seen(database, 0)
    assert (found.dead_letters, found.latest_dead_letters[0].origin) == (8, "questions/0/7")
    assert "private" not in repr(found)
