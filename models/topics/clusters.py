"""Clusters of people with like topic mixes, by incremental k-means."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from river.cluster import KMeans
from scipy.cluster.vq import kmeans

from askwho.models.core.model import State
from askwho.models.numerics.jit import compiled, kernel
from askwho.models.topics.lda import TOPICS, Floats

NO_CLUSTER = -1
MAX_CLUSTERS = 48
START = 64
"""Clusters are founded once this many mixes have been assigned."""
OPEN = 0.5
"""A person whose cosine with every centre is below this opens a cluster."""
MERGE = 0.75
"""Centres with a cosine above this become one."""
MERGE_EVERY = 64
STEP = 0.03
"""How far a centre moves towards the mix of someone with one answer."""
# With more answers a mix is broad, and would drag every centre to the middle.
_FOCUSED = 4


class _KMeans(KMeans):
    """river's k-means, with centres that come and go, and searched as one array."""

    def __init__(self) -> None:
        super().__init__(n_clusters=0)
        self.ids: list[int] = []
        self._nearest = NO_CLUSTER
        self.directions = np.empty((0, TOPICS))

    def add(self, cluster: int, centre: NDArray[np.float64]) -> None:
        self.centers[cluster] = defaultdict(float, enumerate(centre.tolist()))
        self.ids.append(cluster)
        self.directions = np.vstack([self.directions, _unit(centre)])

    def drop(self, cluster: int) -> None:
        self.directions = np.delete(self.directions, self.ids.index(cluster), axis=0)
        self.ids.remove(cluster)
        del self.centers[cluster]

    def nearest(self, point: NDArray[np.float64]) -> tuple[int, float]:
        """The nearest cluster, and its cosine with the point."""
        # By plain distance, a vague centre in the middle would draw nearly everyone.
        row, cosine = _nearest(self.directions, point)
        self._nearest = self.ids[row]
        return self._nearest, cosine

    def predict_one(self, x: object) -> int:
        return self._nearest

    def pull(self, point: NDArray[np.float64], step: float) -> None:
        """Move the centre that `nearest` has just found towards the point."""
        self.halflife = step
        cluster = self.learn_predict_one(dict(enumerate(point.tolist())))
        self.directions[self.ids.index(cluster)] = _unit(self.centre(cluster))

    def centre(self, cluster: int) -> NDArray[np.float64]:
        return np.fromiter(self.centers[cluster].values(), np.float64, TOPICS)


class Clusters:
    """Who is in which cluster. The elbow rule sets the first k; then clusters open and merge."""

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        self._means = _KMeans()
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
            for cluster, centre in zip(self._means.ids, self._means.directions, strict=True)
        ]

    @property
    def due(self) -> bool:
        """Whether it is time to call `initialise`."""
        return not self._next_id and self._assigned >= START

    def initialise(self, mixes: dict[str, Floats]) -> None:
        """Make the first clusters, of everyone so far."""
        points = np.array([_unit(mix) for mix in mixes.values()])
        for centre in elbow(points, np.random.default_rng(self._seed)):
            self._open(centre)
        for user_id, point in zip(mixes, points, strict=True):
            self._join(user_id, self._means.nearest(point)[0])
        for cluster in [cluster for cluster, members in self._members.items() if not members]:
            self._close(cluster)

    def assign(self, user_id: str, mix: Floats, answers: int) -> int:
        """Put a person, new or not, in the cluster that suits their mix, and return it."""
        self._assigned += 1
        if not self._next_id:
            return NO_CLUSTER
        point = _unit(mix)
        cluster, cosine = self._means.nearest(point) if self._members else (NO_CLUSTER, 0.0)
        if cosine < OPEN and len(self._members) < MAX_CLUSTERS:
            cluster = self._open(point)
        elif answers <= _FOCUSED:
            self._means.pull(point, STEP / answers**2)
        if cluster != self.cluster_of(user_id):
            self.remove(user_id)
            self._join(user_id, cluster)
        return cluster

    def merge(self) -> tuple[int, int] | None:
        """Now and then, merge the two closest clusters. Returns the absorbed and the survivor."""
        if self._assigned % MERGE_EVERY or len(self._members) < 2:
            return None
        centres = self._means.directions
        cosines = np.triu(np.einsum("ik,jk", centres, centres), 1)
        if cosines.max() < MERGE:
            return None
        pair = [self._means.ids[row] for row in divmod(int(cosines.argmax()), len(centres))]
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
            "ids": list(self._means.ids),
            "centres": np.array([self._means.centre(cluster) for cluster in self._means.ids]),
            "members": [sorted(self._members[cluster]) for cluster in self._means.ids],
            "next_id": self._next_id,
            "assigned": self._assigned,
        }

    def load(self, state: State) -> None:
        self._next_id, self._assigned = state["next_id"], state["assigned"]
        clusters = zip(state["ids"], state["centres"], state["members"], strict=True)
        for cluster, centre, members in clusters:
            self._means.add(cluster, centre)
            self._members[cluster] = set(members)
            self._cluster_of |= dict.fromkeys(members, cluster)

    def _open(self, centre: NDArray[np.float64]) -> int:
        cluster, self._next_id = self._next_id, self._next_id + 1
        self._means.add(cluster, centre)
        self._members[cluster] = set()
        return cluster

    def _close(self, cluster: int) -> None:
        self._means.drop(cluster)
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


@compiled
def _unit(mix: Floats | NDArray[np.float64]) -> NDArray[np.float64]:
    point = mix.astype(np.float64)
    return np.asarray(point / np.sqrt(np.sum(point * point)))


@kernel
def _nearest(directions: NDArray[np.float64], point: NDArray[np.float64]) -> tuple[int, float]:
    best, most = 0, -1.0
    for row in range(len(directions)):
        cosine = 0.0
        for topic in range(TOPICS):
            cosine += directions[row, topic] * point[topic]
        if cosine > most:
            best, most = row, cosine
    return best, most
