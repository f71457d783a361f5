"""Rankers that only count answers."""

from math import inf

import numpy as np

from askwho.models.core.model import State
from askwho.models.rankers.simple.base import Scores, ScoringRanker, distinct
from askwho.models.rankers.simple.decayed_counts import DecayedCounts
from askwho.shared.contracts.facts import Answered, Asked, Fact, Withdrawn
from askwho.shared.time_units import DAY

TAG_CANDIDATES = 128


class Popular(ScoringRanker):
    """Whoever has answered most."""

    half_life = inf


class Recent(ScoringRanker):
    """Whoever has answered most in the last weeks."""


class Tags(ScoringRanker):
    """Whoever has the largest shares of the last months' answers under the question's tags."""

    half_life = 90 * DAY

    def __init__(self, seed: int = 0, device: str = "auto") -> None:
        super().__init__(seed, device)
        self._tags: dict[str, DecayedCounts] = {}

    def _prefer(self, question: Asked, others: list[str]) -> tuple[list[str], list[Scores]]:
        tallies = [tally for tag in question.document.tags if (tally := self._tags.get(tag))]
        users = distinct(others, *(tally.leaders(TAG_CANDIDATES) for tally in tallies))
        return users, [sum((tally.shares(users) for tally in tallies), np.zeros(len(users)))]

    def _learn(self, fact: Fact) -> None:
        super()._learn(fact)
        if isinstance(fact, Answered):
            for tag in fact.question.tags:
                self._tally(tag).add(fact.user_id, fact.at)
        elif isinstance(fact, Withdrawn):
            for tag in fact.tags:
                self._tally(tag).withdraw(fact.user_id, fact.at)

    def forget(self, user_id: str) -> None:
        super().forget(user_id)
        for tally in self._tags.values():
            tally.forget(user_id)

    def save(self) -> State:
        tags = [[tag, tally.save()] for tag, tally in self._tags.items() if tally]
        return super().save() | {"tags": tags}

    def load(self, state: State) -> None:
        super().load(state)
        for tag, tally in state["tags"]:
            self._tally(tag).load(tally)

    def _tally(self, tag: str) -> DecayedCounts:
        if tag not in self._tags:
            self._tags[tag] = DecayedCounts(self.half_life)
        return self._tags[tag]
