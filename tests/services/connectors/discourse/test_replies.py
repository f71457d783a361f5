import pytest

from tests.services.connectors.discourse.hook import post
from tests.services.connectors.fixtures import at


def notice(topic_id):
    raw = (
        f"A post was split to a new topic: [See /t/x/1](https://forum.example/t/2-ways/{topic_id})"
    )
    return post(50, 9, post_type=3, action_code="split_topic", raw=raw)


def like(hook, reply, user_id):
    hook.send("post_liked", like={"post": reply, "user": {"id": user_id}})


@pytest.mark.parametrize("updated_at", [at(2), at(30)])
def test_an_accept_and_a_delete_find_a_reply_that_was_moved(hook, updated_at):
    reply = hook.ask().ask(8).reply(2, 2)
    like(hook, reply, 5)
    moved = reply | {"topic_id": 8, "updated_at": updated_at}
    hook.send("accepted_solution", solved=moved)
    hook.send("post_created", post=reply)
    target = hook.store.thread(8)
    assert (hook.thread.answers, target.accepted, target.scores) == ({}, "7002", {"7002": 1})
    assert target.answerers == {"2"}
    hook.send("post_destroyed", post=moved)
    assert hook.store.thread(8).answers == {}


def test_a_split_makes_a_question_and_takes_its_replies_along(asking, forum):
    first, second = asking.ask().reply(2, 2), asking.reply(3, 3)
    forum.add(post(1, 1))
    forum.add(first | {"topic_id": 8, "post_number": 1}, second | {"topic_id": 8}, user_id=2)
    for _ in range(2):
        asking.send("post_created", post=notice(8))
        asking.send("post_created", post=first)
    split = asking.store.thread(8)
    assert (split.asker, split.question.body, split.is_public) == ("2", "<p>Text 2</p>", True)
    assert (asking.thread.answers, split.answerers, split.asked_live) == ({}, {"3"}, True)


def test_replies_that_were_moved_out_of_sight_go_also_after_an_outage(asking, forum):
    asking.ask().reply(2, 2)
    forum.add(post(1, 1))
    forum.is_down = True
    asking.send("post_created", post=notice(8) | {"post_type": 4})
    forum.is_down = False
    assert (asking.recheck(), asking.thread.answers) == ([], {})


def test_a_reply_in_an_unknown_topic_brings_its_question(asking, forum):
    forum.add(post(1, 1))
    asking.reply(2, 2)
    assert (asking.thread.is_public, asking.thread.answerers) == (True, {"2"})


@pytest.mark.parametrize(
    ("gone", "back"),
    [
        (("post_destroyed", {}), ("post_recovered", {})),
        (("post_edited", {"post_type": 4}), ("post_edited", {"updated_at": at(9)})),
        (("post_edited", {"hidden": True}), ("post_edited", {"updated_at": at(9)})),
    ],
)
def test_a_reply_comes_back_with_its_text_but_not_by_a_retry(hook, gone, back):
    reply = hook.ask().reply(2, 2)
    hook.send(gone[0], post=reply | gone[1])
    hook.send("post_created", post=reply)
    assert hook.thread.answers == {}
    hook.send(back[0], post=reply | back[1])
    assert hook.thread.answers["7002"].body == "<p>Text 2</p>"
    hook.send("post_destroyed", post=reply | back[1])
    hook.send(back[0], post=reply | back[1])
    assert hook.thread.answers == {}


def test_a_retried_deletion_does_not_undo_a_recovery(asking):
    reply = asking.ask().reply(2, 2)
    for name in ("post_destroyed", "post_recovered", "post_destroyed"):
        asking.send(name, post=reply)
    assert asking.thread.answerers == {"2"}


def test_a_retried_solution_is_put_right(asking):
    reply = asking.ask().reply(2, 2)
    for name in ("accepted_solution", "unaccepted_solution", "accepted_solution"):
        asking.send(name, solved=reply)
    assert (asking.recheck(), asking.thread.accepted) == ([], None)


def test_likes_add_to_imported_ones_and_a_withdrawn_one_is_noticed(asking, forum):
    reply = post(2, 2, actions_summary=[{"id": 2, "count": 2}])
    forum.add(post(1, 1), reply)
    asking.import_forum()
    forum.is_down = True
    like(asking, reply, 5)
    like(asking, reply, 5)
    assert asking.thread.scores == {"7002": 3}
    forum.is_down, reply["actions_summary"][0]["count"] = False, 1
    like(asking, reply, 6)
    assert asking.thread.scores == {"7002": 1}
