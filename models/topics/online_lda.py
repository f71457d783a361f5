"""Online LDA over a community's questions, with a vocabulary that follows what is being asked."""

import sys
from functools import partial

import numpy as np
from numpy.typing import NDArray

from askwho.models.core.deferred import Deferred
from askwho.models.core.model import State
from askwho.models.numerics.arrays import largest
from askwho.models.topics import lda
from askwho.models.topics.mixes import TOPICS, Floats
from askwho.models.topics.term_selection import TERMS_PER_QUESTION, Columns, select
from askwho.shared.contracts.facts import Document
from askwho.shared.text import term

FIRST_UPDATE = 32
LONGEST_INTERVAL = 1024
GROWTH = 6
"""Topics are updated whenever the community has grown by one part in this many."""

COUNTED_TERMS = 32_768
VOCABULARY = 6144
MIN_QUESTIONS = 3
"""A term is a candidate for the vocabulary once this many questions have had it."""
COMMON = 0.7
"""Taken from every IDF, which leaves nothing of the words in most questions, in any language."""
MEMORY = 16_384
"""Term counts and topics reflect about this many of the latest questions."""
TITLE_REPEATS, TAG_REPEATS = 2, 25
WINDOW = 512
"""An update learns from the questions since the last, or from this many if they are fewer."""
_KEPT_MIXES = 512


