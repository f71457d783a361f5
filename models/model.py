"""What the services ask of every model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from askwho.shared.facts import Asked, Fact
from askwho.shared.rankings import Ranking

State = dict[str, Any]
"""Nested dicts with string keys, holding numpy arrays and values that JSON can."""

Out = TypeVar("Out")


class Model(ABC, Generic[Out]):
    """One community's learner. It is used by one thread at a time.

    Its state depends on its seed and on the facts so far, and on nothing else: not on how they
    were cut into batches, nor on timing, nor on having been saved and loaded on the way.
    """

    @abstractmethod
    def apply(self, facts: Sequence[Fact]) -> list[Out]:
        """Take facts in order. Each result sees only the facts before its own."""

    @abstractmethod
    def people(self) -> Iterable[str]:
        """Every user id that the model holds."""

    @abstractmethod
    def forget(self, user_id: str) -> None:
        """Drop a person's id and profile. Weights shared by everyone may stay."""

    @abstractmethod
    def save(self) -> State:
        """A copy of the state, which later facts leave alone. May wait for learning in hand."""

    @abstractmethod
    def load(self, state: State) -> None:
        """Continue, in a model just made, from what `save` gave."""


class Learning(NamedTuple):
    """How a ranker's training is going."""

    steps: int
    """Gradient steps behind the weights in use."""
    loss: float
    """The mean training loss of the latest round in use; 0 before the first."""
    device_bytes: int
    """What its weights take on a GPU."""


class Ranker(Model[Ranking]):
    """Says who should answer. `apply` returns one ranking for each `Asked` fact."""

    @abstractmethod
    def ask(self, question: Asked) -> Ranking:
        """Rank a question that is not part of the stream. Changes nothing."""

    def saliency(self, question: Asked) -> list[list[float]]:
        """How much each word of each sentence sways the ranking, from 0 to 1. Changes nothing.

        The shape follows the document's first sentences and words; it is empty for a ranker
        that can't tell.
        """
        return []

    def learning(self) -> Learning | None:
        """None for a ranker that isn't trained by gradient steps."""
        return None
