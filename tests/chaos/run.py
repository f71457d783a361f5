"""The fault run on real Kafka and PostgreSQL: `make chaos`."""

import argparse
import json
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import psycopg
from aiokafka.partitioner import DefaultPartitioner
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from tests.chaos.traffic import Traffic
from tests.chaos.verifier import verify
from tests.chaos.workers import BOUNDARIES, Worker
from tests.support.forum import event, question
from tests.support.kafka import Kafka
from tests.support.servers import Postgres, eventually

SERVICES = ("profiler", "scorer", "notifier")
# One in each partition, or a worker with a planted fault might never get any work.
_BY_PARTITION = {
    DefaultPartitioner()(f"community-{n}".encode(), list(range(8)), []): f"community-{n}"
    for n in range(99)
}
COMMUNITIES = [_BY_PARTITION[partition] for partition in range(8)]
PREFIX = "chaos-"


class Run:
    """Two workers of each service, and the things that can be done to them."""

    def __init__(self, stack, folder, events, seed):
        self.chance, self.folder, self._stack = random.Random(seed), folder, stack
        self.kafka, self.postgres = Kafka(folder), stack.enter_context(closing(Postgres()))
        self.kafka.start()
        stack.callback(self.kafka.stop, gently=False)
        self.database = self.postgres.new_database()
        self.workers = {name: [self.start(name), self.start(name)] for name in SERVICES}
        self.traffic = Traffic(self.kafka.address, PREFIX, COMMUNITIES, events, seed)
        self.notes, self.probes, self._heard, self._readers = {}, [], {}, {}
        self.until_ready()
        self.traffic.start()

    def start(self, service, fault=None):
        flags = [
            "--broker",
            self.kafka.address,
            "--topic-prefix",
            PREFIX,
            "--database",
            self.database,
        ]
        log = self.folder / f"{service}-{time.time():.3f}.log"
        return self._stack.enter_context(Worker([service, *flags], log, fault))

    def until_ready(self):
        everyone = [worker for workers in self.workers.values() for worker in workers]
        assert all(w.process.is_alive() for w in everyone), "a worker died by itself"
        eventually(lambda: all(worker.ready for worker in everyone), 120, "all workers")

    def kill(self):
        service = self.chance.choice(SERVICES)
        time.sleep(self.chance.uniform(0, 4))
        self.workers[service].pop(self.chance.randrange(2)).kill()
        self.workers[service].append(self.start(service))

    def kill_at(self, service, boundary):
        doomed = self.start(service, boundary)
        assert doomed.exit_status(180) == -signal.SIGKILL, f"{service} never got {boundary}"

    def freeze(self):
        sleeper = self.start("profiler", "freeze before a write")
        eventually(lambda: sleeper.frozen, 120, "the freeze")
        self.probe("frozen")
        sleeper.signal(signal.SIGCONT)
        eventually(
            lambda: "stale write was refused" in sleeper.log.read_text(),
            60,
            "the stale write's refusal",
        )
        self._retire(sleeper)

    def restart_broker(self):
        self.until_ready()  # a worker that can't reach its servers at the start says so and exits
        self.kafka.stop(gently=False)
        self.kafka.start()

    def restart_database(self):
        self.until_ready()
        self.postgres.stop()
        time.sleep(3)
        self.postgres.start()

    def add_and_remove_workers(self):
        for service, workers in self.workers.items():
            workers.append(self.start(service))
        self.until_ready()
        for workers in self.workers.values():
            self._retire(workers.pop(0))

    def truncate_snapshots(self):
        with psycopg.connect(self.database) as connection:
            assert connection.execute("UPDATE snapshots SET data = substr(data, 1, 999)").rowcount
        for service in SERVICES[:2]:
            self.workers[service].pop().kill()
            self.workers[service].append(self.start(service))
        self.probe("truncated")
        assert any("is of no use" in log.read_text() for log in self.folder.glob("*.log"))

    def time_a_takeover(self, service):
        self.probe(f"before-{service}")
        self.workers[service].pop().kill()
        self.notes[f"seconds to resume after a {service}'s death"] = self.probe(f"after-{service}")
        self.workers[service].append(self.start(service))

    def probe(self, name, each=1):
        """Ask in every community. Returns the seconds until all have been decided."""
        started = time.time()
        asked = [
            question(f"{name}-{n}", started, community=c) for c in COMMUNITIES for n in range(each)
        ]
        self._send(asked)
        self._until_decided(asked)
        return round(time.time() - started, 1)

    def finish(self):
        self.traffic.allow(1)
        self.traffic.join()
        assert not self.traffic.failure, self.traffic.failure
        self._until_decided(self.traffic.sent)
        eventually(self._offsets_are_committed, 120, "the committed offsets", 1)
        # The busiest people have no invitations left, and they are the ones whose counts matter.
        busiest = Counter(
            (e["community"], e["user_id"]) for e in self.traffic.sent if e["type"] == "answer"
        )
        self._send(
            [event("user", time.time(), community=c, user_id=u, daily_limit=5) for c, u in busiest]
        )
        self.probe("last", 10)
        with psycopg.connect(self.database) as connection:
            journal = connection.execute("SELECT community, seq, event FROM journal").fetchall()
        records, letters = self.heard("expert-recommendations"), self.heard("dead-letters")
        sent = self.traffic.sent + self.probes
        self.notes |= {
            "events": len(sent),
            "bad messages": len(self.traffic.bad),
            "aborted transactions": len(self.traffic.aborted),
            "records repeated": len(records) - len(set(records)),
            "statuses": Counter(json.loads(record)["status"] for record in set(records)),
        }
        for workers in self.workers.values():
            for worker in workers:
                self._retire(worker)
        return verify(
            sent, self.traffic.bad, journal, records, letters, {f"last-{n}" for n in range(10)}
        )

    def heard(self, topic):
        if topic not in self._readers:
            options = {"bootstrap_servers": self.kafka.address, "auto_offset_reset": "earliest"}
            self._readers[topic] = self._stack.enter_context(
                closing(KafkaConsumer(PREFIX + topic, **options))
            )
            self._heard[topic] = []
            time.sleep(1)
        while polled := self._readers[topic].poll(300 if self._heard[topic] else 3000, 10_000):
            values = [message.value for messages in polled.values() for message in messages]
            self._heard[topic] += values
            if self.traffic.is_alive() and len(values) < 50:
                break
        return self._heard[topic]

    def _send(self, events):
        self.probes += events
        with closing(KafkaProducer(bootstrap_servers=self.kafka.address)) as producer:
            for each in events:
                producer.send(
                    PREFIX + "questions", json.dumps(each).encode(), each["community"].encode()
                )

    def _until_decided(self, events):
        awaited = {(e["community"], e["question_id"]) for e in events if e["type"] == "question"}
        read = 0

        def all_are_decided():
            nonlocal read
            values = self.heard("expert-recommendations")
            awaited.difference_update(
                (r["community"], r["question_id"]) for r in map(json.loads, values[read:])
            )
            read = len(values)
            return not awaited

        eventually(all_are_decided, 300, "every decision")

    def _offsets_are_committed(self):
        """Only a transaction's markers, and an aborted message, may lie past the commit."""
        group = {"bootstrap_servers": self.kafka.address, "group_id": f"{PREFIX}askwho-profiler"}
        with closing(
            KafkaConsumer(
                **group,
                isolation_level="read_committed",
                enable_auto_commit=False,
                auto_offset_reset="earliest",
            )
        ) as reader:
            topics = [
                PREFIX + name for name in ("questions", "answers", "activity", "community-events")
            ]
            reader.assign(
                [TopicPartition(t, n) for t in topics for n in reader.partitions_for_topic(t)]
            )
            return not reader.poll(3000)

    def _retire(self, worker):
        worker.signal(signal.SIGTERM)
        assert worker.exit_status() == 0, (
            f"SIGTERM gave {worker.process.exitcode}: see {worker.log}"
        )


