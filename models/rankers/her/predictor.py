"""Everything learned that it takes to score a slate: weights, vocabulary and calibration."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from askwho.models.core.model import State
from askwho.models.rankers.her import calibration
from askwho.models.rankers.her.network import Batch, make_batch
from askwho.models.rankers.her.objective import Objective
from askwho.models.rankers.her.slates import Slate
from askwho.models.rankers.her.vocabulary import rows_of

CPU = torch.device("cpu")


class Predictor:
    def __init__(self, objective: Objective, device: torch.device = CPU) -> None:
        self._objective, self.device = objective, device
        self.network = objective.network().to(device)
        self.vocabulary: NDArray[np.uint32] = np.zeros(0, np.uint32)
        self.curve = calibration.PRIOR_CURVE

    def batch(self, slates: Sequence[Slate]) -> Batch:
        features, words = [slate.features for slate in slates], [slate.words for slate in slates]
        return self.batch_of(features, list(map(self._objective.offsets, slates)), words)

    def batch_of(
        self,
        features: Sequence[NDArray[np.uint8]],
        offsets: Sequence[NDArray[np.float32]],
        words: Sequence[NDArray[np.uint32]],
    ) -> Batch:
        rows = rows_of(self.vocabulary, np.concatenate(words))
        return make_batch(features, offsets, rows, list(map(len, words)), self.device)

    def shares(self, slates: Sequence[Slate]) -> NDArray[np.float32]:
        """Each slate's softmax, padded with zeros."""
        return self.network.infer(self.batch(slates)).cpu().numpy()

    def save(self) -> State:
        vocabulary, curve = self.vocabulary.copy(), self.curve.copy()
        return {"weights": self.network.weights(), "vocabulary": vocabulary, "curve": curve}

    def load(self, state: State) -> None:
        self.network.adopt(state["weights"])
        self.vocabulary, self.curve = state["vocabulary"].copy(), state["curve"].copy()
