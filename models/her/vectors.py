"""A vector for each person and for each tag and term, moved by one gradient step an answer."""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.profiles.lexicon import VECTOR
from askwho.models.profiles.tables import Records, compiled, find

RATES = np.array([0.8, 0.7, 2.0, 1.0, 0.998, 0.0003, 0.3, 0.9])


@compiled
def question_vector(
    entries: Records, keys: Records, tags: int, rates: Records
) -> NDArray[np.float32]:
    """The weighted sum of the keys' vectors, each of which starts as the bits of its hash."""
    vector = np.zeros(VECTOR, np.float32)
    for n in range(len(keys)):
        weight = keys[n].weight * (1.0 if n < tags else rates[7])
        bits = (keys[n].key * 0x9E3779B1) >> 8
        for axis in range(VECTOR):
            vector[axis] += weight * (2 * ((bits >> axis) & 1) - 1) * rates[6] / math.sqrt(VECTOR)
        place = find(entries, 0, len(entries), keys[n].key)
        if place >= 0:
            for axis in range(VECTOR):
                vector[axis] += weight * entries[place].vector[axis]
    return vector


@compiled
def learn(
    persons: Records,
    helpers: Records,
    entries: Records,
    numbers: NDArray[np.int32],
    availability: NDArray[np.float32],
    answerer: int,
    keys: Records,
    tags: int,
    rates: Records,
) -> None:
    """Raise the answerer's share of a softmax over the candidates.

    The scores start from `availability`, so that the vectors are left to explain only taste.
    """
    vector, count = question_vector(entries, keys, tags, rates), len(numbers)
    rows, shares = np.empty(count + 1, np.int32), np.empty(count + 1, np.float32)
    rows[count], shares[count], chosen = persons[answerer].helper, 1e9, count
    for place in range(count):
        rows[place], shares[place] = persons[numbers[place]].helper, availability[place]
        shares[count] = min(shares[count], shares[place])
        if numbers[place] == answerer:
            chosen = place
    count += chosen == count
    most, total, length = -1e9, 0.0, np.float32(0)
    for place in range(count):
        theirs, taste = helpers[rows[place]].vector, np.float32(0)
        for axis in range(VECTOR):
            taste += theirs[axis] * vector[axis]
        shares[place] += taste
        most = max(most, shares[place])
    for place in range(count):
        shares[place] = math.exp(shares[place] - most)
        total += shares[place]
    for axis in range(VECTOR):
        length += vector[axis] ** 2
    pull = np.zeros(VECTOR, np.float32)
    for place in range(count):
        if rows[place]:
            helper, error = helpers[rows[place]], (place == chosen) - shares[place] / total
            helper.travel += error**2 * length - (1 - rates[4]) * helper.travel * (place == chosen)
            step = np.float32(rates[0] * error / math.sqrt(rates[2] + helper.travel))
            keep = np.float32(1 - rates[5] * (place == chosen))
            for axis in range(VECTOR):
                pull[axis] += np.float32(error) * helper.vector[axis]
                helper.vector[axis] = keep * helper.vector[axis] + step * vector[axis]
    length = np.float32(0)
    for axis in range(VECTOR):
        length += pull[axis] ** 2
    for n in range(len(keys)):
        place = find(entries, 0, len(entries), keys[n].key)
        if place >= 0:
            entry, weight = entries[place], keys[n].weight * (1.0 if n < tags else rates[7])
            entry.travel = rates[4] * entry.travel + weight**2 * length
            step = np.float32(rates[1] * weight / math.sqrt(rates[3] + entry.travel))
            for axis in range(VECTOR):
                entry.vector[axis] = (
                    np.float32(1 - rates[5]) * entry.vector[axis] + step * pull[axis]
                )
