"""Every metric, once. Labels never hold the id of a user, a question or a community."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

REGISTRY = CollectorRegistry()
ProcessCollector(namespace="askwho", registry=REGISTRY)

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)


def _counter(name: str, description: str, *labels: str) -> Counter:
    return Counter(name, description, labels, "askwho", registry=REGISTRY)


def _gauge(name: str, description: str, *labels: str) -> Gauge:
    return Gauge(name, description, labels, "askwho", registry=REGISTRY)


def _histogram(name: str, description: str, *labels: str, buckets: tuple[float, ...]) -> Histogram:
    return Histogram(name, description, labels, "askwho", registry=REGISTRY, buckets=buckets)


EVENTS = _counter("events", "Events written to the journal.", "type")
IGNORED_EVENTS = _counter("ignored_events", "Valid events that added nothing.", "cause")
DEAD_LETTERS = _counter("dead_letters", "Events that were refused.")
RANKINGS = _counter("rankings", "Questions ranked.")
RECOMMENDATIONS = _counter("recommendations", "Recommendations recorded.", "status")
INVITATIONS = _counter("invitations", "People invited.")
DELIVERIES = _counter("deliveries", "Attempts to deliver outside Kafka.", "channel", "outcome")
FAILURES = _counter("failures", "Batches on which a service raised an error.", "service")
REBUILDS = _counter("rebuilds", "Rebuilt models taken into use.")

BATCH_SIZE = _histogram(
    "batch_size_events",
    "Events in a batch.",
    "service",
    buckets=(1, 2, 5, 10, 25, 50, 100, 250, 500),
)
STAGE_SECONDS = _histogram(
    "stage_duration_seconds", "Time that a service spent on a batch.", "service", buckets=_SECONDS
)
LATENCY_SECONDS = _histogram(
    "end_to_end_latency_seconds",
    "Time from the receipt of a question to its first recommendation, less any grace period.",
    buckets=_SECONDS,
)

COMMUNITIES = _gauge("loaded_communities", "Communities that this worker holds.", "service")
CONSUMER_LAG = _gauge("consumer_lag_messages", "Messages that wait for this worker.", "service")
