"""Questions that were not routed at first, and people who only seem to have been silent."""

import time

import pytest

from askwho import Recommender
from askwho.shared.store import communities
from tests.support.forum import (
    DAY,
    HOUR,
    NOON,
    answer,
    event,
    in_order,
    names,
    question,
    record_of,
    regulars,
    stamp,
)


def statuses(deployment, question_id):
    return [record["status"] for record in deployment.records(question_id)]


def test_a_question_that_an_import_reached_first_is_routed_once(deploy):
    deployment = deploy(model="tags")
    young, old = question("young", NOON - HOUR), question("old", NOON - 2 * DAY)
    solved = [question("solved", NOON - HOUR), answer("solved", NOON - 9, "ann")]
    deployment.load(in_order(regulars(NOON), [young, old, question("edited", NOON - HOUR)], solved))
    assert statuses(deployment, "young") == []
    for _ in range(2):
        deployment.send(
            young, old, *solved, question("edited", NOON - HOUR, updated_at=stamp(NOON))
        )
    found = [statuses(deployment, id_) for id_ in ("young", "edited", "old", "solved")]
    assert found == [["routed"], ["routed"], [], []]


@pytest.mark.parametrize(
    ("ending", "undoing", "status"),
    [
        (event("close", NOON, question_id="q"), {"type": "close", "closed": False}, "closed"),
        (answer("q", NOON, "fay", answer_id="a"), {"type": "delete", "answer_id": "a"}, "answered"),
        (
            {"type": "question", "question_id": "q", "audience": ["x"]},
            {"type": "question", "audience": [], "updated_at": stamp(NOON + 9)},
            "no_candidates",
        ),
    ],
    ids=["reopened", "its answer deleted", "made public"],
)
@pytest.mark.parametrize("after", [HOUR, DAY + HOUR])
def test_a_route_resumes_while_its_question_is_young(embedded, ending, undoing, status, after):
    deployment = embedded(model="tags")
    deployment.load(regulars(NOON))
    deployment.send(ending, question("q", NOON))
    deployment.wait(after)
    for _ in range(2):
        deployment.send(undoing | {"question_id": "q"})
    assert statuses(deployment, "q") == [status, "routed"][: 1 + (after < DAY)]


def test_questions_asked_during_a_pause_are_routed_after_it(deploy):
    deployment = deploy(model="tags", waves="1,1@1h")
    deployment.load(regulars(NOON))
    communities.set_mode(deployment.database, "default", "paused", 10)
    deployment.send(
        question("old", NOON - 23 * HOUR), question("q", NOON), question("solved", NOON)
    )
    deployment.send(answer("solved", NOON, "fay"), event("erase", NOON, user_id="ann"))
    deployment.wait(2 * HOUR)
    deployment.restart()
    communities.set_mode(deployment.database, "default", "live", 10)
    deployment.until(lambda: len(deployment.records("q")) == 2)
    deployment.wait(HOUR + 1)
    assert list(map(names, deployment.records("q"))) == [[], ["bob"], ["cho"]]
    assert [statuses(deployment, id_) for id_ in ("old", "solved")] == [
        ["paused"],
        ["paused", "answered"],
    ]


def test_the_time_between_a_history_and_the_first_live_answer_is_not_silence(embedded):
    deployment = embedded(model="tags", daily_limit=99)
    ended = NOON - 200 * DAY
    gone = record_of("gone", 40, ended - 190 * DAY)
    deployment.load(
        in_order(
            gone, record_of("pat", 20, ended, "postgres", 10 * DAY), record_of("ann", 5, ended)
        )
    )
    invited = []
    for n in range(8):  # for 210 days, during which Ann really is silent
        at = deployment.now
        deployment.send(question(f"a{n}", at), answer(f"a{n}", at, "bob"))
        invited.append(names(deployment.route(question(f"q{n}", at))))
        deployment.wait(30 * DAY)
    assert ["ann" in each for each in invited] == [True] * 6 + [False] * 2
    assert not any("gone" in each for each in invited)


@pytest.mark.parametrize("date", [None, stamp(time.time() + 365 * DAY)], ids=["undated", "ahead"])
def test_one_stray_date_in_a_history_makes_nobody_dormant(date):
    ended = time.time() - 200 * DAY
    stray = answer("old", ended, "bob") | {"created_at": date}
    with Recommender(model="tags") as recommender:
        recommender.learn([*record_of("ann", 5, ended), question("old", ended), stray])
        (record,) = recommender.route([question("q", time.time())])
    assert "ann" in [expert.user_id for expert in record.experts]


def test_an_outage_is_not_silence_either(embedded):
    deployment = embedded(model="tags")
    deployment.send(*record_of("ann", 3, NOON))
    deployment.wait(300 * DAY)
    deployment.send(*record_of("bob", 1, deployment.now))
    assert "ann" in names(deployment.route(question("q", deployment.now)))


def test_a_history_that_spans_a_silence_shows_it():
    with Recommender(model="tags", clock="event") as recommender:
        recommender.learn([*record_of("ann", 5, NOON - 730 * DAY), *record_of("bob", 1, NOON)])
        (record,) = recommender.route([question("q", NOON)])
    assert [expert.user_id for expert in record.experts] == ["bob"]
