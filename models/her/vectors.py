"""A vector for each person and for each tag and term, moved by one gradient step an answer."""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.profiles.lexicon import VECTOR
from askwho.models.profiles.quick import F, dot
from askwho.models.profiles.tables import Record, Records, compiled, find, inlined

# Steps shrink as in AdaGrad, whose sums of squared gradients fade so that people can change.
_PERSON_RATE, _KEY_RATE = 0.8, 0.7
_PERSON_INERTIA, _KEY_INERTIA = 2.0, 1.0
_FADE = 0.998
_KEPT = F(0.9997)
_START = 0.3 / math.sqrt(VECTOR)


@compiled
def question_vector(entries: Records, keys: Records) -> NDArray[np.float32]:
    """The weighted sum of the keys' vectors, each of which starts as the bits of its hash."""
    vector = np.zeros(VECTOR, np.float32)
    for key in keys:
        bits, place = (key.key * 0x9E3779B1) >> 8, find(entries, 0, len(entries), key.key)
        for axis in range(VECTOR):
            learned = entries[place].vector[axis] if place >= 0 else 0.0
            vector[axis] += key.weight * (learned + _START * (2 * ((bits >> axis) & 1) - 1))
    return vector


@inlined
def _move(owner: Record, direction: NDArray[np.float32], step: float, kept: float) -> None:
    for axis in range(VECTOR):
        owner.vector[axis] = F(kept) * owner.vector[axis] + F(step) * direction[axis]


@compiled
def learn(
    persons: Records,
    helpers: Records,
    entries: Records,
    numbers: NDArray[np.int32],
    availability: NDArray[np.float32],
    answerer: int,
    keys: Records,
    strength: float,
) -> None:
    """Raise the answerer's share of a softmax over the candidates, among whom they needn't be.

    The scores start from `availability`, so that the vectors are left to explain only taste.
    """
    if not persons[answerer].helper:
        return
    vector, count = question_vector(entries, keys), len(numbers)
    rows, shares = np.empty(count + 1, np.int32), np.empty(count + 1)
    rows[count], shares[count], chosen = persons[answerer].helper, 0.0, count
    for place in range(count):
        rows[place], shares[place] = persons[numbers[place]].helper, availability[place]
        shares[count] = min(shares[count], shares[place]) if place else shares[place]
        chosen = place if numbers[place] == answerer else chosen
    count += chosen == count
    total = 0.0
    for place in range(count):
        score = shares[place] + dot(helpers[rows[place]].vector[:], vector)
        shares[place] = math.exp(min(max(score, -200.0), 200.0))
        total += shares[place]
    pull, length = np.zeros(VECTOR, np.float32), dot(vector, vector)
    for place in range(count):
        if rows[place]:
            helper, error = helpers[rows[place]], (place == chosen) - shares[place] / total
            for axis in range(VECTOR):
                pull[axis] += F(error) * helper.vector[axis]
            helper.travel = helper.travel * (_FADE if place == chosen else 1) + error**2 * length
            step = strength * _PERSON_RATE * error / math.sqrt(_PERSON_INERTIA + helper.travel)
            _move(helper, vector, step, _KEPT if place == chosen else F(1))
    length = dot(pull, pull)
    for key in keys:
        place = find(entries, 0, len(entries), key.key)
        if place >= 0:
            entry = entries[place]
            entry.travel = _FADE * entry.travel + key.weight**2 * length
            step = strength * _KEY_RATE * key.weight / math.sqrt(_KEY_INERTIA + entry.travel)
            _move(entry, pull, step, _KEPT)
