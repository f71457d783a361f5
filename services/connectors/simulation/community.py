"""A seeded discrete-event simulation of a community, whose questions are a Poisson process.

It is for demonstrations and tests, and says nothing about the quality of a ranker.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from random import Random
from typing import Any

from askwho.services.connectors.simulation.subjects import SUBJECTS, Subject
from askwho.shared.contracts.events import (
    Accept,
    Answer,
    Comment,
    Event,
    Question,
    User,
    Vote,
    seconds,
)
from askwho.shared.time_units import DAY, HOUR

_ANIMALS = ("otter", "heron", "lynx", "newt", "ibis", "vole", "tapir", "gecko", "wren", "yak")
_TITLES = (
    "Why does my {thing} {trouble}?",
    "What would make my {thing} {trouble}?",
    "Is it normal for my {thing} to {trouble}?",
    "My {thing} has started to {trouble}",
)
_OPENINGS = ("Since last week", "Now and then", "After a small change", "For no reason I can see")
_ENDINGS = ("What should I check next?", "Has anyone seen this?", "Any hint is welcome.")
_ANSWERS = (
    "When I saw my {thing} {trouble}, the cure was to {remedy}. Failing that, {other}.",
    "First {remedy}. If the {thing} continues to {trouble}, {other}.",
    "That is common with this kind of {thing}. I would {remedy}, and then {other}.",
)


def simulate(
    seed: int,
    start: float,
    questions_per_day: float = 60,
    people: int = 120,
    community: str = "simulated",
) -> Iterator[Event]:
    """Events in time order from `start` (seconds since 1970), the same for the same arguments.

    `people` are present at any time. A third of them answer, mostly on their own subjects and in
    their own working hours. Now and then one leaves and a newcomer arrives.
    """
    if people < 2 or not questions_per_day > 0:
        raise ValueError("a simulation needs at least 2 people, and some questions each day")
    return _Community(Random(seed), start, people, community).run(start, questions_per_day)


@dataclass(frozen=True)
class _Person:
    user_id: str
    subjects: tuple[Subject, ...]
    activity: float
    day_starts: float

    def seconds_until_work(self, at: float) -> float:
        into_day = (at - self.day_starts) % DAY
        return 0 if into_day < 10 * HOUR else DAY - into_day

    def answer_weight(self, subject: Subject, at: float) -> float:
        """The relative probability that this person answers a question on `subject`."""
        knows = 1 if subject in self.subjects else 0.01
        return self.activity * knows * (0.3 if self.seconds_until_work(at) else 1)


class _Community:
    def __init__(self, random: Random, start: float, people: int, name: str) -> None:
        self._random = random
        self._name = name
        self._queue: list[tuple[float, int, Event]] = []
        self._order = count()
        self._post_numbers = count(1)
        self._person_numbers = count(1)
        self._expert_slots = max(people // 3, 2)
        self._people = [self._new_person(slot, start) for slot in range(people)]

    def run(self, at: float, questions_per_day: float) -> Iterator[Event]:
        while True:
            at += self._random.expovariate(questions_per_day / DAY)
            while self._queue and self._queue[0][0] <= at:
                yield heapq.heappop(self._queue)[2]
            if self._random.random() < 0.03:
                slot = self._random.randrange(len(self._people))
                self._people[slot] = self._new_person(slot, at)
            self._ask(at)

    def _schedule(self, kind: type[Event], at: float, **fields: Any) -> None:
        event = kind(community=self._name, created_at=datetime.fromtimestamp(at, UTC), **fields)
        heapq.heappush(self._queue, (seconds(event.created_at), next(self._order), event))

    def _new_person(self, slot: int, at: float) -> _Person:
        random = self._random
        animal, number = random.choice(_ANIMALS), next(self._person_numbers)
        user_id = f"sim-{animal}-{number}"
        if slot >= self._expert_slots:
            return _Person(user_id, (), 0, 0)
        # A slot keeps its first subject, so that no subject is left without an expert.
        subjects = (SUBJECTS[slot % len(SUBJECTS)], *random.sample(SUBJECTS, random.randrange(2)))
        self._schedule(User, at, user_id=user_id, name=f"Simulated {animal} {number}")
        return _Person(user_id, subjects, random.lognormvariate(0, 0.8), random.uniform(0, DAY))

    def _ask(self, at: float) -> None:
        random = self._random
        asker, subject = random.choice(self._people), random.choice(SUBJECTS)
        question_id = f"sim-{next(self._post_numbers)}"
        words = {"thing": random.choice(subject.things), "trouble": random.choice(subject.troubles)}
        self._schedule(
            Question,
            at,
            question_id=question_id,
            user_id=asker.user_id,
            title=random.choice(_TITLES).format(**words),
            body=f"{random.choice(_OPENINGS)}, my {words['thing']} seems to {words['trouble']}. "
            f"I tried to {random.choice(subject.remedies)}. {random.choice(_ENDINGS)}",
            tags=(subject.tag,),
        )
        solved = False
        for expert in self._answerers(asker, subject, at):
            first, second = random.sample(subject.remedies, 2)
            body = random.choice(_ANSWERS).format(**words, remedy=first, other=second)
            good = random.random() < (0.75 if subject in expert.subjects else 0.2)
            self._answer(
                question_id, asker, expert, body, at, good=good, solves=good and not solved
            )
            solved |= good

    def _answerers(self, asker: _Person, subject: Subject, at: float) -> list[_Person]:
        experts = [person for person in self._people[: self._expert_slots] if person is not asker]
        weights = [expert.answer_weight(subject, at) for expert in experts]
        wanted = self._random.choices((0, 1, 2, 3), (12, 55, 25, 8))[0]
        return list(dict.fromkeys(self._random.choices(experts, weights, k=wanted)))

    def _answer(
        self,
        question_id: str,
        asker: _Person,
        expert: _Person,
        body: str,
        asked_at: float,
        *,
        good: bool,
        solves: bool,
    ) -> None:
        random = self._random
        at = self._after(asked_at + expert.seconds_until_work(asked_at), 0.5 * HOUR)
        answer_id = f"sim-{next(self._post_numbers)}"
        ids = {"question_id": question_id, "answer_id": answer_id}
        self._schedule(Answer, at, user_id=expert.user_id, body=body, **ids)
        if random.random() < 0.3:
            self._schedule(
                Comment,
                self._after(at, HOUR),
                comment_id=f"sim-{next(self._post_numbers)}",
                question_id=question_id,
                user_id=asker.user_id,
            )
        for number in range(random.randrange(5 if good else 2)):
            value = 1 if good or random.random() < 0.6 else -1
            vote_id = f"{answer_id}-vote-{number}"
            self._schedule(Vote, self._after(at, 4 * HOUR), vote_id=vote_id, value=value, **ids)
        if solves and random.random() < 0.8:
            self._schedule(Accept, self._after(at, 2 * HOUR), **ids)

    def _after(self, at: float, mean: float) -> float:
        return at + 30 + self._random.expovariate(1 / mean)
