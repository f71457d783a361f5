"""Redates answers that lie far in the future, against the running median of posts' times."""

from collections import deque
from statistics import median_low

from askwho.models.core.model import State
from askwho.shared.contracts.facts import Answered, Asked, Fact, Withdrawn
from askwho.shared.time_units import DAY

POSTS = 9
MAX_AHEAD = 90 * DAY


class Clock:
    """The community's time is the median of its last posts' times, and never runs back."""

    def __init__(self) -> None:
        self._latest: deque[float] = deque(maxlen=POSTS)
        self._now = 0.0
        self._redated: dict[tuple[str, str], float] = {}

    def date(self, fact: Fact) -> float:
        """When the fact counts: at its own time, unless it is an answer over `MAX_AHEAD` ahead."""
        if isinstance(fact, Answered | Withdrawn) and fact.edit:
            return self._redated.get((fact.question_id, fact.answer_id), fact.at)
        if isinstance(fact, Withdrawn):
            return self._redated.pop((fact.question_id, fact.answer_id), fact.at)
        if isinstance(fact, Asked | Answered) and not fact.edit:
            self._latest.append(fact.at)
            # Too few posts can't outvote a wrong one, so they don't bind the future.
            floor = [self._now] if len(self._latest) == POSTS else []
            self._now = max([median_low(self._latest), *floor])
        if isinstance(fact, Answered) and fact.at > self._now + MAX_AHEAD:
            self._redated[fact.question_id, fact.answer_id] = self._now
            return self._now
        return fact.at

    def save(self) -> State:
        redated = [[*key, at] for key, at in self._redated.items()]
        return {"latest": list(self._latest), "now": self._now, "redated": redated}

    def load(self, state: State) -> None:
        self._latest.extend(state["latest"])
        self._now = state["now"]
        self._redated = {(question, answer): at for question, answer, at in state["redated"]}
