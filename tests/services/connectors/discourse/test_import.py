"""`import URL`, which compares the forum with a deployment's journal."""

import pytest

from askwho import Recommender
from askwho.services.connectors.erasure import erase_from_cache
from askwho.shared.contracts.events import parse_event
from tests.services.connectors.discourse.hook import Hook, category, post
from tests.services.connectors.discourse.mock_forum import KEY, serving, user
from tests.services.connectors.fixtures import at, convert, threads, topic


@pytest.fixture(autouse=True)
def topics(forum):
    for topic_id in (7, 8):
        forum.add(post(1, 1, topic_id), post(2, 2, topic_id, cooked="what two wrote"))


def cached(tmp_path):
    return b"".join(path.read_bytes() for path in tmp_path.glob("cache/askwho/*"))


def send(store, **event):
    store.accept([parse_event(event)])


def test_an_import_leaves_no_text_in_the_cache_and_still_fetches_only_changes(asking, tmp_path):
    asking.import_forum()
    assert not any(text in cached(tmp_path) for text in (b"two wrote", b"Topic 7", b"user2"))
    assert (asking.import_forum().up_to_date, asking.mock.fetched()) == (2, [])
    asking.mock.add(*asking.mock.posts(8), post(3, 3, 8))
    asking.import_forum()
    assert (asking.mock.fetched(), asking.store.thread(8).answerers) == ([8], {"2", "3"})


def test_what_a_deployment_lacks_is_fetched_again(asking, forum, new_store):
    asking.import_forum()
    other = Hook(new_store(), forum, KEY)
    events, _ = convert([forum.url], other.given, notes=other.store.notes)
    other.store.accept(events[:5], history=True)  # as if it were killed while loading
    other.import_forum()
    assert [other.store.thread(i).answerers for i in (7, 8)] == [{"2"}, {"2"}]
    assert len(threads(convert([forum.url], other.given)[0])) == 2


def test_erasure_reaches_the_cache_that_convert_wrote_for_good(asking, forum, tmp_path):
    convert([forum.url])
    assert b"two wrote" in cached(tmp_path)
    erase_from_cache(asking.store.notes, "default", "2")
    assert b"two wrote" not in cached(tmp_path)
    # They may be another forum's user 2, so what is read stays whole.
    assert threads(convert([forum.url])[0])["7"].answerers == {"2"}
    assert b"two wrote" not in cached(tmp_path)


def test_an_erase_event_reaches_the_cache(forum, tmp_path):
    convert([forum.url])
    with Recommender(database=str(tmp_path / "erasing.db"), model="tags") as recommender:
        assert b"two wrote" in cached(tmp_path)
        recommender.route([{"type": "erase", "user_id": "2"}])
    assert b"two wrote" not in cached(tmp_path)


def test_an_import_that_fails_does_not_store_an_erased_persons_text(asking, forum, tmp_path):
    send(asking.store, type="erase", user_id="2")
    forum.faults["/t/8.json"] = [(503, {}, {})] * 10
    with pytest.raises(Exception, match="503"):
        asking.import_forum()
    assert b"two wrote" not in cached(tmp_path)
    asking.import_forum()
    asking.import_forum()
    assert "two wrote" not in asking.store.everything()
    assert (forum.fetched(), asking.thread.is_public) == ([], True)


def test_erasure_removes_the_notes_about_a_person(asking):
    asking.send("user_suspended", user=user(31337, "staff", suspended_till=at(9**7)))
    send(asking.store, type="erase", user_id="31337")
    erase_from_cache(asking.store.notes, "default", "31337")
    asking.send("user_logged_in", user=user(31337, "staff"))
    assert "31337" not in repr(asking.store.notes.find("default", ""))


@pytest.mark.parametrize("target", [7, 8])
def test_a_reply_that_was_missing_comes_back_wherever_it_now_is(asking, forum, target):
    asking.import_forum()
    reply = forum.posts(7)[1]
    forum.add(post(1, 1))
    asking.import_forum()
    assert asking.thread.answers == {}
    forum.add(*forum.posts(target), reply | {"topic_id": target, "post_number": 3})
    asking.import_forum()
    assert asking.store.thread(target).answers["7002"].body == "what two wrote"
    asking.import_forum()
    assert forum.fetched() == []


def test_moves_merges_renames_and_unlikes_are_caught_up(asking, forum):
    forum.posts(7)[1]["actions_summary"] = [{"id": 2, "count": 2}]
    forum.add(post(1, 1, 9), post(2, 5, 9))
    asking.import_forum()
    moved = forum.posts(7)[1] | {"topic_id": 8, "actions_summary": [{"id": 2, "count": 1}]}
    forum.add(post(1, 1))
    forum.add(*forum.posts(8), moved)
    forum.posts(9)[1] |= {"user_id": 6, "username": "user6"}
    asking.import_forum()
    assert (asking.thread.answers, asking.store.thread(9).answerers) == ({}, {"6"})
    assert asking.store.thread(8).scores == {"7002": 1}
    forum.posts(9)[1]["username"] = "renamed"
    asking.import_forum()
    assert (forum.fetched(), asking.store.member(6).accounts.discourse) == ([], "renamed")


