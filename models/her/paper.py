"""HER as the thesis has it, on the same candidates and features, to show what our changes buy."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from askwho.models.her.examples import Example, Waiting
from askwho.models.her.features import WIDTH
from askwho.models.her.network import Batch, Network
from askwho.models.her.ranker import HER
from askwho.models.her.slates import Slate
from askwho.models.profiles.lexicon import VECTOR

_NEGATIVES = 4


class _Additive(Network):
    """The text's output is added to every candidate's alike, so it can't change their order."""

    def by_text(self, batch: Batch, hidden: Tensor, embedded: Tensor | None = None) -> Tensor:
        text = self.text(batch, self.text.embed(batch) if embedded is None else embedded)
        output: Tensor = self.meeting(text)[:, :1]
        return output


class PaperHER(HER):
    """Additive fusion, binary cross-entropy, 4 random negatives an answer, and no prior."""

    def _make_network(self) -> Network:
        return _Additive(WIDTH, VECTOR, self._seed)

    def _offsets(self, slate: Slate) -> NDArray[np.float32]:
        return np.zeros(len(slate.numbers), np.float32)

    def _example(self, waiting: Waiting) -> Example | None:
        slate, flat = waiting.slate, self._offsets(waiting.slate)
        rows, _, answerers = self._sample(waiting, flat, _NEGATIVES * len(waiting.answerers))
        return (
            Example(slate.features[rows], flat[rows], slate.words, answerers) if answerers else None
        )

    @staticmethod
    def _loss(scores: Tensor, answered: Tensor) -> Tensor:
        present = scores.isfinite()
        return nn.functional.binary_cross_entropy_with_logits(
            scores[present], answered[present].float()
        )
