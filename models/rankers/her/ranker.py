"""HER behind the ranker interface: builds slates, scores them in batches, learns from answers."""

from collections.abc import Iterable, Sequence
from functools import partial
from statistics import fmean

import numpy as np
import torch

from askwho.models.core.deferred import Deferred
from askwho.models.core.model import State
from askwho.models.profiles.evidence import ranking
from askwho.models.profiles.meanings import Meanings
from askwho.models.rankers.her.calibration import probabilities
from askwho.models.rankers.her.examples import Examples, PendingQuestion
from askwho.models.rankers.her.learner import Learner
from askwho.models.rankers.her.network import choose_device
from askwho.models.rankers.her.objective import Objective
from askwho.models.rankers.her.predictor import Predictor
from askwho.models.rankers.her.saliency import saliency
from askwho.models.rankers.her.slates import Featurised, Slates
from askwho.models.rankers.interface import Ranker, TrainingStatus
from askwho.shared.contracts.facts import (
    Answered,
    Asked,
    Commented,
    Declined,
    Fact,
    Removed,
    Withdrawn,
)
from askwho.shared.contracts.rankings import DEPTH, Ranking

# A round of learning spans a sixteenth as many questions as came before it, within these bounds.
_SHORTEST_ROUND, _LONGEST_ROUND = 16, 256
_MIN_EXAMPLES = 32
_COMMENT_STRENGTH = 0.4  # of a comment as a sign of interest, where an answer is 1
# On a CPU, a larger batch would no longer fit its cache.
_CPU_BATCH, _GPU_BATCH = 128, 1024


class HER(Ranker):
    """Hierarchical Expert Recommendation, as a learned correction to a hand-set score."""

    state_version = 1
    objective = Objective

    def __init__(self, seed: int = 0, device: str = "auto") -> None:
        # More threads only slow a network this small, and change the order of its sums.
        torch.set_num_threads(1)
        objective = self.objective(seed)
        self._slates = Slates()
        self._examples = Examples(objective.example)
        self._predictor = Predictor(objective, choose_device(device))
        self._learner, self._training = Learner(objective), Deferred()
        self._position, self._next_round = 0, _SHORTEST_ROUND  # counted in questions
        self._steps, self._loss = 0, 0.0

    def apply(self, facts: Sequence[Fact]) -> list[Ranking]:
        rankings: list[Ranking] = []
        featurised: list[Featurised] = []
        most = _CPU_BATCH if self._predictor.device.type == "cpu" else _GPU_BATCH
        for fact in facts:
            if not isinstance(fact, Asked):
                self._note(fact)
                continue
            featurised.append(self._slates.featurise(fact))
            self._slates.apply(fact)
            if not fact.edit and not fact.late:
                self._examples.open(fact.question_id, self._position, featurised[-1].slate)
                self._position += 1
            if self._position == self._next_round or len(featurised) == most:
                rankings += self._rank(featurised)
                featurised = []
            if self._position == self._next_round:
                self._advance_round()
        return rankings + self._rank(featurised)

    def ask(self, question: Asked) -> Ranking:
        return self._rank([self._slates.featurise(question)])[0]

    def saliency(self, question: Asked) -> list[list[float]]:
        return saliency(question, self._slates, self._predictor)

    def learning(self) -> TrainingStatus:
        weights = self._predictor.network.state_dict().values()
        return TrainingStatus(
            self._steps, self._loss, sum(w.nbytes for w in weights if not w.is_cpu)
        )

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
            "predictor": self._predictor.save(),
            "progress": [self._position, self._next_round, self._steps, self._loss],
        }

    def load(self, state: State) -> None:
        self._training.load(state["training"])
        self._learner.load(state["learner"])
        self._slates.load(state["slates"])
        self._examples.load(state["examples"])
        self._predictor.load(state["predictor"])
        self._position, self._next_round, self._steps, self._loss = state["progress"]

    def _note(self, fact: Fact) -> None:
        """Take any fact but a question."""
        self._slates.apply(fact)
        if isinstance(fact, Removed):
            self._examples.remove(fact.question_id)
        elif isinstance(fact, Answered | Commented | Withdrawn | Declined):
            waiting = self._examples.waiting.get(fact.question_id)
            if waiting and (changed := self._learn_from(waiting, fact)):
                self._examples.label(fact.question_id, changed)

    def _learn_from(
        self, waiting: PendingQuestion, fact: Answered | Commented | Withdrawn | Declined
    ) -> PendingQuestion | None:
        """Learn from a fact about a waiting question. Returns the question if its labels change."""
        number = self._slates.profiles.number(fact.user_id)
        match fact:
            case Answered(edit=True) | Withdrawn(edit=True):
                pass  # who answered is as it was
            case Answered():
                # An answer that was deleted and is restored must not be learned twice.
                if number not in waiting.answerers + waiting.withdrawn:
                    self._slates.learn(waiting.slate, fact.user_id, 1.0)
                    self._slates.learn_quirks(waiting.slate, fact)
                return waiting._replace(answerers=(*waiting.answerers, number))
            case Commented() if fact.user_id != fact.asker:
                self._slates.learn(waiting.slate, fact.user_id, _COMMENT_STRENGTH)
            case Withdrawn() if number in waiting.answerers:
                others = tuple(other for other in waiting.answerers if other != number)
                withdrawn = {*waiting.withdrawn, number}
                if not self._slates.profiles.answer_count(fact.user_id):
                    withdrawn.remove(number)  # their vector has been cleared
                return waiting._replace(answerers=others, withdrawn=tuple(sorted(withdrawn)))
            case Declined() if number and number not in waiting.decliners:
                self._slates.profiles.add_decline(number, fact.at, waiting.slate.bag)
                return waiting._replace(decliners=(*waiting.decliners, number))
        return None

    def _rank(self, featurised: list[Featurised]) -> list[Ranking]:
        if not featurised:
            return []
        shares = self._predictor.shares([each.slate for each in featurised])
        order = np.argsort(-shares, kind="stable")[:, :DEPTH]
        best = probabilities(
            shares[np.arange(len(featurised))[:, None], order], self._predictor.curve
        )
        ids, rankings = self._slates.profiles.ids, []
        for (question, slate, evidence, cited), rows, probability in zip(
            featurised, order, best, strict=True
        ):
            rows = rows[: len(slate.numbers)]
            evidence = evidence.take(rows)
            evidence["probability"] = probability[: len(rows)]
            users = [ids[number] for number in slate.numbers.take(rows).tolist()]
            rankings.append(ranking(question, users, evidence, cited.take(rows, 0)))
        return rankings

    def _advance_round(self) -> None:
        """Serve what the last round of learning made, and begin the next."""
        if (learned := self._training.take(self._position)) is not None:
            self._predictor.load(learned["predictor"])
            self._slates.profiles.meanings = Meanings.load(learned["meanings"])
            self._steps += len(learned["losses"])
            self._loss = fmean(learned["losses"] or [self._loss])
        self._next_round += min(max(self._position // 16, _SHORTEST_ROUND), _LONGEST_ROUND)
        examples = self._examples
        if len(examples.kept) >= _MIN_EXAMPLES:
            kept, waiting = list(examples.kept.values()), list(examples.waiting.values())
            work = partial(self._learner.round, kept, examples.added, waiting)
            self._training.begin(work, self._next_round)
