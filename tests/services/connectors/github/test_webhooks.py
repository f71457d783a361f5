import json
from uuid import uuid1, uuid4

import msgspec
import pytest

from askwho.services.connectors.core.note_cache import NoteCache
from askwho.services.connectors.github.delivery import WebhookDelivery
from askwho.services.connectors.github.payloads import GitHubPayload
from askwho.services.connectors.github.webhooks import translate
from askwho.shared.contracts.events import parse_event, type_of
from tests.services.connectors.fixtures import SAMPLES, at, needs_samples

PUBLIC = {"id": 1, "full_name": "org/open", "private": False}
PRIVATE = {"id": 2, "full_name": "org/inner", "private": True}


def account(number, **fields):
    return {"id": number, "login": f"user{number}", "type": "User", **fields}


def discussion(**fields):
    times = {"created_at": at(0), "updated_at": at(0)}
    text = {"title": "Why?", "body": "Mail me@example.org", "category": {"is_answerable": True}}
    return {"id": 7, "user": account(1), **times, **text, **fields}


def comment(number, **fields):
    times = {"created_at": at(1), "updated_at": at(1)}
    return {"id": number, "user": account(number), "body": "Because.", **times, **fields}


class Hook:
    def __init__(self, store):
        self.store, self.events = store, store.events

    def send(self, name, action, delivery_id=None, /, **body):
        body = {"action": action, "repository": PUBLIC, "discussion": discussion(), **body}
        notes = NoteCache(self.store.notes, "default")
        delivery = WebhookDelivery(notes, self.store.now, str(delivery_id or uuid4()))
        self.store.accept(translate(name, msgspec.convert(body, GitHubPayload), delivery))
        notes.commit()
        return self.store.thread("github-7")


@pytest.fixture
def hook(store):
    return Hook(store)


def test_a_discussion_and_its_labels_within_one_second(hook):
    hook.send("discussion", "created")
    for action, name in [("labeled", "a"), ("labeled", "b"), ("labeled", "c"), ("unlabeled", "a")]:
        thread = hook.send("discussion", action, label={"name": name})
    assert (thread.question.tags, thread.question.body) == (("b", "c"), "Mail [e-mail]")
    assert (thread.asker, thread.is_public, thread.closed) == ("github-1", True, False)
    assert (hook.events[0].name, hook.events[0].accounts.github) == ("@user1", "user1")


def test_a_late_delivery_does_not_undo_an_edit(hook):
    hook.send("discussion", "edited", discussion=discussion(title="New", updated_at=at(5)))
    assert hook.send("discussion", "created").question.title == "New"


def test_comments_replies_and_the_chosen_answer(hook):
    hook.send("discussion_comment", "created", comment=comment(2))
    hook.send("discussion_comment", "created", comment=comment(4, user=account(4, type="Bot")))
    hook.send("discussion_comment", "created", comment=comment(5, user=account(5, login="ghost")))
    thread = hook.send("discussion_comment", "created", comment=comment(3, parent_id=2))
    assert (thread.answerers, thread.commenters) == ({"github-2"}, {"github-3"})
    thread = hook.send("discussion", "answered", answer=comment(3, parent_id=2))
    assert (thread.accepted, thread.answerers) == ("github-3", {"github-2", "github-3"})
    assert hook.send("discussion", "unanswered", old_answer=comment(3)).accepted is None
    assert hook.send("discussion_comment", "deleted", comment=comment(2)).answerers == {"github-3"}
    assert hook.send("discussion", "deleted").deleted


def test_only_an_open_discussion_that_takes_answers_is_open(hook):
    chat = discussion(category={"is_answerable": False})
    assert hook.send("discussion", "created", discussion=chat).closed
    assert type_of(hook.events[0]) == "close"
    assert not hook.send("discussion", "category_changed").closed
    assert hook.send("discussion", "closed", discussion=discussion(state="closed")).closed
    assert not hook.send("discussion", "reopened").closed
    assert hook.send("discussion", "locked", discussion=discussion(locked=True)).closed


def test_a_private_repository_is_for_its_own_group(new_store):
    for repository in (PRIVATE, {"id": 2, "full_name": "org/inner"}):
        thread = Hook(new_store()).send("discussion", "created", repository=repository)
        assert thread.question.audience == ("org/inner",)


def test_a_repository_that_turns_private_takes_its_questions_along(new_store):
    for name, action in [("repository", "privatized"), ("discussion", "pinned")]:
        hook = Hook(new_store())
        assert hook.send("discussion", "created").is_public
        assert hook.send(name, action, repository=PRIVATE, discussion=discussion(id=8)).is_public
        turned = PUBLIC | {"private": True}
        assert not hook.send(name, action, repository=turned, discussion=discussion(id=8)).is_public


def test_a_transfer_takes_the_audience_of_its_destination(new_store):
    for new_id in (7, 8):
        hook = Hook(new_store())
        hook.send("discussion", "created")
        changes = {"new_discussion": discussion(id=new_id), "new_repository": PRIVATE}
        thread = hook.send("discussion", "transferred", changes=changes)
        assert (thread.is_public, thread.deleted) == (False, new_id != 7)
        assert hook.store.thread(f"github-{new_id}").question.audience == ("org/inner",)


