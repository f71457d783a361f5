import json
from datetime import timedelta
from itertools import permutations

import msgspec
import pytest

from askwho.services.connectors.core.building import NOBODY
from askwho.services.connectors.core.note_cache import NoteCache
from askwho.services.connectors.discourse.client import DiscourseClient
from askwho.services.connectors.discourse.webhooks import DiscoursePayload, translate
from askwho.shared.contracts.events import encode_event, type_of
from askwho.shared.settings import Settings
from tests.services.connectors import fixtures
from tests.services.connectors.discourse.mock_forum import KEY, serving
from tests.services.connectors.fixtures import (
    SAMPLES,
    START,
    Notes,
    at,
    convert,
    needs_samples,
    of_type,
    threads,
    topic,
    topic_view,
    write,
)


def post(number, user_id, **fields):
    context = {"topic_title": "Topic 7", "topic_archetype": "regular", "category_id": 4}
    return fixtures.post(number, user_id, **context | fields)


def category(*groups):
    permissions = [{"group_name": name} for name in groups or ["everyone"]]
    return {"id": 4, "read_restricted": bool(groups), "group_permissions": permissions}


class Hook:
    def __init__(self, public=(4,), look_up=None, now=START + timedelta(hours=1)):
        self.settings = Settings(discourse_secret="s", discourse_public_categories=public)
        self.look_up, self.now = look_up, now
        self.notes, self.events = Notes(), []

    def send(self, name, /, **body):
        self.now += timedelta(seconds=1)
        notes = NoteCache(self.notes, "default")
        payload = msgspec.convert(body, DiscoursePayload)
        events = translate(name, payload, self.settings, notes, self.now, self.look_up)
        notes.commit()
        self.events += events
        return events

    def ask(self):
        self.send("topic_created", topic=topic())
        self.send("post_created", post=post(1, 1))
        return self

    @property
    def thread(self):
        return threads(self.events)["7"]


def test_creation_and_edits_add_up_in_any_order_and_twice_over():
    deliveries = [
        ("topic_created", {"topic": topic()}),
        ("post_created", {"post": post(1, 1)}),
        ("post_edited", {"post": post(1, 1, cooked="New text", updated_at=at(5))}),
        ("topic_edited", {"topic": topic(title="New title", tags=[{"name": "jvm"}])}),
    ]
    for order in permutations(deliveries):
        hook = Hook()
        for name, body in order * 2:
            hook.send(name, **body)
        question = hook.thread.question
        assert (question.title, question.body, question.tags) == ("New title", "New text", ("jvm",))
        assert (hook.thread.asker, hook.thread.is_public) == ("1", True)


def test_replies_solutions_and_likes_have_the_ids_that_history_has(tmp_path):
    hook = Hook().ask()
    hook.send("post_created", post=post(2, 2))
    hook.send("accepted_solution", solved=post(2, 2, accepted_answer=False))
    for liker in (5, 6, 5):
        hook.send("post_liked", like={"post": post(2, 2), "user": {"id": liker}})
    assert (hook.thread.accepted, hook.thread.scores) == ("7002", {"7002": 2})
    reply = post(2, 2, accepted_answer=True, actions_summary=[{"id": 2, "count": 2}])
    hook.events += convert(write(tmp_path, {"7.json": json.dumps(topic_view(post(1, 1), reply))}))[
        0
    ]
    assert (list(hook.thread.answers), hook.thread.scores) == (["7002"], {"7002": 2})


def test_a_solution_can_be_taken_back_and_a_reply_deleted():
    hook = Hook().ask()
    hook.send("accepted_solution", solved=post(2, 2))
    hook.send("unaccepted_solution", solved=post(2, 2, accepted_answer=True))
    assert (hook.thread.accepted, hook.thread.answerers) == (None, {"2"})
    hook.send("post_destroyed", post=post(2, 2))
    assert (hook.thread.answers, hook.thread.is_public) == ({}, True)


@pytest.mark.parametrize("step", [1, -1])
def test_a_deleted_topic_is_withdrawn_until_it_is_recovered(step):
    hook = Hook().ask()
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


def test_closing_and_reopening():
    hook = Hook().ask()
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
def test_messages_whispers_and_robots_leave_no_trace(name, body):
    hook = Hook()
    assert (hook.send(name, **body), hook.notes) == ([], {})


