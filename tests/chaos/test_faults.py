import json
import random
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from askwho import Client, Settings
from tests.chaos.run import chaos
from tests.chaos.verifier import identity, verify
from tests.chaos.workers import Worker
from tests.support.forum import NOON, answer, question, simulated
from tests.support.servers import eventually


def query(file, sql):
    with closing(sqlite3.connect(file, timeout=30)) as connection:
        return connection.execute(sql).fetchall()


def journaled(file):
    return [identity(json.loads(event)) for (event,) in query(file, "SELECT event FROM journal")]


@pytest.mark.timeout(600)
def test_a_short_fault_run_loses_nothing(tmp_path):
    faults, notes = chaos(tmp_path, events=6000, kills=3, seed=1, thorough=False)
    assert not any(faults.values()), faults
    assert notes["statuses"]["routed"] > 100
    assert notes["bad messages"] > 20


def test_the_verifier_notices_each_fault():
    sent = [question(name, NOON, community="c") for name in "abcde"] + [
        answer("a", NOON, "ann", community="c")
    ]
    journal = [
        ("c", n, json.dumps(e))
        for n, e in enumerate([sent[0], sent[0], question("ghost", NOON)], 2)
    ]
    expert = {"user_id": "ann", "reasons": [{"text": "Last posted; 2 answers"}]}
    record = {"community": "c", "created_at": "2024-03-01", "experts": [expert]}
    records = [
        json.dumps(record | {"question_id": name, "wave": n}) for n, name in enumerate("aabcz")
    ]
    assert all(verify(sent, ["activity/0/1"], journal, records, [], {"b"}).values())


def test_whatever_got_a_202_survives_kills(tmp_path):
    chance, file, unsent, accepted = random.Random(0), tmp_path / "askwho.db", simulated(4000), []
    arguments = ["--database", file, "--clock", "event"]
    for _ in range(3):
        with Worker(arguments, tmp_path / "log") as server:
            eventually(lambda server=server: server.ready)
            threading.Timer(chance.uniform(0.3, 1.5), server.process.kill).start()
            while (
                getattr(server.request("POST", "/v1/events", json=unsent[:5]), "status", 0) == 202
            ):
                accepted, unsent = accepted + unsent[:5], unsent[5:]
    stored = journaled(file)
    assert len(accepted) > 50
    assert len(stored) == len(set(stored))
    assert {identity(event) for event in accepted} <= set(stored)
    with Worker(arguments, tmp_path / "log"):
        asked = sum(kind == "question" for _, kind, _ in stored)
        eventually(lambda: query(file, "SELECT count(*) FROM recommendations") == [(asked,)])


def test_on_a_full_disk_the_server_says_so_stops_and_has_acknowledged_only_what_it_kept(tmp_path):
    file, unsent, accepted = tmp_path / "askwho.db", simulated(4000), []
    with Worker(
        ["--database", file, "--model", "tags"], tmp_path / "log", file_limit=1 << 20
    ) as server:
        eventually(lambda: server.ready)
        while getattr(server.request("POST", "/v1/events", json=unsent[:50]), "status", 0) == 202:
            accepted, unsent = accepted + unsent[:50], unsent[50:]
        assert server.exit_status() == 1
    assert server.log.read_text().splitlines()[-1].startswith("askwho: the database failed: disk")
    assert accepted
    assert {identity(event) for event in accepted} <= set(journaled(file))


@pytest.mark.xdist_group("kafka")
def test_a_worker_on_a_full_disk_leaves_its_messages_for_the_next(kafka, prefix, tmp_path):
    file, events = tmp_path / "askwho.db", simulated(3000)
    arguments = [
        "profiler",
        "--database",
        file,
        "--broker",
        kafka.address,
        "--topic-prefix",
        prefix,
    ]
    with Client(kafka.address, Settings(topic_prefix=prefix)) as client:
        client.publish(events)
    with Worker(arguments, tmp_path / "log", file_limit=1 << 20) as worker:
        assert worker.exit_status() == 1
    assert worker.log.read_text().splitlines()[-1].startswith("askwho: the database failed: disk")
    assert len(journaled(file)) < len(events)
    with Worker(arguments, tmp_path / "log"):
        eventually(
            lambda: sorted(map(str, journaled(file))) == sorted(str(identity(e)) for e in events),
            interval=0.5,
        )


def test_a_worker_that_hangs_fails_its_health_check_and_exits(tmp_path):
    arguments = ["--database", tmp_path / "askwho.db", "--model", "tags", "--stall-after", "6s"]
    with Worker(arguments, tmp_path / "log", "hang") as server:
        eventually(lambda: server.ready)
        assert server.request("POST", "/v1/events", json=question("1", time.time())).status == 202
        assert server.status("/healthz") == 200
        second = {"json": question("2", time.time())}
        threading.Thread(target=server.request, args=("POST", "/v1/events"), kwargs=second).start()
        eventually(lambda: server.status("/healthz") == 503, 20)
        assert server.exit_status(30) == 1
    assert "no progress for 6s" in server.log.read_text()
