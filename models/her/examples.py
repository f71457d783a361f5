"""Slates wait here for answers to label them, and are then kept, cut down, to learn from."""

import math
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from askwho.models.her.slates import Slate
from askwho.models.model import State
from askwho.models.profiles.lexicon import KEY, Bag
from askwho.models.profiles.tables import compiled, packed, unpacked

WAITING = 1024
KEPT = 16384
ROWS = 32


class Example(NamedTuple):
    """A sample of a slate's candidates, with those who answered first. It is never changed."""

    features: NDArray[np.uint8]
    offsets: NDArray[np.float32]
    words: NDArray[np.uint32]
    answerers: int


class Waiting(NamedTuple):
    """A question that may yet be answered."""

    place: int
    """How many questions came before it."""
    slate: Slate
    answerers: list[int]
    decliners: list[int]


Sampler = Callable[[Waiting], Example | None]


class Examples:
    """The latest questions' slates, and the latest examples. Both are by question id."""

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self.waiting: OrderedDict[str, Waiting] = OrderedDict()
        self._kept: OrderedDict[str, Example] = OrderedDict()
        self._changed: dict[str, None] = {}

    def open(self, question_id: str, place: int, slate: Slate) -> None:
        self.waiting[question_id] = Waiting(place, slate, [], [])
        if len(self.waiting) > WAITING:
            self._changed.pop(self.waiting.popitem(last=False)[0], None)

    def relabel(self, question_id: str) -> None:
        """Note that a waiting question's answerers or decliners have changed."""
        self._changed[question_id] = None

    def remove(self, question_id: str) -> None:
        for table in (self.waiting, self._kept, self._changed):
            table.pop(question_id, None)

    def collect(self) -> tuple[list[Example], int]:
        """All examples, and how many at the end of the list are of questions new to it."""
        new = 0
        for question_id in self._changed:
            if (example := self._sampler(self.waiting[question_id])) is None:
                self._kept.pop(question_id, None)
            else:
                new += question_id not in self._kept
                self._kept[question_id] = example
        self._changed.clear()
        while len(self._kept) > KEPT:
            self._kept.popitem(last=False)
        return list(self._kept.values()), new

    def save(self) -> State:
        waiting, kept = list(self.waiting.values()), list(self._kept.values())
        slates = [each.slate for each in waiting]
        return {
            "waiting": [
                [question_id, place, list(answerers), list(decliners), slate.bag.tags]
                for question_id, (place, slate, answerers, decliners) in self.waiting.items()
            ],
            "numbers": _joined([slate.numbers for slate in slates]),
            "features": _joined([slate.features for slate in slates]),
            "words": _joined([slate.words for slate in slates]),
            "keys": _joined([packed(slate.bag.keys) for slate in slates]),
            "changed": list(self._changed),
            "kept": list(self._kept),
            "kept_features": _joined([example.features for example in kept]),
            "kept_offsets": _joined([example.offsets for example in kept]),
            "kept_words": _joined([example.words for example in kept]),
            "kept_answerers": [example.answerers for example in kept],
        }

    def load(self, state: State) -> None:
        slates = zip(
            *(_split(state[n]) for n in ("numbers", "features", "words", "keys")), strict=True
        )
        for (question_id, place, answerers, decliners, tags), (
            numbers,
            features,
            words,
            keys,
        ) in zip(state["waiting"], slates, strict=True):
            slate = Slate(numbers, features, words, Bag(unpacked(keys, KEY), tags))
            self.waiting[question_id] = Waiting(place, slate, list(answerers), list(decliners))
        self._changed = dict.fromkeys(state["changed"])
        parts = (_split(state[f"kept_{name}"]) for name in ("features", "offsets", "words"))
        examples = map(Example, *parts, state["kept_answerers"])
        self._kept = OrderedDict(zip(state["kept"], examples, strict=True))


def _joined(arrays: list[np.ndarray]) -> State:
    rows = np.concatenate(arrays) if arrays else np.zeros(0)
    return {"rows": rows, "ends": np.cumsum([len(array) for array in arrays], dtype=np.int64)}


def _split(state: State) -> list[np.ndarray]:
    ends = state["ends"].tolist()
    return [state["rows"][start:end].copy() for start, end in zip([0, *ends], ends, strict=False)]


@compiled
def sample(
    numbers: NDArray[np.int32],
    scores: NDArray[np.float32],
    answerers: NDArray[np.int64],
    decliners: NDArray[np.int64],
    others: int,
    seed: int,
) -> tuple[NDArray[np.int64], NDArray[np.float32], int]:
    """The answerers, the decliners, and so many others, drawn the likelier the higher they score.

    Returns their rows, the log of how many candidates each stands for, and the count of
    answerers. This is priority sampling, so the softmax's total is estimated without bias.
    """
    count = len(numbers)
    rows, priorities = np.empty(count, np.int64), np.empty(count)
    sure = answered = 0
    for place in range(count):
        mixed = (seed * 1009 + place + 1) * 0x2545F4914F6CDD1D
        mixed = (mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D
        priorities[place] = scores[place] - math.log((((mixed >> 32) & 0xFFFFFF) + 0.5) / 2**24)
    for chosen in (answerers, decliners):
        answered = sure
        for place in range(count):
            for number in chosen:
                if numbers[place] == number and priorities[place] > -np.inf:
                    rows[sure], priorities[place] = place, -np.inf
                    sure += 1
    taken, threshold = min(sure + others, count), -np.inf
    for n in range(sure, min(taken + 1, count)):
        rows[n] = priorities.argmax()
        if n == taken:
            threshold = priorities[rows[n]]
        priorities[rows[n]] = -np.inf
    stands_for = np.zeros(taken, np.float32)
    for n in range(sure, taken):
        stands_for[n] = max(threshold - scores[rows[n]], 0.0)
    return rows[:taken], stands_for, answered
