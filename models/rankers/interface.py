"""The interface that every ranker implements."""

from abc import abstractmethod
from typing import NamedTuple

from askwho.models.core.model import Model
from askwho.shared.contracts.facts import Asked
from askwho.shared.contracts.rankings import Ranking


class TrainingStatus(NamedTuple):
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
        """How much each word of each sentence affects the ranking, from 0 to 1. Changes nothing.

        The shape follows the document's first sentences and words; it is empty for a ranker
        that can't tell.
        """
        return []

    def learning(self) -> TrainingStatus | None:
        """None for a ranker that isn't trained by gradient steps."""
        return None
