"""Turns the events of one thread into facts, by telling what changed since it last spoke."""

from collections.abc import Iterable
from typing import NamedTuple

from askwho.shared import text
from askwho.shared.contracts.events import Answer, Close, Comment, Decline, Event
from askwho.shared.contracts.facts import (
    Answered,
    Asked,
    Commented,
    Declined,
    Document,
    Fact,
    Judged,
    Removed,
    Withdrawn,
)
from askwho.shared.state.threads import Post, Thread


class _Help(NamedTuple):
    """One helper's part in the thread: their first answer, and the credit for all of theirs."""

    answer_id: str
    at: float
    tags: tuple[str, ...]
    revisions: tuple[int, int]
    accepts: int
    votes: int


class FactExtractor:
    """One thread, and how much of it the models have been told."""

    __slots__ = ("_document", "_question_id", "_revision", "_told", "thread")

    def __init__(self, question_id: str, thread: Thread) -> None:
        """Start from a thread of which everything so far has been told."""
        self.thread = thread
        self._question_id = question_id
        self._document: tuple[int, Document] | None = None
        self._revision = self._standing_revision()
        self._told = self._standing_help(None)

    def extract(self, event: Event, at: float, late: bool = False) -> list[Fact]:
        """Apply an event, and return the facts that follow from it."""
        thread, answer_id = self.thread, getattr(event, "answer_id", None)
        unasked, unknown = thread.question is None, answer_id not in thread.answers
        concerned = self._authors(answer_id, thread.accepted)
        thread.apply(event, at)
        match event:
            case Comment():
                return [Commented(at, self._question_id, event.user_id, thread.asker)]
            case Decline():
                return [Declined(at, self._question_id, event.user_id)]
            case Close():
                return []
        if unasked and thread.question and thread.deleted:
            # Its deletion came first. It is still owed a record that says so.
            asked = Asked(at, self._question_id, None, Document(), late=True)
            return [asked, Removed(at, self._question_id)]
        concerned += self._authors(answer_id, thread.accepted)
        facts = self.changes(at, late, concerned if answer_id else None)
        if isinstance(event, Answer) and event.user_id and unknown and answer_id in thread.answers:
            told = self._told.get(event.user_id)
            if self._revision is not None and not (told and told.answer_id == answer_id):
                facts.append(Commented(at, self._question_id, event.user_id, thread.asker))
        return facts

    def changes(self, at: float, late: bool = False, among: list[str] | None = None) -> list[Fact]:
        """The facts that bring the models up to date, with everyone or `among` some people."""
        standing = self._standing_help(among)
        told_revision, self._revision = self._revision, self._standing_revision()
        facts: list[Fact] = []
        for user_id in list(self._told if among is None else among):
            told, now = self._told.get(user_id), standing.get(user_id)
            if told and (now is None or now[:4] != told[:4]):
                facts += self._judged(at, user_id, told, -told.accepts, -told.votes)
                facts.append(
                    Withdrawn(told.at, self._question_id, user_id, told.answer_id, told.tags)
                )
                del self._told[user_id]
        question = self.thread.question
        if question is None or self._revision is None:
            return facts if told_revision is None else [*facts, Removed(at, self._question_id)]
        if self._revision != told_revision:
            asked = (question.user_id, self._read(question), question.audience)
            facts.append(Asked(at, self._question_id, *asked, told_revision is not None, late))
        for user_id, now in standing.items():
            if told := self._told.get(user_id):
                facts += self._judged(
                    at, user_id, now, now.accepts - told.accepts, now.votes - told.votes
                )
            else:
                facts.append(self._answered(question, user_id, now))
                facts += self._judged(at, user_id, now, now.accepts, now.votes)
            self._told[user_id] = now
        return facts

    def _authors(self, *answer_ids: str | None) -> list[str]:
        posts = (self.thread.answers.get(answer_id) for answer_id in answer_ids if answer_id)
        return [post.user_id for post in posts if post and post.user_id]

    def _standing_revision(self) -> int | None:
        question = self.thread.question
        return question.revision if question and not self.thread.deleted else None

    def _standing_help(self, among: list[str] | None) -> dict[str, _Help]:
        thread, question = self.thread, self.thread.question
        if question is None or thread.deleted:
            return {}
        answers: Iterable[tuple[str, Post]] = thread.answers.items()
        if among is not None:
            answers = [answer for answer in answers if answer[1].user_id in among]
        standing: dict[str, _Help] = {}
        for answer_id, post in answers:
            if post.user_id is None or post.user_id == question.user_id:
                continue
            revisions = (question.revision, post.revision)
            first = standing.get(post.user_id) or _Help(
                answer_id, post.at, text.normal_tags(question.tags), revisions, 0, 0
            )
            accepts = first.accepts + (answer_id == thread.accepted)
            votes = first.votes + thread.scores.get(answer_id, 0)
            standing[post.user_id] = _Help(*first[:4], accepts, votes)
        return standing

    def _read(self, question: Post) -> Document:
        if self._document is None or self._document[0] != question.revision:
            document = text.document(question.title, question.body, question.tags)
            self._document = (question.revision, document)
        return self._document[1]

    def _answered(self, question: Post, user_id: str, given: _Help) -> Answered:
        return Answered(
            at=given.at,
            question_id=self._question_id,
            user_id=user_id,
            answer_id=given.answer_id,
            asker=question.user_id,
            asked_at=question.at,
            question=self._read(question),
            answer=text.document(None, self.thread.answers[given.answer_id].body),
            public=not question.audience,
        )

    def _judged(
        self, at: float, user_id: str, given: _Help, accepts: int, votes: int
    ) -> list[Fact]:
        if not accepts and not votes:
            return []
        return [Judged(at, self._question_id, user_id, given.answer_id, accepts, votes)]
