"""What became of each invitation, and all that reads it."""

import pytest

from askwho.services.gateway.console import people
from askwho.services.query import holdout
from askwho.services.query.why_not import why_not
from askwho.shared.errors import AskwhoError, NotFoundError
from askwho.shared.store import communities, invitations, schema
from tests.support.forum import DAY, HOUR, NOON, answer, event, names, question, regulars
from tests.support.receiver import Relay


@pytest.fixture
def start(embedded, receiver):
    def start(*channels, **settings):
        deployment = embedded(model="tags", **receiver.settings(*channels), **settings)
        deployment.load(regulars(NOON))
        return deployment

    return start


def explain(deployment, question_id, person):
    return deployment.read(why_not, "default", question_id, person)


def states(deployment, question_id):
    found = deployment.read(invitations.to_questions, "default", [question_id])
    return {invitation.user_id: invitation.state for invitation in found}


@pytest.mark.parametrize(
    ("meanwhile", "told", "cause"),
    [
        (event("close", NOON, question_id="q"), [], "had been closed"),
        (answer("q", NOON, "fay"), [], "had been answered"),
        (event("delete", NOON, question_id="q"), [], "had been deleted"),
        (event("decline", NOON, question_id="q", user_id="ann"), ["bob", "cho"], "declined"),
        (
            event("user", NOON, user_id="ann", away_until="2030-01-01T00:00:00Z"),
            ["bob", "cho"],
            "away",
        ),
        (event("user", NOON, user_id="ann", opted_out=True), ["bob", "cho"], "opted out"),
        (
            event("user", NOON, user_id="ann", daily_limit=0),
            ["bob", "cho"],
            "all their invitations",
        ),
        (
            event("comment", NOON, question_id="q", comment_id="c", user_id="ann"),
            ["bob", "cho"],
            "in the thread",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_rule_is_checked_again_on_every_channel(start, receiver, meanwhile, told, cause):
    deployment = start("webhook", "slack", "discourse")
    deployment.send(question("q", NOON))
    assert explain(deployment, "q", "ann").waves[0].state == "queued"
    deployment.send(meanwhile)
    for channel in deployment.settings.channels:
        Relay(deployment, channel).after(0)
    assert sorted(receiver.messaged) == names(receiver.bodies("/hook")[0]) == told
    assert [m["text"].count("•") for m in receiver.bodies("/slack/hush")] == [2] * bool(told)
    ann = explain(deployment, "q", "ann")
    assert (ann.invited, ann.waves[0].verdict, cause in ann.text) == (False, "withdrawn", True)
    assert deployment.records("q")[0]["experts"][0]["state"] == "withdrawn"


def test_yesterdays_messages_do_not_come_on_top_of_todays(start, receiver):
    deployment = start("discourse", daily_limit=1, per_question=1)
    deployment.send(question("yesterday", NOON))
    deployment.wait(13 * HOUR)
    deployment.send(question("today", deployment.now))
    Relay(deployment, "discourse").after(0)
    deployment.restart()
    deployment.send(question("later", deployment.now))
    Relay(deployment, "discourse").after(0)
    assert receiver.messaged == ["ann", "bob", "cho"]


@pytest.mark.parametrize(
    ("status", "late", "state"), [(422, 0, "refused"), (200, DAY + 1, "expired")]
)
def test_a_message_that_never_arrived_is_no_invitation(start, receiver, status, late, state):
    deployment = start("discourse", daily_limit=2, per_question=1, holdout=1e-9)
    deployment.send(question("q1", NOON))
    receiver.script = [(status, {})]
    Relay(deployment, "discourse").after(late)
    ann = explain(deployment, "q1", "ann")
    assert (ann.invited, ann.waves[0].verdict, "never told" in ann.text) == (False, state, True)
    assert [names(deployment.route(question(f"q{n}", NOON))) for n in (2, 3, 4)] == [
        ["ann"],
        ["ann"],
        ["bob"],
    ]
    Relay(deployment, "discourse").after(0)
    view = people.LoadView(NOON, invitations.counted_states(on_kafka=False))
    assert deployment.read(people.record, "default", view, "ann").days[-1] == 2
    deployment.wait(2 * DAY)
    report = deployment.read(lambda c: holdout.report(deployment.context, c, "default"))
    assert (report.invited.questions, report.reached) == (4, 3)


def test_someone_whom_the_forum_refuses_does_not_take_every_place(start, receiver):
    deployment = start("discourse", daily_limit=1, per_question=1)
    receiver.script = [(422, {})]
    deployment.send(question("q1", NOON))
    Relay(deployment, "discourse").after(0)
    assert names(deployment.route(question("q2", NOON))) == ["bob"]
    assert explain(deployment, "q2", "ann").waves[0].verdict == "unreachable"


def test_one_channel_is_enough_and_the_others_failure_is_told(start, receiver):
    deployment = start("discourse", "slack", per_question=1)
    deployment.send(question("q", NOON))
    receiver.script = [(422, {})]
    Relay(deployment, "discourse").after(0)
    assert states(deployment, "q") == {"ann": "queued"}
    Relay(deployment, "slack").after(0)
    ann = explain(deployment, "q", "ann")
    assert (ann.invited, "discourse: the receiver answered HTTP 422" in ann.text) == (True, True)


def test_a_published_record_is_delivered_and_a_shadow_one_blocks_no_live_wave(deploy):
    deployment = deploy(model="tags", waves="1,1@1h")
    deployment.load(regulars(NOON))
    communities.set_mode(deployment.database, "default", "shadow", 10)
    deployment.send(question("q", NOON))
    ann = explain(deployment, "q", "ann")
    assert (ann.invited, ann.waves[0].verdict) == (False, "shadow")
    communities.set_mode(deployment.database, "default", "live", 10)
    deployment.wait(HOUR + 1)
    assert list(map(names, deployment.records("q"))) == [["ann"], ["ann"]]
    deployment.until(lambda: states(deployment, "q") == {"ann": "delivered"})
    assert explain(deployment, "q", "ann").text == "They were invited in wave 2."


def test_why_not_tells_of_a_message_that_waits_or_was_withdrawn_after_another_went(start):
    deployment = start("discourse", "slack", per_question=1)
    deployment.send(question("q", NOON))
    Relay(deployment, "slack").after(0)
    assert explain(deployment, "q", "ann").text.endswith("wave 1. Not yet delivered: discourse.")
    deployment.send(event("close", NOON, question_id="q"))
    Relay(deployment, "discourse").after(0)
    assert (
        "message was withdrawn. The question had been closed"
        in explain(deployment, "q", "ann").text
    )


def test_why_not_knows_who_was_invited_though_the_record_is_damaged(start):
    deployment = start(per_question=1)
    deployment.send(question("q", NOON))
    with deployment.database.write() as connection:
        own = schema.recommendations.update().filter_by(question_id="q")
        connection.execute(own.values(record=b""))
    assert explain(deployment, "q", "ann").text == "They were invited in wave 1."
    assert "damaged" in explain(deployment, "q", "bob").text


def test_messages_expire_on_a_channel_that_has_been_turned_off(start, embedded, receiver):
    deployment = start("slack", per_question=1)
    deployment.send(question("q", NOON))
    deployment.stop()
    deployment = embedded(model="tags")
    relay = Relay(deployment, "slack")
    relay.after(0)
    assert states(deployment, "q") == {"ann": "queued"}
    relay.after(DAY + 1)
    assert (states(deployment, "q"), receiver.requests) == ({"ann": "expired"}, [])


def test_a_wave_that_a_close_withdrew_is_sent_when_the_question_is_reopened(start, receiver):
    deployment = start("discourse", per_question=1)
    for id_ in ("told", "withdrawn"):
        Relay(deployment, "discourse").after(0)
        deployment.send(question(id_, NOON - 9))
    deployment.send(*(event("close", NOON - 5, question_id=id_) for id_ in ("told", "withdrawn")))
    Relay(deployment, "discourse").after(0)
    deployment.send(
        *(event("close", NOON, question_id=id_, closed=False) for id_ in ("told", "withdrawn"))
    )
    Relay(deployment, "discourse").after(0)
    assert [len(deployment.records(id_)) for id_ in ("told", "withdrawn")] == [1, 2]
    assert receiver.messaged == ["ann", "ann"]


def test_shadow_questions_count_against_their_asker_in_shadow_mode_alone(start):
    deployment = start(asker_limit=1)
    statuses = []
    for number, mode in enumerate(["shadow", "shadow", "live", "live"]):
        communities.set_mode(deployment.database, "default", mode, 10)
        statuses.append(deployment.route(question(f"q{number}", NOON, user_id="sam"))["status"])
    assert statuses == ["routed", "asker_limit", "routed", "asker_limit"]


def test_why_not_takes_a_name_and_knows_nobody_by_another(start):
    deployment = start()
    people_named = {"ann": "Ann Lee", "bob": "Sam", "cho": "sam", "lurker": "@lurk"}
    deployment.send(*(event("user", NOON, user_id=u, name=n) for u, n in people_named.items()))
    deployment.send(question("q", NOON))
    ann = explain(deployment, "q", "ann lee")
    assert (ann.user_id, ann.invited) == ("ann", True)
    assert explain(deployment, "q", "lurk").waves[0].verdict == "not_ranked"
    with pytest.raises(AskwhoError, match="2 people are called 'Sam'"):
        explain(deployment, "q", "Sam")
    with pytest.raises(NotFoundError, match="nobody called 'Lee'"):
        explain(deployment, "q", "Lee")
