import json
from itertools import permutations

import pytest

from askwho.shared.contracts.events import NOBODY, encode_event, type_of
from askwho.shared.time_units import DAY
from tests.services.connectors.discourse.hook import Hook, category, post
from tests.services.connectors.fixtures import (
    SAMPLES,
    at,
    convert,
    needs_samples,
    of_type,
    topic,
    topic_view,
    write,
)


def test_creation_and_edits_add_up_in_any_order_and_twice_over(new_store):
    deliveries = [
        ("topic_created", {"topic": topic()}),
        ("post_created", {"post": post(1, 1)}),
        ("post_edited", {"post": post(1, 1, cooked="New text", updated_at=at(5))}),
        ("topic_edited", {"topic": topic(title="New title")}),
    ]
    for order in permutations(deliveries):
        hook = Hook(new_store())
        for name, body in order * 2:
            hook.send(name, **body)
        question = hook.thread.question
        assert (question.title, question.body) == ("New title", "New text")
        assert (hook.thread.asker, hook.thread.is_public) == ("1", True)


def test_replies_solutions_and_likes_have_the_ids_that_history_has(hook, tmp_path):
    hook.ask()
    hook.send("post_created", post=post(2, 2))
    hook.send("accepted_solution", solved=post(2, 2, accepted_answer=False))
    for liker in (5, 6, 5):
        hook.send("post_liked", like={"post": post(2, 2), "user": {"id": liker}})
    assert (hook.thread.accepted, hook.thread.scores) == ("7002", {"7002": 2})
    reply = post(2, 2, accepted_answer=True, actions_summary=[{"id": 2, "count": 2}])
    paths = write(tmp_path, {"7.json": json.dumps(topic_view(post(1, 1), reply))})
    hook.store.accept(convert(paths)[0], history=True)
    assert (list(hook.thread.answers), hook.thread.scores) == (["7002"], {"7002": 2})


def test_a_solution_can_be_taken_back_and_a_reply_deleted(hook):
    hook.ask()
    hook.send("accepted_solution", solved=post(2, 2))
    hook.send("unaccepted_solution", solved=post(2, 2, accepted_answer=True))
    assert (hook.thread.accepted, hook.thread.answerers) == (None, {"2"})
    hook.send("post_destroyed", post=post(2, 2))
    assert (hook.thread.answers, hook.thread.is_public) == ({}, True)


@pytest.mark.parametrize("step", [1, -1])
def test_a_deleted_topic_is_withdrawn_until_it_is_recovered(hook, step):
    hook.ask()
    for part, body in [("post", post(1, 1)), ("topic", topic())][::step]:
        hook.send(f"{part}_destroyed", **{part: body})
    hook.ask()
    assert (hook.thread.is_public, hook.thread.closed, hook.thread.question.body) == (
        False,
        True,
        "",
    )
    for part, body in [("post", post(1, 1)), ("topic", topic())][::step]:
        hook.send(f"{part}_recovered", **{part: body})
    assert (hook.thread.is_public, hook.thread.closed) == (True, False)
    assert hook.thread.question.body == "<p>Text 1</p>"


def test_closing_and_reopening(hook):
    hook.ask()
    for closed in (True, False):
        hook.send("topic_closed_status_updated", topic=topic(closed=closed))
        assert hook.thread.closed is closed


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("topic_created", {"topic": topic(archetype="private_message")}),
        ("post_created", {"post": post(1, 1, topic_archetype="private_message")}),
        ("post_created", {"post": post(2, 2, topic_archetype="private_message")}),
        ("post_created", {"post": post(2, 2, topic_archetype=None)}),
        ("post_created", {"post": post(2, 2, post_type=4)}),
        ("post_created", {"post": post(2, -2)}),
        ("accepted_solution", {"solved": post(2, 2, post_type=4)}),
        ("post_liked", {"like": {"post": post(2, 2, post_type=4), "user": {"id": 3}}}),
    ],
)
def test_messages_whispers_and_robots_leave_no_trace(hook, name, body):
    assert (hook.send(name, **body), hook.store.notes.find("default", "")) == ([], {})


