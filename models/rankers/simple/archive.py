"""The latest answered questions, for rankers that look for the nearest ones."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from askwho.models.core.model import State
from askwho.models.rankers.simple.base import ScoringRanker
from askwho.shared.contracts.facts import Answered, Document, Fact, Judged, Withdrawn
from askwho.shared.text import term

CAPACITY = 16_384
MAX_TERMS = 96

Terms = NDArray[np.uint32]


@dataclass(slots=True)
class ArchivedQuestion:
    question_id: str
    serial: int
    terms: Terms
    answers: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The author and the votes of each answer, by its id. An accept counts as a vote."""

    @property
    def slot(self) -> int:
        return self.serial % CAPACITY


class ArchiveRanker(ScoringRanker):
    """Holds up to `CAPACITY` questions, each in a slot for as long as it has an answer."""

    def __init__(self, seed: int = 0, device: str = "auto") -> None:
        super().__init__(seed, device)
        self._solved: dict[str, ArchivedQuestion] = {}
        self._slots: dict[int, ArchivedQuestion] = {}
        self._serial = 0

    @abstractmethod
    def _index(self, solved: ArchivedQuestion) -> None:
        """A question has taken its slot."""

    @abstractmethod
    def _unindex(self, solved: ArchivedQuestion) -> None:
        """A question has left its slot."""

    def _learn(self, fact: Fact) -> None:
        super()._learn(fact)
        if not isinstance(fact, Answered | Judged | Withdrawn):
            return
        solved = self._solved.get(fact.question_id)
        if isinstance(fact, Answered) and not fact.edit:
            solved = solved or self._admit(fact)
            solved.answers[fact.answer_id] = (fact.user_id, 0)
        elif solved and fact.answer_id in solved.answers:
            if isinstance(fact, Judged):
                user_id, votes = solved.answers[fact.answer_id]
                solved.answers[fact.answer_id] = (user_id, votes + fact.votes + fact.accepts)
            elif isinstance(fact, Answered):
                self._reindex(solved, terms_of(fact.question))
            elif not fact.edit:
                self._withdraw(solved, fact.answer_id)

    def forget(self, user_id: str) -> None:
        super().forget(user_id)
        for solved in list(self._solved.values()):
            for answer_id, (author, _) in list(solved.answers.items()):
                if author == user_id:
                    self._withdraw(solved, answer_id)

    def save(self) -> State:
        questions = self._solved.values()
        return super().save() | {
            "serial": self._serial,
            "solved": [[q.question_id, q.serial, len(q.terms)] for q in questions],
            "answers": [[[key, *value] for key, value in q.answers.items()] for q in questions],
            "terms": np.concatenate([np.empty(0, np.uint32), *(q.terms for q in questions)]),
        }

    def load(self, state: State) -> None:
        super().load(state)
        self._serial, start = state["serial"], 0
        for (question_id, serial, size), rows in zip(
            state["solved"], state["answers"], strict=True
        ):
            answers = {answer_id: (user_id, votes) for answer_id, user_id, votes in rows}
            terms = state["terms"][start : start + size].copy()
            self._keep(ArchivedQuestion(question_id, serial, terms, answers))
            start += size

    def _admit(self, fact: Answered) -> ArchivedQuestion:
        solved = ArchivedQuestion(fact.question_id, self._serial, terms_of(fact.question))
        self._serial += 1
        if solved.slot in self._slots:
            self._drop(self._slots[solved.slot])
        self._keep(solved)
        return solved

    def _reindex(self, solved: ArchivedQuestion, terms: Terms) -> None:
        """Give an edited question its new terms. It keeps its slot and its age."""
        if not np.array_equal(solved.terms, terms):
            self._unindex(solved)
            solved.terms = terms
            self._index(solved)

    def _withdraw(self, solved: ArchivedQuestion, answer_id: str) -> None:
        del solved.answers[answer_id]
        if not solved.answers:
            self._drop(solved)

    def _keep(self, solved: ArchivedQuestion) -> None:
        self._solved[solved.question_id] = self._slots[solved.slot] = solved
        self._index(solved)

    def _drop(self, solved: ArchivedQuestion) -> None:
        del self._solved[solved.question_id], self._slots[solved.slot]
        self._unindex(solved)


def terms_of(document: Document) -> Terms:
    """A question's tags, each taken as a word, and then its first words."""
    tags = np.array([term(tag) for tag in document.tags], np.uint32)
    return np.concatenate([tags, document.terms[:MAX_TERMS]])


def top_unordered(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The indices of the largest values, in no particular order."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.argpartition(-values, count)[:count]
