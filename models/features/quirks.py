"""For each person and trait of a question, how much more they answer than the prior expects.

Traits are a question's tags, and what its subject leaves out: its form and its time.
"""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.features.vectors import rivals, softmax_slope
from askwho.models.numerics.arrays import Record, Records
from askwho.models.numerics.jit import compiled, in_place
from askwho.models.numerics.scalar import F, whole
from askwho.models.profiles.records import QUIRKS

_RATE = F(0.3)


@compiled
def traits(tags: Records, words: NDArray[np.uint32], day: float) -> NDArray[np.uint64]:
    """Each trait's place among a person's quirks. Traits may share one."""
    opening, length = (whole(words[0, 0]), np.count_nonzero(words[0])) if len(words) else (0, 0)
    first_tag, eighth = whole(tags[0].key) if len(tags) else 0, math.floor(8 * day)
    values = [opening, length // 4, first_tag, len(tags), eighth % 8, eighth // 8 % 7]
    places = np.empty(len(tags) + len(values), np.uint64)
    for n in range(len(tags)):
        places[n] = tags[n].key % QUIRKS
    for n, value in enumerate(values):
        places[len(tags) + n] = (value + 19 * n) % QUIRKS
    return places


@in_place
def score(helper: Record, places: NDArray[np.uint64]) -> float:
    total = F(0)
    for place in places:
        total += helper.quirks[place, 0]
    scaled: float = total / np.sqrt(F(len(places)))
    return scaled


@compiled
def learn(
    persons: Records,
    helpers: Records,
    numbers: NDArray[np.int32],
    expected: NDArray[np.float32],
    answerer: int,
    places: NDArray[np.uint64],
) -> None:
    """One step of AdaGrad on a softmax over the candidates, starting from the `expected` scores."""
    rows, scores, chosen = rivals(persons, numbers, expected, answerer)
    for n, row in enumerate(rows):
        scores[n] += score(helpers[row], places)
    for n, error in enumerate(softmax_slope(scores, chosen)):
        if rows[n]:
            quirks, slope = helpers[rows[n]].quirks, error / np.sqrt(F(len(places)))
            for place in places:
                quirks[place, 1] += slope * slope
                quirks[place, 0] += _RATE * slope / np.sqrt(F(1) + quirks[place, 1])
