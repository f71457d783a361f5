"""Clusters of people with similar topic mixes, by river's incremental k-means.

Mixes and centres are kept at length 1, so the nearest centre is that of the highest cosine
(spherical k-means). Otherwise a vague centre in the middle would draw nearly everyone.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from operator import mul

import numpy as np
from numpy.typing import NDArray
from river.cluster import KMeans
from scipy.cluster.vq import kmeans

from askwho.models.core.model import State
from askwho.models.topics.mixes import TOPICS, Floats

NO_CLUSTER = -1
MAX_CLUSTERS = 48
START = 64
"""The first clusters are made once this many mixes have been assigned."""
OPEN = 0.5
"""A person whose cosine with every centre is below this opens a cluster."""
MERGE = 0.75
"""Centres with a cosine above this become one."""
MERGE_EVERY = 64
STEP = 0.03
"""How far a centre moves towards the mix of someone with one answer."""
# With more answers a mix is broad, and would drag every centre to the middle.
_FOCUSED = 4

Point = dict[Hashable, float]
"""A value for each topic, in the form that river takes."""


class Clusters:
    """Who is in which cluster. The elbow rule sets the first k; then clusters open and merge."""

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        # Clusters open and close by adding to and deleting from its `centers`.
        self._kmeans = KMeans(n_clusters=0)
        self._cluster_of: dict[str, int] = {}
        self._members: dict[int, set[str]] = {}
        self._next_id = 0
        self._assigned = 0

    def cluster_of(self, user_id: str) -> int:
        return self._cluster_of.get(user_id, NO_CLUSTER)

    def describe(self) -> list[tuple[int, int, list[float]]]:
        """Each cluster's number, size and centre, the centre as a topic mix."""
        return [
            (cluster, len(self._members[cluster]), (centre / centre.sum()).tolist())
            for cluster, centre in zip(self._kmeans.centers, self._centres(), strict=True)
        ]

    @property
    def due(self) -> bool:
        """Whether it is time to call `initialise`."""
        return not self._next_id and self._assigned >= START

    def initialise(self, mixes: dict[str, Floats]) -> None:
        """Make the first clusters, of everyone so far."""
        points = [_unit(mix.tolist()) for mix in mixes.values()]
        rows = np.array([list(point.values()) for point in points])
        for centre in elbow(rows, np.random.default_rng(self._seed)):
            self._open(_unit(centre.tolist()))
        for user_id, point in zip(mixes, points, strict=True):
            self._join(user_id, self._kmeans.predict_one(point))
        for cluster in [cluster for cluster, members in self._members.items() if not members]:
            self._close(cluster)

    def assign(self, user_id: str, mix: Floats, answers: int) -> int:
        """Put a person, new or not, in the cluster that suits their mix, and return it."""
        self._assigned += 1
        if not self._next_id:
            return NO_CLUSTER
        point, centres = _unit(mix.tolist()), self._kmeans.centers
        cluster = self._kmeans.predict_one(point) if centres else NO_CLUSTER
        is_far = not centres or _cosine(point, centres[cluster]) < OPEN
        if is_far and len(centres) < MAX_CLUSTERS:
            cluster = self._open(point)
        elif answers <= _FOCUSED:
            # river calls the step size `halflife`.
            self._kmeans.mutate({"halflife": STEP / answers**2})
            self._kmeans.learn_one(point)
            centres[cluster].update(_unit(centres[cluster].values()))
        if cluster != self.cluster_of(user_id):
            self.remove(user_id)
            self._join(user_id, cluster)
        return cluster

    def merge(self) -> tuple[int, int] | None:
        """Now and then, merge the two closest clusters. Returns the absorbed and the survivor."""
        if self._assigned % MERGE_EVERY or len(self._members) < 2:
            return None
        ids, centres = list(self._kmeans.centers), self._centres()
        cosines = np.triu(np.einsum("ik,jk", centres, centres), 1)
        if cosines.max() < MERGE:
            return None
        pair = [ids[row] for row in divmod(int(cosines.argmax()), len(centres))]
        absorbed, survivor = sorted(pair, key=lambda cluster: len(self._members[cluster]))
        for user_id in self._members[absorbed]:
            self._join(user_id, survivor)
        self._close(absorbed)
        return absorbed, survivor

    def remove(self, user_id: str) -> None:
        cluster = self._cluster_of.pop(user_id, NO_CLUSTER)
        if cluster != NO_CLUSTER:
            self._members[cluster].remove(user_id)
            if not self._members[cluster]:
                self._close(cluster)

    def save(self) -> State:
        return {
            "ids": list(self._kmeans.centers),
            "centres": self._centres(),
            "members": [sorted(self._members[cluster]) for cluster in self._kmeans.centers],
            "next_id": self._next_id,
            "assigned": self._assigned,
        }

    def load(self, state: State) -> None:
        self._next_id, self._assigned = state["next_id"], state["assigned"]
        clusters = zip(state["ids"], state["centres"], state["members"], strict=True)
        for cluster, centre, members in clusters:
            self._kmeans.centers[cluster] = defaultdict(float, enumerate(centre.tolist()))
            self._members[cluster] = set(members)
            self._cluster_of |= dict.fromkeys(members, cluster)

    def _centres(self) -> NDArray[np.float64]:
        rows = [list(centre.values()) for centre in self._kmeans.centers.values()]
        return np.reshape(rows, (-1, TOPICS))

    def _open(self, centre: Point) -> int:
        cluster, self._next_id = self._next_id, self._next_id + 1
        self._kmeans.centers[cluster] = defaultdict(float, centre)
        self._members[cluster] = set()
        return cluster

    def _close(self, cluster: int) -> None:
        del self._kmeans.centers[cluster]
        del self._members[cluster]

    def _join(self, user_id: str, cluster: int) -> None:
        self._cluster_of[user_id] = cluster
        self._members[cluster].add(user_id)


def elbow(points: NDArray[np.float64], random: np.random.Generator) -> NDArray[np.float64]:
    """The k-means centres for the k at which the error falls furthest below a straight line."""
    most = min(len(np.unique(points, axis=0)), MAX_CLUSTERS // 3)
    fits = [kmeans(points, k, iter=4, rng=random)[0] for k in range(1, most + 1)]
    errors = [np.square(points[:, None] - fit).sum(axis=2).min(axis=1).sum() for fit in fits]
    below = np.linspace(errors[0], errors[-1], most) - errors
    return np.asarray(fits[below.argmax()])


def _unit(values: Iterable[float]) -> Point:
    values = list(values)
    length = math.hypot(*values)
    return {topic: value / length for topic, value in enumerate(values)}


def _cosine(one: Point, other: Point) -> float:
    return float(sum(map(mul, one.values(), other.values())))
