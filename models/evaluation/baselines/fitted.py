"""The base of the baselines that are fitted once on a history and never updated."""

from abc import abstractmethod
from math import inf

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from askwho.models.core.model import State
from askwho.models.rankers.simple.archive import terms_of
from askwho.models.rankers.simple.base import Scores, ScoringRanker, distinct
from askwho.shared.contracts.facts import Answered, Asked, Document, Fact, Withdrawn
from askwho.shared.errors import AskwhoError

CANDIDATES = 1000
"""So many people are scored for each question: those with the most answers."""
NEGATIVES = 4
"""How many people who didn't answer are drawn for each who did."""

Rows = NDArray[np.intp]


class FittedRanker(ScoringRanker):
    """Gathers answers, and ranks nobody, until `fit`. It knows only those who had answered."""

    half_life = inf

    def __init__(self, seed: int = 0, device: str = "auto") -> None:
        super().__init__(seed, device)
        self._history: dict[tuple[str, str], Answered] = {}
        self._rows: dict[str, int] | None = None

    @abstractmethod
    def _fit(self, answers: list[Answered], authors: Rows) -> None:
        """Learn from answers in order. Authors are numbered from 0, as they first appear."""

    @abstractmethod
    def _score(self, question: Asked, people: Rows) -> Scores:
        """The higher, the likelier to answer."""

    def fit(self) -> None:
        answers, self._history = list(self._history.values()), {}
        self._rows = rows = dict[str, int]()
        authors = np.array([rows.setdefault(answer.user_id, len(rows)) for answer in answers])
        if len(rows) > 1:
            self._fit(answers, authors)

    def _score_candidates(
        self, question: Asked, others: list[str]
    ) -> tuple[list[str], list[Scores]]:
        if not self._rows:
            return [], []
        candidates = distinct(self._activity.leaders(CANDIDATES), others)
        users = [
            user
            for user in candidates
            if user in self._rows and self._profiles.may_see(user, question.audience)
        ]
        people = np.array([self._rows[user] for user in users], np.intp)
        return users, [self._score(question, people)] if len(users) > 1 else []

    def _learn(self, fact: Fact) -> None:
        if self._rows is None:
            super()._learn(fact)
            if isinstance(fact, Answered):
                self._history[fact.question_id, fact.answer_id] = fact
            elif isinstance(fact, Withdrawn) and not fact.edit:
                self._history.pop((fact.question_id, fact.answer_id), None)

    def forget(self, user_id: str) -> None:
        super().forget(user_id)
        self._history = {key: a for key, a in self._history.items() if a.user_id != user_id}
        if self._rows:
            self._rows.pop(user_id, None)

    def save(self) -> State:
        raise AskwhoError("a model that is fitted once can be evaluated, but not stored")


def term_counts(documents: list[Document], width: int) -> csr_array:
    """A row for each question, with its terms and tags hashed into `width` columns."""
    terms = [terms_of(document) % width for document in documents]
    rows = np.repeat(np.arange(len(terms)), [len(row) for row in terms])
    ones = np.ones(len(rows), np.float32)
    return csr_array((ones, (rows, np.concatenate(terms))), shape=(len(terms), width))
