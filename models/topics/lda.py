"""The arithmetic of LDA: gensim's online updates, around a compiled E-step.

The E-step takes one question at a time from a fixed start, so a question's mix is the same, bit
for bit, whatever came with it. It is also over ten times as fast as gensim's own.
"""

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.jit import compiled, kernel

TOPICS = 32
TERMS_PER_QUESTION = 32
"""How many of a question's terms LDA sees: those with the highest TF-IDF."""
ALPHA = 0.015
ETA = 0.5
"""Large enough that a word first seen late can still join a topic."""
SCALE = 0.4
"""Brings a typical TF-IDF weight to about one occurrence."""
ITERATIONS = 16
MAX_PASSES = 4

Floats = NDArray[np.float32]
Terms = NDArray[np.uint32]
Columns = NDArray[np.intp]


def emissions(statistics: Floats) -> Floats:
    """The probability of each term (a row) in each topic (a column)."""
    smoothed = statistics + np.float32(ETA)
    return np.ascontiguousarray((smoothed / smoothed.sum(axis=1, keepdims=True)).T)


def train(
    statistics: Floats, columns: Columns, weights: Floats, questions: int, seed: tuple[int, int]
) -> Floats:
    """Move topics that stand for a number of `questions` towards a sample, a row for each."""
    # gensim takes a second to import, which the learner's thread can spare better than a start.
    from gensim.models.ldamodel import LdaModel, LdaState
    from gensim.utils import FakeDict

    model = LdaModel(
        id2word=FakeDict(statistics.shape[1]),
        num_topics=TOPICS,
        alpha=ALPHA,
        eta=ETA,
        random_state=np.random.RandomState(np.random.MT19937(seed)),
    )
    if statistics.any():
        # gensim's random start, near 1, stays in as noise: it parts topics that have become alike.
        model.state.sstats *= statistics
    model.state.numdocs = questions
    share = len(columns) / questions
    for _ in range(max(round(MAX_PASSES * share), 1)):
        sample = LdaState(model.eta, statistics.shape)
        sample.sstats = _expected_counts(columns, weights, emissions(model.state.sstats)).T
        sample.numdocs = len(columns)
        model.do_mstep(max(share, 0.1) * 0.9, sample)
    return np.asarray(model.state.sstats)


@compiled
def select(terms: Terms, vocabulary: Terms, idf: Floats) -> tuple[Columns, Floats]:
    """The best terms, as indices in the sorted vocabulary; spare indices weigh 0."""
    counts = np.zeros(len(vocabulary), np.uint16)
    found, size = np.empty(len(terms), np.intp), 0
    column = 0
    for index, term in enumerate(terms):
        if not index or term != terms[index - 1]:
            column = np.searchsorted(vocabulary, term)
        if column < len(vocabulary) and vocabulary[column] == term:
            if not counts[column]:
                found[size] = column
                size += 1
            counts[column] += 1
    columns, weights = (
        np.zeros(TERMS_PER_QUESTION, np.intp),
        np.zeros(TERMS_PER_QUESTION, np.float32),
    )
    for column in found[:size]:
        weight = SCALE * np.sqrt(np.float32(counts[column])) * idf[column]
        index = TERMS_PER_QUESTION - 1
        if weight > weights[index]:
            while index and weight > weights[index - 1]:
                columns[index], weights[index] = columns[index - 1], weights[index - 1]
                index -= 1
            columns[index], weights[index] = column, weight
    return columns, weights


@kernel
def _share_out(weight: float, emission: Floats, belief: Floats, counts: Floats) -> None:
    """Add one term's weight to `counts`, split among the topics by their claim on it."""
    total = np.float32(1e-30)
    for topic in range(TOPICS):
        total += belief[topic] * emission[topic]
    scale = np.float32(weight) / total
    for topic in range(TOPICS):
        counts[topic] += scale * belief[topic] * emission[topic]


@kernel
def _iterate(
    columns: Columns, weights: Floats, emissions: Floats, belief: Floats, counts: Floats
) -> None:
    for _ in range(ITERATIONS):
        counts[:] = ALPHA
        for index in range(TERMS_PER_QUESTION):
            if weights[index] > 0:
                _share_out(weights[index], emissions[columns[index]], belief, counts)
        for topic in range(TOPICS):
            belief[topic] = counts[topic]


@compiled
def _infer(columns: Columns, weights: Floats, emissions: Floats) -> Floats:
    """How much of a question's weight each topic explains, the prior included."""
    belief = np.ones(TOPICS, np.float32)
    _iterate(columns, weights, emissions, belief, np.empty(TOPICS, np.float32))
    return belief


@compiled
def _expected_counts(columns: Columns, weights: Floats, emissions: Floats) -> Floats:
    counts = np.zeros_like(emissions)
    for row in range(len(columns)):
        belief = _infer(columns[row], weights[row], emissions)
        for index in range(TERMS_PER_QUESTION):
            column = columns[row, index]
            _share_out(weights[row, index], emissions[column], belief, counts[column])
    return counts


@compiled
def mix(terms: Terms, vocabulary: Terms, idf: Floats, emissions: Floats) -> Floats:
    """A question's share of each topic. It is even if none of the terms is known."""
    columns, weights = select(terms, vocabulary, idf)
    belief = _infer(columns, weights, emissions)
    belief /= belief.sum()
    return belief
