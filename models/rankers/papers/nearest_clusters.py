"""The `clusters` ranker: the nearest clusters, then the cosine of topic mixes, then reputation."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from askwho.models.core.model import State
from askwho.models.numerics.arrays import grown
from askwho.models.rankers.simple.base import Scores, ScoringRanker, distinct
from askwho.models.topics.mixes import TOPICS
from askwho.shared.contracts.facts import Answered, Asked, Fact, Judged, Merged, Profiled, Withdrawn

NEAREST = 3
MEMBERS = 64
"""So many of a cluster's members are candidates: those who answered last."""
SIMILAR = 0.3
"""The cosine from which a member counts as knowing the question's topics."""
POINTS = np.array([1, 10, 15])
"""Reputation for an answer, a vote and an accept."""

_ROW = np.dtype([("mix", "<f4", TOPICS), ("cluster", "<i8"), ("reputation", "<i8", 3)])


@dataclass(slots=True)
class _Cluster:
    total: NDArray[np.float64]
    """The sum of the members' mixes, which points at the centre."""
    members: dict[str, None]


class NearestClusters(ScoringRanker):
    """Like-minded members of the nearest clusters, by reputation, votes and accepted answers."""

    state_version = 1

    def __init__(self, seed: int = 0, device: str = "auto") -> None:
        super().__init__(seed, device)
        self._rows = np.zeros(1, _ROW)  # By profile number; a mix has unit length, or is zero.
        self._clusters: dict[int, _Cluster] = {}

    def _score_candidates(
        self, question: Asked, others: list[str]
    ) -> tuple[list[str], list[Scores]]:
        if not question.document.packed_topics or not self._clusters:
            return others, []
        mix = _unit(question.document.topics)
        totals = np.array([cluster.total for cluster in self._clusters.values()])
        closeness = totals @ mix / np.linalg.norm(totals, axis=1)
        nearest = np.array(list(self._clusters))[np.argsort(-closeness, kind="stable")[:NEAREST]]
        members = (reversed(self._clusters[cluster].members) for cluster in nearest.tolist())
        users = distinct(*(islice(latest, MEMBERS) for latest in members), others)
        rows = self._rows[list(map(self._profiles.number, users))]
        cosines = (rows["mix"] * mix).sum(axis=1)
        similar = cosines >= SIMILAR
        near = (rows["cluster"][:, None] == nearest).any(axis=1)
        reputation = rows["reputation"] * similar[:, None].astype(float)
        _, votes, accepts = reputation.T
        return users, [similar * (1.0 + near), reputation @ POINTS, votes, accepts, cosines]

    def _learn(self, fact: Fact) -> None:
        super()._learn(fact)
        self._rows = grown(self._rows, len(self._profiles.ids))
        if isinstance(fact, Merged) and fact.cluster in self._clusters:
            for user_id in list(self._clusters[fact.cluster].members):
                self._assign(user_id, self._row(user_id)["mix"].copy(), fact.into)
        elif isinstance(fact, Answered | Withdrawn | Judged | Profiled):
            if fact.user_id not in self._profiles.numbers:
                return
            if isinstance(fact, Profiled):
                mix = np.frombuffer(fact.packed_topics, np.float32)
                self._leave(fact.user_id)
                if len(mix):
                    self._assign(fact.user_id, _unit(mix), fact.cluster)
            elif isinstance(fact, Judged):
                self._row(fact.user_id)["reputation"][1:] += (fact.votes, fact.accepts)
            else:
                self._row(fact.user_id)["reputation"][0] = self._profiles.answer_count(fact.user_id)

    def forget(self, user_id: str) -> None:
        if user_id in self._profiles.numbers:
            self._leave(user_id)
            self._row(user_id)["reputation"] = 0
        super().forget(user_id)

    def save(self) -> State:
        clusters = self._clusters.values()
        return super().save() | {
            "rows": {name: self._rows[name].copy() for name in _ROW.names or ()},
            "clusters": list(self._clusters),
            "totals": np.array([cluster.total for cluster in clusters]),
            "cluster_members": [list(cluster.members) for cluster in clusters],
        }

    def load(self, state: State) -> None:
        super().load(state)
        self._rows = np.zeros(len(state["rows"]["mix"]), _ROW)
        for name, column in state["rows"].items():
            self._rows[name] = column
        saved = zip(state["clusters"], state["totals"], state["cluster_members"], strict=True)
        for number, total, members in saved:
            self._clusters[number] = _Cluster(total.copy(), dict.fromkeys(members))

    def _row(self, user_id: str) -> np.void:
        row: np.void = self._rows[self._profiles.numbers[user_id]]
        return row

    def _assign(self, user_id: str, mix: NDArray[np.float32], number: int) -> None:
        self._leave(user_id)
        row = self._row(user_id)
        row["mix"], row["cluster"] = mix, number
        if number >= 0:
            cluster = self._clusters.setdefault(number, _Cluster(np.zeros(TOPICS), {}))
            cluster.total += mix
            cluster.members[user_id] = None

    def _leave(self, user_id: str) -> None:
        row = self._row(user_id)
        cluster = self._clusters.get(int(row["cluster"]))
        if cluster and user_id in cluster.members:
            del cluster.members[user_id]
            cluster.total -= row["mix"]
            if not cluster.members:
                del self._clusters[int(row["cluster"])]
        row["mix"], row["cluster"] = 0, -1


def _unit(mix: NDArray[np.float32]) -> NDArray[np.float32]:
    return mix / np.float32(np.square(mix).sum() ** 0.5)
