import numpy as np
import pytest
from numpy.random import default_rng

from askwho.models.rankers.her.objective import sample

NUMBERS = np.arange(100, 260, dtype=np.int32)
SCORES = default_rng(0).normal(0, 1.5, len(NUMBERS)).astype(np.float32)


def test_a_sample_has_the_answerers_first_then_the_decliners_and_nobody_twice():
    required = np.array([150, 7, 150, 103, 259, 103], np.int32)  # 7 is no candidate
    rows, log_weights, answered = sample(NUMBERS, SCORES, required, 4, 20, default_rng(0))
    assert NUMBERS[rows[:3]].tolist() == [150, 103, 259]
    assert answered == 2
    assert not log_weights[:3].any()
    assert len(set(rows)) == len(rows) == 23


def test_samples_stand_for_all_the_candidates():
    other_scores = SCORES / 2 + np.linspace(-1, 1, len(SCORES))
    samples = (sample(NUMBERS, SCORES, NUMBERS[:1], 1, 31, default_rng(n)) for n in range(2000))
    totals = [np.exp(other_scores[rows] + log_weights).sum() for rows, log_weights, _ in samples]
    assert np.mean(totals) == pytest.approx(np.exp(other_scores).sum(), rel=0.02)


def test_few_candidates_are_all_taken_as_they_are():
    rows, log_weights, _ = sample(NUMBERS[:5], SCORES[:5], NUMBERS[:1], 1, 31, default_rng(0))
    assert sorted(rows) == [0, 1, 2, 3, 4]
    assert not log_weights.any()
