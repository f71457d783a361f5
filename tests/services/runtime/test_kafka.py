"""Separate processes on a real broker."""

import asyncio
import json
import time
from contextlib import ExitStack, closing

import pytest
from aiokafka import AIOKafkaProducer
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from askwho import AskwhoError, Client, Settings
from tests.support import forum
from tests.support.forum import names, question, regulars
from tests.support.kafka import PASSWORD, USER
from tests.support.servers import Process, askwho, eventually

pytestmark = pytest.mark.xdist_group("kafka")

TOPICS = {"question": "questions", "answer": "answers"}


class Trio:
    """A profiler, a scorer and a notifier that share the default SQLite file."""

    def __init__(self, stack, kafka, prefix, folder, *flags):
        self.address, self.prefix = kafka.address, prefix
        self.flags = [
            "--broker",
            kafka.address,
            "--topic-prefix",
            prefix,
            "--partitions",
            3,
            *flags,
        ]
        self.processes = {
            name: stack.enter_context(Process("serve", name, *self.flags, cwd=folder))
            for name in ("profiler", "scorer", "notifier")
        }
        self.ready()

    def ready(self):
        for process in self.processes.values():
            process.ready()

    def send(self, producer, events):
        for event in events:
            untyped = {key: value for key, value in event.items() if key != "type"}
            producer.send(self.prefix + TOPICS[event["type"]], json.dumps(untyped).encode())
        producer.flush()

    def produce(self, events, **options):
        with closing(KafkaProducer(bootstrap_servers=self.address, **options)) as producer:
            self.send(producer, events)

    def read(self, topic, until):
        options = {"auto_offset_reset": "earliest", "consumer_timeout_ms": 90_000}
        seen = []
        with closing(
            KafkaConsumer(self.prefix + topic, bootstrap_servers=self.address, **options)
        ) as consumer:
            for message in consumer:
                seen.append((message.key, json.loads(message.value)))
                if until(seen):
                    return seen
        raise AssertionError(f"{topic} fell silent after {len(seen)} messages")

    def decision(self, question_id):
        key, record = self.read(
            "expert-recommendations", lambda seen: seen[-1][1]["question_id"] == question_id
        )[-1]
        assert key == question_id.encode()
        return record

    def wait_for_journal(self, events):
        profiler = self.processes["profiler"]
        eventually(lambda: profiler.metric("askwho_events_total") >= events, what="the journal")


@pytest.fixture(scope="module")
def trio(kafka, tmp_path_factory):
    with ExitStack() as stack:
        trio = Trio(stack, kafka, "", tmp_path_factory.mktemp("trio"), "--daily-limit", 100)
        history = regulars(time.time() - 2 * forum.DAY)
        trio.produce(history)
        trio.wait_for_journal(len(history))
        yield trio


def test_a_plain_producer_without_keys_gets_the_right_expert(trio):
    trio.produce(
        [question("plain-1", time.time(), "kafka"), question("plain-2", time.time(), "postgres")]
    )
    assert names(trio.decision("plain-1"))[0] == "ann"
    assert names(trio.decision("plain-2"))[0] == "pat"


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_messages_are_read(trio, codec):
    async def produce():
        async with AIOKafkaProducer(
            bootstrap_servers=trio.address, compression_type=codec
        ) as producer:
            value = json.dumps(question(codec, time.time(), body="again " * 200)).encode()
            await producer.send_and_wait("questions", value)

    asyncio.run(produce())
    assert trio.decision(codec)["status"] == "routed"


def test_aborted_transactions_are_never_read_and_commits_keep_up(trio):
    with closing(
        KafkaProducer(bootstrap_servers=trio.address, transactional_id="forum")
    ) as producer:
        producer.init_transactions()
        for n in range(40):
            producer.begin_transaction()
            trio.send(producer, [question(f"{'kept' if n % 2 else 'aborted'}-{n}", time.time())])
            (producer.commit_transaction if n % 2 else producer.abort_transaction)()

    def ids(seen):
        return {record["question_id"] for _, record in seen}

    kept = {f"kept-{n}" for n in range(1, 40, 2)}
    seen = ids(trio.read("expert-recommendations", lambda seen: kept <= ids(seen)))
    assert not [question_id for question_id in seen if question_id.startswith("aborted")]

    partitions = [TopicPartition("questions", n) for n in range(3)]
    with closing(KafkaProducer(bootstrap_servers=trio.address)) as producer:
        last = json.dumps(question("after", time.time())).encode()
        ends = [producer.send("questions", last, partition=n).get().offset + 1 for n in range(3)]
    with closing(
        KafkaConsumer(bootstrap_servers=trio.address, group_id="askwho-profiler")
    ) as group:
        eventually(lambda: [group.committed(p) for p in partitions] == ends, 20, "commits")


