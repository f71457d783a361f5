"""The base of all rankers but HER: audiences, evidence and calibration around a scoring method."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from askwho.models.core.model import State
from askwho.models.profiles.people import Profiles
from askwho.models.rankers.interface import Ranker
from askwho.models.rankers.simple.calibration import RankCalibration
from askwho.models.rankers.simple.clock import Clock
from askwho.models.rankers.simple.decayed_counts import DecayedCounts
from askwho.shared.contracts.facts import Answered, Asked, Described, Fact, Withdrawn
from askwho.shared.contracts.rankings import DEPTH, Ranking
from askwho.shared.time_units import DAY

GROUP_CANDIDATES = 256
"""So many of each group in an audience are candidates: those who answered or joined last."""

Scores = NDArray[np.floating[Any]]


class ScoringRanker(Ranker):
    """Ranks people with an answer that is not withdrawn. By itself, it puts the most active first.

    A subclass overrides `_score_candidates`, and `_learn` for what it keeps. Activity then breaks
    its ties and fills the rest of the ranking.
    """

    half_life = 14 * DAY
    """Of the answers that make up activity."""

    def __init__(self, seed: int = 0, device: str = "auto") -> None:
        self._seed = seed
        self._profiles = Profiles()
        self._activity = DecayedCounts(self.half_life)
        self._calibration = RankCalibration()
        self._clock = Clock()
        self._members: dict[str, dict[str, None]] = {}

    def _score_candidates(
        self, question: Asked, others: list[str]
    ) -> tuple[list[str], list[Scores]]:
        """Candidates, `others` among them, and their scores: each array breaks the last's ties."""
        return others, []

    def _learn(self, fact: Fact) -> None:
        # The counts are exact, so the two halves of an edit cancel out.
        if isinstance(fact, Answered):
            self._activity.add(fact.user_id, fact.at)
        elif isinstance(fact, Withdrawn):
            self._activity.withdraw(fact.user_id, fact.at)

    def apply(self, facts: Sequence[Fact]) -> list[Ranking]:
        rankings = []
        for fact in facts:
            if isinstance(fact, Asked):
                rankings.append(self._rank(fact))
            elif isinstance(fact, Described):
                self._leave_groups(fact.user_id)
            self._profiles.apply(fact)
            if isinstance(fact, Answered) and not fact.edit:
                self._calibration.answered(fact.question_id, self._profiles.number(fact.user_id))
                self._move_to_front_of_groups(fact.user_id)
            elif isinstance(fact, Described):
                self._move_to_front_of_groups(fact.user_id)
            at = self._clock.date(fact)
            self._learn(fact if at == fact.at else replace(fact, at=at))
        return rankings

    def ask(self, question: Asked) -> Ranking:
        members = (reversed(self._members.get(group, {})) for group in question.audience)
        latest = (islice(group, GROUP_CANDIDATES) for group in members)
        others = distinct(self._activity.leaders(DEPTH + 1), *latest)
        users, scores = self._score_candidates(question, others)
        activity = self._activity.weights(users)
        order = np.lexsort([-score for score in [activity, *reversed(scores)]])
        ranked: Iterable[str] = map(users.__getitem__, order[activity[order] > -np.inf].tolist())
        if question.audience:
            ranked = (user for user in ranked if self._profiles.may_see(user, question.audience))
        best = [user for user in islice(ranked, DEPTH + 1) if user != question.user_id][:DEPTH]
        return self._profiles.ranking(question, best, self._calibration.probabilities(len(best)))

    def people(self) -> Iterable[str]:
        return list(self._profiles.people())

    def forget(self, user_id: str) -> None:
        self._leave_groups(user_id)
        self._profiles.forget(user_id)
        self._activity.forget(user_id)

    def save(self) -> State:
        return {
            "profiles": self._profiles.save(),
            "activity": self._activity.save(),
            "calibration": self._calibration.save(),
            "clock": self._clock.save(),
            "members": [[group, *users] for group, users in self._members.items()],
        }

    def load(self, state: State) -> None:
        self._profiles.load(state["profiles"])
        self._activity.load(state["activity"])
        self._calibration.load(state["calibration"])
        self._clock.load(state["clock"])
        self._members = {group: dict.fromkeys(users) for group, *users in state["members"]}

    def _rank(self, question: Asked) -> Ranking:
        ranking = self.ask(question)
        if not question.edit and not question.late:
            numbers = list(map(self._profiles.number, ranking.users))
            self._calibration.ranked(question.question_id, numbers)
        return ranking

    def _move_to_front_of_groups(self, user_id: str) -> None:
        self._leave_groups(user_id)
        for group in self._profiles.groups.get(user_id, ()):
            self._members.setdefault(group, {})[user_id] = None

    def _leave_groups(self, user_id: str) -> None:
        for group in self._profiles.groups.get(user_id, ()):
            self._members.get(group, {}).pop(user_id, None)


def distinct(*lists: Iterable[str]) -> list[str]:
    """Everyone in the lists, once, in order."""
    return list(dict.fromkeys(chain(*lists)))


def scored(scores: dict[str, float], others: list[str]) -> tuple[list[str], Scores]:
    """Those who have a score and the others, who score 0."""
    users = distinct(scores, others)
    values = np.zeros(len(users))
    values[: len(scores)] = list(scores.values())
    return users, values
