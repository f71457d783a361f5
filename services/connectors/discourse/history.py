"""Turns whole topics, from files or from the API, into events."""

import logging
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

import msgspec

from askwho.services.connectors.core.building import (
    ACCEPT_DELAY,
    NOBODY,
    SCORE_DELAY,
    known_by,
    withdrawal,
)
from askwho.services.connectors.core.note_cache import NoteCache
from askwho.services.connectors.core.read_stats import ReadStats
from askwho.services.connectors.discourse.payloads import (
    REGULAR,
    Audience,
    DiscoursePost,
    TopicView,
    is_robot,
)
from askwho.services.connectors.discourse.translation import TOPIC_NOTES, TopicNote, Translation
from askwho.shared.contracts.events import Event
from askwho.shared.errors import InvalidEventError

log = logging.getLogger(__name__)

_MAX_LIKES = 10_000
_STATUS_NOTICES = ("closed.", "autoclosed.", "archived.")


class Download(msgspec.Struct):
    """A topic as the API last gave it, and what had gone or changed since earlier downloads."""

    topic: TopicView
    audience: Audience
    at: datetime
    is_gone: bool = False
    deleted_posts: frozenset[int] = frozenset()
    rejudged_posts: frozenset[int] = frozenset()


class TopicReader:
    def __init__(self, translation: Translation, stats: ReadStats) -> None:
        self._translate = translation
        self._stats = stats
        self._first_posts: dict[int | None, DiscoursePost] = {}
        self._suspended: dict[int, datetime] = {}
        self._topics: dict[str, TopicNote] = {}
        self._unknown_categories: set[int | None] = set()

    def saved_topic(self, name: str, document: Any, public: Collection[int]) -> list[Event]:
        """The events of a topic's JSON. `public` holds the categories known to be public."""
        try:
            topic = msgspec.convert(document, TopicView, strict=False)
            audience: Audience = ()
            if not (topic.was_read_anonymously or topic.category_id in public):
                audience = NOBODY
                self._unknown_categories.add(topic.category_id)
            return list(self._topic(topic, audience, None))
        except (msgspec.ValidationError, InvalidEventError, OverflowError) as error:
            self._stats.bad(name, error)
            return []

    def downloaded_topic(self, name: str, download: Download) -> list[Event]:
        try:
            return list(self._download(download))
        except (InvalidEventError, OverflowError) as error:
            self._stats.bad(name, error)
            return []

    def finish(self, notes: NoteCache | None) -> Iterator[Event]:
        """The people of all the topics read. `notes` learns where each topic lies."""
        for post in self._first_posts.values():
            yield from self._translate.author(post)
        for user_id, at in self._suspended.items():
            yield self._translate.event("user", at, user_id=user_id, suspended=True)
        if unknown := sorted(filter(None, self._unknown_categories)):
            log.warning(
                "questions in the categories %s go to nobody, as those aren't known to be public; "
                "name the public ones in discourse_public_categories",
                ", ".join(map(str, unknown)),
            )
        if notes and self._topics:
            known = notes.find(TOPIC_NOTES, TopicNote)
            for topic_id, note in self._topics.items():
                if topic_id not in known or not known[topic_id].is_newer_than(note.version):
                    notes.put(TOPIC_NOTES + topic_id, note)
            notes.commit()

    def _download(self, download: Download) -> Iterator[Event]:
        topic, at, event = download.topic, download.at, self._translate.event
        if download.is_gone:
            yield withdrawal(self._translate.community, str(topic.id), topic.created_at, at)
            return
        yield from self._topic(topic, download.audience, at)
        for post_id in sorted(download.deleted_posts):
            yield event("delete", at, question_id=topic.id, answer_id=post_id)
        for post in topic.post_stream.posts:
            if post.id in download.rejudged_posts:
                yield self._translate.accept(post, at, bool(post.accepted_answer))

    def _topic(
        self, topic: TopicView, audience: Audience, read_at: datetime | None
    ) -> Iterator[Event]:
        if reason := _reason_to_leave_out_topic(topic):
            self._stats.left_out[reason] += 1
            return
        posts = topic.post_stream.posts
        absent = set(topic.post_stream.stream).difference(post.id for post in posts)
        self._stats.left_out["posts absent from their topic's file"] += len(absent)
        for post in posts:
            if post.post_number == 1:
                yield from self._question(topic, post, audience, read_at)
            elif reason := _reason_to_leave_out_reply(post):
                self._stats.left_out[reason] += 1
                continue
            else:
                yield from self._answer(post, read_at)
            self._record_author(post, read_at)

    def _question(
        self, topic: TopicView, post: DiscoursePost, audience: Audience, read_at: datetime | None
    ) -> Iterator[Event]:
        if not topic.visible or post.hidden or post.is_removed or not post.is_ordinary:
            audience = NOBODY
        # Discourse doesn't say when a topic's title, tags or category last changed.
        version = read_at or post.updated_at
        yield self._translate.question(topic, post, audience, version)
        note = TopicNote(topic.category_id, audience, not topic.visible, version)
        self._topics[str(topic.id)] = note
        posts = topic.post_stream.posts
        notices = [p.created_at for p in posts if (p.action_code or "").startswith(_STATUS_NOTICES)]
        if notices or topic.is_closed:
            last = max(topic.last_posted_at or post.created_at, *(p.created_at for p in posts))
            at = max(notices, default=known_by(last, ACCEPT_DELAY, read_at))
            yield self._translate.event("close", at, question_id=topic.id, closed=topic.is_closed)

    def _answer(self, post: DiscoursePost, read_at: datetime | None) -> Iterator[Event]:
        yield self._translate.answer(post)
        if post.accepted_answer:
            at = known_by(post.created_at, ACCEPT_DELAY, read_at)
            yield self._translate.accept(post, at, True)
        for number in range(1, min(post.likes, _MAX_LIKES) + 1):
            yield self._translate.like(
                post, number, known_by(post.created_at, SCORE_DELAY, read_at)
            )

    def _record_author(self, post: DiscoursePost, read_at: datetime | None) -> None:
        first = self._first_posts.get(post.user_id)
        if first is None or post.created_at < first.created_at:
            self._translate.author(post)  # A bad name is the fault of this topic, not of `finish`.
            self._first_posts[post.user_id] = msgspec.structs.replace(post, cooked=None, raw=None)
        if post.user_suspended and post.user_id is not None:
            # The flag is today's. It can't be older than the person's last post.
            at = read_at or post.created_at
            self._suspended[post.user_id] = max(at, self._suspended.get(post.user_id, at))


def _reason_to_leave_out_topic(topic: TopicView) -> str | None:
    if topic.archetype != REGULAR:
        return "private messages and banners"
    if is_robot(topic.user_id):
        return "robots' topics"
    return "deleted topics" if topic.deleted_at else None


def _reason_to_leave_out_reply(post: DiscoursePost) -> str | None:
    if not post.is_ordinary:
        return "whispers and notices"
    if is_robot(post.user_id):
        return "robots' replies"
    return "hidden and deleted replies" if post.hidden or post.is_removed else None
