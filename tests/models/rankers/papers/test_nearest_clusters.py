import numpy as np
from msgspec.structs import replace

from askwho.models.rankers.papers.nearest_clusters import NearestClusters
from askwho.models.topics.mixes import TOPICS
from askwho.shared.contracts.facts import Judged, Merged, Profiled
from tests.models.forum import START, answer, question

PURE = np.eye(TOPICS, dtype=np.float32)


def member(user_id, topic, cluster, votes=0, accepts=0):
    answered = answer(question(START, f"by {user_id}", "oven"), user_id)
    judged = Judged(START, answered.question_id, user_id, answered.answer_id, accepts, votes)
    return [answered, judged, Profiled(START, user_id, PURE[topic].tobytes(), cluster)]


def on_topic(topic):
    asked = question(START, "new", "oven")
    return replace(asked, document=replace(asked.document, packed_topics=PURE[topic].tobytes()))


def test_likeness_comes_before_reputation_and_reputation_before_votes():
    ranker = NearestClusters()
    ranker.apply(member("famous", 1, 0, votes=99) + member("plain", 0, 0))
    ranker.apply(member("voted", 0, 0, votes=3) + member("accepted", 0, 0, accepts=2))
    ranker.apply(member("both", 0, 0, votes=2, accepts=1))
    assert ranker.ask(on_topic(0)).users == ["both", "voted", "accepted", "plain", "famous"]


def test_a_merge_moves_the_members():
    ranker = NearestClusters()
    ranker.apply([*member("ann", 0, 4), *member("bob", 0, 7), Merged(START, 4, 7)])
    assert ranker.save()["cluster_members"] == [["bob", "ann"]]