def chaos(folder, events, kills, seed, thorough):
    """Returns the verifier's counts of faults, and notes on the run."""
    with ExitStack() as stack:
        run = Run(stack, folder, events, seed)
        places = [
            (s, b) for s in SERVICES for b in BOUNDARIES if (s, b) != ("notifier", BOUNDARIES[3])
        ]
        if not thorough:
            places = zip(("profiler", "notifier", "profiler", "scorer"), BOUNDARIES, strict=True)
        faults = [partial(run.kill_at, *place) for place in places] + [run.kill] * kills
        faults += [run.restart_broker, run.restart_database, run.freeze]
        faults += [run.add_and_remove_workers] if thorough else []
        run.chance.shuffle(faults)
        faults += [run.truncate_snapshots]
        faults += [partial(run.time_a_takeover, service) for service in SERVICES if thorough]
        for number, fault in enumerate(faults, 1):
            name = getattr(fault, "func", fault).__name__
            print(
                f"{time.strftime('%X')} {number}/{len(faults)} {name}",
                *getattr(fault, "args", ()),
                file=sys.stderr,
            )
            run.traffic.allow(0.85 * number / len(faults))
            fault()
        return run.finish(), run.notes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=50_000)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    logs = Path(tempfile.mkdtemp(prefix="askwho-chaos-"))
    print(f"Logs are in {logs}", file=sys.stderr)
    found, notes = chaos(logs, args.events, args.kills, args.seed, thorough=True)
    print(json.dumps({"faults": found, "notes": notes}, indent=2))
    sys.exit(any(found.values()))