def test_the_first_event_of_a_question_already_has_its_audience():
    for first in (("topic_created", {"topic": topic()}), ("post_created", {"post": post(1, 1)})):
        assert Hook(public=()).send(first[0], **first[1])[-1].audience == NOBODY
        hook = Hook()
        hook.send("category_created", category=category("staff"))
        assert hook.send(first[0], **first[1])[-1].audience == ("staff",)


@pytest.mark.parametrize("now", [START + timedelta(hours=1), START - timedelta(hours=1)])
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
def test_a_question_that_turns_private_stops_being_public_whatever_the_clocks(name, body, now):
    hook = Hook(now=now).ask()
    hook.send("topic_edited", topic=topic(title="Edited"))
    assert hook.thread.is_public
    hook.send(name, **body)
    assert not hook.ask().thread.is_public


def test_imported_topics_are_withdrawn_with_their_category(tmp_path):
    hook = Hook()
    views = {
        "7.json": topic_view(post(1, 1)),
        "8.json": topic_view(post(1, 1, topic_id=8), category_id=5),
    }
    paths = write(tmp_path, {name: json.dumps(view) for name, view in views.items()})
    hook.events += convert(paths, notes=hook.notes)[0]
    hook.send("category_updated", category=category("staff"))
    assert [thread.is_public for thread in threads(hook.events).values()] == [False, True]


def test_the_forum_is_asked_who_may_read_a_category():
    with serving() as forum:
        anonymous, keyed, revoked = (
            DiscourseClient(forum.url, key, "system") for key in ("", KEY, "old")
        )
        hook = Hook(public=(), look_up=anonymous.category).ask()
        assert (hook.thread.is_public, forum.requests) == (True, ["/c/4/show.json"])
        hook.now, hook.look_up = hook.now + timedelta(hours=1), revoked.category
        hook.send("post_created", post=post(1, 1, topic_id=8))
        assert hook.thread.is_public
        forum.restricted[4], hook.look_up = ["staff"], anonymous.category
        hook.send("post_created", post=post(1, 1, topic_id=9))
        assert not any(thread.is_public for thread in threads(hook.events).values())
        assert Hook(look_up=keyed.category).ask().thread.question.audience == ("staff",)


def test_people_are_named_grouped_suspended_and_erased():
    hook = Hook()
    user = {"id": 3, "username": "u3", "email": "u3@example.org", "groups": [{"name": "staff"}]}
    (event,) = hook.send("user_updated", user=user)
    assert (event.name, event.groups, event.suspended) == ("u3", ("staff",), False)
    assert hook.send("user_suspended", user=user)[0].suspended
    assert hook.send("user_updated", user=user | {"suspended_till": at(999)})[0].suspended
    assert hook.send("user_unsuspended", user=user)[0].suspended is False
    assert hook.send("user_removed_from_group", group_user={"user_id": 3})[0].groups == ()
    assert type_of(hook.send("user_destroyed", user=user)[0]) == "erase"
    hook.send("post_created", post=post(2, 3, cooked='<a href="mailto:u3@example.org">me</a>'))
    assert b"@" not in b"".join(map(encode_event, hook.events))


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
    | {f"user_{verb}": "user" for verb in USER_EVENTS}
    | {"topic_closed_status_updated": "close question", "user_destroyed": "erase"},
    "discourse-fedora": BOTH
    | {"post_created": "user answer", "post_edited": "user answer"}
    | {"post_destroyed": "question", "post_recovered": "user answer"},
}


@needs_samples
@pytest.mark.parametrize("folder", EXPECTED)
def test_real_bodies(folder):
    found = {}
    for path in (SAMPLES / "webhooks" / folder).glob("*.body.json"):
        name = path.name.partition(".")[0]
        events = Hook(public=()).send(name, **json.loads(path.read_text()))
        assert all(question.audience == NOBODY for question in of_type(events, "question"))
        assert b"example.invalid" not in b"".join(map(encode_event, events))
        found[name] = " ".join(map(type_of, events))
    assert {name: kinds for name, kinds in found.items() if kinds} == EXPECTED[folder]


def test_a_retried_edit_cannot_undo_a_move_out_of_sight():
    hook = Hook().ask()
    hook.send("topic_edited", topic=topic() | {"category_id": 9})
    hook.send("topic_edited", topic=topic())
    assert not hook.thread.is_public
    hook.send("post_edited", post=post(1, 1, updated_at=(hook.now + timedelta(1)).isoformat()))
    assert hook.thread.is_public
