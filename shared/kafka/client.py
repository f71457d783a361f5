"""A client for a deployment on Kafka."""

import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import Any, Self

import msgspec
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from askwho.shared.contracts.events import Event, checked, encode_event
from askwho.shared.contracts.recommendations import Recommendation, decode_recommendation
from askwho.shared.kafka import topics
from askwho.shared.kafka.connection import client_options, kafka_errors
from askwho.shared.settings import Settings

_FLUSH_EVENTS = 5000


class Client:
    """Publishes events and reads recommendations. Failures raise `AskwhoError`.

    `settings` gives the topic prefix, TLS and SASL, and the default community.
    """

    def __init__(self, address: str | None = None, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self._settings = msgspec.structs.replace(settings, broker=address or settings.broker)
        self._producer: Any = None
        self._connecting = threading.Lock()
        self._open = ExitStack()
        # A connection that is closed only as Python shuts down waits for a thread that has gone.
        weakref.finalize(self, self._open.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close every connection, those of unfinished iterators too."""
        self._open.close()
        self._producer = None

    def publish(self, events: Iterable[Event | Mapping[str, Any]], history: bool = False) -> int:
        """Send events, keeping each community's order. Returns how many, once Kafka has them all.

        `history` is learned from and invites nobody. An invalid event raises
        `InvalidEventError`; those before it are still sent.
        """
        topic = self._settings.topic_prefix + topics.QUESTIONS
        headers = [(topics.HISTORY_HEADER, b"1")] if history else None
        # One time marks the rows of one history as belonging together.
        at = int(time.time() * 1000) if history else None
        sent: list[Any] = []
        count = 0
        with kafka_errors(self._settings):
            producer = self._connected()
            try:
                for given in events:
                    event = checked(given, self._settings.community)
                    key = event.community.encode()
                    sent.append(
                        producer.send(topic, encode_event(event), key, headers, timestamp_ms=at)
                    )
                    count += 1
                    if len(sent) == _FLUSH_EVENTS:
                        _await(sent)
            finally:
                _await(sent)
        return count

    def recommendations(
        self, from_start: bool = True, wait: float | None = None
    ) -> Iterator[Recommendation]:
        """Records as they come, until none has come for `wait` seconds. One may come twice."""
        return map(decode_recommendation, self.records(from_start, wait))

    def records(self, from_start: bool = True, wait: float | None = None) -> Iterator[bytes]:
        """The same as `recommendations`, as JSON. The place in the topic is fixed by this call."""
        topics.ensure_topics(self._settings, (topics.RECOMMENDATIONS,))
        topic = self._settings.topic_prefix + topics.RECOMMENDATIONS
        with kafka_errors(self._settings):
            consumer = KafkaConsumer(**client_options(self._settings), auto_offset_reset="earliest")
            self._open.callback(consumer.close)
            partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
            consumer.assign(partitions)
            if not from_start:
                for partition, end in consumer.end_offsets(partitions).items():
                    consumer.seek(partition, end)
        return self._follow(consumer, float("inf") if wait is None else wait)

    def _follow(self, consumer: Any, wait: float) -> Iterator[bytes]:
        with kafka_errors(self._settings), closing(consumer):
            heard = time.monotonic()
            while time.monotonic() - heard < wait:
                for messages in consumer.poll(200).values():
                    yield from (message.value for message in messages)
                    heard = time.monotonic()

    def _connected(self) -> Any:
        with self._connecting:
            if self._producer is None:
                topics.ensure_topics(self._settings, (topics.QUESTIONS,))
                self._producer = KafkaProducer(
                    **client_options(self._settings),
                    batch_size=1 << 17,
                    delivery_timeout_ms=35_000,
                    max_block_ms=10_000,
                )
                self._open.callback(self._producer.close, timeout=10)
            return self._producer


def _await(sent: list[Any]) -> None:
    while sent:
        sent.pop().get(timeout=40)
