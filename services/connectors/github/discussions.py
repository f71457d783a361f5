"""Turns the webhooks of a GitHub discussion and of its comments into events."""

from datetime import UTC, datetime, timedelta
from typing import Any

from askwho.services.connectors.core.building import cleaned, version_after
from askwho.services.connectors.core.usernames import Usernames
from askwho.services.connectors.github.delivery import WebhookDelivery
from askwho.services.connectors.github.notes import DISCUSSIONS, DiscussionNote
from askwho.services.connectors.github.payloads import (
    Account,
    Changes,
    Discussion,
    DiscussionComment,
    GitHubPayload,
    Repository,
    event_id,
    is_bot,
    person_id,
)
from askwho.services.connectors.github.repositories import update_repository
from askwho.shared.contracts.events import NOBODY, Event
from askwho.shared.state.threads import Audience

_EDITS = {"created", "edited", "labeled", "unlabeled", "category_changed"}
_CLOSINGS = {"closed", "reopened", "locked", "unlocked", "category_changed"}


class DiscussionEvents:
    """The events of one delivery about a discussion. `audience` is its repository's."""

    def __init__(
        self,
        delivery: WebhookDelivery,
        discussion: Discussion,
        repository_id: int,
        audience: Audience,
    ) -> None:
        self._delivery = delivery
        self._discussion = discussion
        self._repository_id = repository_id
        self._audience = audience
        self._notes, self._now = delivery.notes, delivery.now
        self._id = event_id(discussion.id)
        stored = self._notes.get(DISCUSSIONS + self._id, DiscussionNote)
        self._note = stored or DiscussionNote(repository_id)
        self._note.deliveries += 1
        # GitHub's times are whole seconds, and labels often follow a post within the same one.
        self._version = discussion.updated_at + timedelta(microseconds=self._note.deliveries)

    def changed(self, payload: GitHubPayload) -> list[Event]:
        note, updated_at = self._note, self._discussion.updated_at
        has_left = note.repository_id != self._repository_id and payload.action != "deleted"
        if has_left and note.updated_at and updated_at <= note.updated_at:
            return []  # It is from before a transfer.
        return self._recorded(payload)

    def commented(self, action: str, comment: DiscussionComment) -> list[Event]:
        comment_id = event_id(comment.id)
        if action == "deleted":
            return [self._event("delete", self._now, answer_id=comment_id)]
        if is_bot(comment.user) or self._audience == NOBODY:
            return []
        # A reply to a comment is an answer once it has been chosen as one.
        if comment.parent_id is None or self._notes.journal.question_of(comment_id):
            return self._answer(comment)
        if (user_id := person_id(comment.user)) is None:
            return []
        remark = self._event("comment", comment.created_at, comment_id=comment_id, user_id=user_id)
        return [*self._author(comment.user, comment.updated_at), remark]

    def _recorded(self, payload: GitHubPayload) -> list[Event]:
        if is_bot(self._discussion.user) or self._audience == NOBODY:
            return []
        events, updated_at = self._changes(payload), self._discussion.updated_at
        self._note.updated_at = max(updated_at, self._note.updated_at or updated_at)
        self._notes.put(DISCUSSIONS + self._id, self._note)
        return events

    def _changes(self, payload: GitHubPayload) -> list[Event]:
        match payload:
            case GitHubPayload(action="answered", answer=DiscussionComment() as answer):
                accept = self._event("accept", self._version, answer_id=event_id(answer.id))
                return [*self._answer(answer), accept]
            case GitHubPayload(action="unanswered", old_answer=DiscussionComment(id=answer_id)):
                undo = {"answer_id": event_id(answer_id), "accepted": False}
                return [self._event("accept", self._version, **undo)]
            case GitHubPayload(action="deleted"):
                return [self._deletion()]
            case GitHubPayload(
                action="transferred", changes=Changes(Discussion() as moved, Repository() as to)
            ):
                return self._transfer(moved, to)
        events = self._close() if payload.action in _CLOSINGS else []
        if payload.action == "created" and not self._discussion.category.is_answerable:
            events = self._close()
        return events + self._question(payload) if payload.action in _EDITS else events

    def _deletion(self) -> Event:
        self._note.is_deleted, self._note.labels = True, ()
        return self._event("delete", self._now)

    def _transfer(self, moved: Discussion, to: Repository) -> list[Event]:
        repository, events = update_repository(self._delivery, to)
        target = DiscussionEvents(self._delivery, moved, to.id, repository.audience)
        if moved.id == self._discussion.id:
            target._version = version_after(target._version, self._notes.journal.version(self._id))
            self._note = target._note
            return events + target._recorded(GitHubPayload("category_changed"))
        events += self._moved_answers(target._id)
        return [*events, self._deletion(), *target._recorded(GitHubPayload("category_changed"))]

    def _moved_answers(self, question_id: str) -> list[Event]:
        """GitHub takes the comments along, and sends no webhook for them."""
        journal, events = self._notes.journal, []
        thread = journal.thread(self._id)
        for answer_id, post in thread.answers.items():
            version = version_after(self._now, journal.version(self._id, answer_id))
            ids = {"question_id": question_id, "answer_id": answer_id}
            fields = {"user_id": post.user_id, "body": post.body, "updated_at": version}
            at = datetime.fromtimestamp(post.at, UTC)
            events.append(self._delivery.event("answer", at, **ids, **fields))
            if answer_id == thread.accepted:
                events.append(self._delivery.event("accept", self._version, **ids))
        return events

    def _close(self) -> list[Event]:
        """An announcement or a chat is learned from, but as a closed question: it needs nobody."""
        discussion = self._discussion
        is_closed = discussion.locked or discussion.state in ("closed", "locked")
        closed = is_closed or not discussion.category.is_answerable
        return [self._event("close", self._version, closed=closed)]

    def _question(self, payload: GitHubPayload) -> list[Event]:
        discussion, note = self._discussion, self._note
        # `created` can come after the `labeled` that followed it.
        given = discussion.labels or None if payload.action == "created" else discussion.labels
        labels = dict.fromkeys(note.labels if given is None else (label.name for label in given))
        if payload.label and payload.action == "labeled":
            labels[payload.label.name] = None
        elif payload.label and payload.action == "unlabeled":
            labels.pop(payload.label.name, None)
        if discussion.updated_at >= (note.updated_at or discussion.updated_at):
            note.labels = tuple(labels)
        note.repository_id = self._repository_id
        question = self._event(
            "question",
            discussion.created_at,
            user_id=person_id(discussion.user),
            title=cleaned(discussion.title),
            body=cleaned(discussion.body or ""),
            tags=note.labels,
            audience=self._audience,
            url=discussion.html_url,
            updated_at=self._version,
        )
        return [*self._author(discussion.user, discussion.updated_at), question]

    def _answer(self, comment: DiscussionComment) -> list[Event]:
        if is_bot(comment.user):
            return []
        answer = self._event(
            "answer",
            comment.created_at,
            answer_id=event_id(comment.id),
            user_id=person_id(comment.user),
            body=cleaned(comment.body),
            updated_at=comment.updated_at,
        )
        return [*self._author(comment.user, comment.updated_at), answer]

    def _author(self, account: Account | None, at: datetime) -> list[Event]:
        """A post shows its author's login as of its `updated_at`, or later."""
        if account is None or (user_id := person_id(account)) is None:
            return []
        return Usernames(self._notes, "github", name_prefix="@").record(user_id, account.login, at)

    def _event(self, kind: str, at: datetime, **fields: Any) -> Event:
        return self._delivery.event(kind, at, question_id=self._id, **fields)
