"""Translates the webhooks of GitHub Discussions into events."""

from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from askwho.services.connectors.core.building import build, cleaned, withdrawal
from askwho.services.connectors.core.note_cache import NoteCache
from askwho.shared.contracts.events import Event, Time
from askwho.shared.errors import InvalidEventError

EVENTS = ("discussion", "discussion_comment", "repository", "org_block")

_DISCUSSION_NOTES = "github/discussion/"
_EDITS = {"created", "edited", "labeled", "unlabeled", "category_changed"}
_CLOSINGS = {"closed", "reopened", "locked", "unlocked", "category_changed"}


class _Account(Struct):
    id: int
    login: str
    type: str = "User"


class _Label(Struct):
    name: str


class _Category(Struct):
    is_answerable: bool


class _Discussion(Struct, kw_only=True):
    id: int
    title: str
    category: _Category
    created_at: Time
    updated_at: Time
    user: _Account | None = None
    body: str | None = None
    html_url: str | None = None
    state: str = "open"
    locked: bool = False
    labels: tuple[_Label, ...] | None = None


class _Comment(Struct, kw_only=True):
    id: int
    created_at: Time
    updated_at: Time
    parent_id: int | None = None
    user: _Account | None = None
    body: str | None = None


class _Repository(Struct):
    id: int
    full_name: str
    private: bool = True


class _Changes(Struct):
    new_discussion: _Discussion | None = None
    new_repository: _Repository | None = None


class GitHubPayload(Struct):
    action: str
    repository: _Repository | None = None
    discussion: _Discussion | None = None
    comment: _Comment | None = None
    answer: _Comment | None = None
    old_answer: _Comment | None = None
    label: _Label | None = None
    changes: _Changes | None = None
    blocked_user: _Account | None = None


class _Note(Struct):
    repository_id: int
    is_public: bool = False
    deliveries: int = 0
    labels: tuple[str, ...] = ()


def translate(name: str, payload: GitHubPayload, notes: NoteCache, now: datetime) -> list[Event]:
    """The events of one delivery, received at `now`. Raises `InvalidEventError` for a bad one."""
    if name == "org_block" and payload.blocked_user:
        blocked = {
            "user_id": _id(payload.blocked_user.id),
            "suspended": payload.action == "blocked",
        }
        return [build("user", notes.community, now, **blocked)]
    if payload.repository is None:
        raise InvalidEventError(f"{name} must have `repository`")
    is_deleted = (name, payload.action) == ("repository", "deleted")
    events = _withdrawals(payload.repository, is_deleted, notes, now)
    if name == "repository":
        return events
    if payload.discussion is None:
        raise InvalidEventError(f"{name} must have `discussion`")
    thread = _Thread(payload.discussion, payload.repository, notes, now)
    if name == "discussion":
        return events + thread.changed(payload)
    if payload.comment is None:
        raise InvalidEventError(f"{name} must have `comment`")
    return events + thread.commented(payload.action, payload.comment)


def _withdrawals(
    repository: _Repository, is_deleted: bool, notes: NoteCache, now: datetime
) -> list[Event]:
    """Any delivery may be the first to show that a repository is no longer public."""
    key = f"github/repository/{repository.id}"
    was_public, is_public = notes.get(key, bool), not (repository.private or is_deleted)
    if was_public != is_public:
        notes.put(key, is_public)
    events = []
    found = notes.find(_DISCUSSION_NOTES, _Note) if was_public and not is_public else {}
    for question_id, note in found.items():
        if note.repository_id == repository.id and note.is_public:
            note.is_public = False
            notes.put(_DISCUSSION_NOTES + question_id, note)
            events.append(withdrawal(notes.community, question_id, now, now))
    return events


