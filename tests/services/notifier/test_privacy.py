"""Opt-outs, restrictions and modes hold, through a whole deployment."""

import time

import pytest

from askwho import Recommender
from askwho.services.query.why_not import why_not
from askwho.shared.errors import NotFoundError
from askwho.shared.store import communities, early_edits
from tests.support.forum import (
    DAY,
    HOUR,
    NOON,
    answer,
    event,
    names,
    question,
    regulars,
    stamp,
    write_events,
)
from tests.support.receiver import Relay
from tests.support.servers import Process, askwho, eventually

STAFF = event("user", NOON - DAY, user_id="eli", groups=["staff"])


def opted_out(value, user_id="ann"):
    return {"type": "user", "user_id": user_id, "opted_out": value}


def test_the_last_word_on_opting_out_holds(deploy):
    deployment = deploy(model="tags")
    roster = [opted_out(False, "cho")]
    deployment.load([*roster, *regulars(NOON)])
    ahead = event("user", NOON + 365 * DAY, user_id="bob", opted_out=False)
    deployment.send(*map(opted_out, (True, False, True)), ahead)
    deployment.send(opted_out(True, "bob"), opted_out(True, "cho"))
    deployment.send(ahead)
    deployment.load(roster)
    deployment.restart()
    assert names(deployment.route(question("q", NOON))) == ["dee", "eli", "fay"]


def test_on_the_events_clock_too_an_opt_in_dated_ahead_does_not_block_an_opt_out():
    with Recommender(model="tags", clock="event") as recommender:
        recommender.learn(regulars(NOON))
        recommender.route([event("user", NOON + 115 * DAY, user_id="ann", opted_out=False)])
        recommender.route([event("user", NOON - 5, user_id="ann", opted_out=True)])
        (record,) = recommender.route([question("q", NOON)])
    assert [expert.user_id for expert in record.experts] == ["bob", "cho", "dee"]


def test_a_question_is_restricted_by_its_audience_alone(deploy):
    deployment = deploy(model="tags", grace="10m")
    deployment.load([STAFF, *regulars(NOON)])
    restriction = {"type": "question", "question_id": "q", "audience": ["staff"]}
    deployment.send(question("q", NOON - 9), restriction)
    deployment.wait(5)
    deployment.send(question("q", NOON - 9, audience=[], updated_at=stamp(NOON + 4)))
    deployment.send(restriction)
    deployment.wait(600)
    assert names(deployment.records("q")[0]) == ["eli"]


def test_an_edit_waits_for_the_question_that_it_has_overtaken(deploy):
    deployment = deploy(model="tags")
    deployment.load([STAFF, *regulars(NOON)])
    whole = question("whole", NOON - 9, title="Kafka merger", updated_at=stamp(NOON))
    partial = {
        "type": "question",
        "question_id": "partial",
        "tags": ["kafka"],
        "updated_at": stamp(NOON),
    }
    deployment.send(whole, partial)
    deployment.restart()
    deployment.wait(600)  # past `edit_wait`, but this producer's other questions have no stamp
    deployment.send()
    assert deployment.read(early_edits.communities_due, deployment.now) == set()
    assert deployment.records("whole") == []
    with pytest.raises(NotFoundError, match="only an edit"):
        deployment.read(why_not, "default", "whole", "ann")
    deployment.send(question("whole", NOON - 9, audience=["staff"]))
    deployment.wait(3600)
    deployment.send(question("partial", NOON - 9, audience=["staff"]))
    assert [names(deployment.records(id_)[0]) for id_ in ("whole", "partial")] == [["eli"]] * 2
    assert b"Kafka merger" in deployment.everything_stored()


def test_a_producer_may_stamp_every_row(deploy):
    deployment = deploy(model="tags")
    deployment.accept_history([STAFF, *regulars(NOON)])
    deployment.send(
        question("at once", NOON - 9, updated_at=stamp(NOON - 8.99)),
        question("named", NOON - 9, updated_at=stamp(NOON), audience=[]),
        question("later", NOON - 9, updated_at=stamp(NOON)),
    )
    assert [len(deployment.records(id_)) for id_ in ("at once", "named", "later")] == [1, 1, 0]
    deployment.wait(31)
    deployment.until(lambda: deployment.records("later"))
    assert names(deployment.records("later")[0])[0] == "ann"