def test_what_went_while_webhooks_were_missed_is_found_without_a_cache(asking, forum):
    asking.ask(9).ask(10).reply(2, 2, 10)
    del forum.topics[9]
    forum.add(post(1, 1, 10))
    asking.import_forum()
    assert (asking.store.thread(9).is_blank, asking.store.thread(10).answers) == (True, {})
    forum.add(post(1, 1, 9))
    asking.import_forum()
    assert asking.store.thread(9).is_public


def test_an_operators_deletion_and_restriction_survive_an_import(asking):
    asking.import_forum()
    send(asking.store, type="delete", question_id="7", answer_id="7002")
    send(asking.store, type="question", question_id="8", audience=["legal"])
    asking.import_forum()
    assert (asking.thread.answers, asking.audience(8)) == ({}, ("legal",))


def test_memberships_are_imported_and_kept_current(asking, forum):
    forum.topics[8]["category_id"], forum.restricted[9] = 9, ["legal"]
    forum.users = {i: user(i, "legal") for i in (2, 3, 4)}
    asking.import_forum()
    assert [asking.store.member(i).groups for i in (1, 2, 4)] == [(), ("legal",), ("legal",)]
    assert asking.store.member(4).accounts.discourse == "user4"
    forum.users[2] = user(2, "members")
    asking.import_forum()
    assert [asking.store.member(i).groups for i in (2, 4)] == [("members",), ("legal",)]
    forum.lacks = ("/groups",)
    asking.import_forum()
    assert asking.store.member(4).groups == ("legal",)


def test_a_cached_username_does_not_undo_a_rename_or_a_takeover(asking, forum):
    convert([forum.url], asking.given)
    asking.send("user_updated", user=user(3, username="User2"))
    events = convert([forum.url], asking.given, notes=asking.store.notes)[0]
    asking.store.accept(events, history=True)
    assert [asking.store.member(i).accounts.discourse for i in (2, 3)] == ["", "User2"]


def test_a_suspension_that_an_import_found_ends_with_a_later_one(asking, forum):
    forum.posts(8)[1]["user_suspended"] = True
    asking.import_forum()
    assert asking.store.member(2).suspended
    forum.add(post(1, 1, 9), post(2, 2, 9))
    asking.import_forum()
    assert not asking.store.member(2).suspended


def test_no_scrap_of_dropped_text_stays_in_a_large_cache(asking, forum, tmp_path):
    for topic_id in range(10, 160):
        text = "what two wrote " * (topic_id * 37 % 300)
        forum.add(post(1, 1, topic_id), post(2, 2 + topic_id % 2, topic_id, cooked=text))
        if topic_id % 2:
            forum.posts(topic_id)[1]["cooked"] = text.replace("two", "three")
    convert([forum.url])
    erase_from_cache(asking.store.notes, "default", "2")
    assert (b"two wrote" in cached(tmp_path), b"three wrote" in cached(tmp_path)) == (False, True)


@pytest.mark.parametrize("key", ["", KEY])
def test_an_import_that_cannot_see_a_categorys_groups_keeps_those_of_a_webhook(store, forum, key):
    hook = Hook(store, forum, key)
    hook.import_forum()
    forum.restricted[4], forum.lacks = ["legal"], ("/c/",)
    hook.send("category_updated", category=category("legal"))
    hook.import_forum()
    assert (hook.audience(), hook.thread.question.title) == (("legal",), "Topic 7")


@pytest.mark.parametrize("shown_by", ["record", "post"])
@pytest.mark.parametrize("field", ["suspended_till", "silenced_till"])
def test_an_import_ends_a_suspension_that_came_by_webhook(asking, forum, shown_by, field):
    forum.users[2] = user(2, **{field: at(9**7)})
    forum.posts(7)[1]["user_suspended"] = forum.posts(8)[1]["user_suspended"] = "sus" in field
    asking.send("user_updated", user=forum.users[2])
    asking.import_forum()
    assert asking.store.member(2).suspended
    forum.users = {2: user(2)} if shown_by == "record" else {}
    if shown_by == "post":
        forum.add(post(1, 1, 9), post(2, 2, 9))
    asking.import_forum()
    # No post shows whether its author is silenced.
    assert asking.store.member(2).suspended is ((shown_by, field) == ("post", "silenced_till"))


def test_an_import_drops_the_text_of_every_readers_cache_and_of_no_other_forum(asking, tmp_path):
    convert([asking.mock.url])
    convert([asking.mock.url], asking.given | {"discourse_api_user": "other"})
    with serving() as other:
        other.add(post(1, 1, cooked="another forum's"))
        convert([other.url])
    asking.import_forum()
    assert (b"two wrote" in cached(tmp_path), b"another forum" in cached(tmp_path)) == (False, True)


def test_a_deletions_webhook_reaches_the_cache_of_an_import_that_failed(asking, forum, tmp_path):
    forum.add(post(1, 1, 9))
    forum.faults["/t/9.json"] = [(503, {}, {})] * 10
    with pytest.raises(Exception, match="503"):
        asking.import_forum()
    asking.send("topic_destroyed", topic=topic())
    assert (b"Topic 7" in cached(tmp_path), b"two wrote" in cached(tmp_path)) == (False, True)
    asking.send("post_destroyed", post=post(2, 2, 8))
    assert b"two wrote" not in cached(tmp_path)
