"""Turns one thread's events into facts, by comparing its state before and after each event."""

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
from askwho.shared.state.versions import Receipt


class _Contribution(NamedTuple):
    """One answerer's part in the thread: their first answer, and the credit for all of theirs."""

    answer_id: str
    at: float
    tags: tuple[str, ...]
    revisions: tuple[int, int]
    accepts: int
    votes: int


class FactExtractor:
    """One thread, and what the facts so far have said of it."""

    __slots__ = ("_document", "_emitted", "_question_id", "_revision", "thread")

    def __init__(self, question_id: str, thread: Thread) -> None:
        """Start from a thread whose facts so far have all been emitted."""
        self.thread = thread
        self._question_id = question_id
        self._document: tuple[int, Document] | None = None
        self._revision = self._current_revision()
        self._emitted = self._contributions(None)

    def extract(self, event: Event, at: float, receipt: Receipt, late: bool = False) -> list[Fact]:
        """Apply an event, and return the facts that follow from it."""
        thread, answer_id = self.thread, getattr(event, "answer_id", None)
        unasked, unknown = thread.question is None, answer_id not in thread.answers
        affected = self._authors(answer_id, thread.accepted)
        thread.apply(event, at, receipt)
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
        affected += self._authors(answer_id, thread.accepted)
        facts = self.changes(at, late, affected if answer_id else None)
        if isinstance(event, Answer) and event.user_id and unknown and answer_id in thread.answers:
            emitted = self._emitted.get(event.user_id)
            if self._revision is not None and not (emitted and emitted.answer_id == answer_id):
                facts.append(Commented(at, self._question_id, event.user_id, thread.asker))
        return facts

    def changes(self, at: float, late: bool = False, among: list[str] | None = None) -> list[Fact]:
        """The facts that bring the models up to date, with everyone or `among` some people."""
        current = self._contributions(among)
        emitted_revision, self._revision = self._revision, self._current_revision()
        facts: list[Fact] = []
        edited: set[str] = set()
        for user_id in list(self._emitted if among is None else among):
            emitted, now = self._emitted.get(user_id), current.get(user_id)
            if emitted and (now is None or now[:4] != emitted[:4]):
                facts += self._judged(at, user_id, emitted, -emitted.accepts, -emitted.votes)
                is_edit = now is not None and now.answer_id == emitted.answer_id
                taken_back = self._question_id, user_id, emitted.answer_id, emitted.tags
                facts.append(Withdrawn(emitted.at, *taken_back, edit=is_edit))
                edited |= {user_id} if is_edit else set()
                del self._emitted[user_id]
        question = self.thread.question
        if question is None or self._revision is None:
            return facts if emitted_revision is None else [*facts, Removed(at, self._question_id)]
        if self._revision != emitted_revision:
            asked = (question.user_id, self._read(question), question.audience)
            facts.append(Asked(at, self._question_id, *asked, emitted_revision is not None, late))
        for user_id, now in current.items():
            if emitted := self._emitted.get(user_id):
                facts += self._judged(
                    at, user_id, now, now.accepts - emitted.accepts, now.votes - emitted.votes
                )
            else:
                facts.append(self._answered(question, user_id, now, user_id in edited))
                facts += self._judged(at, user_id, now, now.accepts, now.votes)
            self._emitted[user_id] = now
        return facts

    def ask_again(self, at: float) -> list[Fact]:
        """Have the question ranked again, though it has not changed."""
        if (question := self.thread.question) is None:
            return []
        document = self._read(question)
        return [Asked(at, self._question_id, question.user_id, document, question.audience, True)]

    def _authors(self, *answer_ids: str | None) -> list[str]:
        posts = (self.thread.answers.get(answer_id) for answer_id in answer_ids if answer_id)
        return [post.user_id for post in posts if post and post.user_id]

    def _current_revision(self) -> int | None:
        question = self.thread.question
        return question.revision if question and not self.thread.deleted else None

    def _contributions(self, among: list[str] | None) -> dict[str, _Contribution]:
        thread, question = self.thread, self.thread.question
        if question is None or thread.deleted:
            return {}
        answers: Iterable[tuple[str, Post]] = thread.answers.items()
        if among is not None:
            answers = [answer for answer in answers if answer[1].user_id in among]
        current: dict[str, _Contribution] = {}
        for answer_id, post in answers:
            if post.user_id is None or post.user_id == question.user_id:
                continue
            revisions = (question.revision, post.revision)
            first = current.get(post.user_id) or _Contribution(
                answer_id, post.at, text.normal_tags(question.all_tags), revisions, 0, 0
            )
            accepts = first.accepts + (answer_id == thread.accepted)
            votes = first.votes + thread.scores.get(answer_id, 0)
            current[post.user_id] = _Contribution(*first[:4], accepts, votes)
        return current

    def _read(self, question: Post) -> Document:
        if self._document is None or self._document[0] != question.revision:
            document = text.document(question.title, question.body, question.all_tags)
            self._document = (question.revision, document)
        return self._document[1]

    def _answered(
        self, question: Post, user_id: str, contribution: _Contribution, edit: bool
    ) -> Answered:
        return Answered(
            at=contribution.at,
            question_id=self._question_id,
            user_id=user_id,
            answer_id=contribution.answer_id,
            asker=question.user_id,
            asked_at=question.at,
            question=self._read(question),
            answer=text.document(None, self.thread.answers[contribution.answer_id].body),
            public=not question.audience,
            edit=edit,
        )

    def _judged(
        self, at: float, user_id: str, contribution: _Contribution, accepts: int, votes: int
    ) -> list[Fact]:
        if not accepts and not votes:
            return []
        return [Judged(at, self._question_id, user_id, contribution.answer_id, accepts, votes)]