def test_the_first_event_of_a_question_already_has_its_audience(new_store):
    for first in (("topic_created", {"topic": topic()}), ("post_created", {"post": post(1, 1)})):
        assert Hook(new_store(), public=()).send(first[0], **first[1])[-1].audience == NOBODY
        hook = Hook(new_store())
        hook.send("category_created", category=category("staff"))
        assert hook.send(first[0], **first[1])[-1].audience == ("staff",)


@pytest.mark.parametrize("skew", [0, -5000 * DAY])
@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("topic_edited", {"topic": topic(category_id=9)}),
        ("topic_edited", {"topic": topic(archetype="private_message", category_id=None)}),
        ("topic_visible_status_updated", {"topic": topic(visible=False)}),
        ("category_updated", {"category": category("staff")}),
        ("post_created", {"post": post(200, 2, category_id=9)}),
        ("post_edited", {"post": post(1, 1, hidden=True, updated_at=at(99))}),
    ],
)
def test_a_question_that_turns_private_stops_being_public_whatever_the_clocks(
    hook, name, body, skew
):
    hook.store.wait(skew)
    hook.ask()
    hook.send("topic_edited", topic=topic(title="Edited"))
    assert hook.thread.is_public
    hook.send(name, **body)
    assert not hook.ask().thread.is_public


def test_imported_topics_are_withdrawn_with_their_category(hook, tmp_path):
    views = {
        "7.json": topic_view(post(1, 1)),
        "8.json": topic_view(post(1, 1, topic_id=8), category_id=5),
    }
    paths = write(tmp_path, {name: json.dumps(view) for name, view in views.items()})
    hook.store.accept(convert(paths, notes=hook.store.notes)[0], history=True)
    hook.send("category_updated", category=category("staff"))
    assert [hook.audience(7), hook.audience(8)] == [("staff",), ()]


BOTH = {
    "accepted_solution": "user answer accept",
    "topic_created": "question",
    "topic_edited": "question",
    "topic_destroyed": "close question",
    "topic_recovered": "close question",
}
USER_EVENTS = ("confirmed_email", "created", "logged_in", "logged_out", "updated")
EXPECTED = {
    "discourse-2025.12": BOTH
    | {f"post_{verb}": "user question" for verb in ("created", "edited", "recovered")}
    | {f"user_{verb}": "user user" for verb in USER_EVENTS}
    | {"topic_closed_status_updated": "close question", "user_destroyed": "erase"},
    "discourse-fedora": BOTH
    | {"post_created": "user answer", "post_edited": "user answer"}
    | {"post_destroyed": "question", "post_recovered": "user delete answer"},
}


@needs_samples
@pytest.mark.parametrize("folder", EXPECTED)
def test_real_bodies(new_store, folder):
    found = {}
    for path in (SAMPLES / "webhooks" / folder).glob("*.body.json"):
        name = path.name.partition(".")[0]
        events = Hook(new_store(), public=()).send(name, **json.loads(path.read_text()))
        assert all(question.audience == NOBODY for question in of_type(events, "question"))
        assert b"example.invalid" not in b"".join(map(encode_event, events))
        found[name] = " ".join(map(type_of, events))
    assert {name: kinds for name, kinds in found.items() if kinds} == EXPECTED[folder]


def test_a_retried_edit_cannot_undo_a_move_out_of_sight(hook):
    hook.ask()
    hook.send("topic_edited", topic=topic() | {"category_id": 9})
    hook.send("topic_edited", topic=topic())
    assert not hook.thread.is_public
    hook.store.wait(60)
    hook.send("post_edited", post=post(1, 1, updated_at=hook.store.now))
    assert hook.thread.is_public
