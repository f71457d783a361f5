"""Translates Discourse's webhooks into events.

A payload can contradict its event (`accepted_solution` with `accepted_answer: false`), so the
event's name is what counts.
"""

import hmac
from datetime import datetime

from msgspec import Struct

from askwho.services.connectors.core.building import NOBODY, withdrawal
from askwho.services.connectors.core.note_cache import NoteCache
from askwho.services.connectors.discourse.categories import Categories, LookUp, is_wider
from askwho.services.connectors.discourse.payloads import (
    REGULAR,
    Category,
    DiscoursePost,
    DiscourseTopic,
    is_robot,
)
from askwho.services.connectors.discourse.translation import (
    TOPIC_NOTES,
    TopicNote,
    Translation,
    version_after,
)
from askwho.shared.contracts.events import Event, Time
from askwho.shared.errors import InvalidEventError
from askwho.shared.settings import Settings


class _Group(Struct):
    name: str


class _User(Struct):
    id: int
    username: str | None = None
    groups: tuple[_Group, ...] | None = None
    suspended_till: Time | None = None
    silenced_till: Time | None = None


class _Like(Struct):
    post: DiscoursePost
    user: _User


class _Membership(Struct):
    user_id: int


class DiscoursePayload(Struct):
    """A webhook's body has one of these. A new topic's two webhooks may be joined in one."""

    topic: DiscourseTopic | None = None
    post: DiscoursePost | None = None
    solved: DiscoursePost | None = None
    like: _Like | None = None
    user: _User | None = None
    group_user: _Membership | None = None
    category: Category | None = None


_CLOSING = {
    *("topic_closed_status_updated", "topic_autoclosed_status_updated"),
    *("topic_archived_status_updated", "topic_destroyed", "topic_recovered"),
}
_RESTORING = {"topic_recovered", "topic_visible_status_updated"}
_ERASING = {"user_destroyed", "user_anonymized"}

# The events that are used, and the part of the body that each must have.
PARTS = {
    **dict.fromkeys(("topic_created", "topic_edited", "topic_revised", *_CLOSING), "topic"),
    "topic_visible_status_updated": "topic",
    **dict.fromkeys(("post_created", "post_edited", "post_destroyed", "post_recovered"), "post"),
    **dict.fromkeys(("accepted_solution", "unaccepted_solution"), "solved"),
    "post_liked": "like",
    **dict.fromkeys(("user_created", "user_approved", "user_confirmed_email", *_ERASING), "user"),
    **dict.fromkeys(("user_updated", "user_logged_in", "user_logged_out"), "user"),
    **dict.fromkeys(("user_suspended", "user_unsuspended"), "user"),
    "user_removed_from_group": "group_user",
    **dict.fromkeys(("category_created", "category_updated"), "category"),
}


def translate(
    name: str,
    payload: DiscoursePayload,
    settings: Settings,
    notes: NoteCache,
    now: datetime,
    look_up: LookUp | None = None,
) -> list[Event]:
    """The events of one delivery, received at `now`. Raises `InvalidEventError` for a bad one."""
    if name not in PARTS:
        return []
    if getattr(payload, PARTS[name]) is None:
        raise InvalidEventError(f"{name} must have `{PARTS[name]}`")
    categories = Categories(notes, settings.discourse_public_categories, look_up, now)
    events = _Delivery(name, settings, notes, categories, now).events(payload)
    return categories.withdrawals + events


