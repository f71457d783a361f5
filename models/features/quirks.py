"""Per-person weights on hashed traits of a question, by online softmax regression (AdaGrad).

Traits are a question's tags, opening word, title length and time. The weights learn how much
more a person answers such questions than the prior expects.
"""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.features.vectors import adagrad_rate, softmax_gradient, softmax_inputs
from askwho.models.numerics.arrays import Records, Row
from askwho.models.numerics.jit import compiled, kernel
from askwho.models.numerics.scalar import f32, i64
from askwho.models.profiles.records import QUIRKS

_RATE = f32(0.3)


@compiled
def traits(tags: Records, words: NDArray[np.uint32], day: float) -> NDArray[np.uint64]:
    """Each trait's index among a person's quirks. Traits may share one."""
    opening, length = (i64(words[0, 0]), np.count_nonzero(words[0])) if len(words) else (0, 0)
    first_tag, eighth = i64(tags[0].key) if len(tags) else 0, math.floor(8 * day)
    values = [opening, length // 4, first_tag, len(tags), eighth % 8, eighth // 8 % 7]
    indices = np.empty(len(tags) + len(values), np.uint64)
    for n in range(len(tags)):
        indices[n] = tags[n].key % QUIRKS
    for n, value in enumerate(values):
        indices[len(tags) + n] = (value + 19 * n) % QUIRKS
    return indices


@kernel
def score(answerer: Row, indices: NDArray[np.uint64]) -> float:
    total = f32(0)
    for index in indices:
        total += answerer.quirks[index, 0]
    scaled: float = total / np.sqrt(f32(len(indices)))
    return scaled


@compiled
def learn(
    persons: Records,
    answerers: Records,
    numbers: NDArray[np.int32],
    expected: NDArray[np.float32],
    answerer_number: int,
    indices: NDArray[np.uint64],
) -> None:
    """One step of AdaGrad on a softmax over the candidates, starting from the `expected` scores."""
    rows, scores, chosen = softmax_inputs(persons, numbers, expected, answerer_number)
    for n, row in enumerate(rows):
        scores[n] += score(answerers[row], indices)
    for n, error in enumerate(softmax_gradient(scores, chosen)):
        if rows[n]:
            quirks, gradient = answerers[rows[n]].quirks, error / np.sqrt(f32(len(indices)))
            for index in indices:
                quirks[index, 1] += gradient * gradient
                quirks[index, 0] += gradient * adagrad_rate(_RATE, f32(1) + quirks[index, 1])
