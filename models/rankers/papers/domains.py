"""The `domains` ranker: nearest answered questions in a word2vec domain, blended with NMF."""

from collections import defaultdict
from functools import partial
from math import log2
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from askwho.models.core.deferred import Deferred
from askwho.models.core.model import State
from askwho.models.numerics.arrays import grown
from askwho.models.rankers.papers.domain_training import WIDTH, Floats, learn, nothing_learned, unit
from askwho.models.rankers.simple.archive import (
    ArchivedQuestion,
    ArchiveRanker,
    Terms,
    terms_of,
    top_unordered,
)
from askwho.models.rankers.simple.base import Scores, scored
from askwho.shared.contracts.facts import Asked, Fact

NEIGHBOURS = 50
TOP_ANSWERS = 5
MIN_VOTES = 0
"""Not higher, since new answers have no votes yet, and some communities have none at all."""
BLEND = 0.5
"""λ: the weight of the votes that NMF predicts, against those that were given."""
FIRST_TRAINING = 32
LONGEST_INTERVAL = 8192


class Domains(ArchiveRanker):
    """Needs no more of a question than a few keywords."""

    state_version = 1

    def __init__(self, seed: int = 0, device: str = "auto") -> None:
        super().__init__(seed, device)
        self._learned = nothing_learned()
        self._training = Deferred()
        self._next_training = FIRST_TRAINING
        # By slot. Domains are numbered from 1, and 0 is an empty slot.
        self._vectors = np.zeros((0, WIDTH), np.float32)
        self._domains = np.zeros(0, np.int8)

    def _score_candidates(
        self, question: Asked, others: list[str]
    ) -> tuple[list[str], list[Scores]]:
        vector, domain = self._locate(terms_of(question.document))
        if not domain:
            return others, []
        slots = np.flatnonzero(self._domains == domain)
        cosines = np.einsum("ij,j", self._vectors[slots], vector)
        best = top_unordered(cosines, NEIGHBOURS)
        nearest = [self._slots[slot] for slot in slots[best].tolist()]
        weights = np.maximum(cosines[best], 0) ** 4
        totals: dict[str, float] = defaultdict(float)
        for solved, weight in zip(nearest, weights.tolist(), strict=True):
            for user_id, rating in _ratings(solved):
                totals[user_id] += weight * rating
        users, given = scored(totals, others)
        predicted = self._predict(nearest, weights, users)
        return users, [(1 - BLEND) * given + BLEND * predicted]

    def _predict(
        self, questions: list[ArchivedQuestion], weights: Floats, users: list[str]
    ) -> Floats:
        """The votes that NMF expects each person to get on these questions, summed."""
        learned = self._learned
        serials = [solved.serial for solved in questions]
        numbers = list(map(self._profiles.number, users))
        asked = _look_up(learned["serials"], learned["question_factors"], serials)
        people = _look_up(learned["numbers"], learned["person_factors"], numbers)
        return np.asarray(np.einsum("ij,j", people, np.einsum("i,ij", weights, asked)))

    def _locate(self, terms: Terms) -> tuple[Floats, int]:
        """A post's vector, the sum of its words', and its domain; 0 if no word is known."""
        vector = unit(_look_up(self._learned["words"], self._learned["vectors"], terms).sum(axis=0))
        closeness = np.einsum("ij,j", self._learned["centres"], vector)
        return vector, int(closeness.argmax()) + 1 if vector.any() else 0

    def _index(self, solved: ArchivedQuestion) -> None:
        self._vectors = grown(self._vectors, solved.slot + 1)
        self._domains = grown(self._domains, solved.slot + 1)
        self._vectors[solved.slot], self._domains[solved.slot] = self._locate(solved.terms)

    def _unindex(self, solved: ArchivedQuestion) -> None:
        self._vectors[solved.slot] = self._domains[solved.slot] = 0

    def _learn(self, fact: Fact) -> None:
        super()._learn(fact)
        if learned := self._training.take(self._serial):
            self._learned = learned
            for solved in self._solved.values():
                self._index(solved)
        if self._serial >= self._next_training:
            interval = min(self._serial, LONGEST_INTERVAL)
            questions = [solved.terms for solved in self._solved.values()]
            votes = [
                (solved.serial, self._profiles.number(user_id), rating)
                for solved in self._solved.values()
                for user_id, rating in _ratings(solved)
            ]
            work = partial(learn, questions, votes, self._seed)
            self._training.begin(work, due=self._serial + interval // 8)
            self._next_training = self._serial + interval

    def save(self) -> State:
        return super().save() | {
            "learned": dict(self._learned),
            "training": self._training.save(),
            "next_training": self._next_training,
        }

    def load(self, state: State) -> None:
        self._learned, self._next_training = state["learned"], state["next_training"]
        self._training.load(state["training"])
        super().load(state)


def _ratings(solved: ArchivedQuestion) -> list[tuple[str, float]]:
    """The authors of a question's best answers, each with the logarithm of their votes."""
    best = sorted(solved.answers.values(), key=itemgetter(1), reverse=True)[:TOP_ANSWERS]
    return [(user_id, log2(2 + votes)) for user_id, votes in best if votes >= MIN_VOTES]


def _look_up(keys: NDArray[Any], rows: Floats, wanted: ArrayLike) -> Floats:
    """The row of each wanted key, or zeros where the sorted `keys` lack it."""
    wanted = np.asarray(wanted, keys.dtype)
    if not len(keys):
        return np.zeros((len(wanted), rows.shape[1]), np.float32)
    indices = np.searchsorted(keys, wanted) % len(keys)
    return np.asarray(rows[indices] * (keys[indices] == wanted)[:, None])
