from askwho import Recommender
from askwho.services.jobs import rebuild
from askwho.services.server.rebuild_scheduler import is_due
from askwho.shared.store import communities
from tests.support.forum import DAY, HOUR, NOON, event, names, question, regulars, simulated
from tests.support.servers import Process, eventually


def test_shuffled_history_is_rebuilt_by_itself_into_what_order_gives(tmp_path):
    events = [e for e in simulated(2500) if e["type"] in ("question", "answer")]
    texts = [e["title"] for e in events if e["type"] == "question"][-20:]
    with Process("serve", "--clock", "event", cwd=tmp_path) as server:
        with Recommender(clock="event") as ordered:
            ordered.learn(events)
            expected = [[expert.user_id for expert in ordered.ask(text).experts] for text in texts]

        def advice():
            return [names(server.post("/v1/ask", {"text": text})) for text in texts]

        server.ready().post("/v1/events", sorted(events, key=lambda e: e["type"], reverse=True))
        assert advice() != expected
        eventually(lambda: server.metric("askwho_rebuilds_total") == 1, 150, "the rebuild", 0.5)
        assert advice() == expected
        assert len(server.get("/v1/recommendations", limit=1000)) == sum(
            e["type"] == "question" for e in events
        )


def test_a_rebuild_is_due_within_a_day_of_an_erasure_and_then_no_more(embedded):
    deployment = embedded(model="tags")
    deployment.load(regulars(NOON))
    deployment.send(event("erase", NOON, user_id="ann"))
    assert not deployment.read(is_due, "default", NOON + HOUR)
    assert deployment.read(is_due, "default", NOON + DAY / 2)
    deployment.rebuild()
    assert not deployment.read(is_due, "default", NOON + DAY)


def test_events_that_come_during_a_rebuild_are_kept(embedded):
    deployment = embedded(model="tags")
    deployment.load(regulars(NOON))
    deployment.rebuild()

    def meanwhile(events, _):
        deployment.send(
            question("q", NOON, "rust"),
            event("answer", NOON, question_id="q", answer_id="a", user_id="new"),
            event("erase", NOON, user_id="pat"),
        )
        return events

    assert rebuild.rebuild(deployment.context, "default", meanwhile)
    deployment.until(lambda: deployment.read(communities.get, "default").generation == 2)
    deployment.restart()
    experts = [expert.user_id for expert in deployment.ask("", tags=("rust",), limit=100).experts]
    assert experts[0] == "new"
    assert "pat" not in experts
    assert len(deployment.records("q")) == 1
