"""Which words of a question put its favourite first."""

import numpy as np
import torch
from numpy.typing import NDArray

from askwho.models.profiles.lexicon import Bag
from askwho.models.rankers.her.predictor import Predictor
from askwho.models.rankers.her.slates import Slate, Slates
from askwho.shared.contracts.facts import Asked

_RIVALS = 16


def saliency(question: Asked, slates: Slates, predictor: Predictor) -> list[list[float]]:
    """For each word, how much the favourite's log share depends on it, scaled to at most 1.

    A word acts through its embedding and through the features of terms. Each part is the
    gradient there times the change that leaving the word out would make.
    """
    slate, lengths = slates.draw(question).slate, question.document.lengths
    sway = np.zeros(slate.words.shape, np.float32)
    if len(slate.numbers) and len(lengths):
        rivals = np.argsort(-predictor.shares([slate])[0], kind="stable")[:_RIVALS]
        slate = slate._replace(numbers=slate.numbers[rivals], features=slate.features[rivals])
        sway = _by_embedding(slate, predictor) + _by_features(question, slate, slates, predictor)
    sway /= sway.max(initial=1e-30)
    return [row[:length].tolist() for row, length in zip(sway, lengths, strict=False)]


def _by_embedding(slate: Slate, predictor: Predictor) -> NDArray[np.float32]:
    batch = predictor.batch([slate])
    embedded = predictor.network.text.embed(batch).detach().requires_grad_()
    favourite = predictor.network(batch, embedded).log_softmax(1)[0, 0]
    (slope,) = torch.autograd.grad(favourite, embedded)
    return (slope * embedded.detach()).sum(2).abs().cpu().numpy()


def _by_features(
    question: Asked, slate: Slate, slates: Slates, predictor: Predictor
) -> NDArray[np.float32]:
    keys, tags = slate.bag
    places = [n for n in range(tags, len(keys)) if keys["key"][n] in slate.words]
    without = [Bag(np.delete(keys, place), tags) for place in places]
    others = [slates.describe(question, slate.numbers, bag).slate for bag in without]
    favourite = np.log(predictor.shares([slate, *others])[:, 0] + 1e-30)
    sway = np.zeros(slate.words.shape, np.float32)
    for place, change in zip(places, favourite[0] - favourite[1:], strict=True):
        sway[slate.words == keys["key"][place]] = abs(change)
    return sway
