"""Questions and readers follow their repository."""

import pytest

from askwho.shared.contracts.events import NOBODY, parse_event
from tests.services.connectors.fixtures import at
from tests.services.connectors.github.test_webhooks import (
    PRIVATE,
    PUBLIC,
    Hook,
    account,
    comment,
    discussion,
)

TURNED = PUBLIC | {"private": True}
RENAMED = PRIVATE | {"full_name": "org/new"}
SAME_NAME = PRIVATE | {"id": 22}
URL = "https://github.com/org/open/discussions/1"


@pytest.fixture
def hook(store):
    return Hook(store)


def import_question(hook, question_id="github-7", **fields):
    event = {"question_id": question_id, "title": "Old secret", "created_at": at(0), **fields}
    hook.store.accept([parse_event(event, "question")], history=True)


def join(hook, number, group):
    hook.store.wait(1)
    event = {"user_id": f"github-{number}", "add_groups": [group]}
    hook.store.accept([parse_event(event, "user")])


def readers(hook, number=7):
    audience = hook.store.thread(f"github-{number}").question.audience
    return [i for i in (2, 3, 4) if hook.store.member(f"github-{i}").may_see(audience)]


@pytest.mark.parametrize("tie", ["url", "comment", "closing"])
@pytest.mark.parametrize(
    ("action", "audience"), [("privatized", ("org/open",)), ("deleted", NOBODY)]
)
def test_history_follows_its_repository(hook, tie, action, audience):
    import_question(hook, url=URL if tie == "url" else None)
    import_question(hook, "github-8", url=URL.replace("open", "open-too"))
    if tie == "comment":
        hook.send("discussion_comment", "created", comment=comment(2))
    elif tie == "closing":
        hook.send("discussion", "closed")
    thread = hook.send("repository", action, repository=TURNED)
    assert (thread.question.audience, thread.is_blank) == (audience, action == "deleted")
    assert hook.store.thread("github-8").is_public


def test_history_is_found_under_a_former_name_and_keeps_an_operators_audience(hook):
    import_question(hook, url=URL)
    import_question(hook, "github-8", url=URL, audience=["staff"])
    renamed, changes = PUBLIC | {"full_name": "org/new"}, {"repository": {"name": {"from": "open"}}}
    hook.send("repository", "renamed", repository=renamed, changes=changes)
    assert not hook.send(
        "repository", "privatized", repository=renamed | {"private": True}
    ).is_public
    assert hook.send("repository", "publicized", repository=renamed).is_public
    assert hook.store.thread("github-8").question.audience == ("staff",)


def test_a_comment_from_a_private_repository_restricts_history(hook):
    import_question(hook)
    thread = hook.send("discussion_comment", "created", comment=comment(2), repository=PRIVATE)
    assert thread.question.audience == ("org/inner",)


def test_a_comment_on_an_unknown_discussion_goes_with_its_repository(hook):
    hook.send("discussion_comment", "created", comment=comment(2))
    hook.send("repository", "deleted")
    assert "Because." not in hook.store.everything()


def test_readers_follow_a_rename_and_the_old_name_gains_none(hook):
    for number in (2, 3):
        join(hook, number, "org/inner")
    hook.send("discussion", "created", repository=PRIVATE)
    hook.send("repository", "renamed", repository=RENAMED)
    assert readers(hook) == [2, 3]
    hook.send("member", "removed", repository=RENAMED, member=account(2))
    join(hook, 4, "org/inner")
    hook.send("discussion", "created", repository=SAME_NAME, discussion=discussion(id=8))
    hook.send("discussion", "edited", repository=PRIVATE)
    assert (readers(hook), readers(hook, 8)) == ([3], [4])


def test_a_removal_that_overtakes_a_rename_holds(hook):
    for number in (2, 3):
        join(hook, number, "org/inner")
    hook.send("discussion", "created", repository=PRIVATE | {"updated_at": at(0)})
    renamed = RENAMED | {"updated_at": at(1)}
    hook.send("member", "removed", repository=renamed, member=account(2))
    hook.send("repository", "renamed", repository=renamed)
    assert readers(hook) == [3]


@pytest.mark.parametrize("is_announced", [False, True])
def test_a_repository_that_takes_a_name_shares_no_readers_with_the_last(hook, is_announced):
    join(hook, 2, "org/inner")
    hook.send("discussion", "created", repository=PRIVATE)
    if is_announced:
        hook.send("repository", "deleted", repository=PRIVATE)
    hook.send("discussion", "created", repository=SAME_NAME, discussion=discussion(id=8))
    join(hook, 4, "org/inner")
    assert (readers(hook), readers(hook, 8)) == ([], [4])


def test_readers_follow_a_transfer_and_a_renamed_organisation(hook):
    join(hook, 2, "ann/inner")
    changes = {"owner": {"from": {"user": {"login": "ann"}}}}
    hook.send("repository", "transferred", repository=PRIVATE, changes=changes)
    hook.send("discussion", "created", repository=PRIVATE)
    renamed = {"organization": {"login": "new"}, "changes": {"login": {"from": "org"}}}
    assert hook.send("organization", "renamed", **renamed).question.audience == ("new/inner",)
    assert (readers(hook), hook.store.member("github-2").groups) == ([2], ("new/inner",))