def test_a_blocked_user_is_suspended(hook):
    for action in ("blocked", "unblocked"):
        hook.send("org_block", action, blocked_user=account(3))
    assert [(e.user_id, e.suspended) for e in hook.events] == [
        ("github-3", True),
        ("github-3", False),
    ]


def test_a_transfer_takes_the_answers_along(hook):
    hook.send("discussion", "created")
    hook.send("discussion", "answered", answer=comment(2))
    changes = {"new_discussion": discussion(id=8), "new_repository": PUBLIC | {"id": 3}}
    hook.send("discussion", "transferred", changes=changes)
    moved = hook.store.thread("github-8")
    assert (moved.answers["github-2"].body, moved.accepted) == ("Because.", "github-2")


def test_a_redelivery_from_before_a_transfer_does_not_bring_a_question_back_into_view(hook):
    hook.send("discussion", "created")
    changes = {"new_discussion": discussion(), "new_repository": PRIVATE}
    hook.send("discussion", "transferred", changes=changes)
    assert not hook.send("discussion", "edited").is_public


@pytest.mark.parametrize("is_dated", [False, True])
def test_questions_follow_their_repository_whatever_is_redelivered(hook, is_dated):
    def repository(minute, **fields):
        return PUBLIC | fields | ({"updated_at": at(minute)} if is_dated else {})

    hook.send("discussion", "created", repository=repository(0))
    publicized = uuid4()
    steps = [
        ("privatized", None, repository(1, private=True), ("org/open",)),
        ("publicized", publicized, repository(2), ()),
        ("privatized", None, repository(3, private=True), ("org/open",)),
        ("publicized", publicized, repository(2), ("org/open",)),
        ("transferred", None, repository(4, private=True, full_name="new/open"), ("new/open",)),
    ]
    for action, delivery_id, state, audience in steps:
        thread = hook.send("repository", action, delivery_id, repository=state)
        assert (thread.question.audience, thread.question.title) == (audience, "Why?")
    hook.send("discussion", "created", repository=repository(0), discussion=discussion(id=8))
    assert hook.store.thread("github-8").question.audience == ("new/open",)
    assert hook.send("repository", "deleted", repository=steps[-1][2]).is_blank


def test_notes_of_the_previous_release_still_work(hook):
    note = b'{"repository_id":1,"is_public":true,"deliveries":1,"labels":["a"]}'
    stored = {"github/repository/1": b"true", "github/discussion/github-7": note}
    hook.store.notes.put_many("default", stored)
    hook.store.accept([parse_event({"question_id": "github-7", "title": "Why?"}, "question")])
    assert not hook.send(
        "repository", "privatized", repository=PUBLIC | {"private": True}
    ).is_public


def test_a_redelivery_undoes_neither_a_block_nor_a_label_nor_a_rename(hook):
    unblocked, labeled = uuid1(node=1), uuid4()
    hook.send("org_block", "blocked", blocked_user=account(3))
    hook.send("org_block", "unblocked", unblocked, blocked_user=account(3))
    assert hook.store.member("github-3").suspended
    for action, delivery_id in [("labeled", labeled), ("unlabeled", None), ("labeled", labeled)]:
        thread = hook.send("discussion", action, delivery_id, label={"name": "a"})
    assert thread.question.tags == ()
    taker = comment(2, user=account(2, login="user1"))
    hook.send("discussion_comment", "created", comment=taker)
    hook.send("discussion", "created")
    assert [hook.store.member(f"github-{i}").accounts.github for i in (1, 2)] == ["", "user1"]


def test_a_reply_that_was_chosen_is_edited_as_an_answer(hook):
    hook.send("discussion", "answered", answer=comment(3, parent_id=2))
    edited = comment(3, parent_id=2, body="Redacted", updated_at=at(5))
    thread = hook.send("discussion_comment", "edited", comment=edited)
    assert thread.answers["github-3"].body == "Redacted"


def test_someone_who_loses_access_leaves_the_group(hook):
    groups = ["org/inner", "org/other", "else/where"]
    hook.store.accept([parse_event({"user_id": "github-3", "groups": groups}, "user")])
    hook.send("member", "removed", repository=PRIVATE, member=account(3))
    assert hook.store.member("github-3").groups == ("org/other", "else/where")
    left = {"membership": {"user": account(3)}, "organization": {"login": "org"}}
    hook.send("organization", "member_removed", **left)
    assert hook.store.member("github-3").groups == ("else/where",)


EXPECTED = {
    "discussion": {
        **dict.fromkeys(("edited", "labeled", "unlabeled"), "user question"),
        **dict.fromkeys(("created", "category_changed"), "close user question"),
        **dict.fromkeys(("locked", "unlocked"), "close"),
        "transferred": "delete close user question",
        "answered": "user answer accept",
        "unanswered": "accept",
        "pinned": "",
    },
    "discussion_comment": {"created": "user answer", "edited": "user answer", "deleted": "delete"},
}


@needs_samples
def test_real_bodies(new_store):
    found = {name: {} for name in EXPECTED}
    for path in (SAMPLES / "webhooks/github").glob("*/*.json"):
        hook, body = Hook(new_store()), json.loads(path.read_text())
        hook.send(path.parent.name, body["action"], **body)
        found[path.parent.name][body["action"]] = " ".join(map(type_of, hook.events))
    assert found == EXPECTED
