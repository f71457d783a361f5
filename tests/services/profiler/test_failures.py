"""What becomes of events, and of answers over HTTP, when something in the profiler is broken."""

import sqlite3
import time
from contextlib import closing

import pytest

from askwho import Recommender
from askwho.models.topics.topic_model import TopicModel
from askwho.services.monitoring.heartbeat import Heartbeat
from askwho.services.profiler.fact_extractor import FactExtractor
from askwho.services.profiler.service import Profiler
from askwho.shared.errors import InvalidEventError
from askwho.shared.store import cells, communities, dead_letters, journal, schema, waiting_events
from askwho.shared.store.database import Database
from askwho.shared.store.repair import set_aside_damage
from tests.support.forum import (
    NOON,
    answer,
    event,
    names,
    question,
    regulars,
    simulated,
    write_events,
)
from tests.support.receiver import Relay
from tests.support.servers import Process, askwho


def broken(*_):
    raise ZeroDivisionError


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("askwho.services.core.host.RETRY_SECONDS", 0.2)


def test_events_are_journaled_and_routed_while_the_topic_model_fails(deploy, monkeypatch):
    deployment = deploy(model="tags")
    deployment.load([*simulated(600, start=NOON - 10 * 86400), *regulars(NOON)])
    with monkeypatch.context() as patch:
        patch.setattr(TopicModel, "apply", broken)
        deployment.send(event("user", NOON, user_id="ann", opted_out=True))
        assert "ann" not in names(record := deployment.route(question("q", NOON)))
        assert record["status"] == "routed"
        assert deployment.ask("tune kafka").experts

    def has_topics():
        deployment.send()
        head = deployment.read(journal.head, "default").seq
        (update,) = deployment.read(journal.updates, "default", head - 1, head)
        return update.facts[0].document.packed_topics

    deployment.until(has_topics)


def test_the_events_of_a_community_that_cannot_be_loaded_wait(deploy, receiver, monkeypatch):
    deployment = deploy(model="tags", **receiver.settings("discourse"))
    deployment.load(regulars(NOON))
    deployment.send(question("before", NOON))
    history, live = (
        [question("history", NOON)],
        [event("user", NOON, user_id="ann", opted_out=True), question("q", NOON)],
    )
    with monkeypatch.context() as patch:
        patch.setattr(Profiler, "__init__", broken)
        deployment.restart()
        deployment.accept_history(history)
        deployment.accept(*live)
        deployment.until(lambda: len(deployment.read(waiting_events.numbers, "default")) >= 2)
        Relay(deployment, "discourse").after(0)
        assert (len(deployment.runtime.failing_seconds), receiver.messaged) == (1, [])
    deployment.until(
        lambda: deployment.records("q") and not deployment.read(waiting_events.numbers, "default")
    )
    Relay(deployment, "discourse").after(60)
    assert "ann" not in [*receiver.messaged, *names(deployment.records("q")[0])]
    assert (deployment.records("history"), deployment.read(dead_letters.count)) == ([], 0)
    assert deployment.runtime.failing_seconds == []


