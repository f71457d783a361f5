"""Rankers that count answers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from askwho.models.model import Ranker, State
from askwho.shared.facts import Answered, Asked, Described, Fact, Withdrawn
from askwho.shared.rankings import DEPTH, EVIDENCE, Ranking


class Recent(Ranker):
    """Whoever has answered most of late."""

    half_life = 14 * 86400

    def __init__(self, seed: int = 0, device: str = "auto") -> None:
        self._answers: dict[str, list[tuple[float, tuple[str, ...]]]] = defaultdict(list)
        self._groups: dict[str, tuple[str, ...]] = {}

    def apply(self, facts: Sequence[Fact]) -> list[Ranking]:
        rankings = []
        for fact in facts:
            if isinstance(fact, Asked):
                rankings.append(self.ask(fact))
            elif isinstance(fact, Answered):
                self._answers[fact.user_id].append((fact.at, fact.question.tags))
            elif isinstance(fact, Described):
                self._groups[fact.user_id] = fact.groups
            elif isinstance(fact, Withdrawn):
                answers = self._answers.get(fact.user_id, [])
                if (fact.at, fact.tags) in answers:
                    answers.remove((fact.at, fact.tags))
        return rankings

    def _match(self, asked: Sequence[str], answered: Sequence[str]) -> float:
        return 1.0

    def ask(self, question: Asked) -> Ranking:
        tags, audience = question.document.tags, set(question.audience)
        scores: Counter[str] = Counter()
        for user, answers in self._answers.items():
            if user != question.user_id and (
                not audience or audience & set(self._groups.get(user, ()))
            ):
                for at, answered in answers[-50:]:
                    weight = 2 ** max(-abs(question.at - at) / self.half_life, -500)
                    scores[user] += weight * self._match(tags, answered)  # type: ignore[assignment]
        best = scores.most_common(DEPTH)
        evidence = np.zeros(len(best), EVIDENCE)
        evidence["chance"] = [score / scores.total() for _, score in best]
        evidence["answers"] = [len(self._answers[user]) for user, _ in best]
        evidence["idle"] = [max(question.at - self._answers[user][-1][0], 0) for user, _ in best]
        evidence["similar"] = -1
        return Ranking(question.question_id, [u for u, _ in best], evidence.tobytes(), [], tags)

    def people(self) -> Iterable[str]:
        return {*self._answers, *self._groups}

    def forget(self, user_id: str) -> None:
        self._answers.pop(user_id, None)
        self._groups.pop(user_id, None)

    def save(self) -> State:
        answers = {user: list(rows) for user, rows in self._answers.items()}
        return {"answers": answers, "groups": dict(self._groups)}

    def load(self, state: State) -> None:
        for user, rows in state["answers"].items():
            self._answers[user] = [(at, tuple(tags)) for at, tags in rows]
        self._groups = dict(state["groups"])


class Tags(Recent):
    """Whoever has answered most of late under the question's tags."""

    half_life = 90 * 86400

    def _match(self, asked: Sequence[str], answered: Sequence[str]) -> float:
        return 0.001 + sum(tag in answered for tag in asked)
