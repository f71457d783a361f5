"""The profiler's model: LDA topic mixes for questions and people, and clusters of people."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from askwho.models.core.model import Model, State
from askwho.models.numerics.jit import compiled
from askwho.models.topics.clusters import NO_CLUSTER, Clusters
from askwho.models.topics.mixes import TOPICS, Floats
from askwho.models.topics.online_lda import OnlineLda
from askwho.shared.contracts.facts import (
    Answered,
    Asked,
    Document,
    Fact,
    Merged,
    Profiled,
    Withdrawn,
)

RECENT_ANSWERS = 32
"""A person's mix is the mean of the questions of this many of their latest answers."""
MAX_PEOPLE = 100_000
"""Past this many, whoever has gone longest without answering is evicted."""


class TopicTerms(NamedTuple):
    number: int
    share: float
    terms: list[tuple[int, float]]
    """The heaviest first, with their weights. A term is `text.term` of a word or of a tag."""


class ClusterCentre(NamedTuple):
    number: int
    size: int
    centre: list[float]
    """A topic mix."""


class TopicsAndClusters(NamedTuple):
    topics: list[TopicTerms]
    clusters: list[ClusterCentre]


class PersonTopics(NamedTuple):
    mix: list[float]
    cluster: int


class TopicModel(Model[list[Fact]]):
    """Adds topics to facts. `apply` returns, for each fact, the facts that replace it."""

    state_version = 1

    def __init__(self, seed: int = 0) -> None:
        self._topics = OnlineLda(seed)
        self._clusters = Clusters(seed)
        # For each person, the packed mix of each answer's question; the oldest first in both.
        self._answers: OrderedDict[str, dict[str, bytes]] = OrderedDict()

    def apply(self, facts: Sequence[Fact]) -> list[list[Fact]]:
        return [self._apply(fact) for fact in facts]

    def annotate(self, document: Document) -> Document:
        """The document with its topic mix. Changes nothing."""
        return replace(document, packed_topics=self._topics.mix(document))

    def describe(self, terms: int = 20) -> TopicsAndClusters:
        """The topics and the clusters; there are none in a community's first days."""
        topics = [
            TopicTerms(number, share, self._topics.top_terms(number, terms))
            for number, share in enumerate(self._topics.shares().tolist())
        ]
        return TopicsAndClusters(
            topics, [ClusterCentre(*cluster) for cluster in self._clusters.describe()]
        )

    def person(self, user_id: str) -> PersonTopics | None:
        """A person's mix and cluster, if they have answered since there were topics."""
        if user_id not in self._answers:
            return None
        return PersonTopics(self._mix(user_id).tolist(), self._clusters.cluster_of(user_id))

    def people(self) -> Iterable[str]:
        return list(self._answers)

    def forget(self, user_id: str) -> None:
        self._answers.pop(user_id, None)
        self._clusters.remove(user_id)

    def save(self) -> State:
        packed = b"".join(mix for mixes in self._answers.values() for mix in mixes.values())
        return {
            "topics": self._topics.save(),
            "clusters": self._clusters.save(),
            "people": list(self._answers),
            "answer_ids": [list(mixes) for mixes in self._answers.values()],
            "mixes": np.frombuffer(packed, np.float32).reshape(-1, TOPICS),
        }

    def load(self, state: State) -> None:
        self._topics.load(state["topics"])
        self._clusters.load(state["clusters"])
        mixes = iter(state["mixes"])
        for user_id, answer_ids in zip(state["people"], state["answer_ids"], strict=True):
            self._answers[user_id] = {answer_id: next(mixes).tobytes() for answer_id in answer_ids}

    def _apply(self, fact: Fact) -> list[Fact]:
        if isinstance(fact, Asked):
            asked = replace(fact, document=self.annotate(fact.document))
            if not fact.edit:
                self._topics.learn(fact.document)
            return [asked]
        if isinstance(fact, Answered):
            answered = replace(fact, question=self.annotate(fact.question))
            if fact.edit:
                self._edit(answered)
                return [answered]
            return [answered, *self._add(answered)]
        if isinstance(fact, Withdrawn) and not fact.edit:
            return [fact, *self._withdraw(fact)]
        return [fact]

    def _add(self, fact: Answered) -> list[Fact]:
        if not fact.question.packed_topics:
            return []
        mixes = self._answers.setdefault(fact.user_id, {})
        self._answers.move_to_end(fact.user_id)
        mixes[_key(fact)] = fact.question.packed_topics
        if len(mixes) > RECENT_ANSWERS:
            del mixes[next(iter(mixes))]
        if len(self._answers) > MAX_PEOPLE:
            self.forget(next(iter(self._answers)))
        return self._assign(fact.at, fact.user_id)

    def _edit(self, fact: Answered) -> None:
        """Replace one answer's mix.

        No `Profiled` follows, since rankers would take it for activity. They learn of the person's
        new mix with the next answer.
        """
        mixes = self._answers.get(fact.user_id, {})
        if _key(fact) in mixes and fact.question.packed_topics:
            mixes[_key(fact)] = fact.question.packed_topics

    def _withdraw(self, fact: Withdrawn) -> list[Fact]:
        mixes = self._answers.get(fact.user_id, {})
        if mixes.pop(_key(fact), None) is None:
            return []
        if mixes:
            return self._assign(fact.at, fact.user_id)
        self.forget(fact.user_id)
        return [Profiled(fact.at, fact.user_id, b"", NO_CLUSTER)]

    def _assign(self, at: float, user_id: str) -> list[Fact]:
        mix = self._mix(user_id)
        cluster = self._clusters.assign(user_id, mix, len(self._answers[user_id]))
        if self._clusters.due:
            mixes = {user_id: self._mix(user_id) for user_id in self._answers}
            self._clusters.initialise(mixes)
            return [
                Profiled(at, user_id, mix.tobytes(), self._clusters.cluster_of(user_id))
                for user_id, mix in mixes.items()
            ]
        profiled = Profiled(at, user_id, mix.tobytes(), cluster)
        merged = self._clusters.merge()
        return [profiled, Merged(at, *merged)] if merged else [profiled]

    def _mix(self, user_id: str) -> Floats:
        return _mean(np.frombuffer(b"".join(self._answers[user_id].values()), np.float32))


@compiled
def _mean(mixes: Floats) -> Floats:
    total, count = np.zeros(TOPICS, np.float32), len(mixes) // TOPICS
    for row in range(count):
        for topic in range(TOPICS):
            total[topic] += mixes[row * TOPICS + topic] / np.float32(count)
    return total


def _key(fact: Answered | Withdrawn) -> str:
    # Answer ids need only differ within a thread.
    return f"{fact.question_id}\0{fact.answer_id}"
