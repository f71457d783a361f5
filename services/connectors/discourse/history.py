"""Turns whole topics, from files or from the API, into events."""

import logging
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from askwho.services.connectors.core.building import (
    ACCEPT_DELAY,
    SCORE_DELAY,
    known_by,
    version_after,
    withdrawal,
)
from askwho.services.connectors.core.note_cache import NoteCache
from askwho.services.connectors.core.read_stats import ReadStats
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.downloads import MAX_LIKES, Download
from askwho.services.connectors.discourse.notes import (
    DELETIONS,
    PEOPLE,
    TOPICS,
    DeletionNote,
    PersonNote,
    TopicNote,
)
from askwho.services.connectors.discourse.payloads import (
    REGULAR,
    DiscoursePost,
    TopicView,
    is_robot,
)
from askwho.services.connectors.discourse.people import set_suspended
from askwho.shared.contracts.events import NOBODY, Event, seconds
from askwho.shared.errors import InvalidEventError
from askwho.shared.settings import Settings
from askwho.shared.state.threads import Audience

log = logging.getLogger(__name__)

_STATUS_NOTICES = ("closed.", "autoclosed.", "archived.")


class TopicReader:
    def __init__(self, context: ForumContext, stats: ReadStats) -> None:
        self._context = context
        self._translate = context.translate
        self._stats = stats
        self._first_posted: dict[int, datetime] = {}
        self._last_seen: dict[int, tuple[datetime, DiscoursePost]] = {}
        self._topics: dict[str, TopicNote] = {}
        self._unknown_categories: set[int | None] = set()

    @classmethod
    def for_files(cls, settings: Settings, notes: NoteCache, stats: ReadStats) -> Self:
        return cls(ForumContext(settings, notes, datetime.now(UTC)), stats)

    def saved_topic(self, name: str, document: Any, public: Collection[int]) -> list[Event]:
        """The events of a topic's JSON. `public` holds the categories known to be public."""
        try:
            topic = msgspec.convert(document, TopicView, strict=False)
            audience: Audience = ()
            if not (topic.was_read_anonymously or topic.category_id in public):
                audience = NOBODY
                self._unknown_categories.add(topic.category_id)
            if isinstance(topic.draft_sequence, int):
                # Whoever saved it may have been shown staff-only tags.
                topic.unchecked_tags, topic.tags = topic.tag_names, None
            return list(self._topic(topic, audience, None))
        except (msgspec.ValidationError, InvalidEventError, OverflowError) as error:
            self._stats.bad(name, error)
            return []

    def downloaded_topic(self, download: Download) -> list[Event]:
        topic, at = download.topic, download.at
        try:
            if download.is_gone and self._is_known_restricted(topic.id):
                self._stats.up_to_date += 1
                return []
            if download.is_gone:
                self._topics[str(topic.id)] = TopicNote(None, NOBODY, True, at)
                return [withdrawal(self._translate.community, str(topic.id), topic.created_at, at)]
            events = list(self._topic(topic, download.audience, download))
            return events + deletion_events(self._context, download)
        except (InvalidEventError, OverflowError) as error:
            self._stats.bad(f"topic {topic.id}", error)
            return []

    def finish(self) -> list[Event]:
        """The people of all the topics read. The notes learn where each topic lies."""
        context = self._context
        for user_id, (at, post) in self._last_seen.items():
            self._person(user_id, at, post)
        if unknown := sorted(filter(None, self._unknown_categories)):
            log.warning(
                "questions in the categories %s go to nobody, as those aren't known to be public; "
                "name the public ones in discourse_public_categories",
                ", ".join(map(str, unknown)),
            )
        self._save_notes(self._topics)
        return context.take_events()

    def note_places(self, downloads: Iterable[Download]) -> None:
        """Store where these topics lie ahead of their events, so that webhooks can reach them."""
        self._save_notes(
            {
                str(each.topic.id): _note(each.topic, each.audience, each.at, each.follows_category)
                for each in downloads
                if each.has_text and each.topic.first_post and not reason_to_leave_out(each.topic)
            }
        )

    def _save_notes(self, topics: dict[str, TopicNote]) -> None:
        context = self._context
        known = context.notes.find(TOPICS, TopicNote) if topics else {}
        for topic_id, note in topics.items():
            before = known.get(topic_id, note)
            if seconds(before.version) <= seconds(note.version):
                kept = replace(note, heard=before.heard, posted_at=before.posted_at)
                context.notes.put(TOPICS + topic_id, kept)
        context.notes.commit()

    def _is_known_restricted(self, topic_id: int) -> bool:
        """Whether webhooks have put it where a crawl without a key couldn't have seen it."""
        forum, note = self._context.forum, self._context.notes.get(f"{TOPICS}{topic_id}", TopicNote)
        return bool(forum and not forum.keyed and note and note.audience and note.follows_category)

    def _topic(
        self, topic: TopicView, audience: Audience, download: Download | None
    ) -> Iterator[Event]:
        if reason := reason_to_leave_out(topic):
            self._stats.left_out[reason] += 1
            return
        posts, read_at = topic.post_stream.posts, download.at if download else None
        absent = set(topic.post_stream.stream).difference(post.id for post in posts)
        self._stats.left_out["posts absent from their topic's file"] += len(absent)
        for post in posts:
            if post.post_number == 1:
                yield from self._question(topic, post, audience, download)
            elif reason := _reason_to_leave_out_reply(post):
                self._stats.left_out[reason] += 1
                continue
            else:
                yield from answer_events(self._context, post, download)
            self._record_author(post, read_at or post.version)

    def _question(
        self, topic: TopicView, post: DiscoursePost, audience: Audience, download: Download | None
    ) -> Iterator[Event]:
        read_at = download.at if download else None
        # Discourse doesn't say when a topic's title, tags or category last changed.
        version = read_at or post.version
        note = _note(topic, audience, version, bool(download and download.follows_category))
        yield self._translate.question(topic, post, note.audience, version)
        self._topics[str(topic.id)] = note
        posts = topic.post_stream.posts
        notices = [p.created_at for p in posts if (p.action_code or "").startswith(_STATUS_NOTICES)]
        if notices or topic.is_closed:
            last = max(topic.last_posted_at or post.created_at, *(p.created_at for p in posts))
            at = max(notices, default=known_by(last, ACCEPT_DELAY, read_at))
            yield self._translate.close(topic, at, topic.is_closed)

    def _record_author(self, post: DiscoursePost, at: datetime) -> None:
        if post.user_id is None:
            return
        first = self._first_posted.get(post.user_id, post.created_at)
        self._first_posted[post.user_id] = min(first, post.created_at)
        if post.user_id not in self._last_seen or at > self._last_seen[post.user_id][0]:
            # A bad name is the fault of this topic, not of `finish`.
            self._translate.event("user", at, user_id=post.user_id, name=post.username)
            self._last_seen[post.user_id] = at, replace(post, cooked=None, raw=None)

    def _person(self, user_id: int, at: datetime, post: DiscoursePost) -> None:
        """`post` shows their username, and whether they are suspended, as of `at` or later."""
        context = self._context
        if context.is_erased(user_id):
            return
        if post.username and self._first_posted[user_id] < at:
            # A replay needs a name from their first post on.
            context.emit_user(user_id, self._first_posted[user_id], name=post.username)
        context.emit_author(post, at)
        note = context.notes.get(f"{PEOPLE}{user_id}", PersonNote) or PersonNote()
        if seconds(note.suspended_at or note.unsuspended_at) > seconds(at):
            return
        if post.user_suspended:
            set_suspended(context, user_id, True, at, note.suspended_until, note.is_silenced)
        elif note.suspended_at and note.suspended_at < at and not note.is_silenced:
            set_suspended(context, user_id, False, at)


