"""What an operator can set and ask: modes, the holdout, shares for newcomers, and "why not?"."""

import random
from collections import Counter

import pytest

from askwho import AskwhoError, Recommender
from askwho.services.query import holdout
from askwho.shared.store import communities, schema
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


def routing(*more, **settings):
    recommender = Recommender(**{"model": "tags", "clock": "event"} | settings)
    recommender.learn(in_order(regulars(NOON), *more))
    return recommender


def invited(record):
    return [expert.user_id for expert in record.experts]


def test_shadow_records_without_delivering_and_pause_invites_nobody(embedded):
    deployment = embedded(model="tags", webhook_url="http://127.0.0.1/unused", webhook_secret="s")
    deployment.load(regulars(NOON))
    communities.set_mode(deployment.database, "default", "shadow", 10)
    record = deployment.route(question("q1", NOON))
    assert (record["shadow"], len(names(record))) == (True, 3)
    assert (
        deployment.read(lambda connection: connection.execute(schema.outbox.select()).all()) == []
    )

    communities.set_mode(deployment.database, "default", "paused", 10)
    deployment.send(*record_of("ann", 1, NOON), question("q2", NOON), community="other")
    assert [deployment.route(question("q2", NOON))[key] for key in ("status", "experts")] == [
        "paused",
        [],
    ]
    assert deployment.records("q2", "other")[0]["status"] == "routed"


def test_shadow_records_are_not_published():
    assert routing(mode="shadow").route([question("q", NOON)]) == []


def test_an_old_question_is_learned_from_and_not_routed(embedded, caplog):
    caplog.set_level("INFO", "askwho")
    deployment = embedded(model="tags")
    old = question("old", NOON - DAY - MINUTE)
    deployment.send(old, answer("old", NOON - DAY, "ann"), question("fresh", NOON - DAY + MINUTE))
    assert deployment.records("old")[0]["status"] == "too_old"
    assert "ann" in names(deployment.records("fresh")[0])
    assert "not routed" in caplog.text


def test_wild_timestamps_spend_no_other_days_budget(embedded):
    deployment = embedded()
    deployment.load(regulars(NOON))
    future = NOON + 3000 * DAY
    deployment.send(
        question("1970", 0),
        answer("1970", future, "fay"),
        *(question(f"q{n}", future + n * DAY) for n in range(5)),
    )
    assert sum("ann" in names(deployment.records(f"q{n}")[0]) for n in range(5)) == 3
    deployment.wait(DAY)
    assert "ann" in names(deployment.route(question("next", deployment.now)))


def test_on_the_events_clock_a_timer_fires_before_the_next_event_and_sees_none_of_it():
    later = NOON + 11 * MINUTE
    (record,) = routing(grace="10m").route(
        [
            question("q", NOON),
            event("user", later, user_id="ann", opted_out=True),
            answer("q", later, "bob"),
        ]
    )
    assert (record.status, invited(record)[0]) == ("routed", "ann")
    assert record.created_at.timestamp() == NOON + 10 * MINUTE


def test_a_star_is_kept_for_the_questions_that_only_they_can_answer():
    recommender = routing(
        record_of("ann", 30, NOON, "zookeeper"),
        per_question=1,
        daily_limit=1,
        newcomer_share=0,
        model="her",
    )
    days = []
    for day in range(1, 9):
        morning = NOON - 12 * HOUR + day * DAY
        easy, hard = (
            question(f"easy-{day}", morning + HOUR),
            question(f"hard-{day}", morning + 20 * HOUR, "zookeeper"),
        )
        helps = [
            answer(f"easy-{day}", morning + 2 * HOUR, ("ann", "bob")[day % 2]),
            answer(f"hard-{day}", morning + 21 * HOUR, "ann"),
        ]
        days.append(
            [invited(record) for record in recommender.route(in_order([easy, hard], helps))]
        )
    assert days[0][0] == ["ann"] != days[0][1]
    assert days[-1][0] != ["ann"] == days[-1][1]


