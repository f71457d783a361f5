"""Chooses a wave's people greedily, by probability less price, keeping places for newcomers."""

from bisect import insort
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from askwho.models.invitations.eligibility import Eligibility, daily_limit
from askwho.models.invitations.prices import Prices
from askwho.shared.contracts.rankings import Ranking
from askwho.shared.contracts.recommendations import StoredReason
from askwho.shared.contracts.verdicts import Verdicts
from askwho.shared.settings import Settings

NEWCOMER_ANSWERS = 3
_MAX_NEWCOMER_PLACES = 4
# One answer is enough, so each invitation makes the next worth less. People who see an answer
# often hold back, so it is by less than if they acted independently.
_OVERLAP = 0.5

_NEWCOMER = StoredReason("newcomer", "Is new to answering here")
_FALLBACK = StoredReason("fallback", "Is on the fallback list")


class Choice(NamedTuple):
    """Someone to invite."""

    user_id: str
    probability: float
    place: int | None
    """In the ranking, if they are in it."""
    reason: StoredReason | None = None


class Allocator:
    """One community's prices, and how many invitations are due to newcomers."""

    def __init__(self, settings: Settings, fallback: list[str]) -> None:
        self._settings = settings
        self._fallback = fallback
        self._prices = Prices()
        self._newcomer_places = 0.0

    def record(self, now: float, verdicts: Verdicts) -> None:
        """Update the prices and the newcomers' share with a decision."""
        self._newcomer_places = verdicts.owed
        self._prices.add_offers(now, (verdicts.gains or {}).items())

    def choose(
        self,
        ranking: Ranking,
        size: int | None,
        rules: Eligibility,
        load: Counter[str],
        allowed_silence: Callable[[], float],
    ) -> tuple[list[Choice], Verdicts]:
        """The people for one wave, given today's `load`. No size means the fallback list."""
        wave = _WaveCandidates(self._settings, ranking, rules, load, allowed_silence)
        gains = None
        if size is None:
            choices = wave.fallback(self._fallback)
        else:
            choices, gains = wave.best(size, self._prices)
            self._keep_newcomer_place(wave, choices, size)
        verdicts = Verdicts(
            ranking.users, wave.probabilities, wave.refusals, gains, self._newcomer_places
        )
        self.record(rules.now, verdicts)
        return sorted(choices, key=lambda choice: -choice.probability), verdicts

    def _keep_newcomer_place(
        self, wave: "_WaveCandidates", choices: list[Choice], size: int
    ) -> None:
        share = self._settings.newcomer_share
        self._newcomer_places = min(
            self._newcomer_places + share * len(choices), _MAX_NEWCOMER_PLACES
        )
        # A place that would stay empty costs nothing, so it needn't be owed.
        while len(choices) < size and (extra := wave.interested(choices)):
            choices.append(extra)
        if self._newcomer_places < 1 or len(choices) < size:
            return
        extra = wave.interested(choices[:-1])
        if not extra and (newcomer := wave.newcomer(choices[:-1])):
            # Wait for a question that suits a newcomer, and ask less of it the more is owed.
            threshold_share = 1 - (self._newcomer_places - 1) / (_MAX_NEWCOMER_PLACES - 2)
            extra = newcomer if newcomer.probability >= threshold_share * wave.last_value else None
        if extra:
            choices[-1] = extra
            self._newcomer_places -= 1