def answer_events(
    context: ForumContext, post: DiscoursePost, download: Download | None
) -> list[Event]:
    """A reply with its solution and likes, and the changes to it that its download found."""
    translate, read_at = context.translate, download.at if download else None
    likes, version = min(post.likes, MAX_LIKES), post.updated_at
    if download and post.id in download.revised_posts:
        version = max(post.version, download.revised_posts[post.id])
    events = [translate.answer(post, version)]
    if download and post.id in download.moved_posts:
        # It takes its votes along, so in history's order they must be corrected first.
        events = [replace(events[0], created_at=version_after(download.at, download.at))]
    if download and post.id in download.restored_posts and not context.is_erased(post.user_id):
        # History is sorted by time, and the text must follow the recovery to be kept.
        at = download.restored_posts[post.id]
        answer = translate.answer(post, version_after(at, at, version))
        events += [translate.recovery(post, at), replace(answer, created_at=version_after(at, at))]
    if download and post.id in download.rejudged_posts:
        events.append(translate.accept(post, download.at, bool(post.accepted_answer)))
    elif post.accepted_answer:
        events.append(
            translate.accept(post, known_by(post.created_at, ACCEPT_DELAY, read_at), True)
        )
    if download and post.id in download.most_likes:
        numbers = range(1, min(max(likes, download.most_likes[post.id]), MAX_LIKES) + 1)
        return events + [translate.like(post, n, download.at, n <= likes) for n in numbers]
    at = known_by(post.created_at, SCORE_DELAY, read_at)
    return events + [translate.like(post, number, at) for number in range(1, likes + 1)]


def deletion_events(context: ForumContext, download: Download) -> list[Event]:
    events = []
    for post_id in sorted(download.deleted_posts):
        if context.notes.get(f"{DELETIONS}{post_id}", DeletionNote) is None:
            context.notes.put(f"{DELETIONS}{post_id}", DeletionNote())
        events.append(context.translate.deletion(download.topic.id, post_id, download.at))
    return events


def _note(topic: TopicView, audience: Audience, version: datetime, follows: bool) -> TopicNote:
    audience, follows = (audience, follows) if is_listed(topic) else (NOBODY, False)
    return TopicNote(topic.category_id, audience, not topic.visible, version, follows)


def is_listed(topic: TopicView) -> bool:
    """Whether those who may read its category would come across the question."""
    return topic.visible and (topic.first_post is None or topic.first_post.is_shown)


def reason_to_leave_out(topic: TopicView) -> str | None:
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
    return None if post.is_shown else "hidden and deleted replies"
