"""Latent Dirichlet allocation by gensim's `LdaModel`: online variational Bayes, and inference.

A model's vocabulary can't change, and it saves itself only as a pickle. So what is kept is its
sufficient statistics, an array of topics by terms, and each new vocabulary gets a model that
continues from them.
"""

import logging

import numpy as np
from gensim.models import LdaModel
from gensim.utils import FakeDict
from numpy.typing import NDArray

from askwho.models.topics.mixes import TOPICS, Floats

ALPHA = 0.015
ETA = 0.7
"""With less, a question is spread over many topics. With more, a small forum uses few topics."""
ITERATIONS = 12
TOLERANCE = 0.01
"""Inference stops once an iteration changes the topics' weights by less than this on average."""
MAX_PASSES = 4
PASS_BUDGET = 512
"""A small corpus is passed over again, until about this many questions have been read."""
MIN_STEP, MAX_STEP = 0.09, 0.9
"""An update replaces a part of the statistics within these bounds: its share of all questions."""

BagOfWords = list[tuple[int, float]]
"""Columns of the statistics, each with its weight in one question."""

# It warns at every update that one update is too few to converge.
logging.getLogger(LdaModel.__module__).setLevel(logging.ERROR)


class Topics:
    """Fixed topics, which give a question its mix."""

    def __init__(self, statistics: Floats) -> None:
        self._model = _model(statistics.shape[1], np.random.RandomState(0))
        self._model.state.sstats = statistics
        self._model.sync_state()

    def mix(self, question: BagOfWords) -> Floats:
        """A question's share of each topic. It is even if the question is empty."""
        # Inference starts from a random guess. With the same one each time, a mix doesn't depend
        # on which questions came before it.
        self._model.random_state.seed(0)
        (gamma,), _ = self._model.inference([question])
        mix: NDArray[np.float32] = gamma / gamma.sum()
        return mix


def update(
    statistics: Floats, corpus: list[BagOfWords], questions: int, seed: tuple[int, int]
) -> Floats:
    """Move topics learned from a number of `questions` towards the latest, in `corpus`."""
    model = _model(statistics.shape[1], np.random.RandomState(np.random.MT19937(seed)))
    if statistics.any():
        # gensim's random start, near 1, stays in as noise: it parts topics that have become alike.
        model.state.sstats *= statistics
        model.sync_state()
    model.state.numdocs = questions - len(corpus)
    step = max(MAX_STEP * len(corpus) / questions, MIN_STEP)
    passes = min(max(PASS_BUDGET // len(corpus), 1), MAX_PASSES)
    model.update(corpus, chunksize=len(corpus), passes=passes, decay=0.5, offset=step**-2)
    return np.asarray(model.state.sstats)


def _model(terms: int, random: np.random.RandomState) -> LdaModel:
    return LdaModel(
        id2word=FakeDict(terms),
        num_topics=TOPICS,
        alpha=ALPHA,
        eta=ETA,
        iterations=ITERATIONS,
        gamma_threshold=TOLERANCE,
        eval_every=None,
        random_state=random,
    )
