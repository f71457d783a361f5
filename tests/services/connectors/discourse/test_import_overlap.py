"""The forum changes, and its webhooks come, while an import is under way."""

import pytest

from askwho.services.connectors.erasure import erase_from_cache
from askwho.shared.contracts.events import NOBODY
from tests.services.connectors.discourse.hook import Hook, category, post
from tests.services.connectors.discourse.mock_forum import KEY
from tests.services.connectors.fixtures import convert, of_type, topic


@pytest.fixture(autouse=True)
def topics(forum):
    """A crawl reads 7, 8 and 9, in that order."""
    for topic_id, category_id in [(7, 4), (8, 5), (9, 4)]:
        forum.add(post(1, 1, topic_id), category_id=category_id)


def restrict(hook):
    hook.mock.restricted[4] = ["legal"]
    hook.send("category_updated", category=category("legal"))


@pytest.mark.parametrize("is_known", [False, True])
def test_a_restriction_holds_for_topics_read_before_it_and_after(asking, forum, is_known):
    if is_known:
        asking.import_forum()
        for topic_id in (7, 8, 9):
            forum.add(*forum.posts(topic_id), post(2, 2, topic_id))
    forum.before["/t/8.json"] = lambda: restrict(asking)
    start = len(asking.store.events)
    asking.import_forum()
    assert [asking.audience(i) for i in (7, 8, 9)] == [("legal",), (), ("legal",)]
    questions = of_type(asking.store.events[start:], "question")
    assert {each.question_id for each in questions if not each.audience} == {"8"}


def test_without_a_key_or_a_webhook_the_restriction_holds_too(store, forum):
    hook = Hook(store, forum)
    forum.before["/t/8.json"] = lambda: forum.restricted.update({4: ["legal"]})
    hook.import_forum()
    assert [hook.audience(i) for i in (7, 8)] == [NOBODY, ()]
    forum.restricted.clear()
    hook.import_forum()
    assert hook.audience() == ()


@pytest.mark.parametrize("key", ["", KEY])
def test_a_restriction_between_reading_and_loading_holds(store, forum, key):
    hook = Hook(store, forum, key)
    events, _ = convert([forum.url], hook.given, notes=store.notes)
    restrict(hook)
    store.accept(events, history=True)
    assert [hook.audience(i) for i in (7, 8)] == [("legal",), ()]


def test_a_topic_that_moves_after_its_first_download_stays_restricted(asking, forum):
    def move():
        forum.restricted[6], forum.topics[7]["category_id"] = ["legal"], 6
        asking.send("topic_edited", topic=topic(category_id=6))

    forum.before["/t/8.json"] = move
    asking.import_forum()
    assert asking.audience() == ("legal",)


def test_a_topic_that_visitors_are_refused_is_not_public_whatever_its_category(asking, forum):
    forum.hidden_topics = {7, 10}
    asking.import_forum()
    forum.add(post(1, 1, 10))
    asking.send("topic_edited", topic=topic(10))
    assert [asking.audience(i) for i in (7, 9, 10)] == [NOBODY, (), NOBODY]


def test_a_category_that_an_import_found_public_can_be_restricted_again(asking, forum):
    restrict(asking)
    forum.restricted.clear()
    asking.import_forum()
    restrict(asking)
    assert asking.audience() == ("legal",)


def test_an_erasure_costs_the_import_no_topic(asking, forum):
    forum.add(post(1, 1), post(2, 2), post(3, 3))
    forum.before["/t/8.json"] = lambda: erase_from_cache(asking.store.notes, "default", "2")
    asking.import_forum()
    assert "3" in asking.thread.answerers
