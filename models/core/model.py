"""The interface that the services use for every model: apply facts, forget, save and load."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from askwho.shared.contracts.facts import Fact

State = dict[str, Any]
"""Nested dicts with string keys, holding numpy arrays and values that JSON can."""

Out = TypeVar("Out")


class Model(ABC, Generic[Out]):
    """One community's learner. It is used by one thread at a time.

    Its state depends on its seed and on the facts so far, and on nothing else: not on how they
    were cut into batches, nor on timing, nor on having been saved and loaded on the way.
    """

    state_version: ClassVar[int] = 1
    """Raise it when what `save` gives changes shape or meaning. Older snapshots are then unused."""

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