class _Delivery:
    def __init__(
        self,
        name: str,
        settings: Settings,
        notes: NoteCache,
        categories: Categories,
        now: datetime,
    ) -> None:
        self._name = name
        self._secret = settings.discourse_secret
        self._translate = Translation(notes.community, settings.discourse_url)
        self._notes = notes
        self._categories = categories
        self._now = now

    def events(self, payload: DiscoursePayload) -> list[Event]:
        match PARTS[self._name], payload:
            case "topic", DiscoursePayload(topic=DiscourseTopic() as topic):
                return self._topic(topic)
            case "post", DiscoursePayload(post=DiscoursePost(post_number=1) as post):
                return self._first_post(post, payload.topic)
            case "post", DiscoursePayload(post=DiscoursePost() as post):
                return self._reply(post)
            case "solved", DiscoursePayload(solved=DiscoursePost() as post) if _is_answer(post):
                accept = self._translate.accept(post, self._now, self._name == "accepted_solution")
                return [*self._answer(post), accept]
            case "like", DiscoursePayload(like=_Like() as like) if _is_answer(like.post):
                return [self._like(like)]
            case "user", DiscoursePayload(user=_User() as user):
                return [self._user(user)]
            case "group_user", DiscoursePayload(group_user=_Membership(user_id=user_id)):
                # It doesn't name the groups that remain. Their next login does.
                return [self._translate.event("user", self._now, user_id=user_id, groups=())]
            case "category", DiscoursePayload(category=Category() as category):
                self._categories.learn(category.id, category.audience)
        return []

    def _topic(self, topic: DiscourseTopic) -> list[Event]:
        note = self._note(topic.id)
        if is_robot(topic.user_id) and not note:
            return []
        if topic.archetype != REGULAR:
            # It may have been an ordinary topic until this edit.
            was_open = self._name == "topic_edited" or note
            return [self._withdraw(topic.id, topic.created_at)] if was_open else []
        if self._name == "topic_destroyed" or (
            topic.deleted_at and self._name != "topic_recovered"
        ):
            withdrawn = self._withdraw(topic.id, topic.created_at, topic.last_posted_at)
            return [self._close(topic, True), withdrawn]
        is_new, hidden = self._name == "topic_created", not topic.visible
        audience = NOBODY if hidden else self._categories.audience(topic.category_id)
        moved = note and note.category_id != topic.category_id and self._name not in _RESTORING
        if note and moved and not is_new and is_wider(audience, note.audience):
            # It may be a retry from before the topic went out of sight. A real move also edits
            # the first post, which has a time.
            return [self._close(topic, topic.is_closed)] if self._name in _CLOSING else []
        # A topic has no `updated_at`. A new one is the oldest version, however late it comes.
        version = None
        if hidden or not is_new:
            version = self._next_version(topic.id, topic.created_at, topic.last_posted_at)
        self._remember(topic.id, TopicNote(topic.category_id, audience, hidden, version))
        question = self._translate.question(topic, None, audience, version)
        if self._name in _CLOSING or (is_new and topic.is_closed):
            return [self._close(topic, topic.is_closed), question]
        return [question]

    def _close(self, topic: DiscourseTopic, closed: bool) -> Event:
        return self._translate.event("close", self._now, question_id=topic.id, closed=closed)

    def _first_post(self, post: DiscoursePost, topic: DiscourseTopic | None) -> list[Event]:
        note = self._note(post.topic_id)
        if is_robot(post.user_id) and not note:
            return []
        if post.topic_archetype != REGULAR or not post.is_ordinary:
            return [self._withdraw(post.topic_id, post.created_at, post.updated_at)] if note else []
        if self._is_removal(post):
            return [self._withdraw(post.topic_id, post.created_at, post.updated_at)]
        hidden = bool((note and note.hidden) or (topic and not topic.visible))
        audience = NOBODY if hidden or post.hidden else self._categories.audience(post.category_id)
        version = post.updated_at or post.created_at
        if self._name == "post_recovered":  # Its `updated_at` is from before the withdrawal.
            version = self._next_version(post.topic_id, version)
        self._remember(post.topic_id, TopicNote(post.category_id, audience, hidden, version))
        question = self._translate.question(topic, post, audience, version)
        return [*self._translate.author(post), question]

    def _reply(self, post: DiscoursePost) -> list[Event]:
        events = self._missed_move(post)
        if post.topic_archetype != REGULAR or is_robot(post.user_id):
            return events
        became_whisper = self._name == "post_edited" and not post.is_ordinary
        if became_whisper or (post.is_ordinary and self._is_removal(post)):
            ids = {"question_id": post.topic_id, "answer_id": post.id}
            return [*events, self._translate.event("delete", self._now, **ids)]
        return events + self._answer(post) if _is_answer(post) else events

    def _missed_move(self, post: DiscoursePost) -> list[Event]:
        """A reply shows where its topic is now, even if the webhook for the move was lost."""
        note = self._note(post.topic_id)
        if note is None or note.category_id == post.category_id:
            return []
        if not is_wider(note.audience, self._categories.audience(post.category_id)):
            return []
        if note.is_newer_than(post.updated_at or post.created_at):
            return []  # It is the reply that is late.
        return [self._withdraw(post.topic_id, self._now, hidden=note.hidden)]

    def _answer(self, post: DiscoursePost) -> list[Event]:
        return [*self._translate.author(post), self._translate.answer(post)]

    def _like(self, like: _Like) -> Event:
        key = f"discourse/likes/{like.post.id}"
        marks = self._notes.get(key, list[str]) or []
        # Tells a repeat from another person's like, without keeping who it was.
        mark = hmac.digest(self._secret.encode(), f"{key}/{like.user.id}".encode(), "sha256").hex()[
            :8
        ]
        if mark not in marks:
            marks.append(mark)
            self._notes.put(key, marks)
        return self._translate.like(like.post, marks.index(mark) + 1, self._now)

    def _user(self, user: _User) -> Event:
        if self._name in _ERASING:
            return self._translate.event("erase", self._now, user_id=user.id)
        suspended = self._name == "user_suspended" or (
            self._name != "user_unsuspended" and bool(user.suspended_till)
        )
        return self._translate.event(
            "user",
            self._now,
            user_id=user.id,
            name=user.username,
            groups=None if user.groups is None else [group.name for group in user.groups],
            bot=is_robot(user.id) or None,
            suspended=suspended or bool(user.silenced_till),
        )

    def _is_removal(self, post: DiscoursePost) -> bool:
        return self._name == "post_destroyed" or (
            post.is_removed and self._name != "post_recovered"
        )

    def _withdraw(
        self, topic_id: int, at: datetime, seen: datetime | None = None, hidden: bool = True
    ) -> Event:
        version = self._next_version(topic_id, at, seen)
        self._remember(topic_id, TopicNote(None, NOBODY, hidden, version))
        return withdrawal(self._notes.community, str(topic_id), at, version)

    def _next_version(self, topic_id: int, *known: datetime | None) -> datetime:
        note = self._note(topic_id)
        return version_after(self._now, note.version if note else None, *known)

    def _note(self, topic_id: int) -> TopicNote | None:
        return self._notes.get(f"{TOPIC_NOTES}{topic_id}", TopicNote)

    def _remember(self, topic_id: int, note: TopicNote) -> None:
        before = self._note(topic_id)
        if not (before and before.is_newer_than(note.version)):
            self._notes.put(f"{TOPIC_NOTES}{topic_id}", note)


def _is_answer(post: DiscoursePost) -> bool:
    is_reply = post.post_number > 1 and post.is_ordinary and not is_robot(post.user_id)
    return is_reply and post.topic_archetype == REGULAR and not post.hidden
