"""Every metric, once. Labels never hold the id of a user, a question or a community."""

from collections.abc import Iterable
from itertools import product
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from askwho.shared.contracts.events import TYPES
from askwho.shared.contracts.recommendations import Status
from askwho.shared.settings import CHANNELS

SERVICES = ("profiler", "scorer", "notifier")
_MILLISECONDS = (1, 2.5, 5, 7.5, 10, 12.5, 15, 20, 25, 35, 50, 75, 100, 150, 250, 500)
SECONDS = (*(bound / 1000 for bound in _MILLISECONDS), 1, 2.5, 5, 15, 60, 300)
"""The upper bounds of the buckets of every histogram of time."""

REGISTRY = CollectorRegistry()
ProcessCollector(namespace="askwho", registry=REGISTRY)


def _counter(name: str, description: str, **labels: Iterable[str]) -> Counter:
    """Each series starts at 0, or Prometheus would miss its first increase."""
    counter = Counter(name, description, labels, "askwho", registry=REGISTRY)
    for values in product(*labels.values()) if labels else ():
        counter.labels(*values)
    return counter


def _gauge(name: str, description: str, *labels: str) -> Gauge:
    return Gauge(name, description, labels, "askwho", registry=REGISTRY)


def _histogram(name: str, description: str, *labels: str, buckets: tuple[float, ...]) -> Histogram:
    return Histogram(name, description, labels, "askwho", registry=REGISTRY, buckets=buckets)


EVENTS = _counter("events", "Events written to the journal.", type=TYPES)
IGNORED_EVENTS = _counter(
    "ignored_events", "Valid events that added nothing.", cause=("repeat", "erased")
)
DEAD_LETTERS = _counter("dead_letters", "Events that were refused.")
RANKINGS = _counter("rankings", "Questions ranked.")
RECOMMENDATIONS = _counter("recommendations", "Recommendations recorded.", status=get_args(Status))
INVITATIONS = _counter("invitations", "People chosen for an invitation, outside shadow mode.")
DELIVERIES = _counter(
    "deliveries",
    "Attempts to deliver outside Kafka.",
    channel=CHANNELS,
    outcome=("delivered", "failed", "refused", "expired", "held", "withdrawn"),
)
FAILURES = _counter("failures", "Batches on which a service raised an error.", service=SERVICES)
REBUILDS = _counter("rebuilds", "Rebuilt models taken into use.")

BATCH_SIZE = _histogram(
    "batch_size_events",
    "Events in a batch.",
    "service",
    buckets=(1, 2, 5, 10, 25, 50, 100, 250, 500),
)
STAGE_SECONDS = _histogram(
    "stage_duration_seconds", "Time that a service spent on a batch.", "service", buckets=SECONDS
)
LATENCY_SECONDS = _histogram(
    "end_to_end_latency_seconds",
    "Time from the receipt of a question to its first recommendation, less any grace period.",
    buckets=SECONDS,
)

COMMUNITIES = _gauge("loaded_communities", "Communities that this worker holds.", "service")
DAMAGED_CELLS = _gauge("damaged_cells", "Stored values that this process could not decode.")
CONSUMER_LAG = _gauge("consumer_lag_messages", "Messages that wait for this worker.", "service")

MODEL_UPDATED = _gauge(
    "model_updated_timestamp_seconds",
    "When a ranker of this worker last took a round of learning into use.",
    "model",
)
MODEL_LOSS = _gauge("model_loss", "Mean training loss of the latest round in use.", "model")
DEVICE_MEMORY = _gauge("device_memory_bytes", "GPU memory of the rankers' weights; 0 on a CPU.")

HIT_RATE = _gauge(
    "hit_rate_ratio",
    "Share of the latest answered questions that an invited person answered, "
    "and the same for the recent-activity baseline.",
    "ranking",
    "data",
)
JUDGED = _gauge("judged_questions", "Questions behind the hit rate.", "data")


def start_services(services: Iterable[str]) -> None:
    """Give the services of this process their series, before they have had any work."""
    for metric, service in product(
        (BATCH_SIZE, STAGE_SECONDS, COMMUNITIES, CONSUMER_LAG), services
    ):
        if service in SERVICES:
            metric.labels(service)
