"""Who may read a question, as its topic and its category change."""

import pytest

from askwho.shared.contracts.events import NOBODY, parse_event
from tests.services.connectors.discourse.hook import Hook, category, post
from tests.services.connectors.discourse.mock_forum import KEY
from tests.services.connectors.fixtures import at, topic

AUDIENCES = {4: (), 8: ("staff",), 9: ("legal",)}


@pytest.fixture(autouse=True)
def categories(forum):
    forum.restricted = {8: ["staff"], 9: ["legal"]}


def move(hook, category_id):
    hook.mock.topics[7]["category_id"] = category_id
    hook.send("topic_edited", topic=topic(category_id=category_id))


@pytest.mark.parametrize(("source", "target"), [(8, 9), (8, 4), (4, 8)])
def test_a_moved_topic_gets_its_new_categorys_readers_whatever_is_retried(asking, source, target):
    move(asking.ask(category_id=source), target)
    assert asking.audience() == AUDIENCES[target]
    for name in ("topic_edited", "topic_created", "topic_closed_status_updated"):
        asking.send(name, topic=topic(category_id=source))
    asking.send("post_edited", post=post(1, 1, category_id=source, updated_at=at(2)))
    asking.send("post_created", post=post(2, 2, category_id=source))
    assert (asking.audience(), asking.thread.question.title) == (AUDIENCES[target], "Topic 7")


@pytest.mark.parametrize(("target", "meanwhile"), [(9, NOBODY), (4, ("staff",))])
def test_a_move_during_an_outage_stays_private_until_the_forum_is_back(asking, target, meanwhile):
    asking.ask(category_id=8).ask(8, category_id=target)
    asking.mock.is_down = True
    move(asking, target)
    assert (asking.recheck(), asking.audience()) == (["topic/7"], meanwhile)
    asking.mock.is_down = False
    assert (asking.recheck(), asking.audience()) == ([], AUDIENCES[target])


def test_without_a_forum_a_move_takes_the_old_readers_away_and_a_later_reply_settles_it(hook):
    for category_id, group in [(8, "staff"), (9, "legal")]:
        hook.send("category_created", category=category(group, category_id=category_id))
    hook.ask(category_id=8).send("topic_edited", topic=topic(category_id=9))
    assert hook.audience() == NOBODY
    hook.store.wait(60)
    hook.reply(2, 2, category_id=9, updated_at=hook.store.now)
    assert hook.audience() == ("legal",)


def test_a_question_asked_during_an_outage_gets_its_readers_and_tags_afterwards(asking, forum):
    forum.is_down = True
    assert asking.ask().audience() == NOBODY
    forum.is_down = False
    assert asking.recheck() == []
    assert (asking.audience(), asking.thread.question.tags) == ((), ("kafka",))


@pytest.mark.parametrize(
    "limit",
    [
        {"scopes": ("/posts",)},
        {"key_user": "robot"},
        {"key_user": "robot", "login_required": True},
        {"lacks": ("/c/",)},
        {"lacks": ("/c/", "/site")},
        {"lacks": ("/t/", "/tag")},
    ],
)
def test_a_public_question_is_public_whatever_the_key_and_the_forum_allow(asking, limit):
    vars(asking.mock).update(limit)
    assert asking.ask().audience() == ()
    assert asking.ask(8, category_id=8).audience(8) != ()


def test_public_questions_cost_few_requests_and_hardly_any_with_the_key(asking, forum):
    for topic_id in range(1, 21):
        asking.ask(topic_id).reply(2, 2, topic_id)
    assert (len(forum.requests), forum.keyed) == (2, ["/tag_groups.json"])


@pytest.mark.parametrize(("key", "lacks"), [(KEY, ()), ("", ()), ("", ("/tags",))])
def test_staff_only_tags_are_never_stored(store, forum, key, lacks):
    forum.hidden_tags, forum.lacks, tags = {"churn-risk"}, lacks, ["kafka", "churn-risk"]
    hook = Hook(store, forum, key).ask(tags=tags).ask(8, category_id=8, tags=tags)
    for _ in range(2):
        hook.send("topic_edited", topic=topic(tags=tags))
    assert hook.thread.question.tags == ("kafka",)
    assert "churn" not in store.everything()


def test_tags_that_cannot_be_checked_are_left_out(hook):
    assert hook.ask().thread.question.tags == ()


def test_questions_follow_their_category_and_a_retry_does_not_reopen_it(asking, forum):
    asking.ask()
    for groups in (["staff"], ["legal", "staff"], [], ["legal"]):
        forum.restricted = {4: groups} if groups else {}
        asking.send("category_updated", category=category(*groups))
        assert asking.audience() == tuple(groups)
    asking.send("category_updated", category=category())
    assert (asking.audience(), asking.thread.question.body) == (("legal",), "<p>Text 1</p>")


def test_without_a_forum_a_retry_does_not_reopen_a_category_either(hook):
    hook.ask().send("category_updated", category=category("staff"))
    for name in ("category_updated", "category_created"):
        hook.send(name, category=category())
    assert (hook.audience(), hook.ask(8).audience(8)) == (("staff",), ("staff",))


def test_questions_that_came_as_plain_events_follow_their_category_too(asking, forum):
    for topic_id, category_id in [(7, 4), (8, 5)]:
        forum.add(post(1, 1, topic_id), category_id=category_id)
        fields = {"question_id": topic_id, "title": "Why?", "url": f"{forum.url}/t/{topic_id}"}
        asking.store.accept([parse_event(fields, "question")], history=True)
    forum.restricted[4] = ["staff"]
    asking.send("category_updated", category=category("staff"))
    assert (asking.recheck(), asking.audience(7), asking.audience(8)) == ([], ("staff",), ())


@pytest.mark.parametrize(
    ("hide", "show", "fields"),
    [
        ("topic_destroyed", "topic_recovered", {"deleted_at": at(9)}),
        ("topic_visible_status_updated",) * 2 + ({"visible": False},),
        ("topic_edited", "topic_edited", {"archetype": "private_message"}),
    ],
)
def test_the_forum_decides_between_hiding_showing_and_their_retries(
    asking, forum, hide, show, fields
):
    asking.ask().reply(2, 2)
    view = forum.topics[7]
    hiding, showing = (hide, topic(**fields)), (show, topic())
    for is_public, deliveries in [(False, (hiding, showing)), (True, (showing, hiding))]:
        forum.topics[7] = view if is_public else view | fields
        for name, body in deliveries:
            asking.send(name, topic=body)
            assert asking.thread.is_public is is_public
    assert (asking.thread.answers["7002"].body, asking.thread.closed) == ("<p>Text 2</p>", False)


def test_notes_of_the_previous_release_still_work(asking, forum):
    stored = {
        "discourse/category/8": b'{"audience":["staff"],"checked_at":"2024-03-01T09:00:00Z"}',
        "discourse/topic/7": b'{"category_id":8,"audience":["staff"],"hidden":false,'
        b'"version":null}',
        "discourse/likes/7002": b'["0123abcd"]',
    }
    asking.store.notes.put_many("default", stored)
    asking.store.accept(
        [parse_event({"question_id": 7, "title": "?", "audience": ["staff"]}, "question")]
    )
    forum.add(post(1, 1), post(2, 2), category_id=9)
    del forum.restricted[8]
    asking.send("category_updated", category=category(category_id=8))
    assert asking.audience() == ("staff",)  # That release could have missed a move.
    asking.send("topic_edited", topic=topic(category_id=9))
    assert asking.audience() == ("legal",)
    assert asking.send("post_liked", like={"post": post(2, 2), "user": {"id": 3}})