def test_only_the_event_that_fails_is_refused_and_history_stays_history(deploy, monkeypatch):
    deployment, extract = deploy(model="tags"), FactExtractor.extract

    def choosy(self, given, *rest):
        return broken() if given.question_id == "cursed" else extract(self, given, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(FactExtractor, "extract", choosy)
        deployment.load([question("fine", NOON), question("cursed", NOON), question("also", NOON)])
    assert (
        len(deployment.read(dead_letters.from_history)) == deployment.read(dead_letters.count) == 1
    )
    ids = ["fine", "cursed", "also"]
    assert deployment.read(journal.asked_among, "default", ids) == {"fine", "also"}
    if broker := deployment.settings.broker:
        where = ["--broker", broker, "--topic-prefix", deployment.settings.topic_prefix]
        askwho("dead-letters", "resubmit", "--database", deployment.settings.database, *where)
        deployment.send()
        assert deployment.read(journal.asked_among, "default", ids) == set(ids)
        assert deployment.records("cursed") == []


def test_a_request_over_the_limit_on_communities_leaves_nothing(deploy):
    deployment = deploy(model="tags", max_communities=2)
    deployment.send()
    with pytest.raises(InvalidEventError, match="max_communities"):
        deployment.accept(*(question("q", NOON, community=name) for name in ("default", "b", "c")))
    deployment.send()
    assert (deployment.records("q"), deployment.read(communities.names)) == ([], ["default"])


def test_damaged_cells_fail_closed_stop_nothing_and_are_reported(tmp_path):
    now = time.time()
    cited = question("cited", now - 99, title="Tune kafka for the merger")
    live = [
        cited,
        answer("cited", now - 98, "cho"),
        event("user", now - 97, user_id="ann", opted_out=True),
        question("earlier", now),
    ]
    askwho(
        "import",
        write_events(tmp_path / "history.jsonl", regulars(now - 100)),
        "--model",
        "tags",
        cwd=tmp_path,
    )
    with Recommender(database=str(tmp_path / "askwho.db"), model="tags") as recommender:
        recommender.route(live)
    with closing(sqlite3.connect(tmp_path / "askwho.db")) as database, database:
        database.execute("UPDATE journal SET event = x'00ff' WHERE type = 'user'")
        database.execute(
            "UPDATE journal SET event = 'text' WHERE type = 'question' AND question_id = 'cited'"
        )
        database.execute("UPDATE journal SET facts = x'c1' WHERE seq = 4")
        database.execute("UPDATE recommendations SET record = x'7b' WHERE question_id = 'cited'")
        database.execute(
            "UPDATE recommendations SET verdicts = x'c1' WHERE question_id = 'earlier'"
        )
        database.execute("DELETE FROM snapshots")
    with Process("serve", "--model", "tags", cwd=tmp_path) as server:
        server.ready().post("/v1/events", question("q", now, title="Tune kafka for a merger"))
        latest, earlier = server.get("/v1/recommendations")
        assert (latest["status"], earlier["question_id"]) == ("routed", "earlier")
        assert "ann" not in names(latest)
        assert "merger" not in str(latest)
        for path in ("console/latest", "console/subjects", "console/quality", "console/people"):
            server.get(f"/v1/{path}")
        server.get("/v1/why-not", question_id="earlier", user_id="fay")
        assert server.get("/healthz")["damaged_cells"] == server.metric("askwho_damaged_cells") == 5
        server.stop()
    rebuilt = askwho("rebuild", "--model", "tags", cwd=tmp_path, check=False)
    assert (rebuilt.returncode, "5 damaged cell(s)" in rebuilt.stderr) == (1, True)
    assert len(askwho("dead-letters", cwd=tmp_path).stdout.splitlines()) == 5
    with Recommender(database=str(tmp_path / "askwho.db"), model="tags") as recommender:
        assert "ann" not in [expert.user_id for expert in recommender.ask("kafka").experts]
    with Database.open(str(tmp_path / "askwho.db")) as database:
        assert set_aside_damage(database, "default", now) == []


@pytest.mark.parametrize("is_set_aside", [False, True])
def test_a_delete_removes_the_text_of_a_damaged_question(embedded, monkeypatch, is_set_aside):
    monkeypatch.setattr(cells, "damaged", set())
    deployment = embedded(model="tags")
    deployment.send(question("q", NOON, title="The secret merger"))
    deployment.stop()
    with deployment.database.write() as connection:
        own = schema.journal.update().filter_by(question_id="q")
        connection.execute(own.values(event=b'stion_id": "q", "title": "The secret merger"}'))
    deployment.start()
    if is_set_aside:
        assert (
            len(set_aside_damage(deployment.database, "default", NOON)) == len(cells.damaged) == 1
        )
        Heartbeat(deployment.database, []).beat(NOON, ready=True)
        assert not cells.damaged
    assert b"secret merger" in deployment.everything_stored()
    deployment.send(event("delete", NOON, question_id="q"))
    assert b"secret merger" not in deployment.everything_stored()
