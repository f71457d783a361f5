"""Chooses the terms of a question that LDA sees: those with the highest TF-IDF."""

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.jit import compiled
from askwho.models.topics.mixes import Floats

TERMS_PER_QUESTION = 32
SCALE = 0.4
"""Brings a typical TF-IDF weight to about one occurrence."""
MIN_WEIGHT = 8.0
"""A lighter question is scaled up to this.

Spread over all topics, less would vanish in the rounding guard of gensim's inference, and a short
question would get an even mix and teach nothing.
"""

Terms = NDArray[np.uint32]
Columns = NDArray[np.intp]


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
    if weights[0]:
        weights *= np.float32(max(MIN_WEIGHT / weights.sum(), 1.0))
    return columns, weights
