"""Word saliency for the top-ranked person: gradient times input, plus leave-one-out."""

import numpy as np
import torch
from numpy.typing import NDArray

from askwho.models.profiles.lexicon import Bag
from askwho.models.rankers.her.predictor import Predictor
from askwho.models.rankers.her.slates import Slate, Slates
from askwho.shared.contracts.facts import Asked

_TOP_CANDIDATES = 16


def saliency(question: Asked, slates: Slates, predictor: Predictor) -> list[list[float]]:
    """For each word, how much the top person's log share depends on it, scaled to at most 1.

    A word acts through its embedding and through the features of terms. Each part is the
    gradient there times the change that leaving the word out would make.
    """
    slate, lengths = slates.featurise(question).slate, question.document.lengths
    importance = np.zeros(slate.words.shape, np.float32)
    if len(slate.numbers) and len(lengths):
        top = np.argsort(-predictor.shares([slate])[0], kind="stable")[:_TOP_CANDIDATES]
        slate = slate._replace(numbers=slate.numbers[top], features=slate.features[top])
        importance = _by_embedding(slate, predictor) + _by_features(
            question, slate, slates, predictor
        )
    importance /= importance.max(initial=1e-30)
    return [row[:length].tolist() for row, length in zip(importance, lengths, strict=False)]


def _by_embedding(slate: Slate, predictor: Predictor) -> NDArray[np.float32]:
    batch = predictor.batch([slate])
    embedded = predictor.network.text.embed(batch).detach().requires_grad_()
    log_share = predictor.network(batch, embedded).log_softmax(1)[0, 0]
    (gradient,) = torch.autograd.grad(log_share, embedded)
    return (gradient * embedded.detach()).sum(2).abs().cpu().numpy()


def _by_features(
    question: Asked, slate: Slate, slates: Slates, predictor: Predictor
) -> NDArray[np.float32]:
    keys, tags = slate.bag
    indices = [n for n in range(tags, len(keys)) if keys["key"][n] in slate.words]
    without = [Bag(np.delete(keys, index), tags) for index in indices]
    others = [slates.featurise_candidates(question, slate.numbers, bag).slate for bag in without]
    log_share = np.log(predictor.shares([slate, *others])[:, 0] + 1e-30)
    importance = np.zeros(slate.words.shape, np.float32)
    for index, change in zip(indices, log_share[0] - log_share[1:], strict=True):
        importance[slate.words == keys["key"][index]] = abs(change)
    return importance
