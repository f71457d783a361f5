"""The thesis's protocol: rank one person who answered among 100 who didn't."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from askwho.models.evaluation.splits import QuestionOutcome, TemporalSplit
from askwho.models.rankers.interface import Ranker
from askwho.shared.contracts.facts import Answered, Asked, Commented, Described
from askwho.shared.contracts.rankings import Ranking

NEGATIVES = 100

_GROUP = "\0sampled"


class SampledQuestion(NamedTuple):
    outcome: QuestionOutcome
    people: dict[str, tuple[str, ...]]
    """In random order, each with the groups that they really belong to."""

    def rank(self, ranker: Ranker) -> Ranking:
        """Have the ranker score just these people, by making them the question's audience."""
        question = self.outcome.question
        ranker.apply([Described(question.at, user, (_GROUP,)) for user in self.people])
        ranking = ranker.ask(replace(question, audience=(_GROUP,)))
        ranker.apply([Described(question.at, *person) for person in self.people.items()])
        return ranking


def samples(history: TemporalSplit, seed: int = 0) -> Iterator[SampledQuestion]:
    """For each answered question, its first answerer and others who had answered before it.

    An answerer who had never posted is left out, and so is a miss: nobody could have named them.
    """
    random, start = Random(seed), 0
    seen: set[str | None] = set()
    groups: dict[str, tuple[str, ...]] = {}
    pool: list[str] = []
    unpooled = set(history.answerers)
    for outcome in history.answered:
        for fact in history.facts[start : outcome.place]:
            if isinstance(fact, Asked | Answered | Commented | Described):
                seen.add(fact.user_id)
            if isinstance(fact, Described):
                groups[fact.user_id] = fact.groups
            elif isinstance(fact, Answered) and fact.user_id in unpooled:
                unpooled.remove(fact.user_id)
                pool.append(fact.user_id)
        start = outcome.place
        barred = {outcome.question.user_id, *outcome.answerers}
        drawn = random.sample(pool, min(NEGATIVES + len(barred), len(pool)))
        people = [user for user in drawn if user not in barred][:NEGATIVES]
        if outcome.answerers[0] in seen:
            people.insert(random.randint(0, len(people)), outcome.answerers[0])
        yield SampledQuestion(outcome, {user: groups.get(user, ()) for user in people})
