"""The notifier's promises, with the default ranker, on both runtimes."""

import json
from collections import Counter
from contextlib import closing

import msgspec
from kafka import KafkaAdminClient

from askwho.services.query.why_not import why_not
from askwho.shared.store import journal
from tests.support.forum import (
    DAY,
    HOUR,
    MINUTE,
    NOON,
    answer,
    event,
    in_order,
    names,
    question,
    record_of,
    regulars,
)
from tests.support.servers import eventually


def forum(deploy, *more, **settings):
    deployment = deploy(**settings)
    deployment.load(in_order(regulars(NOON), *more))
    return deployment


def user(user_id, at=NOON, **fields):
    return event("user", at, user_id=user_id, **fields)


def test_someone_long_silent_is_not_invited(deploy):
    deployment = deploy()
    deployment.load(
        in_order(record_of("ann", 200, NOON - 730 * DAY), record_of("bob", 5, NOON, every=5 * DAY))
    )
    assert "bob" in names(record := deployment.route(question("q", NOON)))
    assert "ann" not in names(record)
    assert deployment.read(why_not, "default", "q", "ann").waves[0].verdict in (
        "dormant",
        "not_ranked",
    )


def test_the_daily_limit_holds_across_a_restart(deploy):
    deployment = forum(deploy)
    questions = [question(f"q{n}", NOON) for n in range(20)]
    deployment.send(*questions[:2])
    deployment.restart()
    deployment.send(*questions[2:10])
    deployment.restart()
    deployment.send(*questions[10:])
    load = Counter(name for n in range(20) for name in names(deployment.records(f"q{n}")[0]))
    assert load["ann"] == load["bob"] == max(load.values()) == 3
    deployment.wait(12 * HOUR)
    assert "ann" in names(deployment.route(question("tomorrow", deployment.now)))


def test_nobody_in_the_thread_is_invited(deploy):
    deployment = forum(deploy)
    comment = event("comment", NOON, question_id="q", comment_id="c", user_id="bob")
    deployment.send(comment, question("q", NOON, user_id="ann"))
    invited = names(deployment.records("q")[0])
    assert len(invited) == 3
    assert not {"ann", "bob"} & set(invited)
    assert deployment.read(why_not, "default", "q", "ann").text == "They asked the question."
    assert deployment.read(why_not, "default", "q", "bob").waves[0].verdict == "in_thread"


def test_settings_are_checked_when_sending_and_survive_a_rebuild(deploy):
    deployment = forum(deploy, grace="10m")
    deployment.send(question("q1", NOON))
    deployment.send(
        user("ann", suspended=True),
        user("bob", opted_out=True),
        user("cho", away_until="2024-03-02T00:00:00Z"),
        user("ann", NOON - DAY, suspended=False),  # older, so it changes nothing
    )
    deployment.wait(11 * MINUTE)
    deployment.rebuild()
    deployment.send(question("q2", deployment.now))
    deployment.wait(11 * MINUTE)
    for question_id in ("q1", "q2"):
        invited = names(deployment.records(question_id)[0])
        assert len(invited) == 3
        assert not {"ann", "bob", "cho"} & set(invited)
    deployment.wait(DAY)
    deployment.send(user("ann", deployment.now, suspended=False), question("q3", deployment.now))
    deployment.wait(11 * MINUTE)
    assert "ann" in names(deployment.records("q3")[0])


def test_a_bot_is_never_invited_and_cancels_nothing(deploy):
    deployment = forum(deploy, record_of("robot", 60, NOON, every=MINUTE * 5), grace="10m")
    deployment.send(
        user("robot", bot=True),
        question("q1", NOON),
        question("q2", NOON),
        answer("q1", NOON, "robot"),
    )
    deployment.wait(11 * MINUTE)
    for record in deployment.records("q1") + deployment.records("q2"):
        assert (record["status"], names(record)[0]) == ("routed", "ann")
        assert "robot" not in names(record)
    assert "robot" not in [
        expert.user_id for expert in deployment.ask("tune kafka", limit=100).experts
    ]


