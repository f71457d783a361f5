"""However events arrive, the facts add up to the same."""

import random
from collections import Counter

import pytest

from askwho import Recommender
from askwho.services.core.batching import batched
from askwho.services.jobs.replay import profile, scratch_context
from askwho.services.profiler.service import Profiler
from askwho.shared import text
from askwho.shared.contracts.events import parse_event
from askwho.shared.contracts.facts import Answered, Asked, Commented, Judged, Removed, Withdrawn
from askwho.shared.settings import Settings
from tests.support.forum import DAY, HOUR, NOON, answer, event, question, regulars, stamp


def facts_of(events):
    return [fact for _, facts in profile(map(parse_event, events)) for fact in facts]


def standing(facts):
    """What a model that sums the facts would hold."""
    questions, answers, credit = {}, Counter(), Counter()
    for fact in facts:
        if isinstance(fact, Asked):
            questions[fact.question_id] = fact.document.packed_terms, fact.document.tags
        elif isinstance(fact, Removed):
            del questions[fact.question_id]
        elif isinstance(fact, Answered):
            assert fact.question_id in questions
            answers[fact.user_id, fact.question_id, fact.question.tags] += 1
        elif isinstance(fact, Withdrawn):
            answers[fact.user_id, fact.question_id, fact.tags] -= 1
            assert min(answers.values()) >= 0
        elif isinstance(fact, Judged):
            credit.update(
                {(fact.user_id, "accepts"): fact.accepts, (fact.user_id, "votes"): fact.votes}
            )
    return questions, +answers, {key: value for key, value in credit.items() if value}


EVENTS = [
    question("1", NOON, body="Old text"),
    event("question", NOON, question_id="1", tags=["Java"], updated_at=stamp(NOON + 1)),
    event("question", NOON, question_id="1", body="New text", updated_at=stamp(NOON + 2)),
    answer("1", NOON + 3, "ann", answer_id="a"),
    answer("1", NOON + 4, "ann", answer_id="a2"),
    answer("1", NOON + 4, "bob", answer_id="b"),
    answer("1", NOON + 4, "cho", answer_id="c"),
    answer("1", NOON + 4, "asker-1", answer_id="own"),
    event("delete", NOON + 5, question_id="1", answer_id="c"),
    event("accept", NOON + 6, question_id="1", answer_id="b"),
    event("accept", NOON + 7, question_id="1", answer_id="b", accepted=False),
    event("accept", NOON + 8, question_id="1", answer_id="a2"),
    event("vote", NOON + 9, vote_id="v", answer_id="b", value=5),
    event("vote", NOON + 10, vote_id="v", answer_id="b", value=2),
    event("vote", NOON + 11, vote_id="w", answer_id="c", value=9),
    question("2", NOON),
    answer("2", NOON + 1, "bob", answer_id="d"),
    event("vote", NOON + 2, vote_id="x", answer_id="d", question_id="2", value=1),
    event("delete", NOON + 3, question_id="2"),
]


@pytest.mark.parametrize("seed", range(25))
def test_any_order_with_repeats_and_takeovers_adds_up_the_same(seed):
    chance = random.Random(seed)
    events = [parse_event(each) for each in EVENTS + chance.sample(EVENTS, 8)]
    chance.shuffle(events)
    batches, profiler = [], None
    with scratch_context(Settings()) as context:
        while events:
            size = chance.randint(1, 9)
            if profiler is None or chance.random() < 0.4:
                profiler = Profiler(context, "default", batches.append)
            profiler.handle(next(batched(events[:size], context.now)))
            events = events[size:]
    updates = [update for batch in batches for update in batch.updates]
    assert [update.seq for update in updates] == list(range(1, len(EVENTS) + 1))
    assert standing([fact for update in updates for fact in update.facts]) == (
        {"1": (text.document("How do I tune kafka?", "New text").packed_terms, ("java",))},
        {("ann", "1", ("java",)): 1, ("bob", "1", ("java",)): 1},
        {("ann", "accepts"): 1, ("bob", "votes"): 2},
    )


def test_further_replies_and_the_askers_own_are_talk():
    facts = facts_of(
        [question("1", NOON), *(answer("1", NOON + 1, name) for name in ("ann", "ann", "asker-1"))]
    )
    told = [(type(f), f.user_id) for f in facts if isinstance(f, Answered | Commented)]
    assert told == [(Answered, "ann"), (Commented, "ann"), (Commented, "asker-1")]


def test_a_question_far_behind_the_stream_is_late_and_one_stray_time_moves_no_clock():
    times = {
        "a": NOON,
        "b": NOON + HOUR,
        "stray": NOON + 900 * DAY,
        "c": NOON + 2 * HOUR,
        "late": NOON,
        "1970": 0,
    }
    facts = facts_of(question(name, at) for name, at in times.items())
    assert [fact.question_id for fact in facts if isinstance(fact, Asked) and fact.late] == [
        "late",
        "1970",
    ]


def test_communities_share_nothing():
    events = [
        question("1", NOON, community="x"),
        answer("1", NOON, "ann", community="y"),
        question("1", NOON, community="z"),
    ]
    kinds = {
        community: [type(fact) for fact in facts]
        for community, facts in profile(map(parse_event, events))
    }
    assert kinds == {"x": [Asked], "y": [], "z": [Asked]}


@pytest.mark.parametrize("strays", [2, 10])
def test_posts_dated_a_year_ahead_make_only_as_many_others_late(strays):
    times = [NOON + n for n in range(5)] + [NOON + 365 * DAY + n for n in range(strays)]
    times += [NOON + HOUR + n for n in range(30)]
    facts = facts_of(question(str(n), at) for n, at in enumerate(times))
    assert sum(fact.late for fact in facts) == strays


def test_a_backfill_is_late_however_long_it_is():
    times = [NOON + n for n in range(100)] + [NOON - 365 * DAY + n for n in range(200)]
    facts = facts_of(question(str(n), at) for n, at in enumerate(times))
    assert sum(fact.late for fact in facts) == 200


def test_an_edit_of_the_url_tells_the_models_nothing():
    thread = [question("1", NOON), answer("1", NOON + 1, "ann")]
    edit = question("1", NOON, url="https://forum.example/t/1", updated_at=stamp(NOON + 5))
    assert facts_of([*thread, edit]) == facts_of(thread)


def test_edits_of_a_question_leave_its_answerers_odds_alone():
    history = [*regulars(NOON), question("1", NOON), answer("1", NOON + 1, "fay")]

    def scores(edits):
        with Recommender(clock="event") as recommender:
            recommender.learn(history)
            recommender.learn(edits)
            return {
                e.user_id: e.score for e in recommender.ask("How do I tune kafka?", limit=6).experts
            }

    edits = [
        question(
            "1",
            NOON,
            body="." * n,
            url=f"https://forum.example/{n}",
            updated_at=stamp(NOON + 2 + n / 99),
        )
        for n in range(10)
    ]
    assert scores(edits) == pytest.approx(scores([]), rel=0.05)