@pytest.mark.parametrize(("roster", "records"), [([], 1), ([STAFF], 0)])
def test_a_recommender_holds_a_stamped_row_back_only_where_people_have_groups(roster, records):
    now = time.time()
    with Recommender(model="tags") as recommender:
        recommender.learn([*roster, *regulars(now)])
        assert len(recommender.route([question("q", now - 9, updated_at=stamp(now))])) == records


@pytest.mark.parametrize(
    "hiding",
    [
        {"type": "question", "question_id": "hr", "audience": ["staff"]},
        {"type": "delete", "question_id": "hr"},
        {"type": "delete", "question_id": "hr", "answer_id": "ann"},
        {"type": "erase", "user_id": "asker-hr"},
    ],
    ids=["restricted", "deleted", "answer deleted", "asker erased"],
)
def test_no_reason_names_the_tag_of_an_answer_that_is_hidden_by_now(embedded, receiver, hiding):
    deployment = embedded(model="tags", waves="1,1@1h", **receiver.settings("slack"))
    answers = [answer("hr", NOON - 8, name, answer_id=name) for name in ("ann", "bob")]
    deployment.load([*regulars(NOON - 9), question("hr", NOON - 9, "layoffs"), *answers])
    assert "tagged layoffs" in str(deployment.route(question("q", NOON, "layoffs")))
    deployment.send(question("hr", NOON - 9, "layoffs", title="Edited", updated_at=stamp(NOON)))
    assert "tagged layoffs" in str(deployment.records("q"))
    deployment.send(hiding, *([hiding | {"answer_id": "bob"}] if "answer_id" in hiding else []))
    deployment.wait(HOUR + 1)
    Relay(deployment, "slack").after(0)
    assert sorted(name for record in deployment.records("q") for name in names(record)) == [
        "ann",
        "bob",
    ]
    assert "tagged" not in str([deployment.records("q"), receiver.bodies("/slack/hush")])


@pytest.mark.parametrize("ceiling", ["shadow", "paused"])
def test_the_setting_is_a_ceiling_on_a_stored_mode(embedded, receiver, ceiling):
    live = embedded(model="tags", **receiver.settings("slack"))
    live.load(regulars(NOON))
    communities.set_mode(live.database, "default", "live", 10)
    live.send(question("queued", NOON))
    live.stop()
    capped = embedded(model="tags", mode=ceiling, **receiver.settings("slack"))
    record = capped.route(question("q", NOON))
    Relay(capped, "slack").after(0)
    assert (record.get("shadow", False), record["status"]) == (
        (True, "routed") if ceiling == "shadow" else (False, "paused")
    )
    assert receiver.requests == []


def test_a_ceiling_is_logged_and_askwho_mode_tells_of_it(tmp_path):
    history = write_events(tmp_path / "history.jsonl", regulars(time.time()))
    askwho("import", history, "--model", "tags", cwd=tmp_path)
    with Process("serve", "--model", "tags", "--mode", "shadow", cwd=tmp_path) as server:
        server.ready()
        eventually(lambda: server.get("/v1/console/live")["workers"])
        told = askwho("mode", "live", cwd=tmp_path)
        assert (told.stdout, "holds it at shadow" in told.stderr) == ("shadow\n", True)
        assert server.get("/v1/mode")["mode"] == "shadow"
        assert "'default' is in the mode shadow" in server.log
        assert server.stop() == 0
    assert askwho("mode", cwd=tmp_path).stdout == "live\n"


def test_a_record_left_unpublished_waits_for_live_and_is_checked_again(tmp_path):
    def fail(_):
        raise ConnectionError

    settings = {"database": str(tmp_path / "askwho.db"), "model": "tags"}
    with Recommender(**settings) as recommender:
        recommender.learn(regulars(time.time()))
        recommender._pipeline.notifier._publish = fail
        recommender.route([question("q", time.time())])
    with Recommender(**settings, mode="shadow") as recommender:
        assert recommender.route([opted_out(True)]) == []
    with Recommender(**settings) as recommender:
        (record,) = recommender.route()
        assert [expert.user_id for expert in record.experts] == ["bob", "cho"]


def test_hidden_tags_count_in_ranking_and_are_never_shown(embedded, receiver):
    deployment = embedded(model="tags", **receiver.settings("slack"))
    deployment.load(regulars(NOON))
    record = deployment.route(question("q", NOON, title="Help", tags=[], hidden_tags=["postgres"]))
    Relay(deployment, "slack").after(0)
    assert names(record)[0] == "pat"
    assert "tagged" not in str([record, receiver.bodies("/slack/hush")])
