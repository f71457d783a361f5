"""The metrics of the rankers that this worker holds."""

from weakref import WeakKeyDictionary

from askwho.models.rankers.interface import Ranker, TrainingStatus
from askwho.shared import metrics

_noted: WeakKeyDictionary[Ranker, TrainingStatus] = WeakKeyDictionary()


def report_training(model: str, ranker: Ranker) -> None:
    """Call it from the scorer's thread."""
    learning, before = ranker.learning(), _noted.get(ranker)
    if learning is None or learning == before:
        return
    _noted[ranker] = learning
    metrics.DEVICE_MEMORY.set(sum(each.device_bytes for each in _noted.values()))
    if learning.steps:
        metrics.MODEL_LOSS.labels(model).set(learning.loss)
    # A snapshot doesn't say when its steps were taken, and loading it makes them no younger.
    if before and learning.steps > before.steps:
        metrics.MODEL_UPDATED.labels(model).set_to_current_time()
