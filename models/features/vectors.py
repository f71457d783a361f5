"""Vectors for people, tags and terms, moved by one gradient step an answer.

A person's `vector` meets vectors of keys that are learned with it. Their `leaning` meets a
question's meaning, which is learned from all questions, answered or not.
"""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.arrays import Records
from askwho.models.numerics.hash_table import find
from askwho.models.numerics.jit import compiled, inlined
from askwho.models.numerics.scalar import LOG2_E, F, dot, exp2
from askwho.models.profiles.lexicon import VECTOR

# Steps shrink as in AdaGrad, whose sums of squared gradients fade so that people can change.
_PERSON_RATE, _KEY_RATE, _LEANING_RATE = 0.8, 0.7, 1.2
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
def _move(vector: Records, direction: NDArray[np.float32], step: float, kept: float) -> None:
    for axis in range(len(direction)):
        vector[axis] = F(kept) * vector[axis] + F(step) * direction[axis]


@compiled
def rivals(
    persons: Records, numbers: NDArray[np.int32], availability: NDArray[np.float32], answerer: int
) -> tuple[NDArray[np.int32], NDArray[np.float32], int]:
    """The candidates' helper rows and scores, and the answerer's place: last, if they are none."""
    count = chosen = len(numbers)
    rows, scores = np.empty(count + 1, np.int32), np.zeros(count + 1, np.float32)
    rows[count] = persons[answerer].helper
    for place in range(count):
        rows[place], scores[place] = persons[numbers[place]].helper, availability[place]
        scores[count] = min(scores[count], scores[place]) if place else scores[place]
        chosen = place if numbers[place] == answerer else chosen
    count += chosen == count
    return rows[:count], scores[:count], chosen


@compiled
def softmax_slope(scores: NDArray[np.float32], chosen: int) -> NDArray[np.float32]:
    """The gradient of the log of one share of a softmax."""
    errors, best, total = np.empty_like(scores), scores.max(), F(0)
    for place in range(len(scores)):
        errors[place] = exp2(LOG2_E * (scores[place] - best))
        total += errors[place]
    for place in range(len(scores)):
        errors[place] = F(place == chosen) - errors[place] / total
    return errors


@compiled
def learn(
    persons: Records,
    helpers: Records,
    entries: Records,
    numbers: NDArray[np.int32],
    availability: NDArray[np.float32],
    answerer: int,
    keys: Records,
    meaning: NDArray[np.float32],
    strength: float,
) -> None:
    """Raise the answerer's share of a softmax over the candidates, among whom they needn't be.

    The scores start from `availability`, so that the vectors are left to explain only taste.
    """
    if not persons[answerer].helper:
        return
    rows, starts, chosen = rivals(persons, numbers, availability, answerer)
    vector = question_vector(entries, keys)
    by_vector, by_leaning = starts.copy(), starts.copy()
    for place, row in enumerate(rows):
        by_vector[place] += dot(helpers[row].vector[:], vector)
        by_leaning[place] += dot(helpers[row].leaning[:], meaning)
    # Each is judged apart, so that the two err differently and the network can weigh them.
    errors, misses = softmax_slope(by_vector, chosen), softmax_slope(by_leaning, chosen)
    pull, length = np.zeros(VECTOR, np.float32), dot(vector, vector)
    for place, row in enumerate(rows):
        if row:
            helper, error, miss = helpers[row], errors[place], misses[place]
            fading, kept = (_FADE, _KEPT) if place == chosen else (1.0, F(1))
            _move(pull, helper.vector[:], error, 1)
            helper.travel = fading * helper.travel + error**2 * length
            step = strength * _PERSON_RATE * error / math.sqrt(_PERSON_INERTIA + helper.travel)
            _move(helper.vector[:], vector, step, kept)
            helper.swing = fading * helper.swing + miss**2
            step = strength * _LEANING_RATE * miss / math.sqrt(_PERSON_INERTIA + helper.swing)
            _move(helper.leaning[:], meaning, step, kept)
    length = dot(pull, pull)
    for key in keys:
        place = find(entries, 0, len(entries), key.key)
        if place >= 0:
            entry = entries[place]
            entry.travel = _FADE * entry.travel + key.weight**2 * length
            step = strength * _KEY_RATE * key.weight / math.sqrt(_KEY_INERTIA + entry.travel)
            _move(entry.vector[:], pull, step, _KEPT)
