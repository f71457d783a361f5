"""What became of each invitation, and all that reads it."""

import pytest

from askwho.services.gateway.console import people
from askwho.services.query import holdout
from askwho.services.query.why_not import why_not
from askwho.shared.errors import AskwhoError, NotFoundError
from askwho.shared.store import communities, invitations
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
