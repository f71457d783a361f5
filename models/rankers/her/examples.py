"""The replay buffer: slates that await their labels, and the examples sampled from them."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from askwho.models.core.model import State
from askwho.models.numerics.arrays import packed
from askwho.models.profiles.lexicon import KEY, Bag
from askwho.models.rankers.her.slates import Slate

WAITING = 1024
KEPT = 16384


class Example(NamedTuple):
    """A sample of a slate's candidates, of whom the first `answerers` answered."""

    features: NDArray[np.uint8]
    offsets: NDArray[np.float32]
    words: NDArray[np.uint32]
    bag: Bag
    answerers: int


class PendingQuestion(NamedTuple):
    """A question that may yet be answered. People are given by number."""

    position: int
    """How many questions came before it."""
    slate: Slate
    answerers: tuple[int, ...] = ()
    decliners: tuple[int, ...] = ()
    withdrawn: tuple[int, ...] = ()
    """Those whose answer is gone, though their vector has learned from it."""


class Examples:
    """The latest slates and examples, by question id.

    Each is replaced rather than changed, so a list of them is safe to give to another thread.
    """

    def __init__(self, sample: Callable[[PendingQuestion], Example | None]) -> None:
        self._sample = sample
        self.waiting: OrderedDict[str, PendingQuestion] = OrderedDict()
        self.kept: OrderedDict[str, Example] = OrderedDict()
        self.added = 0
        """How many examples have ever been kept."""

    def open(self, question_id: str, position: int, slate: Slate) -> None:
        self.remove(question_id)
        self.waiting[question_id] = PendingQuestion(position, slate)
        if len(self.waiting) > WAITING:
            self.waiting.popitem(last=False)

    def label(self, question_id: str, waiting: PendingQuestion) -> None:
        """Replace a waiting question with one whose people have changed."""
        self.waiting[question_id] = waiting
        if (example := self._sample(waiting)) is None:
            self.kept.pop(question_id, None)
            return
        self.added += question_id not in self.kept
        self.kept[question_id] = example
        if len(self.kept) > KEPT:
            self.kept.popitem(last=False)

    def remove(self, question_id: str) -> None:
        self.waiting.pop(question_id, None)
        self.kept.pop(question_id, None)

    def save(self) -> State:
        return {
            "waiting": [
                [question_id, position, *map(list, people)]
                for question_id, (position, _, *people) in self.waiting.items()
            ],
            "slates": _joined([each.slate for each in self.waiting.values()]),
            "kept": [[question_id, each.answerers] for question_id, each in self.kept.items()],
            "examples": _joined([example[:-1] for example in self.kept.values()]),
            "added": self.added,
        }

    def load(self, state: State) -> None:
        waiting = zip(state["waiting"], _split(state["slates"]), strict=True)
        for (question_id, position, *people), parts in waiting:
            self.waiting[question_id] = PendingQuestion(
                position, Slate(*parts), *map(tuple, people)
            )
        kept = zip(state["kept"], _split(state["examples"]), strict=True)
        for (question_id, answerers), parts in kept:
            self.kept[question_id] = Example(*parts, answerers)
        self.added = state["added"]


_Parts = tuple[NDArray[Any], NDArray[Any], NDArray[Any], Bag]


def _joined(items: Sequence[_Parts]) -> State:
    """Many small arrays as a few large ones."""
    columns = zip(*((*item[:3], packed(item[3].keys)) for item in items), strict=True)
    parts = {
        str(part): {"rows": np.concatenate(arrays), "ends": np.cumsum([0, *map(len, arrays)])}
        for part, arrays in enumerate(columns)
    }
    return {"parts": parts, "tags": [item[3].tags for item in items]}


def _split(state: State) -> list[_Parts]:
    columns = (
        [part["rows"][start:end].copy() for start, end in pairwise(part["ends"].tolist())]
        for _, part in sorted(state["parts"].items())
    )
    items = zip(*columns, state["tags"], strict=True)
    return [(one, two, three, Bag(keys.view(KEY), tags)) for one, two, three, keys, tags in items]