def test_bad_messages_become_dead_letters_that_can_be_corrected(trio, tmp_path):
    good = json.dumps(question("mended", time.time()))
    bad = [
        None,
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"title": "\\ud800", "question_id": 1}',
        good[:-1].encode(),
    ]
    with closing(KafkaProducer(bootstrap_servers=trio.address)) as producer:
        for value in bad:
            producer.send("questions", value, key=b"k")
    letters = [
        letter for _, letter in trio.read("dead-letters", lambda seen: len(seen) == len(bad))
    ]
    assert all(letter["origin"].startswith("questions/") and letter["cause"] for letter in letters)

    folder = trio.processes["profiler"].folder
    listed = [json.loads(line) for line in askwho("dead-letters", cwd=folder).stdout.splitlines()]
    assert len(listed) == len(bad)
    mended = [line | {"text": good} for line in listed if line["text"] == good[:-1]]
    corrected = forum.write_events(tmp_path / "corrected.jsonl", mended)
    askwho("dead-letters", "resubmit", "--corrected", corrected, *trio.flags, cwd=folder)
    assert trio.decision("mended")["status"] == "routed"
    again = askwho("dead-letters", "resubmit", *trio.flags, cwd=folder, check=False)
    assert (again.returncode, "4 still invalid" in again.stderr) == (1, True)


def test_each_service_has_its_metrics(trio):
    trio.produce([question("measured", time.time())])
    trio.decision("measured")
    for name, process in trio.processes.items():
        assert process.metric(f'askwho_stage_duration_seconds_count{{service="{name}"}}') > 0
        assert process.status("/healthz") == 200


def test_a_restart_keeps_what_was_learned_and_a_rewind_repeats_nothing(trio):
    for process in trio.processes.values():
        process.popen.terminate()
    assert [process.popen.wait(60) for process in trio.processes.values()] == [0, 0, 0]
    before = askwho("tail", "--broker", trio.address, "--wait", 2).stdout.splitlines()
    with closing(KafkaAdminClient(bootstrap_servers=trio.address)) as admin:
        admin.delete_groups([f"askwho-{name}" for name in trio.processes])
    for process in trio.processes.values():
        process.start()
    trio.ready()
    trio.produce([question("restarted", time.time(), "postgres")])
    best = trio.decision("restarted")["experts"][0]
    assert best["user_id"] == "pat"
    assert best["reasons"][-1]["text"].endswith("; 6 answers")
    after = askwho("tail", "--broker", trio.address, "--wait", 2).stdout.splitlines()
    assert len(after) == len(before) + 1
    assert trio.processes["profiler"].metric("askwho_events_total") == 1
    assert trio.processes["profiler"].metric("askwho_ignored_events_total") > 100


def test_kafka_on_the_events_clock_gives_what_replay_gives(kafka, prefix, tmp_path, request):
    solana = request.config.rootpath.parent / "shared" / "data" / "solana.jsonl.xz"
    source = (
        solana
        if solana.exists()
        else forum.write_events(tmp_path / "e.jsonl", forum.simulated(6000))
    )
    flags = ["--broker", kafka.address, "--topic-prefix", prefix]
    with Process("serve", *flags, "--clock", "event", cwd=tmp_path) as server:
        replayed = [json.loads(line) for line in askwho("replay", source).stdout.splitlines()]
        server.ready()
        askwho("publish", source, *flags)
        printed = askwho("tail", *flags, "--count", len(replayed), "--wait", 90).stdout
        served = {r["question_id"]: names(r) for r in map(json.loads, printed.splitlines())}
        assert sum(served[r["question_id"]] == names(r) for r in replayed) >= 0.99 * len(replayed)
        assert server.post("/v1/ask", {"text": "How do I deploy?"})["experts"]


def test_every_client_works_over_tls_and_scram(kafka, prefix, tmp_path):
    secure = {
        "broker": kafka.secure_address,
        "topic_prefix": prefix,
        "kafka_user": USER,
        "kafka_ca_file": str(kafka.ca_file),
    }
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in secure.items()]
    with (
        Process(
            "serve",
            *flags,
            "--kafka-password",
            PASSWORD,
            "--model",
            "tags",
            "--log-level",
            "debug",
            cwd=tmp_path,
        ) as server,
        Client(settings=Settings(**secure, kafka_password=PASSWORD)) as client,
    ):
        with pytest.raises(AskwhoError, match="SASL") as refusal:
            Client(settings=Settings(**secure, kafka_password="not-the-one")).publish([])
        assert "not-the-one" not in str(refusal.value)
        server.ready()
        client.publish(regulars(time.time()), history=True)
        server.post("/v1/events", question("secure", time.time()))
        record = next(client.recommendations(wait=60))
        assert (record.question_id, record.experts[0].user_id) == ("secure", "ann")
        assert PASSWORD not in server.log + server.request("GET", "/metrics").data.decode()
