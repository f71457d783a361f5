"""The current state of one question's thread, folded from its events in any order."""

from dataclasses import dataclass, field
from datetime import datetime

from askwho.shared.contracts.events import (
    NOBODY,
    Accept,
    Answer,
    Close,
    Comment,
    Decline,
    Delete,
    Event,
    Question,
    Vote,
)
from askwho.shared.state.versions import OLDEST, Receipt, Version, VersionedValues

Audience = tuple[str, ...]

_UNKNOWN_RECEIPT = Receipt()


def narrower(one: Audience, other: Audience) -> Audience:
    """The groups that both audiences allow. An empty audience allows everyone.

    >>> narrower((), ("staff",)), narrower(("staff",), ("legal",))
    (('staff',), ('(nobody)',))
    """
    if not one or not other:
        return one or other
    return tuple(group for group in one if group in other) or NOBODY


class Post(VersionedValues):
    """A question or an answer, with its edits applied."""

    __slots__ = ("_original", "at", "latest", "revision", "user_id")

    def __init__(self, at: float) -> None:
        super().__init__()
        self.at = at
        self.revision = 0
        """Rises with each change that matters to the models."""
        self.latest = OLDEST
        self.user_id: str | None = None
        self._original: tuple[datetime | None, Audience | None] | None = None

    def edit(self, event: Question | Answer, receipt: Receipt) -> None:
        version = Version.of(event.updated_at, receipt) if event.updated_at else OLDEST
        changed = False
        for name in ("user_id", "title", "body", "tags", "hidden_tags"):
            if (value := getattr(event, name, None)) is not None:
                changed |= self.merge(name, value, version)
        if isinstance(event, Question):
            if event.url is not None:
                self.merge("url", event.url, version)
            changed |= self._edit_audience(event, version, receipt)
        self.revision += changed
        self.latest = max(self.latest, version)
        self.user_id = self.values.get("user_id")

    def _edit_audience(self, event: Question, version: Version, receipt: Receipt) -> bool:
        """Without `updated_at`, an audience is the original's, or else it can only narrow."""
        before, described = self.audience, (event.created_at, event.audience)
        is_original = event.has_text and not event.is_edit and self._original is None
        is_repeat = event.created_at is not None and described == self._original
        if is_original:
            self._original = described
        if event.audience is None:
            return False
        if event.updated_at or not event.audience:
            self.merge("audience", event.audience, version, narrower)
        elif is_original and (event.created_at or "audience" not in self.values):
            created = Version.of(event.created_at, receipt) if event.created_at else OLDEST
            self.merge("audience", event.audience, created, narrower)
        elif not is_repeat:
            self.values["audience"] = narrower(before, event.audience)
            received = Version.of(None, Receipt(receipt.at))
            self.versions["audience"] = max(self.versions.get("audience", OLDEST), received)
        return self.audience != before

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
    def all_tags(self) -> tuple[str, ...]:
        """With those that must not be shown, for the models."""
        return (*self.tags, *self.values.get("hidden_tags", ()))

    @property
    def audience(self) -> Audience:
        return tuple(self.values.get("audience", ()))


@dataclass(slots=True)
class Thread:
    """A question and all that happened to it. Events that precede their post wait here."""

    question: Post | None = None
    answers: dict[str, Post] = field(default_factory=dict)
    """Those that stand."""
    deleted_answers: dict[str, Post | None] = field(default_factory=dict)
    commenters: set[str] = field(default_factory=set)
    decliners: set[str] = field(default_factory=set)
    scores: dict[str, int] = field(default_factory=dict)
    accepted: str | None = None
    """The answer most recently accepted, of those whose accept still stands."""
    deleted: bool = False
    closed: bool = False
    asked_live: bool = False
    """Whether some version of the question came other than as history."""
    _question: Post | None = None  # also before any version has brought its text
    _switches: VersionedValues = field(default_factory=VersionedValues)
    _accepts: VersionedValues = field(default_factory=VersionedValues)
    _votes: VersionedValues = field(default_factory=VersionedValues)

    def apply(self, event: Event, at: float, receipt: Receipt = _UNKNOWN_RECEIPT) -> None:
        """Fold in one event of this thread. A post's first event gives it the time `at`."""
        match event:
            case Question():
                post = self._question = self._question or Post(at)
                post.edit(event, receipt)
                if self.question is None and event.has_text:
                    self.question, post.at = post, at
                self.asked_live |= not receipt.history
            case Answer():
                self._answer(event, at, receipt)
            case Comment():
                self.commenters.add(event.user_id)
            case Decline():
                self.decliners.add(event.user_id)
            case Accept():
                self._accept(event, Version.of(event.created_at, receipt))
            case Vote():
                self._vote(event, Version.of(event.created_at, receipt))
            case Close():
                version = Version.of(event.created_at, receipt)
                self._switches.merge("closed", event.closed, version, max)
                self.closed = self._switches.values["closed"]
            case Delete(answer_id=None):
                self.deleted = True
            case Delete(answer_id=str(answer_id)):
                self._delete(answer_id, event.deleted, Version.of(event.created_at, receipt))

    def post(self, version: Question | Answer) -> Post | None:
        """The post of which this is a version, unless it is unknown or a deleted answer."""
        return (
            self.question if isinstance(version, Question) else self.answers.get(version.answer_id)
        )

    def votes_on(self, answer_id: str) -> dict[str, int]:
        votes = self._votes.values.items()
        return {vote_id: value for vote_id, (answer, value) in votes if answer == answer_id}

    @property
    def asker(self) -> str | None:
        return self.question.user_id if self.question else None

    @property
    def is_public(self) -> bool:
        """Whether anyone may be shown the question."""
        return bool(self.question and not self.deleted and not self.question.audience)

    @property
    def is_blank(self) -> bool:
        """Whether the question is deleted, or withdrawn: restricted, and with its text cleared."""
        post = self.question
        withdrawn = post and post.title == post.body == "" and post.audience and not post.tags
        return self.deleted or bool(withdrawn)

    @property
    def answerers(self) -> set[str]:
        """Who has an answer standing, the asker included."""
        return {post.user_id for post in self.answers.values() if post.user_id}

    def _answer(self, event: Answer, at: float, receipt: Receipt) -> None:
        answer_id = event.answer_id
        if answer_id in self.deleted_answers:
            post = self.deleted_answers[answer_id] = self.deleted_answers[answer_id] or Post(at)
        else:
            post = self.answers.setdefault(answer_id, Post(at))
        post.edit(event, receipt)

    def _delete(self, answer_id: str, deleted: bool, version: Version) -> None:
        if not self._switches.merge(("deleted", answer_id), deleted, version, max):
            return
        if deleted:
            self.deleted_answers[answer_id] = self.answers.pop(answer_id, None)
        elif post := self.deleted_answers.pop(answer_id, None):
            self.answers[answer_id] = post

    def _accept(self, event: Accept, version: Version) -> None:
        accepts = self._accepts
        accepts.merge(event.answer_id, event.accepted, version)
        standing = [(accepts.versions[id_], id_) for id_, holds in accepts.values.items() if holds]
        self.accepted = max(standing)[1] if standing else None

    def _vote(self, vote: Vote, version: Version) -> None:
        old = self._votes.values.get(vote.vote_id)
        if self._votes.merge(vote.vote_id, (vote.answer_id, vote.value), version):
            if old:
                self.scores[old[0]] -= old[1]
            self.scores[vote.answer_id] = self.scores.get(vote.answer_id, 0) + vote.value