@pytest.mark.parametrize("share", [0, 0.05, 0.2])
def test_a_share_of_invitations_goes_to_newcomers_and_declared_interests(share):
    keen = event("user", NOON - DAY, user_id="keen", interests=["Postgres"])
    recommender = routing(
        [keen], record_of("novice", 1, NOON), newcomer_share=share, daily_limit=1000
    )
    records = recommender.route(
        question(f"q{n}", NOON + n, ("kafka", "postgres")[n >= 50]) for n in range(100)
    )
    kinds = Counter(
        (e.user_id, e.reasons[0].kind)
        for r in records
        for e in r.experts
        if e.user_id in ("novice", "keen")
    )
    assert set(kinds) == ({("novice", "newcomer"), ("keen", "interests")} if share else set())
    assert kinds.total() == pytest.approx(300 * share, abs=3)


def test_why_not_tells_each_cause():
    away = event("user", NOON - HOUR, user_id="pat", away_until="2024-03-05T00:00:00Z")
    recommender = routing([away], daily_limit=1, per_question=2)
    recommender.route(
        [
            question("q1", NOON),
            question("q2", NOON + 1),
            event("user", NOON + 2, user_id="fay", bot=True),
        ]
    )
    verdicts = {
        name: recommender.why_not("q2", name).waves[0].verdict
        for name in ("ann", "cho", "fay", "pat", "asker-q2")
    }
    assert verdicts == {
        "ann": "daily_limit",
        "cho": "invited",
        "fay": "outranked",
        "pat": "away",
        "asker-q2": "asker",
    }
    with pytest.raises(AskwhoError, match="no question 'q3'"):
        recommender.why_not("q3", "ann")


def test_the_holdout_finds_an_effect_that_is_there(embedded):
    deployment, chance = embedded(model="tags", holdout=0.3, daily_limit=1000), random.Random(0)
    deployment.load(regulars(NOON))
    deployment.send(*(question(f"q{n}", NOON) for n in range(600)))
    held = {n for n in range(600) if deployment.records(f"q{n}")[0]["status"] == "holdout"}
    assert 120 < len(held) < 240
    deployment.wait(2 * DAY)
    helped = {n for n in range(600) if chance.random() < (0.4 if n in held else 0.7)}
    waits = {n: (120 if n in held else 30) * MINUTE + chance.uniform(-600, 600) for n in helped}
    deployment.send(*(answer(f"q{n}", NOON + waits.get(n, 1.5 * DAY), "ann") for n in range(600)))

    report = deployment.read(
        lambda connection: holdout.report(deployment.context, connection, "default")
    )
    assert (report.holdout.questions, report.holdout.answered) == (len(held), len(held & helped))
    assert (report.invited.questions, report.invited.answered) == (
        600 - len(held),
        len(helped - held),
    )
    assert 0 < report.lift.low < report.lift.value < report.lift.high < report.lift.low + 0.2
    assert (
        25 * MINUTE
        < report.invited.seconds_to_answer.low
        < report.invited.seconds_to_answer.high
        < 35 * MINUTE
    )
    assert report.holdout.seconds_to_answer.value == pytest.approx(120 * MINUTE, abs=300)


def test_undated_settings_and_a_stray_date_make_no_question_too_old():
    undated = [{"type": "user", "user_id": name, "bot": True} for name in ("r2", "d2")]
    stray = event("comment", NOON + 20 * DAY, question_id="q1", comment_id="c", user_id="fay")
    with Recommender(model="tags", clock="event") as recommender:
        recommender.learn([*undated, *regulars(NOON)])
        records = recommender.route([question("q1", NOON), stray, question("q2", NOON + 1)])
    assert [record.status for record in records] == ["routed", "routed"]


def test_shadow_invitations_use_up_no_live_ones(embedded):
    deployment = embedded(model="tags", daily_limit=1)
    deployment.load(regulars(NOON))
    firsts = []
    for n, mode in enumerate(["shadow", "shadow", "live", "live"]):
        communities.set_mode(deployment.database, "default", mode, 10)
        firsts.append("ann" in names(deployment.route(question(f"q{n}", NOON))))
    assert firsts == [True, False, True, False]
