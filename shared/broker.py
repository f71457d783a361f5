"""Kafka's topics, and how every client reaches the broker."""

import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient
from kafka.errors import KafkaError, TopicAlreadyExistsError

from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Settings

QUESTIONS = "questions"
INPUTS = {QUESTIONS: "question", "answers": "answer", "activity": None}
"""Each input topic, and the type of an event on it that names none."""
COMMUNITY_EVENTS = "community-events"
PROFILE_UPDATES = "profile-updates"
EXPERT_RANKINGS = "expert-rankings"
RECOMMENDATIONS = "expert-recommendations"
DEAD_LETTERS = "dead-letters"
ALL = (*INPUTS, COMMUNITY_EVENTS, PROFILE_UPDATES, EXPERT_RANKINGS, RECOMMENDATIONS, DEAD_LETTERS)

HISTORY_HEADER = "askwho-history"
"""Marks an event to be learned from, inviting nobody."""
LOCAL_BROKER = "127.0.0.1:9092"

_DAY_MS = 86_400_000


def brokers(settings: Settings) -> list[str]:
    return [address.strip() for address in (settings.broker or LOCAL_BROKER).split(",")]


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    """A password never travels in the clear, so a user name alone turns TLS on."""
    if not (settings.kafka_tls or settings.kafka_ca_file or settings.kafka_user):
        return None
    try:
        return ssl.create_default_context(cafile=settings.kafka_ca_file or None)
    except OSError as error:
        raise AskwhoError(
            f"cannot read `kafka_ca_file` {settings.kafka_ca_file}: {error}"
        ) from None


def client_options(settings: Settings) -> dict[str, Any]:
    """What kafka-python's clients need to connect."""
    options = {"bootstrap_servers": brokers(settings), "bootstrap_timeout_ms": 10_000}
    if context := tls_context(settings):
        options |= {"security_protocol": "SSL", "ssl_context": context}
    if settings.kafka_user:
        options |= {
            "security_protocol": "SASL_SSL",
            "sasl_mechanism": settings.kafka_mechanism,
            "sasl_plain_username": settings.kafka_user,
            "sasl_plain_password": settings.kafka_password,
        }
    return options


@contextmanager
def kafka_errors(settings: Settings) -> Iterator[None]:
    """Turn kafka-python's errors into one that names the broker."""
    try:
        yield
    except KafkaError as error:
        hint = "is it running" + (
            ", and are the TLS and SASL settings right" if tls_context(settings) else ""
        )
        raise AskwhoError(f"Kafka at {','.join(brokers(settings))}: {error} ({hint}?)") from None


def ensure_topics(settings: Settings, names: tuple[str, ...] = ALL) -> None:
    """Create those that are missing. Topics that exist are left as they are."""
    with kafka_errors(settings), closing(KafkaAdminClient(**client_options(settings))) as admin:
        wanted = [settings.topic_prefix + name for name in names]
        missing = set(wanted) - set(admin.list_topics())
        if not missing:
            return
        copies = min(3, len(admin.describe_cluster()["brokers"]))
        configs = {
            "min.insync.replicas": str(max(1, copies - 1)),
            "retention.ms": str(7 * _DAY_MS),
            "segment.ms": str(_DAY_MS),  # only a closed segment can expire
        }
        shape = {"num_partitions": settings.partitions, "replication_factor": copies}
        for topic in sorted(missing):
            with suppress(TopicAlreadyExistsError):
                admin.create_topics({topic: shape | {"configs": configs}})
        admin.wait_for_topics(wanted)
