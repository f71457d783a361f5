"""Each service's way back after a failure at a given point."""

import json

import pytest
from sqlalchemy import func

from askwho.services.core.batching import batched
from askwho.services.core.host import TransportError
from askwho.services.core.service import Context
from askwho.services.notifier.service import Notifier
from askwho.services.profiler.service import Profiler
from askwho.services.runtime.embedded.pipeline import Pipeline
from askwho.services.scorer.service import Scorer
from askwho.shared import metrics
from askwho.shared.contracts.events import parse_event
from askwho.shared.settings import Settings
from askwho.shared.store import schema
from askwho.shared.store.database import Database
from askwho.shared.store.leases import FencedError
from tests.support.forum import NOON, names, question, record_of, regulars, simulated

EVENTS = [parse_event(event) for event in simulated(1500)]


@pytest.fixture
def context(database_url):
    with Database.open(database_url) as database:
        yield Context(Settings(clock="event"), database)


@pytest.fixture(scope="module")
def undisturbed():
    records = []
    with Database.scratch() as database:
        Pipeline(Context(Settings(clock="event"), database), records.extend).submit(EVENTS)
    return {question_id: names(json.loads(record)) for question_id, record in records}


def fail(_):
    raise TransportError("the broker is away")


def damage_snapshots(context):
    with context.database.write() as connection:
        half = func.substr(schema.snapshots.c.data, 1, 2000)
        assert connection.execute(schema.snapshots.update().values(data=half)).rowcount >= 2


@pytest.mark.parametrize("damaged", [False, True], ids=["snapshots whole", "snapshots truncated"])
def test_crashes_between_the_services_change_nothing(context, undisturbed, damaged, monkeypatch):
    records = []
    first = Pipeline(context, records.extend)
    first.submit(EVENTS[:500])
    first.close()
    if damaged:
        damage_snapshots(context)
    with pytest.raises(TransportError):  # journaled, and never announced
        Profiler(context, "default", fail).handle(next(batched(EVENTS[500:700], context.now)))
    with pytest.raises(TransportError):  # decided, and never published
        Pipeline(context, fail).settle()
    crashed = Pipeline(context, records.extend)  # published, and never marked or saved
    crashed.settle()
    crashed.submit(EVENTS[600:1000])
    last = Pipeline(context, records.extend)
    last.submit(EVENTS[900:])
    last.settle()

    assert len(set(records)) == len(undisturbed)  # so each repeat is the same, byte for byte
    same = sum(names(json.loads(record)) == undisturbed[id_] for id_, record in set(records))
    assert same >= 0.99 * len(undisturbed)


def test_stale_workers_are_refused(context):
    updates, rankings, records = [], [], []
    services = (
        Profiler(context, "default", updates.append),
        Scorer(context, "default", rankings.append),
        Notifier(context, "default", records.extend),
    )
    profiler, scorer, notifier = services
    profiler.handle(next(batched(EVENTS[:100], context.now)))
    scorer.handle(updates[0])
    for service in services:
        type(service)(context, "default", fail)
    for stale_write in (
        lambda: profiler.handle(next(batched(EVENTS[100:200], context.now))),
        scorer.close,
        lambda: notifier.handle(rankings[0]),
    ):
        with pytest.raises(FencedError):
            stale_write()
    assert (len(updates), records) == (1, [])


@pytest.mark.parametrize("service", [Scorer, Notifier])
def test_one_communitys_error_stops_no_other_and_loses_nothing(deploy, service, monkeypatch):
    monkeypatch.setattr("askwho.services.core.host.RETRY_SECONDS", 0.2)
    deployment, start = deploy(model="tags"), service.__init__

    def broken(self, context, community, publish):
        if community == "cursed":
            raise ZeroDivisionError
        start(self, context, community, publish)

    with monkeypatch.context() as patch:
        patch.setattr(service, "__init__", broken)
        deployment.load(regulars(NOON))
        deployment.accept(question("q", NOON, community="cursed"))
        assert deployment.route(question("q", NOON))["status"] == "routed"
        assert deployment.records("q", "cursed") == []
    deployment.until(lambda: deployment.records("q", "cursed"))


def test_batches_from_before_a_restore_are_ignored(context, undisturbed):
    updates, rankings, records = [], [], []
    with Database.scratch() as database:
        lost = Context(context.settings, database)
        Profiler(lost, "default", updates.append).handle(next(batched(EVENTS[:300], context.now)))
        Scorer(lost, "default", rankings.append).handle(updates[0])
    pipeline = Pipeline(context, records.extend)
    pipeline.scorer.handle(updates[0])
    pipeline.notifier.handle(rankings[0])
    assert records == []
    pipeline.submit(EVENTS[:300])
    assert len(records) == len(rankings[0].ranked)
    assert all(names(json.loads(record)) == undisturbed[id_] for id_, record in records)


def test_communities_that_make_room_for_others_come_back_as_they_were(embedded):
    deployment = embedded(model="tags", loaded_communities=1, grace="10m")
    for community in ("x", "y", "x", "z"):
        deployment.send(*record_of(f"{community}-expert", 2, NOON), community=community)
    for community in "xyz":
        deployment.send(question("q", NOON), community=community)
    deployment.wait(601)
    best = [deployment.records("q", community)[0]["experts"][0] for community in "xyz"]
    assert [(expert["user_id"], expert["reasons"][-1]["text"][-9:]) for expert in best] == [
        ("x-expert", "4 answers"),
        ("y-expert", "2 answers"),
        ("z-expert", "2 answers"),
    ]
    assert (
        metrics.REGISTRY.get_sample_value("askwho_loaded_communities", {"service": "scorer"}) == 1
    )
