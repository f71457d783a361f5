"""HER's training objective: a sampled softmax over the candidates, offset by the prior."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from askwho.models.features.catalogue import PRIOR, WIDTH
from askwho.models.features.extraction import linear
from askwho.models.numerics.jit import compiled
from askwho.models.profiles.lexicon import VECTOR
from askwho.models.rankers.her.examples import Example, PendingQuestion
from askwho.models.rankers.her.network import Network
from askwho.models.rankers.her.slates import Slate

_NEGATIVES = 31
# Sampling is flatter than the prior, so that the network also sees whom the prior overlooks.
_SHARPNESS = 0.8


class Objective:
    """A correction to the prior, under a softmax over the question's own candidates."""

    def __init__(self, seed: int) -> None:
        self.seed = seed % 2**32

    def network(self) -> Network:
        return Network(WIDTH, VECTOR, self.seed)

    def offsets(self, slate: Slate) -> NDArray[np.float32]:
        return linear(slate.features, PRIOR)

    def example(self, waiting: PendingQuestion) -> Example | None:
        """None if no candidate has answered."""
        slate, prior = waiting.slate, self.offsets(waiting.slate)
        rows, log_weights, answerers = self._sample(waiting, _SHARPNESS * prior, _NEGATIVES)
        example = Example(
            slate.features[rows], prior[rows] + log_weights, slate.words, slate.bag, answerers
        )
        return example if answerers else None

    def loss(self, scores: Tensor, answered: Tensor) -> Tensor:
        """Each question counts once, however many answered it."""
        shares = scores.log_softmax(1).masked_fill(~answered, 0)
        return -(shares.sum(1) / answered.sum(1)).mean()

    def _sample(
        self, waiting: PendingQuestion, scores: NDArray[np.float32], others: int
    ) -> tuple[NDArray[np.int64], NDArray[np.float32], int]:
        required = np.array(waiting.answerers + waiting.decliners, np.int32)
        numbers, random = (
            waiting.slate.numbers,
            np.random.default_rng([self.seed, waiting.position]),
        )
        return sample(numbers, scores, required, len(waiting.answerers), others, random)


def sample(
    numbers: NDArray[np.int32],
    scores: NDArray[np.float32],
    required: NDArray[np.int32],
    answerers: int,
    others: int,
    random: np.random.Generator,
) -> tuple[NDArray[np.int64], NDArray[np.float32], int]:
    """The `required` people, led by the `answerers`, and `others` drawn by the odds of `scores`.

    Returns their rows, the log of how many candidates each stands for, and how many answered.
    This is priority sampling, which estimates the total of a softmax without bias.
    """
    priorities = scores + random.standard_exponential(len(numbers))
    return _by_priority(numbers, scores, priorities, required, answerers, others)


@compiled
def _by_priority(
    numbers: NDArray[np.int32],
    scores: NDArray[np.float32],
    priorities: NDArray[np.float64],
    required: NDArray[np.int32],
    answerers: int,
    others: int,
) -> tuple[NDArray[np.int64], NDArray[np.float32], int]:
    count = len(numbers)
    rows = np.empty(count, np.int64)
    sure = answered = 0
    for n in range(len(required)):
        for index in range(count):
            if numbers[index] == required[n] and priorities[index] > -np.inf:
                rows[sure], priorities[index] = index, -np.inf
                sure += 1
                answered += n < answerers
    taken, threshold = min(sure + others, count), -np.inf
    for n in range(sure, min(taken + 1, count)):
        rows[n] = priorities.argmax()
        if n == taken:
            threshold = priorities[rows[n]]
        priorities[rows[n]] = -np.inf
    log_weights = np.zeros(taken, np.float32)
    for n in range(sure, taken):
        log_weights[n] = max(threshold - scores[rows[n]], 0.0)
    return rows[:taken], log_weights, answered
