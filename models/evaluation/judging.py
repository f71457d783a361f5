"""Computes one model's metrics from its rankings of the judged questions."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from msgspec import Struct

from askwho.models.evaluation import metrics
from askwho.models.evaluation.splits import TemporalSplit
from askwho.shared.contracts.rankings import Ranking

TOP = 3
"""Load and calibration are measured on the top ranks, from which people are invited."""
PERIODS = 10
PERIOD_QUESTIONS = 50


class View(Struct):
    """The measures over the questions that have someone relevant; none if there are none."""

    questions: int
    measures: dict[str, metrics.BootstrapMean]


class Period(Struct):
    """The MRR of a run of questions, and the time of the middle one."""

    at: float
    mrr: float


class LoadSpread(Struct):
    coverage: float
    gini: float
    places: list[int]
    """How often each person was in a top 3, the busiest first, leaving out zeros."""


class Reliability(Struct):
    error: float
    bins: list[metrics.Bin]


class Evaluation(Struct):
    model: str
    questions_per_second: float
    views: dict[str, View]
    over_time: list[Period]
    load: LoadSpread | None = None
    calibration: Reliability | None = None

    @property
    def mrr(self) -> metrics.BootstrapMean:
        return self.views["answered"].measures["mrr"]


class Judge:
    """Holds rankings, by question id, against what happened."""

    def __init__(self, history: TemporalSplit, k: int, seed: int = 0) -> None:
        self._history, self._k, self._seed = history, k, seed

    def full(self, model: str, rankings: Mapping[str, Ranking], speed: float) -> Evaluation:
        """Judge rankings of the whole community."""
        outcomes, busiest = self._history.answered, self._history.busiest()
        ranked = [rankings[outcome.question.question_id] for outcome in outcomes]
        lists = [ranking.users for ranking in ranked]
        answerers = [outcome.answerers for outcome in outcomes]
        accepted = [[outcome.accepted] if outcome.accepted else [] for outcome in outcomes]
        views = {
            "answered": self._view(lists, answerers),
            "accepted": self._view(lists, accepted),
            "without_top_10": self._view(_without(busiest, lists), _without(busiest, answerers)),
        }
        over_time = self._over_time(lists, answerers)
        load, calibration = self._load(rankings.values()), _calibration(ranked, answerers)
        return Evaluation(model, speed, views, over_time, load, calibration)

    def sampled(self, model: str, rankings: Mapping[str, Ranking], speed: float) -> Evaluation:
        """Judge rankings of each question's first answerer among people drawn at random."""
        outcomes = self._history.answered
        lists = [rankings[outcome.question.question_id].users for outcome in outcomes]
        firsts = [outcome.answerers[:1] for outcome in outcomes]
        views = {"answered": self._view(lists, firsts)}
        return Evaluation(model, speed, views, self._over_time(lists, firsts))

    def _view(self, lists: list[list[str]], relevant: list[list[str]]) -> View:
        counted = [users for users, wanted in zip(lists, relevant, strict=True) if wanted]
        if not counted:
            return View(0, {})
        values = metrics.per_question(counted, list(filter(None, relevant)), self._k)
        return View(len(counted), metrics.estimates(values, self._seed))

    def _over_time(self, lists: list[list[str]], relevant: list[list[str]]) -> list[Period]:
        values = metrics.per_question(lists, relevant, self._k)["mrr"]
        count = min(max(len(values) // PERIOD_QUESTIONS, 2), PERIODS)
        outcomes = self._history.answered
        return [
            Period(outcomes[run[len(run) // 2]].question.at, float(values[run].mean()))
            for run in np.array_split(np.arange(len(values)), count)
        ]

    def _load(self, rankings: Collection[Ranking]) -> LoadSpread:
        counts = Counter(user for ranking in rankings for user in ranking.users[:TOP])
        answerers = self._history.answerers
        loads = [counts[user] for user in answerers | counts.keys()]
        coverage = len(answerers & counts.keys()) / len(answerers)
        return LoadSpread(coverage, metrics.gini(loads), sorted(counts.values(), reverse=True))


def _calibration(rankings: Sequence[Ranking], answerers: list[list[str]]) -> Reliability:
    probabilities = [p for ranking in rankings for p in ranking.evidence["probability"][:TOP]]
    answered = [
        user in users
        for ranking, users in zip(rankings, answerers, strict=True)
        for user in ranking.users[:TOP]
    ]
    bins = metrics.reliability(probabilities, answered)
    return Reliability(metrics.calibration_error(bins), bins)


def _without(left_out: set[str], lists: list[list[str]]) -> list[list[str]]:
    return [[user for user in users if user not in left_out] for users in lists]