class _Thread:
    def __init__(
        self, discussion: _Discussion, repository: _Repository, notes: NoteCache, now: datetime
    ) -> None:
        self._discussion = discussion
        self._repository = repository
        self._notes = notes
        self._now = now
        self._id = _id(discussion.id)
        self._note = notes.get(_DISCUSSION_NOTES + self._id, _Note) or _Note(repository.id)
        self._note.deliveries += 1
        # GitHub's times are whole seconds, and labels often follow a post within the same one.
        self._version = discussion.updated_at + timedelta(microseconds=self._note.deliveries)

    def changed(self, payload: GitHubPayload) -> list[Event]:
        if _is_bot(self._discussion.user):
            return []
        events = self._changes(payload)
        self._notes.put(_DISCUSSION_NOTES + self._id, self._note)
        return events

    def commented(self, action: str, comment: _Comment) -> list[Event]:
        if _is_bot(comment.user):
            return []
        if action == "deleted":
            return [self._event("delete", self._now, answer_id=_id(comment.id))]
        if comment.parent_id is None:
            return self._answer(comment)
        if (user_id := _person(comment.user)) is None:
            return []
        at = comment.created_at
        remark = self._event("comment", at, comment_id=_id(comment.id), user_id=user_id)
        return [*self._author(comment.user, at), remark]

    def _changes(self, payload: GitHubPayload) -> list[Event]:
        match payload:
            case GitHubPayload(action="answered", answer=_Comment() as answer):
                accept = self._event("accept", self._version, answer_id=_id(answer.id))
                return [*self._answer(answer), accept]
            case GitHubPayload(action="unanswered", old_answer=_Comment(id=answer_id)):
                return [
                    self._event("accept", self._version, answer_id=_id(answer_id), accepted=False)
                ]
            case GitHubPayload(action="deleted"):
                self._note.is_public = False
                return [self._event("delete", self._now)]
            case GitHubPayload(
                action="transferred", changes=_Changes(_Discussion() as moved, _Repository() as to)
            ):
                return self._transfer(moved, to)
        events = self._close() if payload.action in _CLOSINGS else []
        if payload.action == "created" and not self._discussion.category.is_answerable:
            events = self._close()
        return events + self._question(payload) if payload.action in _EDITS else events

    def _transfer(self, moved: _Discussion, to: _Repository) -> list[Event]:
        thread = _Thread(moved, to, self._notes, self._now)
        events = _withdrawals(to, False, self._notes, self._now)
        events += thread.changed(GitHubPayload("category_changed"))
        if moved.id == self._discussion.id:
            self._note = thread._note
            return events
        self._note.is_public = False
        return [self._event("delete", self._now), *events]

    def _close(self) -> list[Event]:
        """An announcement or a chat is learned from, but as a closed question: it needs nobody."""
        discussion = self._discussion
        is_shut = discussion.locked or discussion.state in ("closed", "locked")
        closed = is_shut or not discussion.category.is_answerable
        return [self._event("close", self._version, closed=closed)]

    def _question(self, payload: GitHubPayload) -> list[Event]:
        discussion, repository, note = self._discussion, self._repository, self._note
        # `created` can come after the `labeled` that followed it.
        given = discussion.labels or None if payload.action == "created" else discussion.labels
        labels = dict.fromkeys(note.labels if given is None else (label.name for label in given))
        if payload.label and payload.action == "labeled":
            labels[payload.label.name] = None
        elif payload.label and payload.action == "unlabeled":
            labels.pop(payload.label.name, None)
        note.labels, note.repository_id = tuple(labels), repository.id
        note.is_public |= not repository.private
        question = self._event(
            "question",
            discussion.created_at,
            user_id=_person(discussion.user),
            title=cleaned(discussion.title),
            body=cleaned(discussion.body or ""),
            tags=note.labels,
            audience=(repository.full_name,) if repository.private else (),
            url=discussion.html_url,
            updated_at=self._version,
        )
        return [*self._author(discussion.user, discussion.created_at), question]

    def _answer(self, comment: _Comment) -> list[Event]:
        if _is_bot(comment.user):
            return []
        answer = self._event(
            "answer",
            comment.created_at,
            answer_id=_id(comment.id),
            user_id=_person(comment.user),
            body=cleaned(comment.body),
            updated_at=comment.updated_at,
        )
        return [*self._author(comment.user, comment.created_at), answer]

    def _author(self, account: _Account | None, at: datetime) -> list[Event]:
        if account is None or (user_id := _person(account)) is None:
            return []
        # With the "@" it can't be taken for a Discourse username, to which messages are sent.
        return [build("user", self._notes.community, at, user_id=user_id, name=f"@{account.login}")]

    def _event(self, kind: str, at: datetime, **fields: Any) -> Event:
        return build(kind, self._notes.community, at, question_id=self._id, **fields)


def _id(number: int) -> str:
    """Discourse's ids are numbers too, and both may feed one community."""
    return f"github-{number}"


def _person(account: _Account | None) -> str | None:
    """All deleted accounts show as the one user `ghost`."""
    return _id(account.id) if account and account.login != "ghost" else None


def _is_bot(account: _Account | None) -> bool:
    return account is not None and account.type == "Bot"
