"""HER as the thesis defines it, on the same candidates and features, for comparison."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from askwho.models.features.catalogue import WIDTH
from askwho.models.profiles.lexicon import VECTOR
from askwho.models.rankers.her.examples import Example, PendingQuestion
from askwho.models.rankers.her.network import Batch, Network
from askwho.models.rankers.her.objective import Objective
from askwho.models.rankers.her.ranker import HER
from askwho.models.rankers.her.slates import Slate

_NEGATIVES = 4


class _Additive(Network):
    def meet(self, wanted: Tensor, batch: Batch, hidden: Tensor) -> Tensor:
        """One number, added to every candidate's score alike, so it can't change their order."""
        return wanted[:, :1]


class _PaperObjective(Objective):
    def network(self) -> Network:
        return _Additive(WIDTH, VECTOR, self.seed)

    def offsets(self, slate: Slate) -> NDArray[np.float32]:
        return np.zeros(len(slate.numbers), np.float32)

    def example(self, waiting: PendingQuestion) -> Example | None:
        slate, flat = waiting.slate, self.offsets(waiting.slate)
        rows, _, answerers = self._sample(waiting, flat, _NEGATIVES * len(waiting.answerers))
        example = Example(slate.features[rows], flat[rows], slate.words, slate.bag, answerers)
        return example if answerers else None

    def loss(self, scores: Tensor, answered: Tensor) -> Tensor:
        present = scores.isfinite()
        return binary_cross_entropy_with_logits(scores[present], answered[present].float())


class PaperHER(HER):
    """Additive fusion, binary cross-entropy, 4 random negatives an answer, and no prior."""

    state_version = 1
    objective = _PaperObjective
