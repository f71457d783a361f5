"""Turns the events of one thread into facts, by telling what changed since it last spoke."""

from typing import NamedTuple

from askwho.shared import text
from askwho.shared.events import Answer, Comment, Decline, Event
from askwho.shared.facts import (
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
from askwho.shared.threads import Post, Thread


class _Told(NamedTuple):
    """An answer as the models know it."""

    user_id: str
    at: float
    tags: tuple[str, ...]
    revisions: tuple[int, int]
    accepts: int
    votes: int


class Narrator:
    """One thread, and how much of it the models have been told."""

    __slots__ = ("_answers", "_document", "_question_id", "_revision", "thread")

    def __init__(self, question_id: str, thread: Thread) -> None:
        """Start from a thread of which everything so far has been told."""
        self.thread = thread
        self._question_id = question_id
        self._document: tuple[int, Document] | None = None
        self._revision = self._standing_revision()
        self._answers = self._standing_answers()

    def tell(self, event: Event, at: float, late: bool = False) -> list[Fact]:
        """Apply an event, and return the facts that follow from it."""
        thread = self.thread
        known, unasked = len(thread.answers), thread.question is None
        thread.apply(event, at)
        if unasked and thread.question and thread.deleted:
            # Its deletion came first. It is still owed a record that says so.
            asked = Asked(at, self._question_id, None, Document(), late=True)
            return [asked, Removed(at, self._question_id)]
        if isinstance(event, Comment):
            return [Commented(at, self._question_id, event.user_id, thread.asker)]
        if isinstance(event, Decline):
            return [Declined(at, self._question_id, event.user_id)]
        facts = self.changes(at, late)
        if isinstance(event, Answer) and event.user_id and len(thread.answers) > known:
            is_talk = self._revision is not None and event.answer_id not in self._answers
            facts += [Commented(at, self._question_id, event.user_id, thread.asker)] * is_talk
        return facts

    def changes(self, at: float, late: bool = False) -> list[Fact]:
        """The facts that bring the models up to the thread as it stands."""
        before, self._answers = self._answers, self._standing_answers()
        told_revision, self._revision = self._revision, self._standing_revision()
        facts: list[Fact] = []
        for answer_id, told in list(before.items()):
            now = self._answers.get(answer_id)
            if now is None or now.revisions != told.revisions:
                facts += self._judged(at, answer_id, told.user_id, -told.accepts, -told.votes)
                facts.append(
                    Withdrawn(told.at, self._question_id, told.user_id, answer_id, told.tags)
                )
                del before[answer_id]
        question = self.thread.question
        if question is None or self._revision is None:
            return facts if told_revision is None else [*facts, Removed(at, self._question_id)]
        if self._revision != told_revision:
            facts.append(self._asked(question, at, edit=told_revision is not None, late=late))
        for answer_id, now in self._answers.items():
            accepts, votes = now.accepts, now.votes
            if answer_id in before:
                accepts -= before[answer_id].accepts
                votes -= before[answer_id].votes
            else:
                facts.append(self._answered(question, answer_id, now))
            facts += self._judged(at, answer_id, now.user_id, accepts, votes)
        return facts

    def _standing_revision(self) -> int | None:
        question = self.thread.question
        return question.revision if question and not self.thread.deleted else None

    def _standing_answers(self) -> dict[str, _Told]:
        thread = self.thread
        if thread.question is None or thread.deleted or not thread.answers:
            return {}
        tags, votes = text.normal_tags(thread.question.tags), thread.votes()
        firsts: dict[str, str] = {}
        standing: dict[str, _Told] = {}
        for answer_id, post in thread.answers.items():
            user_id = post.user_id
            if user_id is None or user_id == thread.asker:
                continue
            # A helper answers once. Their further replies are talk, but earn them credit.
            first = firsts.setdefault(user_id, answer_id)
            revisions = (thread.question.revision, post.revision)
            told = standing.get(first) or _Told(user_id, post.at, tags, revisions, 0, 0)
            accepts = told.accepts + (answer_id == thread.accepted)
            standing[first] = _Told(*told[:4], accepts, told.votes + votes[answer_id])
        return standing

    def _read(self, question: Post) -> Document:
        if self._document is None or self._document[0] != question.revision:
            document = text.document(question.title, question.body, question.tags)
            self._document = (question.revision, document)
        return self._document[1]

    def _asked(self, question: Post, at: float, *, edit: bool, late: bool) -> Asked:
        document = self._read(question)
        return Asked(
            at, self._question_id, question.user_id, document, question.audience, edit, late
        )

    def _answered(self, question: Post, answer_id: str, told: _Told) -> Answered:
        return Answered(
            at=told.at,
            question_id=self._question_id,
            user_id=told.user_id,
            answer_id=answer_id,
            asker=question.user_id,
            asked_at=question.at,
            question=self._read(question),
            answer=text.document(None, self.thread.answers[answer_id].body),
            public=not question.audience,
        )

    def _judged(
        self, at: float, answer_id: str, user_id: str, accepts: int, votes: int
    ) -> list[Fact]:
        if not accepts and not votes:
            return []
        return [Judged(at, self._question_id, user_id, answer_id, accepts, votes)]