def test_a_restricted_question_reaches_no_outsider(deploy):
    members = [user(name, NOON - 3 * DAY, groups=["staff"]) for name in ("eli", "pat")]
    deployment = forum(deploy, members, grace="10m")
    secret = {"title": "Zanzibar merger figures", "tags": ["zanzibar"]}
    deployment.send(
        question("q1", NOON, audience=["staff"], **secret), question("q2", NOON, **secret)
    )
    deployment.send(
        question("q2", NOON, audience=["staff"], updated_at="2024-03-01T12:00:01Z", **secret)
    )
    deployment.wait(11 * MINUTE)
    for question_id in ("q1", "q2"):
        assert sorted(names(deployment.records(question_id)[0])) == ["eli", "pat"]

    deployment.send(answer("q1", deployment.now, "eli"), answer("q2", deployment.now, "pat"))
    deployment.send(question("q3", deployment.now, **secret))
    deployment.wait(11 * MINUTE)
    advice = deployment.ask(secret["title"], tags=("zanzibar",), limit=100)
    shown = json.dumps(
        [deployment.records(q) for q in ("q1", "q2", "q3")] + [msgspec.to_builtins(advice)]
    )
    assert {"eli", "pat"} <= {expert.user_id for expert in advice.experts}
    assert "zanzibar" not in shown.lower()


def test_a_grace_period_is_cancelled_by_help_and_survives_a_restart(deploy):
    deployment = forum(deploy, grace="10m")
    deployment.send(*(question(name, NOON) for name in ("helped", "closed", "deleted", "bumped")))
    deployment.send(
        answer("helped", NOON, "fay"),
        event("close", NOON, question_id="closed"),
        event("delete", NOON, question_id="deleted"),
        answer("bumped", NOON, "asker-bumped"),
    )
    deployment.wait(9 * MINUTE)
    deployment.restart()
    assert deployment.records("bumped") == []
    deployment.wait(2 * MINUTE)
    found = {name: deployment.records(name) for name in ("helped", "closed", "deleted", "bumped")}
    assert {name: [(r["status"], len(r["experts"])) for r in rs] for name, rs in found.items()} == {
        "helped": [("answered", 0)],
        "closed": [("closed", 0)],
        "deleted": [("deleted", 0)],
        "bumped": [("routed", 3)],
    }


def test_waves_escalate_until_someone_helps_and_never_exceed_the_quota(deploy):
    deployment = forum(deploy, waves="1,2@4h,fallback@8h", fallback="moderator,bob")
    deployment.send(question("helped", NOON), question("hard", NOON))
    deployment.send(
        answer("helped", NOON, "ann"),
        event("decline", NOON, question_id="hard", user_id="bob"),
        question("hard", NOON, tags=["kafka", "urgent"], updated_at="2024-03-01T12:00:01Z"),
        event("close", NOON, question_id="hard"),
        event("close", NOON + 1, question_id="hard", closed=False),
    )
    assert len(deployment.records("hard")) == 1
    for _ in range(3):
        deployment.wait(4 * HOUR + 1)
    deployment.send(question("hard", NOON, title="Anyone?", updated_at="2024-03-01T23:00:00Z"))
    assert [r["status"] for r in deployment.records("helped")] == ["routed", "answered"]
    first, second, third = map(names, deployment.records("hard"))
    assert (first, len(second), third) == (["ann"], 2, ["moderator"])
    assert not {"ann", "bob"} & set(second)


def test_one_record_says_when_everyone_is_at_their_limit(deploy):
    deployment = deploy(daily_limit=1)
    limit = user("bob", NOON - DAY, daily_limit=2)
    deployment.load(in_order([limit], record_of("ann", 3, NOON), record_of("bob", 3, NOON)))
    only_them = {"audience": ["experts"]}
    deployment.send(*(user(name, groups=["experts"]) for name in ("ann", "bob")))
    deployment.send(*(question(f"q{n}", NOON, **only_them) for n in range(3)))
    records = [record for n in range(3) for record in deployment.records(f"q{n}")]
    assert [(r["status"], sorted(names(r))) for r in records] == [
        ("routed", ["ann", "bob"]),
        ("routed", ["bob"]),
        ("all_busy", []),
    ]


def test_a_flood_from_one_asker_is_not_routed(deploy):
    deployment = forum(deploy, daily_limit=1000)
    flood = [question(f"flood-{n}", NOON - 300 + 10 * n, user_id="spammer") for n in range(30)]
    anonymous = [question(f"anonymous-{n}", NOON) | {"user_id": None} for n in range(30)]
    deployment.send(*flood[:7])
    deployment.send(*flood[7:], *anonymous)
    statuses = [deployment.records(each["question_id"])[0]["status"] for each in flood + anonymous]
    assert statuses == ["routed"] * 10 + ["asker_limit"] * 20 + ["routed"] * 30
    deployment.wait(HOUR)
    assert (
        deployment.route(question("later", deployment.now, user_id="spammer"))["status"] == "routed"
    )


