import json
from datetime import timedelta

import pytest

from askwho.services.sources import read
from tests.services.connectors.fixtures import START, at, write

DATED = {"type": "question", "question_id": "first", "title": "Why?", "created_at": at(0)}


def converted(tmp_path, *events):
    return list(read(write(tmp_path, {"e.jsonl": "\n".join(map(json.dumps, events))})))


def microseconds(events):
    return [(event.created_at - START) // timedelta(microseconds=1) for event in events]


def user(user_id, opted_out, **fields):
    return {"type": "user", "user_id": user_id, "opted_out": opted_out, **fields}


def test_changes_to_one_person_keep_their_order_in_their_times(tmp_path):
    changes = [user("ann", True), user("ann", False), user("bob", True), user("ann", True)]
    events = converted(tmp_path, DATED, *changes)[1:]
    assert [(event.user_id, event.opted_out) for event in events] == [
        ("ann", True),
        ("bob", True),
        ("ann", False),
        ("ann", True),
    ]
    assert microseconds(events) == [0, 0, 1, 2]


@pytest.mark.parametrize(
    "event",
    [
        user("ann", True),
        {"type": "question", "question_id": "q", "title": "Why?"},
        {"type": "close", "question_id": "q"},
        {"type": "accept", "question_id": "q", "answer_id": "a"},
        {"type": "vote", "vote_id": "v", "answer_id": "a", "value": 1},
        {"type": "delete", "question_id": "q"},
    ],
    ids=lambda event: event["type"],
)
def test_an_undated_event_goes_after_dated_ones_about_its_subject(tmp_path, event):
    dated = event | {"created_at": at(0)}
    events = converted(tmp_path, dated, dated, event, DATED, event, event | {"community": "other"})
    assert microseconds(events) == [0, 0, 0, 0, 1, 2]


def test_accepts_of_different_answers_to_a_question_are_ordered(tmp_path):
    accepts = [{"type": "accept", "question_id": "q", "answer_id": name} for name in "ba"]
    assert microseconds(converted(tmp_path, DATED, *accepts)) == [0, 0, 1]


def test_many_changes_each_get_their_own_microsecond(tmp_path):
    changes = [user("ann", number % 2 == 0) for number in range(3000)]
    assert microseconds(converted(tmp_path, DATED, *changes)[1:]) == list(range(3000))


def test_events_before_any_dated_one_stay_undated(tmp_path):
    events = converted(tmp_path, user("ann", True), user("ann", False), DATED, user("ann", True))
    assert [event.created_at for event in events] == [None, None, START, START]
