import json
from datetime import timedelta

import pytest

from askwho.services.sources import read
from askwho.shared.contracts.events import encode_event
from tests.services.connectors.fixtures import (
    SAMPLES,
    at,
    convert,
    needs_samples,
    of_type,
    post,
    threads,
    topic_view,
    write,
)


def saved(tmp_path, *views, **settings):
    write(tmp_path, {f"{number}.json": json.dumps(view) for number, view in enumerate(views)})
    return convert([tmp_path], settings)


def test_a_topic_gives_its_question_answers_solution_likes_and_names(tmp_path):
    solution = post(2, 2, accepted_answer=True, actions_summary=[{"id": 2, "count": 3}])
    view = topic_view(post(1, 1), solution, tags=[{"id": 1, "name": "kafka"}, "jvm"])
    events, _ = saved(tmp_path, view, discourse_url="https://forum.example")
    thread = threads(events)["7"]
    assert (thread.question.title, thread.question.tags) == ("Topic 7", ("kafka", "jvm"))
    assert (thread.question.url, thread.is_public) == ("https://forum.example/t/7", True)
    assert (thread.answerers, thread.accepted, thread.scores) == ({"2"}, "7002", {"7002": 3})
    names = [(user.name, user.accounts.discourse) for user in of_type(events, "user")]
    assert names == [("user1", "user1"), ("user2", "user2")]
    answer, accept, vote = (of_type(events, kind)[0] for kind in ("answer", "accept", "vote"))
    assert accept.created_at - answer.created_at == timedelta(days=2)
    assert vote.created_at - answer.created_at == timedelta(days=7)


def test_nothing_private_or_removed_comes_through(tmp_path):
    kinds = [{"post_type": 4}, {"post_type": 3}, {"hidden": True}, {"deleted_at": at(9)}]
    replies = [post(n, 9, cooked="secret", **kind) for n, kind in enumerate(kinds, 2)]
    events, stats = saved(
        tmp_path,
        topic_view(post(1, 1, cooked="Write to secret@example.org"), *replies, post(8, -1)),
        topic_view(post(1, 9, 8, cooked="secret"), archetype="private_message"),
    )
    assert b"secret" not in b"".join(map(encode_event, events))
    assert [event.user_id for event in events] == ["1", "1"]
    assert stats.left_out.total() == 6


@pytest.mark.parametrize(
    ("fields", "public", "is_public"),
    [
        ({}, (), True),
        ({"draft_sequence": 0}, (), False),
        ({"draft_sequence": 0}, (4,), True),
        ({"visible": False}, (4,), False),
    ],
)
def test_a_topic_is_public_only_if_that_is_known(tmp_path, fields, public, is_public):
    view = topic_view(post(1, 1), **fields)
    events, _ = saved(tmp_path, view, discourse_public_categories=public)
    assert threads(events)["7"].is_public is is_public


def test_a_topic_saved_while_logged_in_may_have_staff_only_tags(tmp_path):
    view = topic_view(post(1, 1), draft_sequence=0)
    events, _ = saved(tmp_path, view, discourse_public_categories=(4,))
    assert threads(events)["7"].question.tags == ()


def test_a_topic_closes_when_its_notice_says(tmp_path):
    notice = post(50, -1, post_type=3, action_code="autoclosed.enabled")
    events, _ = saved(tmp_path, topic_view(post(1, 1), notice, closed=True))
    (close,) = of_type(events, "close")
    assert (close.created_at.isoformat(), close.closed) == (at(50), True)


def test_a_folder_survives_its_bad_files_and_counts_missing_posts(tmp_path):
    view = topic_view(post(1, 1))
    view["post_stream"]["stream"] += [7002, 7003]
    write(tmp_path, {"cut.json": json.dumps(view)[:99], "site.json": '{"categories": []}'})
    events, stats = saved(tmp_path, view, topic_view(post(1, 1, 8), title=None))
    assert (list(threads(events)), stats.bad_rows) == (["7"], 2)
    assert +stats.left_out == {"posts absent from their topic's file": 2, "other files": 1}


@needs_samples
def test_real_topics():
    found = threads(read([SAMPLES / "discourse-topics"]))
    solutions = {"2920": "16709", "3810": "22136", "3953": "22981", "4237": "24534"}
    assert {name: thread.accepted for name, thread in found.items()} == solutions
    assert all(thread.is_public for thread in found.values())
