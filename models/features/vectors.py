"""Embeddings of people, tags and terms, learned online by softmax regression with AdaGrad.

A person's `vector` is multiplied with key embeddings that are learned along with it. Their
`leaning` is multiplied with the question's co-occurrence embedding (see profiles/meanings.py).
"""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.arrays import Records
from askwho.models.numerics.hash_table import find
from askwho.models.numerics.jit import compiled, inlined
from askwho.models.numerics.scalar import bounded_exp, dot, f32
from askwho.models.profiles.lexicon import VECTOR

# AdaGrad's sums of squared gradients decay here, so that the embeddings can follow drift.
_PERSON_RATE, _KEY_RATE, _LEANING_RATE = 0.8, 0.7, 1.2
_PERSON_INITIAL_SUM, _KEY_INITIAL_SUM = 2.0, 1.0
_DECAY = 0.998
_WEIGHT_DECAY = f32(0.9997)
_INITIAL_SCALE = 0.3 / math.sqrt(VECTOR)


@compiled
def question_vector(entries: Records, keys: Records) -> NDArray[np.float32]:
    """The weighted sum of the keys' vectors. Each starts from its hash, as a random projection."""
    vector = np.zeros(VECTOR, np.float32)
    for key in keys:
        bits, index = (key.key * 0x9E3779B1) >> 8, find(entries, 0, len(entries), key.key)
        for axis in range(VECTOR):
            learned = entries[index].vector[axis] if index >= 0 else 0.0
            vector[axis] += key.weight * (learned + _INITIAL_SCALE * (2 * ((bits >> axis) & 1) - 1))
    return vector


@inlined
def adagrad_rate(rate: float, grad_sq_sum: float) -> float:
    # Written out because each answer updates a few rows of three tables. `torch.optim.Adagrad`
    # takes 250 µs for those sparse steps alone, which is over 10% of a whole replay's CPU time.
    return rate / math.sqrt(grad_sq_sum)


@inlined
def _add_scaled(vector: Records, direction: NDArray[np.float32], step: float, kept: float) -> None:
    for axis in range(len(direction)):
        vector[axis] = f32(kept) * vector[axis] + f32(step) * direction[axis]


@compiled
def softmax_inputs(
    persons: Records,
    numbers: NDArray[np.int32],
    availability: NDArray[np.float32],
    answerer_number: int,
) -> tuple[NDArray[np.int32], NDArray[np.float32], int]:
    """The candidates' answerer rows and scores, and the answerer's index (appended if absent)."""
    count = chosen = len(numbers)
    rows, scores = np.empty(count + 1, np.int32), np.zeros(count + 1, np.float32)
    rows[count] = persons[answerer_number].answerer
    for index in range(count):
        rows[index], scores[index] = persons[numbers[index]].answerer, availability[index]
        scores[count] = min(scores[count], scores[index]) if index else scores[index]
        chosen = index if numbers[index] == answerer_number else chosen
    count += chosen == count
    return rows[:count], scores[:count], chosen


@compiled
def softmax_gradient(scores: NDArray[np.float32], chosen: int) -> NDArray[np.float32]:
    """The gradient of the log of one share of a softmax."""
    errors, best = np.empty_like(scores), scores.max()
    for index in range(len(scores)):
        errors[index] = bounded_exp(scores[index] - best)
    total = errors.sum()  # in a loop of its own: see the options in numerics/jit.py
    for index in range(len(scores)):
        errors[index] = f32(index == chosen) - errors[index] / total
    return errors


@compiled
def learn(
    persons: Records,
    answerers: Records,
    entries: Records,
    numbers: NDArray[np.int32],
    availability: NDArray[np.float32],
    answerer_number: int,
    keys: Records,
    meaning: NDArray[np.float32],
    strength: float,
) -> None:
    """Raise the answerer's share of a softmax over the candidates, among whom they needn't be.

    The scores start from `availability`, so that the vectors learn only preference.
    """
    if not persons[answerer_number].answerer:
        return
    rows, offsets, chosen = softmax_inputs(persons, numbers, availability, answerer_number)
    vector = question_vector(entries, keys)
    by_vector, by_leaning = offsets.copy(), offsets.copy()
    for index, row in enumerate(rows):
        by_vector[index] += dot(answerers[row].vector[:], vector)
        by_leaning[index] += dot(answerers[row].leaning[:], meaning)
    # Each has its own softmax, so that the two err differently and the network can weigh them.
    errors = softmax_gradient(by_vector, chosen)
    leaning_errors = softmax_gradient(by_leaning, chosen)
    key_gradient, squared_norm = np.zeros(VECTOR, np.float32), dot(vector, vector)
    for index, row in enumerate(rows):
        if row:
            answerer, error, leaning_error = answerers[row], errors[index], leaning_errors[index]
            decay, kept = (_DECAY, _WEIGHT_DECAY) if index == chosen else (1.0, f32(1))
            _add_scaled(key_gradient, answerer.vector[:], error, 1)
            answerer.grad_sq_sum = decay * answerer.grad_sq_sum + error**2 * squared_norm
            rate = adagrad_rate(_PERSON_RATE, _PERSON_INITIAL_SUM + answerer.grad_sq_sum)
            _add_scaled(answerer.vector[:], vector, strength * rate * error, kept)
            answerer.leaning_grad_sq_sum = decay * answerer.leaning_grad_sq_sum + leaning_error**2
            rate = adagrad_rate(_LEANING_RATE, _PERSON_INITIAL_SUM + answerer.leaning_grad_sq_sum)
            _add_scaled(answerer.leaning[:], meaning, strength * rate * leaning_error, kept)
    squared_norm = dot(key_gradient, key_gradient)
    for key in keys:
        index = find(entries, 0, len(entries), key.key)
        if index >= 0:
            entry = entries[index]
            entry.grad_sq_sum = _DECAY * entry.grad_sq_sum + key.weight**2 * squared_norm
            rate = adagrad_rate(_KEY_RATE, _KEY_INITIAL_SUM + entry.grad_sq_sum)
            _add_scaled(entry.vector[:], key_gradient, strength * rate * key.weight, _WEIGHT_DECAY)
