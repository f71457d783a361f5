"""The `bm25` ranker: Okapi BM25 over an inverted index of answered questions."""

from array import array
from bisect import bisect_left, insort
from collections import Counter, defaultdict

import numpy as np

from askwho.models.rankers.simple.archive import (
    CAPACITY,
    ArchivedQuestion,
    ArchiveRanker,
    terms_of,
    top_unordered,
)
from askwho.models.rankers.simple.base import Scores, scored
from askwho.shared.contracts.facts import Asked

K1, B = 1.2, 0.75
NEIGHBOURS = 50
POSTINGS = 512
"""A term finds only this many questions, the latest."""

_COUNT_BITS = 8


class BM25(ArchiveRanker):
    """Finds the nearest answered questions by BM25, and sums their scores for each answerer."""

    state_version = 1

    def __init__(self, seed: int = 0, device: str = "auto") -> None:
        super().__init__(seed, device)
        # For each term, in rising order: a question's serial, and in the low bits the count.
        self._postings: dict[int, array[int]] = defaultdict(lambda: array("q"))
        self._lengths = np.zeros(CAPACITY, np.uint8)
        self._total_length = 0

    def _score_candidates(
        self, question: Asked, others: list[str]
    ) -> tuple[list[str], list[Scores]]:
        totals: dict[str, float] = defaultdict(float)
        for slot, score in self._search(question):
            for user_id in dict(self._slots[slot].answers.values()):
                totals[user_id] += score
        users, scores = scored(totals, others)
        return users, [scores]

    def _search(self, question: Asked) -> list[tuple[int, float]]:
        terms = dict.fromkeys(terms_of(question.document).tolist())
        lists = [self._postings[term] for term in terms if term in self._postings]
        if not lists:
            return []
        having = np.array([len(postings) for postings in lists])
        idf = np.log1p((len(self._solved) - having + 0.5) / (having + 0.5))
        found = np.frombuffer(b"".join([postings[-POSTINGS:] for postings in lists]), np.int64)
        slots, counts = (found >> _COUNT_BITS) % CAPACITY, found & (1 << _COUNT_BITS) - 1
        relative = self._lengths[slots] * (B * len(self._solved) / self._total_length)
        parts = np.repeat(idf, np.minimum(having, POSTINGS)) * counts
        scores = np.bincount(slots, parts * (K1 + 1) / (counts + K1 * (1 - B + relative)))
        matching = np.flatnonzero(scores)
        best = matching[top_unordered(scores[matching], NEIGHBOURS)]
        return list(zip(best.tolist(), scores[best].tolist(), strict=True))

    def _index(self, solved: ArchivedQuestion) -> None:
        for term, count in Counter(solved.terms.tolist()).items():
            insort(self._postings[term], solved.serial << _COUNT_BITS | count)
        self._lengths[solved.slot] = len(solved.terms)
        self._total_length += len(solved.terms)

    def _unindex(self, solved: ArchivedQuestion) -> None:
        for term in set(solved.terms.tolist()):
            postings = self._postings[term]
            del postings[bisect_left(postings, solved.serial << _COUNT_BITS)]
            if not postings:
                del self._postings[term]
        self._total_length -= len(solved.terms)
