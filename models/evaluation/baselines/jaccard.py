"""The `jaccard` baseline: Jaccard similarity between sets of words."""

import numpy as np

from askwho.models.evaluation.baselines.fitted import FittedRanker, Rows, term_counts
from askwho.models.rankers.simple.base import Scores
from askwho.shared.contracts.facts import Answered, Asked

WIDTH = 1 << 20


class Jaccard(FittedRanker):
    """A person scores the best overlap of words between the question and one that they answered."""

    def _fit(self, answers: list[Answered], authors: Rows) -> None:
        having = term_counts([answer.question for answer in answers], WIDTH).sign()
        self._authors, self._sizes, self._having = authors, having.sum(axis=1), having.tocsc()

    def _score(self, question: Asked, people: Rows) -> Scores:
        columns = term_counts([question.document], WIDTH).indices
        shared = np.bincount(self._having[:, columns].indices, minlength=len(self._sizes))
        overlaps = shared / np.maximum(self._sizes + len(columns) - shared, 1)
        best = np.zeros(self._authors.max() + 1)
        np.maximum.at(best, self._authors, overlaps)
        return best[people]
