from datetime import timedelta

import pytest

from askwho.shared.contracts.events import parse_event
from askwho.shared.time_units import DAY
from tests.services.connectors.discourse.hook import category, post
from tests.services.connectors.discourse.mock_forum import GROUPS, user
from tests.services.connectors.fixtures import at

MERGED = {"email": f"user2_{'ab' * 16}@no-email.invalid"}


def membership(group, number=1, user_id=3):
    return {"user_id": user_id, "group_id": GROUPS[group], "id": number, "created_at": at(number)}


@pytest.fixture(params=["no forum", "forum", "outage"])
def any_hook(request):
    hook = request.getfixturevalue("hook" if request.param == "no forum" else "asking")
    if hook.mock:
        hook.mock.is_down = request.param == "outage"
    return hook


def test_a_retried_login_undoes_neither_a_suspension_nor_a_removal(any_hook):
    login = user(3, "staff", "legal", last_seen_at=at(0))
    if any_hook.mock:
        any_hook.mock.users[3] = user(3, "staff", suspended_till=at(9**7))
    any_hook.send("user_logged_in", user=login)
    any_hook.send("user_suspended", user=login)
    any_hook.send("user_removed_from_group", group_user=membership("legal"))
    for delay in (60, DAY):
        any_hook.store.wait(delay)
        any_hook.send("user_logged_in", user=login)
        member = any_hook.store.member(3)
        assert (member.suspended, member.groups) == (True, ("staff",))


def test_a_record_from_after_a_suspension_ends_it(hook):
    hook.send("user_suspended", user=user(3))
    hook.store.wait(DAY)
    hook.send("user_logged_in", user=user(3, last_seen_at=hook.store.now))
    assert not hook.store.member(3).suspended


def test_a_suspension_runs_out_by_itself(hook):
    hook.send("user_suspended", user=user(3, suspended_till=hook.store.now + timedelta(days=1)))
    assert (hook.recheck(), hook.store.member(3).suspended) == (["suspension/3"], True)
    assert (hook.recheck(DAY), hook.store.member(3).suspended) == ([], False)


def test_a_retried_unsuspension_does_not_end_a_later_suspension(hook):
    states = []
    for name in ("user_suspended", "user_unsuspended") * 2:
        hook.send(name, user=user(3))
        states.append(hook.store.member(3).suspended)
    assert states == [True, False, True, True]


def test_the_forum_settles_a_doubt_once_it_is_back(asking, forum):
    asking.send("user_suspended", user=user(3))
    forum.users[3], forum.is_down = user(3), True
    asking.send("user_unsuspended", user=user(3))
    assert (asking.recheck(), asking.store.member(3).suspended) == (["person/3"], True)
    forum.is_down = False
    assert (asking.recheck(), asking.store.member(3).suspended) == ([], False)
    asking.send("user_suspended", user=user(3))
    assert not asking.store.member(3).suspended


def test_a_login_leaves_an_operators_suspension_alone(hook):
    hook.store.accept([parse_event({"type": "user", "user_id": "3", "suspended": True})])
    hook.send("user_logged_in", user=user(3, last_seen_at=hook.store.now))
    assert hook.store.member(3).suspended


def test_groups_change_one_at_a_time_in_any_order(hook):
    hook.send("category_created", category=category("legal", "members"))
    hook.send("user_logged_in", user=user(3, "staff"))
    steps = [
        ("user_added_to_group", membership("legal", 1), {"staff", "legal"}),
        ("user_removed_from_group", membership("legal", 1), {"staff"}),
        ("user_added_to_group", membership("legal", 1), {"staff"}),
        ("user_added_to_group", membership("legal", 2), {"staff", "legal"}),
        ("user_removed_from_group", membership("legal", 1), {"staff", "legal"}),
        ("user_removed_from_group", membership("members", 3), {"staff", "legal"}),
        ("user_added_to_group", membership("members", 3), {"staff", "legal"}),
    ]
    for name, change, groups in steps:
        hook.send(name, group_user=change)
        assert set(hook.store.member(3).groups) == groups
    hook.send("user_logged_in", user=user(3, "staff", last_seen_at=at(0)))
    assert set(hook.store.member(3).groups) == {"staff", "legal"}


def test_a_group_whose_name_is_unknown_is_asked_for(asking):
    asking.send("user_added_to_group", group_user=membership("legal"))
    assert asking.store.member(3).groups == ("legal",)


def test_without_a_forum_a_membership_waits_for_its_groups_name(hook):
    hook.send("user_added_to_group", group_user=membership("legal"))
    hook.send("group_updated", group={"id": GROUPS["legal"], "name": "legal"})
    assert hook.store.member(3).groups == ("legal",)
    hook.send("group_destroyed", group={"id": GROUPS["legal"], "name": "legal"})
    assert hook.store.member(3).groups == ()


def test_leaving_an_unknown_group_ends_those_that_it_could_be(hook):
    hook.store.accept([parse_event({"type": "user", "user_id": "3", "groups": ["staff", "legal"]})])
    hook.send("category_created", category=category("staff"))
    hook.send("user_removed_from_group", group_user=membership("legal"))
    assert hook.store.member(3).groups == ("staff",)


