import time

from askwho.models.rankers.interface import TrainingStatus
from askwho.services.scorer.training_metrics import report_training
from askwho.shared.metrics import REGISTRY


class Trained:
    def __init__(self, *learning):
        self.learning = lambda: TrainingStatus(*learning)


def gauge(name):
    return REGISTRY.get_sample_value(f"askwho_model_{name}", {"model": "stub"})


def test_only_a_new_step_makes_a_model_young_and_device_memory_adds_up():
    first, second, started = Trained(40, 2.5, 100), Trained(0, 0.0, 30), time.time()
    report_training("stub", first)
    report_training("stub", second)
    assert (gauge("loss"), gauge("updated_timestamp_seconds")) == (2.5, None)
    assert REGISTRY.get_sample_value("askwho_device_memory_bytes") == 130
    first.learning = lambda: TrainingStatus(48, 2.0, 100)
    report_training("stub", first)
    assert gauge("loss") == 2.0
    assert gauge("updated_timestamp_seconds") >= started