class OnlineLda:
    """Gives a question its topic mix. Topic n stays topic n as the topics learn."""

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        self._seen = 0
        self._next_update = FIRST_UPDATE
        self._pending: list[bytes] = []
        self._update = Deferred()
        self._adopt(_nothing_learned())

    def mix(self, document: Document) -> bytes:
        """A packed topic mix, or nothing while there are no topics. Changes nothing."""
        if self._topics is None:
            return b""
        # Each answer asks for its question's mix again.
        key = hash((document.packed_terms, document.title_length, document.tags))
        if (mix := self._mixes.get(key)) is None:
            terms = np.frombuffer(_weighted_terms(document), np.uint32)
            question = _bag_of_words(*select(terms, self._vocabulary, self._idf))
            mix = self._topics.mix(question).tobytes()
            if len(self._mixes) == _KEPT_MIXES:
                self._mixes.clear()
            self._mixes[key] = mix
        return mix

    def learn(self, document: Document) -> None:
        self._seen += 1
        self._pending.append(_weighted_terms(document))
        if learned := self._update.take(self._seen):
            self._adopt(learned)
        if self._seen >= self._next_update:
            interval = min(max(self._seen // GROWTH, FIRST_UPDATE), LONGEST_INTERVAL)
            work = partial(_learn, self._learned, self._pending, (self._seed, self._seen))
            self._update.begin(work, due=self._seen + interval // 2)
            self._pending, self._next_update = [], self._seen + interval

    def shares(self) -> NDArray[np.float64]:
        """Each topic's share of recent text; empty while there are no topics."""
        mass = self._learned["statistics"].sum(axis=1, dtype=np.float64)
        return mass / mass.sum() if mass.any() else np.empty(0)

    def top_terms(self, topic: int, count: int) -> list[tuple[int, float]]:
        """A topic's heaviest terms, each with its share of the topic."""
        row = self._learned["statistics"][topic]
        best = np.argsort(-row, kind="stable")[:count]
        return [(int(self._vocabulary[n]), float(row[n] / row.sum())) for n in best if row[n] > 0]

    def save(self) -> State:
        return {
            "seen": self._seen,
            "next_update": self._next_update,
            "pending": np.frombuffer(b"".join(self._pending), np.uint32),
            "pending_bytes": [len(terms) for terms in self._pending],
            "learned": dict(self._learned),
            "update": self._update.save(),
        }

    def load(self, state: State) -> None:
        self._seen, self._next_update = state["seen"], state["next_update"]
        packed, sizes = state["pending"].tobytes(), state["pending_bytes"]
        ends = np.cumsum(sizes, dtype=int)
        self._pending = [packed[end - size : end] for size, end in zip(sizes, ends, strict=True)]
        self._adopt(state["learned"])
        self._update.load(state["update"])

    def _adopt(self, learned: State) -> None:
        # Nothing writes to these arrays, so updates and snapshots share them.
        self._learned = learned
        self._vocabulary = np.array(learned["vocabulary"])
        self._idf = np.array(learned["idf"])
        self._topics = lda.Topics(learned["statistics"]) if len(self._vocabulary) else None
        self._mixes: dict[int, bytes] = {}


def _weighted_terms(document: Document) -> bytes:
    """A question's terms, with the title and the tags repeated. A tag counts as a word."""
    tags = b"".join(TAG_REPEATS * term(tag).to_bytes(4, sys.byteorder) for tag in document.tags)
    title = document.packed_terms[: 4 * document.title_length]
    return document.packed_terms + TITLE_REPEATS * title + tags


def _bag_of_words(columns: Columns, weights: Floats) -> lda.BagOfWords:
    return [pair for pair in zip(columns.tolist(), weights.tolist(), strict=True) if pair[1]]


def _nothing_learned() -> State:
    return {
        "questions": 0,
        "terms": np.empty(0, np.uint32),
        "frequencies": np.empty(0, np.float32),
        "vocabulary": np.empty(0, np.uint32),
        "idf": np.empty(0, np.float32),
        "statistics": np.empty((TOPICS, 0), np.float32),
        "window_terms": np.empty((0, TERMS_PER_QUESTION), np.uint32),
        "window_weights": np.empty((0, TERMS_PER_QUESTION), np.float16),
    }


def _learn(before: State, pending: list[bytes], seed: tuple[int, int]) -> State:
    """One update: count the new questions' terms, choose the vocabulary, and move the topics."""
    questions = [np.frombuffer(terms, np.uint32) for terms in pending]
    after = before | _count(before, questions)
    frequencies = after["frequencies"]
    idf = np.log(after["questions"] / frequencies) - COMMON
    eligible = (frequencies >= MIN_QUESTIONS) & (idf > 0)
    chosen = largest(frequencies * eligible, min(VOCABULARY, int(eligible.sum())))
    if not len(chosen):
        return after
    vocabulary, idf = after["terms"][chosen], idf[chosen].astype(np.float32)

    columns, weights = zip(*(select(q, vocabulary, idf) for q in questions), strict=True)
    size = max(WINDOW, len(questions))
    window_terms = np.vstack([before["window_terms"], vocabulary[np.array(columns)]])[-size:]
    window_weights = np.vstack([before["window_weights"], weights], dtype=np.float16)[-size:]
    indices = np.searchsorted(vocabulary, window_terms) % len(vocabulary)

    statistics = np.zeros((TOPICS, len(vocabulary)), np.float32)
    _, old, new = np.intersect1d(before["vocabulary"], vocabulary, return_indices=True)
    statistics[:, new] = before["statistics"][:, old]
    statistics *= after["questions"] / max(before["questions"], 1)
    known_weights = (window_weights * (vocabulary[indices] == window_terms)).astype(np.float32)
    corpus = list(map(_bag_of_words, indices, known_weights))
    return after | {
        "vocabulary": vocabulary,
        "idf": idf,
        "statistics": lda.update(statistics, corpus, after["questions"], seed),
        "window_terms": window_terms[-WINDOW:].copy(),
        "window_weights": window_weights[-WINDOW:].copy(),
    }


def _count(before: State, questions: list[NDArray[np.uint32]]) -> State:
    """In how many questions each term is. Old counts decay, so that new words can enter."""
    total = min(before["questions"] + len(questions), MEMORY)
    decay = (total - len(questions)) / max(before["questions"], 1)
    rows = np.repeat(np.arange(len(questions)), [len(terms) for terms in questions])
    fresh = np.unique(rows << 32 | np.concatenate(questions)).astype(np.uint32)
    terms, indices = np.unique(np.concatenate([before["terms"], fresh]), return_inverse=True)
    counts = np.concatenate([before["frequencies"] * decay, np.ones(len(fresh))])
    frequencies = np.bincount(indices, counts).astype(np.float32)
    kept = largest(frequencies, COUNTED_TERMS)
    return {"questions": total, "terms": terms[kept], "frequencies": frequencies[kept]}
