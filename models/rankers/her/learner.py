"""Trains a copy of the network in rounds, by experience replay, on a background CPU thread."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from askwho.models.core.model import State
from askwho.models.features.catalogue import WIDTH
from askwho.models.profiles.meanings import Meanings
from askwho.models.rankers.her import vocabulary
from askwho.models.rankers.her.calibration import Forecasts
from askwho.models.rankers.her.examples import Example, PendingQuestion
from askwho.models.rankers.her.network import Batch
from askwho.models.rankers.her.objective import Objective
from askwho.models.rankers.her.optimiser import Optimiser, flatten
from askwho.models.rankers.her.predictor import Predictor

_BATCH, _TEXT_BATCH = 64, 32
_RATE, _TEXT_RATE = 3e-3, 1e-3
_REPLAY_RATIO = 30  # examples drawn for each new one, within the steps of a round
_MAX_STEPS = 20
_RECENCY = 1.5  # an example is drawn by its rank in time to the power of this, less 1
# Weight decay is strong until there are this many examples, so small communities keep to the prior.
_WEIGHT_DECAY_EXAMPLES = 6_000
_AVERAGING = 0.03
_FORECASTS = 64
_MEANING_QUESTIONS = 16384


class Learner:
    """The weights being trained, and a predictor with their running average, to be served."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._network, self._predictor = objective.network(), Predictor(objective)
        self._start = flatten(objective.network().dense.parameters())
        self._average = flatten(self._predictor.network.dense.parameters())
        self._dense = Optimiser(self._network.dense.parameters(), _RATE)
        self._text = self._text_optimiser()
        self._forecasts = Forecasts()
        self._meanings = Meanings()
        self._seen = self._vocabulary_due = self._meanings_due = self._next_forecast = 0

    def round(self, examples: list[Example], added: int, waiting: list[PendingQuestion]) -> State:
        """Learn from the examples, the last of the `added` so far. Returns what to serve."""
        torch.set_num_threads(1)  # a setting of each thread
        self._calibrate(waiting)
        new, self._seen = min(added - self._seen, len(examples)), added
        if added >= self._meanings_due:
            self._meanings_due = added + min(added // 4, _MEANING_QUESTIONS // 2)
            bags = [example.bag for example in examples[-_MEANING_QUESTIONS:]]
            bags += [each.slate.bag for each in waiting if not each.answerers]
            self._meanings = self._meanings.refitted(bags, self._objective.seed)
        if added >= self._vocabulary_due:
            self._refit_vocabulary(examples)
        for start in range(len(examples) - new, len(examples), _TEXT_BATCH):
            self._text_step(examples[start : start + _TEXT_BATCH])
        random, losses = np.random.default_rng([self._objective.seed, added]), []
        for _ in range(min(-(-_REPLAY_RATIO * new // _BATCH), _MAX_STEPS)):
            chosen = (len(examples) * random.power(_RECENCY, _BATCH)).astype(int).tolist()
            losses.append(self._dense_step([examples[n] for n in chosen], len(examples)))
        meanings = self._meanings._asdict()
        return {"predictor": self._predictor.save(), "meanings": meanings, "losses": losses}

    def save(self) -> State:
        return {
            "network": self._network.weights(),
            "predictor": self._predictor.save(),
            "dense": self._dense.save(),
            "text": self._text.save(),
            "forecasts": self._forecasts.save(),
            "meanings": self._meanings._asdict(),
            "schedule": [self._seen, self._vocabulary_due, self._meanings_due, self._next_forecast],
        }

    def load(self, state: State) -> None:
        self._network.adopt(state["network"])
        self._predictor.load(state["predictor"])
        self._text = self._text_optimiser()
        self._dense.load(state["dense"])
        self._text.load(state["text"])
        self._forecasts.load(state["forecasts"])
        self._meanings = Meanings.load(state["meanings"])
        self._seen, self._vocabulary_due, self._meanings_due, self._next_forecast = state[
            "schedule"
        ]

    def _text_optimiser(self) -> Optimiser:
        network = self._predictor.network
        return Optimiser([*network.text.parameters(), *network.meeting.parameters()], _TEXT_RATE)

    def _calibrate(self, waiting: list[PendingQuestion]) -> None:
        unseen = [each for each in waiting if each.position >= self._next_forecast][-_FORECASTS:]
        if unseen:
            self._forecasts.add(unseen, self._predictor.shares([each.slate for each in unseen]))
            self._next_forecast = unseen[-1].position + 1
        self._forecasts.settle(waiting)
        self._predictor.curve = self._forecasts.curve()

    def _refit_vocabulary(self, examples: list[Example]) -> None:
        """Fit the vocabulary and the features' scales to the examples."""
        self._vocabulary_due = self._seen + min(2 * self._seen, len(examples) + 4096)
        predictor, embedding = self._predictor, self._predictor.network.text.embedding
        questions = [example.words for example in examples]
        predictor.vocabulary, vectors = vocabulary.refit(
            predictor.vocabulary, embedding.detach().numpy(), questions, self._objective.seed
        )
        embedding.data = torch.tensor(vectors)
        self._text = self._text_optimiser()
        rows = np.concatenate([example.features for example in examples[-512:]])
        features = torch.from_numpy(rows[:, :WIDTH]).float()
        for network in (self._network, predictor.network):
            network.dense.standardise(features.mean(0), features.std(0, correction=0) + 8)

    def _batch(self, examples: Sequence[Example], text: bool) -> tuple[Batch, Tensor]:
        """With which of its rows answered."""
        features, offsets, words, _, answerers = zip(*examples, strict=True)
        batch = self._predictor.batch_of(
            features, offsets, words if text else [words[0][:0]] * len(words)
        )
        return batch, torch.arange(batch.offsets.shape[1]) < torch.tensor(answerers).unsqueeze(1)

    def _text_step(self, examples: Sequence[Example]) -> None:
        """Fit what the features leave unexplained.

        The text encoder would memorise examples, so it sees each once, while it is new.
        """
        network, (batch, answered) = self._predictor.network, self._batch(examples, text=True)
        if len(batch.words):
            with torch.no_grad():
                scores, hidden = network.by_features(batch)
            self._text.step(self._objective.loss(scores + network.by_text(batch, hidden), answered))

    def _dense_step(self, examples: Sequence[Example], among: int) -> float:
        batch, answered = self._batch(examples, text=False)
        loss = self._objective.loss(self._network.by_features(batch)[0], answered)
        self._dense.step(loss)
        self._dense.decay(self._start, (_WEIGHT_DECAY_EXAMPLES / (among + 200)) ** 1.5)
        self._average.lerp_(self._dense.weights, _AVERAGING)
        return loss.item()
