"""The names of askwho's Kafka topics, and their creation."""

from contextlib import closing, suppress

from kafka import KafkaAdminClient
from kafka.errors import TopicAlreadyExistsError

from askwho.shared.kafka.connection import client_options, kafka_errors
from askwho.shared.settings import Settings
from askwho.shared.time_units import DAY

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

_DAY_MS = int(DAY * 1000)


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