def test_history_and_rewinds_invite_nobody_twice_and_count_nothing_twice(deploy):
    deployment = deploy()
    history = [*regulars(NOON), question("unanswered", NOON - 2 * DAY)]
    deployment.load(history)
    first = deployment.route(question("q", NOON))
    entries = deployment.read(journal.head, "default").seq
    deployment.stop()
    if deployment.settings.broker:
        with closing(KafkaAdminClient(bootstrap_servers=deployment.settings.broker)) as admin:
            prefix = deployment.settings.topic_prefix
            admin.delete_groups(
                [f"{prefix}askwho-{name}" for name in ("profiler", "scorer", "notifier")]
            )
    deployment.start()
    deployment.load([*history, question("q", NOON)])
    deployment.send(*history, question("q", NOON))
    assert deployment.read(journal.head, "default").seq == entries + 2  # the two markers
    assert (deployment.records("q"), deployment.records("unanswered")) == ([first], [])
    assert deployment.ask("tune kafka").experts[0].reasons[-1].text.endswith("; 24 answers")


def test_an_erased_person_is_gone_and_stays_gone(deploy):
    name, words = "annabel-lee", "quokka"
    own = [
        user(name, NOON - 3 * DAY, name="Annabel", groups=["staff"]),
        question(
            "hers", NOON - 2 * HOUR, user_id=name, title=f"How do I tune kafka for a {words}?"
        ),
        answer("hers", NOON - HOUR, "bob"),
        question("other", NOON - 2 * HOUR),
        answer("other", NOON - HOUR, name, answer_id="a1", body=f"A {words} would know."),
        answer(
            "other",
            NOON - HOUR,
            None,
            answer_id="a1",
            body=f"{words}!",
            updated_at="2024-03-01T11:30:00Z",
        ),
        event("comment", NOON - HOUR, question_id="other", comment_id="c", user_id=name),
    ]
    answers = record_of(name, 40, NOON)
    deployment = forum(deploy, own, answers, waves="3,1@4h")
    before = deployment.route(question("q", NOON, title=f"How do I tune kafka for a {words}?"))
    deployment.send(question("q", NOON, title="Tuning", updated_at="2024-03-01T12:00:01Z"))
    assert name in names(before)
    deployment.restart()  # so that there are snapshots

    deployment.send(event("erase", NOON, user_id=name))
    late_edit = answer(
        "other", NOON, None, answer_id="a1", body=words, updated_at="2024-03-01T12:00:00Z"
    )
    deployment.send(*own, *answers, late_edit)
    eventually(lambda: name.encode() not in deployment.everything_stored(), 10, "the snapshots")
    stored = deployment.everything_stored()
    assert b"Annabel" not in stored
    assert stored.count(words.encode()) == 1  # in the first title of `q`, which isn't hers
    assert len(names(deployment.records("q")[0])) == 2

    deployment.rebuild()
    deployment.wait(5 * HOUR)
    deployment.send(question("after", deployment.now))
    deployment.restart()
    assert name.encode() not in deployment.everything_stored()
    assert name not in [
        expert.user_id for expert in deployment.ask("tune kafka", limit=100).experts
    ]


def test_deletes_edits_and_taken_back_accepts_change_reasons_at_once(deploy):
    deployment = forum(deploy)

    def reasons():
        experts = deployment.ask("Why is my zookeeper quorum lost?", limit=100).experts
        return [
            reason.text
            for expert in experts
            if expert.user_id == "fay"
            for reason in expert.reasons
        ]

    accept = {"question_id": "q", "answer_id": "q-fay"}
    deployment.send(
        question("q", NOON, "zookeeper", title="Zookeeper quorum lost"),
        answer("q", NOON, "fay", answer_id="q-fay"),
        event("accept", NOON, **accept),
    )
    assert "Answered “Zookeeper quorum lost”" in reasons()
    assert reasons()[-1].endswith("; 5 answers, 1 accepted")
    deployment.send(
        event("accept", NOON + 1, accepted=False, **accept),
        question(
            "q", NOON, "zookeeper", title="Lost zookeeper quorum", updated_at="2024-03-01T12:00:01Z"
        ),
    )
    assert "Answered “Lost zookeeper quorum”" in reasons()
    assert reasons()[-1].endswith("; 5 answers")
    deployment.send(event("delete", NOON, **accept))
    assert not [text for text in reasons() if "quorum" in text]
    assert reasons()[-1].endswith("; 4 answers")
