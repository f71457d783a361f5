"""Trains a copy of the network, a round at a time, on the CPU and off the stream's thread."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from askwho.models.her import vocabulary
from askwho.models.her.examples import Example
from askwho.models.her.features import WIDTH
from askwho.models.her.network import Batch, Network, make_batch
from askwho.models.model import State

Loss = Callable[[Tensor, Tensor], Tensor]
"""Of scores, and of which candidates answered."""

_CPU = torch.device("cpu")


class Settings(NamedTuple):
    batch: int = 64
    visits: float = 6.0
    rate: float = 2e-3
    decay: float = 8000
    text_decay: float = 0.05
    recent: float = 1.0
    noise: float = 0.0
    average: float = 0.02
    text_rate: float = 2e-3
    text_batch: int = 32
    least_steps: int = 4


SETTINGS = Settings()


def batch_of(
    features: Sequence[NDArray[np.uint8]],
    offsets: Sequence[NDArray[np.float32]],
    words: Sequence[NDArray[np.uint32]],
    known: NDArray[np.uint32],
    device: torch.device = _CPU,
) -> Batch:
    rows = vocabulary.rows_of(known, np.concatenate(words))
    return make_batch(features, offsets, rows, [len(each) for each in words], device)


class Learner:
    """The weights being trained, and their running average, which is what gets served."""

    def __init__(self, make_network: Callable[[], Network], loss: Loss, seed: int) -> None:
        self._network, self.served = make_network(), make_network()
        self.known: NDArray[np.uint32] = np.zeros(0, np.uint32)
        self._loss, self._seed = loss, seed
        self._seen = self._steps = self._renewal = 0
        text = [*self._network.text.parameters(), *self._network.meeting.parameters()]
        self._optimisers = {
            "dense": _adam(list(self._network.dense.parameters()), SETTINGS.rate),
            "text": _adam(text, SETTINGS.text_rate),
        }

    def train(self, examples: list[Example], new: int) -> None:
        """Learn from the examples, of which the last `new` haven't been seen before."""
        self._seen += new
        random = np.random.default_rng([self._seed % 2**32, self._seen])
        if self._seen >= self._renewal:
            self._renew(examples)
        first_new = len(examples) - new
        for start in range(first_new, len(examples), SETTINGS.text_batch):
            self._text_step(examples[start : start + SETTINGS.text_batch])
        steps = max(round(SETTINGS.visits * new / SETTINGS.batch), SETTINGS.least_steps)
        self._optimisers["dense"].param_groups[0]["weight_decay"] = SETTINGS.decay / (
            len(examples) + 200
        )
        for _ in range(steps):
            chosen = (
                len(examples) * random.random(SETTINGS.batch) ** (1 / SETTINGS.recent)
            ).astype(int)
            self._dense_step([examples[n] for n in chosen.tolist()])
        for name in ("text", "meeting"):
            getattr(self.served, name).load_state_dict(getattr(self._network, name).state_dict())

    def save(self) -> State:
        return {
            "network": self._network.weights(),
            "served": self.served.weights(),
            "known": self.known.copy(),
            "counts": [self._seen, self._steps, self._renewal],
            "moments": {
                name: {
                    str(n): {
                        key: value.numpy().reshape(-1).copy() for key, value in moments.items()
                    }
                    for n, moments in optimiser.state_dict()["state"].items()
                }
                for name, optimiser in self._optimisers.items()
            },
        }

    def load(self, state: State) -> None:
        self._network.adopt(state["network"])
        self.served.adopt(state["served"])
        self.known = state["known"].copy()
        self._seen, self._steps, self._renewal = state["counts"]
        for name, optimiser in self._optimisers.items():
            for n, moments in state["moments"][name].items():
                parameter = optimiser.param_groups[0]["params"][int(n)]
                optimiser.state[parameter] = {
                    key: torch.tensor(value).reshape(() if key == "step" else parameter.shape)
                    for key, value in moments.items()
                }

    def _renew(self, examples: list[Example]) -> None:
        """Fit the vocabulary and the features' scales to the examples."""
        self._renewal = self._seen + min(2 * self._seen, len(examples) + 4096)
        embedding = self._network.text.embedding
        words = [example.words for example in examples]
        self.known, vectors = vocabulary.renew(
            self.known, embedding.detach().numpy(), words, self._seed
        )
        self._optimisers["text"].state.pop(embedding, None)
        rows = np.concatenate([example.features for example in examples[-512:]])
        features = torch.from_numpy(rows[:, :WIDTH]).float()
        centre, spread = features.mean(0), features.std(0, correction=0) + 8
        for network in (self._network, self.served):
            network.text.embedding = network.text.embedding
            network.text.embedding.data = torch.tensor(vectors)
            network.dense.standardise(centre, spread)

    def _batch(self, examples: list[Example], text: bool) -> tuple[Batch, Tensor]:
        features, offsets, words, answerers = zip(*examples, strict=True)
        batch = (
            batch_of(features, offsets, words if text else [words[0][:0]], self.known)
            if text
            else make_batch(
                features, offsets, np.zeros((0, 1), np.int32), [0] * len(examples), _CPU
            )
        )
        return batch, torch.arange(batch.offsets.shape[1]) < torch.tensor(answerers).unsqueeze(1)

    def _text_step(self, examples: list[Example]) -> None:
        """The text encoder would learn examples by heart, so it sees each once, before the rest."""
        batch, answered = self._batch(examples, True)
        if not len(batch.words):
            return
        with torch.no_grad():
            scores, hidden = self.served.by_features(batch)
        self._step("text", scores + self._network.by_text(batch, hidden), answered)

    def _dense_step(self, examples: list[Example]) -> None:
        batch, answered = self._batch(examples, False)
        self._step("dense", self._network.by_features(batch)[0], answered)
        self._steps += 1
        with torch.no_grad():
            for served, trained in zip(
                self.served.dense.parameters(), self._network.dense.parameters(), strict=True
            ):
                served.lerp_(trained, SETTINGS.average)

    def _step(self, part: str, scores: Tensor, answered: Tensor) -> None:
        torch.autograd.backward(self._loss(scores, answered))
        self._optimisers[part].step()
        self._optimisers[part].zero_grad()


def _adam(parameters: list[nn.Parameter], rate: float) -> torch.optim.AdamW:
    return torch.optim.AdamW(parameters, rate, weight_decay=SETTINGS.text_decay, fused=True)
