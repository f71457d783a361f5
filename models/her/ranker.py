"""HER behind the ranker interface: draw slates, score them in batches, learn from answers."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from askwho.models.deferred import Deferred
from askwho.models.her import calibration
from askwho.models.her.examples import ROWS, Example, Examples, Waiting, sample
from askwho.models.her.features import PRIOR, WIDTH
from askwho.models.her.learner import Learner, batch_of
from askwho.models.her.measure import linear
from askwho.models.her.network import Batch, Network, choose_device
from askwho.models.her.slates import Drawn, Slate, Slates
from askwho.models.model import Ranker, State
from askwho.models.profiles.evidence import ranking
from askwho.models.profiles.lexicon import VECTOR
from askwho.models.profiles.tables import Records, packed
from askwho.shared.facts import Answered, Asked, Declined, Fact, Removed, Withdrawn
from askwho.shared.rankings import DEPTH, Ranking

# A round of learning takes in a sixteenth as many questions as came before, within these bounds.
_SHORTEST_ROUND, _LONGEST_ROUND = 16, 256
_FEWEST_EXAMPLES = 32
_FORECASTS_A_ROUND = 48


class HER(Ranker):
    """Hierarchical Expert Recommendation, as a learned correction to a hand-set score."""

    def __init__(self, seed: int = 0, device: str = "auto") -> None:
        # More threads only slow a network this small, and change the order of its sums.
        torch.set_num_threads(1)
        self._seed, self._device = seed, choose_device(device)
        self._slates = Slates()
        self._examples = Examples(self._example)
        self._forecasts = calibration.Forecasts()
        self._learner = Learner(self._make_network, self._loss, seed)
        self._training = Deferred()
        self._network = self._make_network().to(self._device)
        self._known: NDArray[np.uint32] = np.zeros(0, np.uint32)
        self._curve = calibration.START
        self._place = self._last_round = 0

    def apply(self, facts: Sequence[Fact]) -> list[Ranking]:
        rankings: list[Ranking] = []
        drawn: list[Drawn] = []
        most = 32 if self._device.type == "cpu" else 1024
        for fact in facts:
            if not isinstance(fact, Asked):
                self._note(fact)
                continue
            drawn.append(self._slates.draw(fact))
            self._slates.apply(fact)
            if not fact.edit and not fact.late:
                self._examples.open(fact.question_id, self._place, drawn[-1].slate)
                self._place += 1
            turning = self._place >= self._next_round()
            if turning or len(drawn) == most:
                rankings += self._rank(drawn)
                drawn = []
            if turning:
                self._turn()
        return rankings + self._rank(drawn)

    def ask(self, question: Asked) -> Ranking:
        return self._rank([self._slates.draw(question)])[0]

    def saliency(self, question: Asked) -> list[list[float]]:
        slate = self._slates.draw(question).slate
        sway = np.zeros(slate.words.shape, np.float32)
        if len(slate.numbers) and len(slate.words):
            batch = self._batch([slate], self._known, self._device)
            embedded = self._network.text.embed(batch).detach().requires_grad_()
            first = self._network(batch, embedded).log_softmax(1).max()
            sway = torch.autograd.grad(first, embedded)[0].norm(dim=2).cpu().numpy()
        sway = sway * (slate.words != 0)
        sway /= sway.max(initial=1e-30)
        return [
            row[:length].tolist()
            for row, length in zip(sway, question.document.lengths, strict=False)
        ]

    def people(self) -> Iterable[str]:
        return list(self._slates.profiles.people())

    def forget(self, user_id: str) -> None:
        self._slates.forget(user_id)

    def save(self) -> State:
        return {
            "training": self._training.save(),  # first, since it waits for the learner
            "learner": self._learner.save(),
            "slates": self._slates.save(),
            "examples": self._examples.save(),
            "forecasts": self._forecasts.save(),
            "weights": self._network.weights(),
            "known": self._known.copy(),
            "curve": self._curve.copy(),
            "places": [self._place, self._last_round],
        }

    def load(self, state: State) -> None:
        self._training.load(state["training"])
        self._learner.load(state["learner"])
        self._slates.load(state["slates"])
        self._examples.load(state["examples"])
        self._forecasts.load(state["forecasts"])
        self._serve(state)
        self._place, self._last_round = state["places"]

    def _make_network(self) -> Network:
        return Network(WIDTH, VECTOR, self._seed)

    def _offsets(self, slate: Slate) -> NDArray[np.float32]:
        return linear(slate.features, PRIOR)

    def _example(self, waiting: Waiting) -> Example | None:
        slate, prior = waiting.slate, self._offsets(waiting.slate)
        rows, stands_for, answerers = self._sample(waiting, 0.8 * prior, ROWS)
        if not answerers:
            return None
        return Example(slate.features[rows], prior[rows] + stands_for, slate.words, answerers)

    def _sample(
        self, waiting: Waiting, scores: NDArray[np.float32], others: int
    ) -> tuple[NDArray[np.int64], NDArray[np.float32], int]:
        answerers, decliners = (np.array(each, np.int64) for each in waiting[2:])
        seed = (self._seed << 32) % 2**52 + waiting.place
        return sample(waiting.slate.numbers, scores, answerers, decliners, others, seed)

    @staticmethod
    def _loss(scores: Tensor, answered: Tensor) -> Tensor:
        shares = scores.log_softmax(1).masked_fill(~answered, 0)
        return -(shares.sum(1) / answered.sum(1)).mean()

    def _note(self, fact: Fact) -> None:
        slates, examples = self._slates, self._examples
        if isinstance(fact, Removed):
            examples.remove(fact.question_id)
            return
        if not isinstance(fact, Answered | Withdrawn | Declined):
            slates.apply(fact)
            return
        waiting = examples.waiting.get(fact.question_id)
        number = slates.profiles.number(fact.user_id)
        if isinstance(fact, Answered):
            number = slates.answer(fact, waiting and waiting.slate)
            if waiting:
                waiting.answerers.append(number)
        elif isinstance(fact, Withdrawn):
            slates.apply(fact)
            if waiting and number in waiting.answerers:
                waiting.answerers.remove(number)
        elif waiting and number not in waiting.decliners:
            slates.decline(fact, waiting.slate)
            waiting.decliners.append(number)
        if waiting:
            examples.relabel(fact.question_id)

    def _batch(self, slates: list[Slate], known: NDArray[np.uint32], device: torch.device) -> Batch:
        features, words = [slate.features for slate in slates], [slate.words for slate in slates]
        return batch_of(features, list(map(self._offsets, slates)), words, known, device)

    def _rank(self, drawn: list[Drawn]) -> list[Ranking]:
        slates = [each.slate for each in drawn]
        if not any(len(slate.numbers) for slate in slates):
            return [Ranking(q.question_id, [], b"", [], q.document.tags) for q, *_ in drawn]
        scores = self._network.infer(self._batch(slates, self._known, self._device))
        shares, order = (
            each.cpu().numpy()
            for each in scores.softmax(1).sort(dim=1, descending=True, stable=True)
        )
        chances = calibration.chances(shares[:, :DEPTH], self._curve)
        ids, rankings = self._slates.profiles.ids, []
        for (question, slate, evidence, cited), rows, chance in zip(
            drawn, order, chances, strict=True
        ):
            rows = rows[: min(len(slate.numbers), DEPTH)]
            evidence = evidence.take(rows)
            evidence["chance"] = chance[: len(rows)]
            users = [ids[number] for number in slate.numbers[rows].tolist()]
            rankings.append(ranking(question, users, evidence, cited.take(rows, 0)))
        return rankings

    def _next_round(self) -> int:
        return self._last_round + min(max(self._last_round // 16, _SHORTEST_ROUND), _LONGEST_ROUND)

    def _turn(self) -> None:
        """Serve what the last round of learning made, and begin the next."""
        if (learned := self._training.take(self._place)) is not None:
            self._serve(learned)
            self._forecasts.add(learned["forecasts"])
        waiting = self._examples.waiting.values()
        latest = [
            each for each in waiting if each.place >= self._last_round and len(each.slate.numbers)
        ]
        forecasts = self._forecasts.settle({each.place: each.answerers for each in waiting})
        self._last_round = self._place
        examples, new = self._examples.collect()
        if len(examples) >= _FEWEST_EXAMPLES:
            work = partial(self._learn, examples, new, latest[-_FORECASTS_A_ROUND:], forecasts)
            self._training.begin(work, self._next_round())

    def _learn(
        self, examples: list[Example], new: int, latest: list[Waiting], settled: Records
    ) -> State:
        """One round, on the learner's thread. Of `latest` it reads only what never changes."""
        torch.set_num_threads(1)
        learner, forecasts = self._learner, [settled[:0]]
        if latest:
            batch = self._batch([each.slate for each in latest], learner.known, torch.device("cpu"))
            for each, shares in zip(
                latest, learner.served.infer(batch).softmax(1).numpy(), strict=True
            ):
                numbers = each.slate.numbers
                forecasts.append(calibration.forecast(each.place, numbers, shares[: len(numbers)]))
        if new:
            learner.train(examples, new)
        return {
            "weights": learner.served.weights(),
            "known": learner.known,
            "curve": calibration.fit(settled),
            "forecasts": packed(np.concatenate(forecasts, dtype=settled.dtype)),
        }

    def _serve(self, learned: State) -> None:
        self._network.adopt(learned["weights"])
        self._known, self._curve = learned["known"].copy(), learned["curve"].copy()
