"""The `popular`, `recent` and `tags` rankers, which rank by exponentially decayed answer counts."""

from math import inf

import numpy as np

from askwho.models.core.model import State
from askwho.models.rankers.simple.base import Scores, ScoringRanker, distinct
from askwho.models.rankers.simple.decayed_counts import DecayedCounts
from askwho.shared.contracts.facts import Answered, Asked, Fact, Withdrawn
from askwho.shared.text import term
from askwho.shared.time_units import DAY

TAG_CANDIDATES = 128


class Popular(ScoringRanker):
    """Whoever has answered most."""

    state_version = 1
    half_life = inf


class Recent(ScoringRanker):
    """Whoever has answered most in the last weeks."""

    state_version = 1


class Tags(ScoringRanker):
    """Whoever has the largest shares of the last months' answers under the question's tags."""

    state_version = 1
    half_life = 90 * DAY

    def __init__(self, seed: int = 0, device: str = "auto") -> None:
        super().__init__(seed, device)
        self._tags: dict[int, DecayedCounts] = {}  # by the term of each tag

    def _score_candidates(
        self, question: Asked, others: list[str]
    ) -> tuple[list[str], list[Scores]]:
        known = (self._tags.get(term(tag)) for tag in question.document.tags)
        by_tag = [counts for counts in known if counts]
        users = distinct(others, *(counts.leaders(TAG_CANDIDATES) for counts in by_tag))
        return users, [sum((counts.shares(users) for counts in by_tag), np.zeros(len(users)))]

    def _learn(self, fact: Fact) -> None:
        super()._learn(fact)
        if isinstance(fact, Answered):
            for tag in fact.question.tags:
                self._counts(term(tag)).add(fact.user_id, fact.at)
        elif isinstance(fact, Withdrawn):
            for tag in fact.tags:
                self._counts(term(tag)).withdraw(fact.user_id, fact.at)

    def forget(self, user_id: str) -> None:
        super().forget(user_id)
        for counts in self._tags.values():
            counts.forget(user_id)

    def save(self) -> State:
        tags = [[tag, counts.save()] for tag, counts in self._tags.items() if counts]
        return super().save() | {"tags": tags}

    def load(self, state: State) -> None:
        super().load(state)
        for tag, counts in state["tags"]:
            self._counts(tag).load(counts)

    def _counts(self, tag: int) -> DecayedCounts:
        if tag not in self._tags:
            self._tags[tag] = DecayedCounts(self.half_life)
        return self._tags[tag]
