import numpy as np
import pytest

from askwho.models.topics.clusters import MAX_CLUSTERS, MERGE_EVERY, NO_CLUSTER, Clusters, elbow
from askwho.models.topics.mixes import TOPICS

PURE = np.eye(TOPICS, dtype=np.float32)


@pytest.fixture
def clusters():
    made = Clusters()
    made.initialise({f"p{topic}-{n}": PURE[topic] for topic in range(3) for n in range(topic + 1)})
    return made


@pytest.mark.parametrize("k", [3, 5])
def test_the_elbow_is_at_the_true_number_of_clusters(k):
    random = np.random.default_rng(0)
    points = PURE[np.arange(100) % k] + random.normal(0, 0.02, (100, TOPICS))
    assert len(elbow(points, random)) == k


def test_nobody_has_a_cluster_before_the_first_fit():
    assert Clusters().assign("ann", PURE[0], 1) == NO_CLUSTER


def test_a_near_person_joins_and_a_far_one_opens(clusters):
    old = {cluster for cluster, *_ in clusters.describe()}
    assert clusters.assign("ann", 0.9 * PURE[2] + 0.1 * PURE[9], 1) == clusters.cluster_of("p2-0")
    assert clusters.assign("bob", PURE[9], 1) not in old


def test_clusters_that_meet_merge_into_the_larger(clusters):
    small, large = clusters.assign("ann", PURE[9], 1), clusters.cluster_of("p2-0")
    merges = []
    for step in range(4 * MERGE_EVERY):
        lean = min(step / 200, 0.47)
        clusters.assign("ann", (1 - lean) * PURE[9] + lean * PURE[2], 1)
        merges.append(clusters.merge())
        clusters.assign("p2-0", (1 - lean) * PURE[2] + lean * PURE[9], 1)
        merges.append(clusters.merge())
    assert list(filter(None, merges)) == [(small, large)]
    assert clusters.cluster_of("ann") == large


def test_an_empty_cluster_closes_and_its_number_is_not_used_again(clusters):
    first = clusters.assign("ann", PURE[9], 1)
    clusters.remove("ann")
    assert clusters.assign("bob", PURE[9], 1) > first


def test_the_number_of_clusters_is_bounded(clusters):
    random = np.random.default_rng(0)
    for number in range(500):
        clusters.assign(f"new{number}", PURE[random.choice(TOPICS, 4)].mean(axis=0), 1)
    assert len(clusters.describe()) == MAX_CLUSTERS
