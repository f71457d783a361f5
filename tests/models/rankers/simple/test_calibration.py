from random import Random

import pytest

from askwho.models.rankers.simple.calibration import RankCalibration


def test_probabilities_come_to_match_how_often_each_rank_answers():
    calibration, random = RankCalibration(), Random(0)
    for number in range(3000):
        calibration.ranked(f"q{number}", [1, 2, 3])
        if number % 2:  # Probabilities are given that someone answers, so the others don't count.
            [answerer] = random.choices([1, 2, 3, 99], [0.5, 0.25, 0.05, 0.2])
            calibration.answered(f"q{number}", answerer)
            calibration.answered(f"q{number}", answerer)
    assert calibration.probabilities(3) == pytest.approx([0.5, 0.25, 0.05], abs=0.06)