def test_the_members_of_a_categorys_group_are_read_before_its_first_question(asking, forum):
    forum.restricted[9], forum.users[3] = ["legal"], user(3, "legal")
    asking.ask(category_id=9).ask(8, category_id=9)
    assert asking.store.member(3).may_see(asking.audience())
    assert forum.requests.count("/groups/legal/members.json") == 1


def test_a_renamed_group_keeps_its_readers_and_its_old_name_gains_none(hook):
    hook.send("user_logged_in", user=user(3, "legal"))
    hook.send("user_logged_in", user=user(4, groups=[{"id": 99, "name": "legal"}]))
    renamed = {"group_permissions": [{"group_id": GROUPS["legal"], "group_name": "law"}]}
    hook.send("category_created", category=category("legal") | renamed)
    audience = hook.ask().audience()
    assert [hook.store.member(i).may_see(audience) for i in (3, 4)] == [True, False]


def test_a_retry_does_not_undo_a_rename_and_a_username_has_one_holder(any_hook):
    if any_hook.mock:
        any_hook.mock.users = {2: user(2, username="new"), 3: user(3, username="user2")}
    any_hook.send("user_logged_in", user=user(2))
    any_hook.send("user_updated", user=user(2, username="new"))
    any_hook.send("user_updated", user=user(3, username="user2"))
    for name in ("user_logged_in", "user_updated"):
        any_hook.send(name, user=user(2))
    any_hook.send("post_created", post=post(2, 2))
    assert [any_hook.store.member(i).accounts.discourse for i in (2, 3)] == ["new", "user2"]


def test_a_username_that_is_taken_over_is_taken_from_its_old_holder(hook):
    hook.send("post_created", post=post(2, 2))
    hook.send("user_created", user=user(3, username="USER2", email="three@example.org"))
    assert [hook.store.member(i).accounts.discourse for i in (2, 3)] == ["", "USER2"]
    assert "example.org" not in hook.store.everything()


@pytest.mark.parametrize("name", ["user_logged_in", "user_updated", "user_created"])
def test_a_retry_does_not_give_back_a_username_that_was_taken_over(any_hook, name):
    old = user(2, last_seen_at=any_hook.store.now + timedelta(seconds=30))
    any_hook.send("user_logged_in", user=user(2))
    any_hook.store.wait(60)
    if any_hook.mock:
        any_hook.mock.users = {2: user(2, username="new"), 9: user(9, username="user2")}
    any_hook.send("user_created", user=user(9, username="user2"))
    any_hook.send(name, user=old)
    own = "new" if any_hook.mock and not any_hook.mock.is_down else ""
    assert [any_hook.store.member(i).accounts.discourse for i in (2, 9)] == [own, "user2"]


def posts_by_two(hook):
    """User 2, who has opted out, answers in eight topics and asks in one."""
    hook.store.accept([parse_event({"type": "user", "user_id": "2", "opted_out": True})])
    for topic_id in range(1, 9):
        hook.ask(topic_id).reply(2, 2, topic_id)
    if hook.mock:
        hook.mock.add(post(1, 2, 9))
    hook.send("post_created", post=post(1, 2, 9))


def merge_on_forum(forum):
    for topic_id in forum.topics:
        for each in forum.posts(topic_id):
            each["user_id"] = 5 if each["user_id"] == 2 else each["user_id"]


def assert_merged(store):
    assert [store.thread(topic_id).answerers for topic_id in range(1, 9)] == [{"5"}] * 8
    assert (store.thread(9).asker, store.thread(9).is_public) == ("5", True)
    assert (store.member(5).opted_out, store.notes.journal("default").is_erased("2")) == (
        True,
        True,
    )


@pytest.mark.parametrize("sign", [MERGED, {}])
def test_a_merge_gives_the_posts_and_the_opt_out_to_the_survivor(asking, forum, sign):
    posts_by_two(asking)
    merge_on_forum(forum)
    forum.requests.clear()
    asking.send("user_destroyed", user=user(2, **sign))
    asking.send("post_edited", post=post(2, 2, 1, updated_at=at(3)))
    assert_merged(asking.store)
    assert len(forum.requests) <= 5


def test_a_merge_waits_for_the_forum(asking, forum):
    posts_by_two(asking)
    merge_on_forum(forum)
    forum.is_down = True
    asking.send("user_destroyed", user=user(2, **MERGED))
    assert (asking.recheck(), asking.store.member(2).suspended) == (["merge/2"], True)
    forum.is_down = False
    assert asking.recheck() == []
    assert_merged(asking.store)


@pytest.mark.parametrize("step", [1, -1])
def test_without_a_forum_one_edit_shows_the_survivor(hook, step):
    posts_by_two(hook)
    deliveries = [
        ("post_edited", {"post": post(2, 5, 1)}),
        ("user_destroyed", {"user": user(2, **MERGED)}),
    ]
    for name, body in deliveries[::step]:
        hook.send(name, **body)
    assert hook.recheck() == []
    assert_merged(hook.store)


@pytest.mark.parametrize("name", ["user_destroyed", "user_anonymized"])
def test_a_deleted_or_anonymised_person_is_erased(any_hook, name):
    posts_by_two(any_hook)
    any_hook.send(name, user=user(2, email="two@example.org"))
    assert (any_hook.store.thread(1).answers, any_hook.store.thread(9).deleted) == ({}, True)
    assert any_hook.recheck() == [] or any_hook.mock.is_down
