"""The present state of one question's thread, folded from its events in any order."""

from dataclasses import dataclass, field
from typing import Any

from askwho.shared.contracts.events import (
    Accept,
    Answer,
    Close,
    Comment,
    Decline,
    Delete,
    Event,
    Question,
    Vote,
    seconds,
)

_NEVER = float("-inf")


class VersionedFields:
    """Named values, of which the latest version wins one by one."""

    __slots__ = ("_versions", "values")

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self._versions: dict[str, float] = {}

    def merge(
        self, event: Event, names: tuple[str, ...], version: float, ties: bool = False
    ) -> bool:
        """Take the named fields that `event` has. Returns whether any value changed.

        With `ties`, the event also wins over a value of its own version.
        """
        changed = False
        for name in names:
            value = getattr(event, name)
            known = self._versions.get(name)
            if value is not None and (
                known is None or version > known or (ties and version == known)
            ):
                changed |= self.values.get(name) != value
                self.values[name], self._versions[name] = value, version
        return changed


class Post(VersionedFields):
    """A question or an answer, with its edits applied."""

    __slots__ = ("at", "revision", "user_id")

    def __init__(self, at: float) -> None:
        super().__init__()
        self.at = at
        self.revision = 0
        self.user_id: str | None = None

    def edit(self, event: Question | Answer, names: tuple[str, ...]) -> None:
        self.revision += self.merge(event, names, seconds(event.updated_at))
        self.user_id = self.values.get("user_id")

    @property
    def title(self) -> str | None:
        return self.values.get("title")

    @property
    def body(self) -> str | None:
        return self.values.get("body")

    @property
    def url(self) -> str | None:
        return self.values.get("url")

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(self.values.get("tags", ()))

    @property
    def audience(self) -> tuple[str, ...]:
        return tuple(self.values.get("audience", ()))


@dataclass(slots=True)
class Thread:
    """A question and all that happened to it. Events that precede their post wait here."""

    question: Post | None = None
    answers: dict[str, Post] = field(default_factory=dict)
    commenters: set[str] = field(default_factory=set)
    decliners: set[str] = field(default_factory=set)
    scores: dict[str, int] = field(default_factory=dict)
    accepted: str | None = None
    """The answer most recently accepted, of those whose accept still stands."""
    deleted: bool = False
    closed: bool = False
    _closed_at: float = _NEVER
    _deleted_answers: set[str] = field(default_factory=set)
    _accepts: dict[str, tuple[float, bool]] = field(default_factory=dict)
    _votes: dict[str, tuple[float, str, int]] = field(default_factory=dict)

    def apply(self, event: Event, at: float) -> None:
        """Fold in one event of this thread. A post's first event gives it the time `at`."""
        when = seconds(event.created_at)
        match event:
            case Question():
                self.question = self.question or Post(at)
                self.question.edit(event, ("user_id", "title", "body", "tags", "audience", "url"))
            case Answer() if event.answer_id not in self._deleted_answers:
                self.answers.setdefault(event.answer_id, Post(at)).edit(event, ("user_id", "body"))
            case Comment():
                self.commenters.add(event.user_id)
            case Decline():
                self.decliners.add(event.user_id)
            case Accept() if when >= self._accepts.get(event.answer_id, (_NEVER,))[0]:
                self._accept(event.answer_id, when, event.accepted)
            case Vote() if when >= self._votes.get(event.vote_id, (_NEVER,))[0]:
                self._vote(event, when)
            case Close() if when >= self._closed_at:
                self._closed_at, self.closed = when, event.closed
            case Delete(answer_id=None):
                self.deleted = True
            case Delete(answer_id=str(answer_id)):
                self._deleted_answers.add(answer_id)
                self.answers.pop(answer_id, None)

    def has_lost(self, post: Question | Answer) -> bool:
        """Whether this very post was deleted."""
        return (
            self.deleted if isinstance(post, Question) else post.answer_id in self._deleted_answers
        )

    def knows(self, post: Question | Answer) -> bool:
        """Whether some version of this post is here already."""
        return bool(self.question) if isinstance(post, Question) else post.answer_id in self.answers

    @property
    def asker(self) -> str | None:
        return self.question.user_id if self.question else None

    @property
    def is_public(self) -> bool:
        """Whether anyone may be shown the question."""
        return bool(self.question and not self.deleted and not self.question.audience)

    @property
    def answerers(self) -> set[str]:
        """Who has an answer standing, the asker included."""
        return {post.user_id for post in self.answers.values() if post.user_id}

    def _accept(self, answer_id: str, when: float, holds: bool) -> None:
        self._accepts[answer_id] = (when, holds)
        standing = [(at, answer) for answer, (at, stands) in self._accepts.items() if stands]
        self.accepted = max(standing)[1] if standing else None

    def _vote(self, vote: Vote, when: float) -> None:
        if old := self._votes.get(vote.vote_id):
            self.scores[old[1]] -= old[2]
        self._votes[vote.vote_id] = (when, vote.answer_id, vote.value)
        self.scores[vote.answer_id] = self.scores.get(vote.answer_id, 0) + vote.value
