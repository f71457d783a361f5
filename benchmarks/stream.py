"""Throughput and latency through a real broker, against three Faust services that do nothing."""

import gc
import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import pairwise
from typing import Any

import numpy as np
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from benchmarks.figures import Bench, Figure
from deploy.local_kafka import Broker, free_port
from tests.support.servers import Process

RATE, PACED_EVENTS = 200, 6000

Events = list[dict[str, Any]]


def measure(bench: Bench) -> Iterator[Figure]:
    broker = Broker(bench.folder / "kafka", free_port())
    broker.start()
    with ExitStack() as stack:
        stack.callback(broker.stop, gently=False)
        idle = _relays(broker.address, bench.events)
        flags = [
            "--broker",
            broker.address,
            "--clock",
            "event",
            "--database",
            bench.folder / "stream.db",
        ]
        services = [
            stack.enter_context(Process("serve", name, *flags))
            for name in ("profiler", "scorer", "notifier")
        ]
        for service in services:
            service.ready()
        busy = _load(broker.address, "questions", "expert-recommendations", bench.events)
    names = (
        "Through Kafka, storage and learning on",
        f"Latency at {RATE} events/s, median",
        "The same, p99",
    )
    for name, unit, ours, theirs in zip(names, ("events/s", "ms", "ms"), busy, idle, strict=True):
        yield Figure(name, unit, ours, "empty services", theirs)


def _relays(address: str, events: Events) -> tuple[float, float, float]:
    topics = [f"relay-{n}" for n in range(4)]
    with closing(KafkaAdminClient(bootstrap_servers=address)) as admin:
        admin.create_topics(
            {topic: {"num_partitions": 4} for topic in topics}, wait_for_metadata=True
        )
    with ExitStack() as stack:
        for source, target in pairwise(topics):
            arguments = [address, source, target, "question" if target == topics[-1] else ""]
            relay = stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-m", "benchmarks.baselines", "relay", *arguments]
                )
            )
            stack.callback(relay.kill)
        return _load(address, topics[0], topics[-1], events)


def _load(address: str, inlet: str, outlet: str, events: Events) -> tuple[float, float, float]:
    """Events a second with all but the last few sent at once; then the latency of those, paced."""
    paced = min(PACED_EVENTS, len(events) // 2)
    with (
        closing(KafkaProducer(bootstrap_servers=address)) as producer,
        closing(
            KafkaConsumer(
                outlet,
                bootstrap_servers=address,
                auto_offset_reset="earliest",
                max_poll_records=5000,
            )
        ) as consumer,
    ):

        def play(part: Events, rate: float) -> Any:
            """For each question, when it was sent and when its record came."""
            values = [json.dumps(event).encode() for event in part]
            times = {e["question_id"]: [0.0, 0.0] for e in part if e["type"] == "question"}
            sender = threading.Thread(
                target=_send, args=(producer, inlet, part, values, rate, times)
            )
            sender.start()
            _receive(consumer, times)
            sender.join()
            return np.array(list(times.values()))

        gc.disable()  # or this process's pauses would count as the pipeline's
        play(
            [
                {
                    "type": "question",
                    "question_id": "first",
                    "title": "Ready?",
                    "community": "warm-up",
                }
            ],
            np.inf,
        )
        rush = play(events[:-paced], np.inf)
        time.sleep(5)
        waits = 1000 * np.diff(play(events[-paced:], RATE))
        gc.enable()
    return (
        (len(events) - paced) / np.ptp(rush),
        float(np.median(waits)),
        float(np.quantile(waits, 0.99)),
    )


def _send(
    producer: Any,
    topic: str,
    events: Events,
    values: list[bytes],
    rate: float,
    times: dict[str, list[float]],
) -> None:
    began = time.monotonic()
    for number, (event, value) in enumerate(zip(events, values, strict=True)):
        if (early := began + number / rate - time.monotonic()) > 0:
            time.sleep(early)
        if event["type"] == "question":
            times[event["question_id"]][0] = time.monotonic()
        producer.send(topic, value, b"one key keeps the order")
    producer.flush()


def _receive(consumer: Any, times: dict[str, list[float]]) -> None:
    awaited, heard = set(times), time.monotonic()
    while awaited:
        if time.monotonic() - heard > 120:
            raise TimeoutError(f"{len(awaited)} questions got no record")
        for messages in consumer.poll(200).values():
            heard = time.monotonic()
            for question_id in awaited.intersection(
                json.loads(m.value)["question_id"] for m in messages
            ):
                times[question_id][1] = heard
                awaited.remove(question_id)
