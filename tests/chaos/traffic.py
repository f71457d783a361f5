"""Untidy producers, and a record of what they got into Kafka."""

import json
import random
import threading
import time
from contextlib import closing

from kafka import KafkaProducer

from tests.support.forum import simulated, stamp

TOPICS = {"question": "questions", "answer": "answers"}
BAD = (
    b"{",
    b"\xff\xfe",
    None,
    b'{"type": "answer"}',
    b"[" * 50_000,
    b'{"type": "vote", "value": "x"}',
)


class Traffic(threading.Thread):
    """Sends a share of its events at a time: repeated, out of order, with bad and aborted ones."""

    def __init__(self, address, prefix, communities, events, seed):
        super().__init__(daemon=True)
        self._address, self._prefix, self._chance = address, prefix, random.Random(seed)
        streams = [
            simulated(events // len(communities), n, community=name)
            for n, name in enumerate(communities)
        ]
        self._unsent = [event for row in zip(*streams, strict=True) for event in row]
        self._total, self._allowed = len(self._unsent), 0
        self.sent, self.aborted, self.bad = [], [], []
        self.failure = None

    def allow(self, share):
        """Go on until this share of the events has been sent."""
        self._allowed = share

    def run(self):
        patient = {"bootstrap_servers": self._address, "max_block_ms": 120_000}
        try:
            with (
                closing(KafkaProducer(**patient, compression_type="gzip")) as self._plain,
                closing(
                    KafkaProducer(**patient, transactional_id=f"{self._prefix}forum")
                ) as self._transactional,
            ):
                self._transactional.init_transactions()
                while self._unsent:
                    # A trickle always flows, so that a planted fault is reached.
                    behind = self._allowed * self._total > self._total - len(self._unsent)
                    self._send_some(100 if behind else 4)
                    time.sleep(0.1 if behind else 0.2)
        except Exception as error:
            self.failure = error

    def _send_some(self, count):
        chance, now = self._chance, time.time()
        events = [
            e | {"created_at": stamp(now + n / 1e5)} for n, e in enumerate(self._unsent[:count])
        ]
        del self._unsent[:count]
        self.sent += events
        events += chance.sample(self.sent, sum(chance.random() < 0.05 for _ in events))
        chance.shuffle(events)
        if chance.random() < 0.2:
            ghost = {
                "type": "question",
                "question_id": f"aborted-{len(self.aborted)}",
                "title": "Boo",
            }
            self.aborted.append(ghost | {"community": events[0]["community"]})
            self._transact(self.aborted[-1:], self._transactional.abort_transaction)
            self._transact(events, self._transactional.commit_transaction)
        else:
            self._send(self._plain, events)
        for _ in range(sum(chance.random() < 0.01 for _ in events)):
            place = self._plain.send(self._prefix + "activity", chance.choice(BAD), b"bad").get(120)
            self.bad.append(f"{place.topic}/{place.partition}/{place.offset}")

    def _transact(self, events, end):
        self._transactional.begin_transaction()
        self._send(self._transactional, events)
        end()

    def _send(self, producer, events):
        sending = [
            producer.send(self._prefix + TOPICS.get(e["type"], "activity"), json.dumps(e).encode())
            for e in events
        ]
        for future in sending:
            future.get(120)
