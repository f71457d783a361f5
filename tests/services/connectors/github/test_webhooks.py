import json
from datetime import timedelta

import msgspec

from askwho.services.connectors.core.note_cache import NoteCache
from askwho.services.connectors.github.webhooks import GitHubPayload, translate
from askwho.shared.contracts.events import type_of
from tests.services.connectors.fixtures import SAMPLES, START, Notes, at, needs_samples, threads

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
    def __init__(self):
        self.notes, self.events = Notes(), []

    def send(self, name, action, **body):
        body = {"action": action, "repository": PUBLIC, "discussion": discussion(), **body}
        notes = NoteCache(self.notes, "default")
        events = translate(
            name, msgspec.convert(body, GitHubPayload), notes, START + timedelta(days=1)
        )
        notes.commit()
        self.events += events
        return threads(self.events).get("github-7")


def test_a_discussion_and_its_labels_within_one_second():
    hook = Hook()
    hook.send("discussion", "created")
    for action, name in [("labeled", "a"), ("labeled", "b"), ("labeled", "c"), ("unlabeled", "a")]:
        thread = hook.send("discussion", action, label={"name": name})
    assert (thread.question.tags, thread.question.body) == (("b", "c"), "Mail [e-mail]")
    assert (thread.asker, thread.is_public, thread.closed) == ("github-1", True, False)
    assert hook.events[0].name == "@user1"


def test_a_late_delivery_does_not_undo_an_edit():
    hook = Hook()
    hook.send("discussion", "edited", discussion=discussion(title="New", updated_at=at(5)))
    assert hook.send("discussion", "created").question.title == "New"


def test_comments_replies_and_the_chosen_answer():
    hook = Hook()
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


def test_only_an_open_discussion_that_takes_answers_is_open():
    hook = Hook()
    chat = discussion(category={"is_answerable": False})
    assert hook.send("discussion", "created", discussion=chat).closed
    assert type_of(hook.events[0]) == "close"
    assert not hook.send("discussion", "category_changed").closed
    assert hook.send("discussion", "closed", discussion=discussion(state="closed")).closed
    assert not hook.send("discussion", "reopened").closed
    assert hook.send("discussion", "locked", discussion=discussion(locked=True)).closed


def test_a_private_repository_is_for_its_own_group():
    for repository in (PRIVATE, {"id": 2, "full_name": "org/inner"}):
        thread = Hook().send("discussion", "created", repository=repository)
        assert thread.question.audience == ("org/inner",)


def test_a_repository_that_turns_private_takes_its_questions_along():
    for name, action in [("repository", "privatized"), ("discussion", "pinned")]:
        hook = Hook()
        assert hook.send("discussion", "created").is_public
        assert hook.send(name, action, repository=PRIVATE, discussion=discussion(id=8)).is_public
        turned = PUBLIC | {"private": True}
        assert not hook.send(name, action, repository=turned, discussion=discussion(id=8)).is_public


def test_a_transfer_takes_the_audience_of_its_destination():
    for new_id in (7, 8):
        hook = Hook()
        hook.send("discussion", "created")
        changes = {"new_discussion": discussion(id=new_id), "new_repository": PRIVATE}
        thread = hook.send("discussion", "transferred", changes=changes)
        assert (thread.is_public, thread.deleted) == (False, new_id != 7)
        assert threads(hook.events)[f"github-{new_id}"].question.audience == ("org/inner",)


def test_a_blocked_user_is_suspended():
    hook = Hook()
    for action in ("blocked", "unblocked"):
        hook.send("org_block", action, blocked_user=account(3))
    assert [(e.user_id, e.suspended) for e in hook.events] == [
        ("github-3", True),
        ("github-3", False),
    ]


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
def test_real_bodies():
    found = {name: {} for name in EXPECTED}
    for path in (SAMPLES / "webhooks/github").glob("*/*.json"):
        hook, body = Hook(), json.loads(path.read_text())
        hook.send(path.parent.name, **body)
        found[path.parent.name][body["action"]] = " ".join(map(type_of, hook.events))
    assert found == EXPECTED
