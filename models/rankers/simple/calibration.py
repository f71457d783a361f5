"""Probabilities for a ranker that has only an order: the decayed hit rate of each rank."""

from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from askwho.models.core.model import State
from askwho.shared.contracts.rankings import DEPTH

REMEMBERED = 4096
"""How many of the latest rankings wait for their answers."""
DECAY = 0.99
PRIOR = 0.2 / np.arange(1, DEPTH + 1) ** 1.2
PRIOR_QUESTIONS = 10

_NOBODY = 0


class RankCalibration:
    """People are known here by their profile numbers, so there is no id to forget."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[str, NDArray[np.int32]] = OrderedDict()
        self._answered: set[str] = set()
        self._hits = np.zeros(DEPTH)
        self._trials = np.zeros(DEPTH)

    def probabilities(self, count: int) -> NDArray[np.float64]:
        """That each of the first ranks answers, given that someone does. They never rise."""
        rates = (self._hits + PRIOR * PRIOR_QUESTIONS) / (self._trials + PRIOR_QUESTIONS)
        return np.sort(np.minimum(rates[:count], 1))[::-1]

    def ranked(self, question_id: str, numbers: Sequence[int]) -> None:
        self._waiting[question_id] = np.array(numbers, np.int32)
        if len(self._waiting) > REMEMBERED:
            self._answered.discard(self._waiting.popitem(last=False)[0])

    def answered(self, question_id: str, number: int) -> None:
        numbers = self._waiting.get(question_id)
        if numbers is None:
            return
        if question_id not in self._answered:
            self._answered.add(question_id)
            self._hits[: len(numbers)] *= DECAY
            self._trials[: len(numbers)] = self._trials[: len(numbers)] * DECAY + 1
        hit = numbers == number
        self._hits[: len(numbers)] += hit
        numbers[hit] = _NOBODY  # A restored answer is not a second hit.

    def save(self) -> State:
        return {
            "questions": list(self._waiting),
            "sizes": [len(numbers) for numbers in self._waiting.values()],
            "numbers": np.concatenate([np.empty(0, np.int32), *self._waiting.values()]),
            "answered": sorted(self._answered),
            "hits": self._hits.copy(),
            "trials": self._trials.copy(),
        }

    def load(self, state: State) -> None:
        rankings = np.split(state["numbers"].copy(), np.cumsum(state["sizes"], dtype=int))
        self._waiting = OrderedDict(zip(state["questions"], rankings[:-1], strict=True))
        self._answered = set(state["answered"])
        self._hits, self._trials = state["hits"].copy(), state["trials"].copy()