class _WaveCandidates:
    """The people of one ranking. Each one's eligibility and price are computed on first use."""

    def __init__(
        self,
        settings: Settings,
        ranking: Ranking,
        rules: Eligibility,
        load: Counter[str],
        allowed_silence: Callable[[], float],
    ) -> None:
        self._settings, self._rules, self._load = settings, rules, load
        self._allowed_silence = allowed_silence
        self._users, self._evidence = ranking.users, ranking.evidence
        self.probabilities: list[float] = (
            self._evidence["probability"].astype(np.float64).round(6).tolist()
        )
        self.refusals: dict[str, str] = {}
        self.last_value = 0.0
        self._idle: list[float] = self._evidence["idle"].tolist()

    def best(self, size: int, prices: Prices) -> tuple[list[Choice], dict[str, float]]:
        """The people worth most, by probability less price, and what each person would gain."""
        probabilities, costs = self.probabilities, self._costs(size, prices)
        chosen: list[int] = []
        unanswered = 1.0
        while costs and len(chosen) < size:
            self.last_value, place = max(
                (probabilities[n] * unanswered - cost, -n) for n, cost in costs.items()
            )
            chosen.append(-place)
            del costs[-place]
            unanswered *= 1 - _OVERLAP * probabilities[-place]
        best_alternative = max(
            [0.0, *(probabilities[place] * unanswered - cost for place, cost in costs.items())]
        )
        gains = {}
        for place, (user_id, probability) in enumerate(
            zip(self._users, probabilities, strict=True)
        ):
            gain = (
                probability * unanswered / (1 - _OVERLAP * probability * (place in chosen))
                - best_alternative
            )
            if gain > 0 and self.refusals.get(user_id, "daily_limit") == "daily_limit":
                gains[user_id] = gain
            elif gain <= 0 and place >= max(chosen, default=0):
                break
        return list(map(self._choice, chosen)), gains

    def _costs(self, size: int, prices: Prices) -> dict[int, float]:
        """The price of each eligible person, down to where nobody could be worth choosing."""
        costs: dict[int, float] = {}
        values: list[float] = []
        for place, (user_id, probability) in enumerate(
            zip(self._users, self.probabilities, strict=True)
        ):
            if len(values) > size + 2 and probability <= -values[size + 2]:
                break
            if left := self._remaining(user_id, place):
                costs[place] = prices.of(user_id, self._rules.now, left)
                insort(values, costs[place] - probability)
        return costs

    def fallback(self, listed: list[str]) -> list[Choice]:
        return [self._unranked(user, _FALLBACK) for user in listed if self._remaining(user)]

    def newcomer(self, chosen: list[Choice]) -> Choice | None:
        answers = self._evidence["answers"]
        taken = {choice.place for choice in chosen}
        for place in np.flatnonzero((answers > 0) & (answers <= NEWCOMER_ANSWERS)).tolist():
            if place not in taken and self._remaining(self._users[place], place):
                return self._choice(place)._replace(reason=_NEWCOMER)
        return None

    def interested(self, chosen: list[Choice]) -> Choice | None:
        """Someone who declared a matching interest: the least loaded, then the latest to do so."""
        rules, question = self._rules, self._rules.thread.question
        if question is None or not self._settings.newcomer_share:
            return None
        matches = rules.roster.interested_in(question.title, question.tags)
        taken = {choice.user_id for choice in chosen}
        for user in sorted(matches, key=lambda u: (self._load[u], -rules.roster[u].updated_at, u)):
            place = self._users.index(user) if user in self._users else None
            declared_lately = not self._is_too_long(rules.now - rules.roster[user].updated_at)
            if user in taken or not (declared_lately or place is not None):
                continue
            if self._remaining(user, None if declared_lately else place):
                subject = "this subject" if question.audience else matches[user]
                reason = StoredReason("interests", f"Declared an interest in {subject}")
                return self._unranked(user, reason)
        return None

    def _remaining(self, user_id: str, place: int | None = None) -> int:
        """How many invitations someone may still get today; none if a rule keeps them out."""
        left = daily_limit(self._rules.roster[user_id], self._settings) - self._load[user_id]
        refusal = self._rules.refusal(user_id)
        if not refusal and place is not None and self._is_too_long(self._idle[place]):
            refusal = "dormant"
        if not refusal and left <= 0:
            refusal = "daily_limit"
        if refusal:
            self.refusals[user_id] = refusal
        return 0 if refusal else left

    def _is_too_long(self, silence: float) -> bool:
        return silence > self._settings.dormant_after and silence > self._allowed_silence()

    def _choice(self, place: int) -> Choice:
        return Choice(self._users[place], self.probabilities[place], place)

    def _unranked(self, user_id: str, reason: StoredReason) -> Choice:
        if user_id in self._users:
            return self._choice(self._users.index(user_id))._replace(reason=reason)
        return Choice(user_id, 0.0, None, reason)
