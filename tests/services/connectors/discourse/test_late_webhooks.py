"""A topic's webhook comes after changes that it doesn't show."""

from datetime import timedelta

import pytest

from askwho.shared.contracts.events import NOBODY
from askwho.shared.time_units import DAY
from tests.services.connectors.discourse.hook import Hook, post
from tests.services.connectors.discourse.mock_forum import KEY
from tests.services.connectors.fixtures import of_type, topic


def create_late(hook, is_paired=True):
    times = {"created_at": hook.store.now - timedelta(minutes=30)}
    parts = {"topic": topic(**times), "post": post(1, 1, **times)}
    if is_paired:
        return hook.send("post_created", **parts)
    return [e for part, body in parts.items() for e in hook.send(f"{part}_created", **{part: body})]


@pytest.mark.parametrize("is_paired", [True, False])
@pytest.mark.parametrize("key", ["", KEY])
@pytest.mark.parametrize("fate", ["moved", "deleted", "imported and moved"])
def test_a_late_creation_of_a_topic_that_has_gone_is_never_public(
    store, forum, fate, key, is_paired
):
    hook = Hook(store, forum, key)
    forum.add(post(1, 1, 8))
    if fate != "deleted":
        forum.add(post(1, 1))
    if fate == "imported and moved":
        hook.import_forum()
    if fate != "deleted":
        forum.restricted[9], forum.topics[7]["category_id"] = ["legal"], 9
    audience = ("legal",) if key and fate != "deleted" else NOBODY
    assert {each.audience for each in of_type(create_late(hook, is_paired), "question")} == {
        audience
    }


@pytest.mark.parametrize("key", ["", KEY])
@pytest.mark.parametrize("login_required", [False, True])
def test_a_late_creation_of_a_topic_that_stands_is_public(store, forum, key, login_required):
    hook = Hook(store, forum, key)
    forum.add(post(1, 1))
    hook.send("category_created", category={"id": 4, "read_restricted": False})
    forum.login_required = login_required
    create_late(hook)
    assert (hook.thread.is_public, hook.thread.question.body) == (True, "<p>Text 1</p>")


def test_a_late_creation_waits_for_the_forum(asking, forum):
    asking.ask(8)
    forum.add(post(1, 1))
    forum.is_down = True
    create_late(asking)
    assert asking.audience() == NOBODY
    forum.is_down = False
    assert (asking.recheck(), asking.audience()) == ([], ())


@pytest.fixture(params=["hook", "asking"])
def unanswered(request):
    """A question on a forum that can't be asked, or that has gone down."""
    hook = request.getfixturevalue(request.param).ask()
    if hook.mock:
        hook.mock.is_down = True
    return hook


@pytest.mark.parametrize("states", [(True, True, False), (True, False, True, False)])
def test_a_retried_reopening_does_not_undo_the_close_that_followed(unanswered, states):
    for closed in states:
        unanswered.send("topic_closed_status_updated", topic=topic(closed=closed))
    assert unanswered.thread.closed
    unanswered.store.wait(DAY)
    unanswered.send("topic_closed_status_updated", topic=topic(closed=False))
    assert not unanswered.thread.closed


def test_a_retried_recovery_does_not_undo_the_close_that_followed(unanswered):
    unanswered.send("topic_destroyed", topic=topic())
    unanswered.send("topic_recovered", topic=topic())
    unanswered.send("topic_closed_status_updated", topic=topic(closed=True))
    unanswered.send("topic_recovered", topic=topic())
    assert unanswered.thread.closed


@pytest.mark.parametrize("retry", ["topic_edited", "topic_closed_status_updated"])
@pytest.mark.parametrize("edit", ["topic_edited", "post_edited"])
def test_a_retry_does_not_bring_back_a_title_that_was_edited_away(unanswered, edit, retry):
    edited = post(1, 1, topic_title="New", updated_at=unanswered.store.now)
    unanswered.send(edit, topic=topic(title="New") if edit == "topic_edited" else None, post=edited)
    unanswered.send(retry, topic=topic())
    assert unanswered.thread.question.title == "New"


def test_the_forum_says_whether_a_former_title_is_back(asking, forum):
    asking.ask()
    for title in ("New", "Topic 7"):
        forum.topics[7]["title"] = title
        asking.send("topic_edited", topic=topic(title=title))
        asking.send("topic_closed_status_updated", topic=topic())
        assert asking.thread.question.title == title
