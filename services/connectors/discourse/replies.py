"""Turns the webhooks of a reply into `answer`, `delete`, `accept` and `vote` events."""

import hmac
import re
from datetime import datetime

from askwho.services.connectors.core.building import version_after
from askwho.services.connectors.discourse.cache import drop_from_local_caches
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.notes import DELETIONS, LIKES, DeletionNote, is_recent
from askwho.services.connectors.discourse.payloads import REGULAR, DiscoursePost, Like, is_robot
from askwho.services.connectors.discourse.questions import topic_seen
from askwho.services.connectors.discourse.retries import record_change
from askwho.services.connectors.discourse.topics import check_move

_TOPIC_LINK = re.compile(r"/t/(?:[^/\s\"')]*[^/\d\s\"')][^/\s\"')]*/)?(\d{1,18})\b")


def reply_changed(context: ForumContext, name: str, post: DiscoursePost) -> None:
    if post.action_code == "split_topic":
        if name == "post_created":
            _posts_moved(context, post)
        return
    topic_seen(context, post)
    if is_robot(post.user_id) and not context.journal.question_of(str(post.id)):
        return
    is_shown = post.is_shown or (name == "post_recovered" and post.is_ordinary and not post.hidden)
    if name != "post_destroyed" and is_shown and post.topic_archetype == REGULAR:
        _answer(context, post, is_recovery=name == "post_recovered")
    elif name != "post_created" and (
        post.topic_archetype == REGULAR or context.journal.question_of(str(post.id))
    ):
        # It was deleted, hidden, made a whisper, or moved into a private message.
        _delete(context, post)


def solution_changed(context: ForumContext, post: DiscoursePost, accepted: bool) -> None:
    if not _is_answer(post):
        return
    topic_seen(context, post)
    _answer(context, post)
    if record_change(context, post.topic_id, "solution") and context.forum:
        context.recheck("topic", post.topic_id)  # It may be a retry from before the other change.
    context.emit(context.translate.accept(post, context.now, accepted))


def reply_liked(context: ForumContext, like: Like) -> None:
    """No webhook tells of a like being taken back, so a further one has them counted again."""
    post, key = like.post, f"{LIKES}{like.post.id}"
    if not _is_answer(post):
        return
    place = context.journal.question_of(str(post.id))
    if place not in (None, str(post.topic_id)):
        _answer(context, post)
    score = context.journal.thread(place or str(post.topic_id)).scores.get(str(post.id), 0)
    marks = context.notes.get(key, list[str]) or []
    # Tells a repeat from another person's like, without keeping who it was.
    secret = context.settings.discourse_secret.encode()
    mark = hmac.digest(secret, f"{key}/{like.user.id}".encode(), "sha256").hex()[:8]
    is_repeat = mark in marks
    if not is_repeat:
        marks.append(mark)
        context.notes.put(key, marks)
    current = _look_up(context, post) if score or is_repeat else None
    if current and (current.likes or is_repeat):
        for number in range(min(score, current.likes) + 1, max(score, current.likes) + 1):
            context.emit(context.translate.like(post, number, context.now, number <= current.likes))
    elif not is_repeat:
        # The journal also has an import's likes. The marks have those still on their way to it.
        context.emit(context.translate.like(post, max(score + 1, len(marks)), context.now))


def _answer(context: ForumContext, post: DiscoursePost, is_recovery: bool = False) -> None:
    journal, answer_id = context.journal, str(post.id)
    place = journal.question_of(answer_id)
    held = journal.thread(place).answers.get(answer_id) if place else None
    stored = journal.version(place, answer_id) if place else None
    deletion = context.notes.get(f"{DELETIONS}{post.id}", DeletionNote)
    if is_recovery or (deletion and not held):
        _restore(context, post, deletion or DeletionNote(), stored, is_recovery)
        return
    version = post.updated_at
    has_changed = held and (place != str(post.topic_id) or held.user_id != str(post.user_id))
    if has_changed and post.user_id is not None and stored == post.version:
        version = version_after(post.version, stored)
    context.emit_author(post)
    context.emit(context.translate.answer(post, version))


def _restore(
    context: ForumContext,
    post: DiscoursePost,
    deletion: DeletionNote,
    stored: datetime | None,
    is_recovery: bool,
) -> None:
    """Bring back a deleted reply, unless this webhook is from before its deletion."""
    is_newer = deletion.version is not None and post.version > deletion.version
    is_first_recovery = is_recovery and not is_recent(deletion.recovered_at, context.now)
    if not is_newer and not is_first_recovery:
        current = _look_up(context, post)
        if current is None or not current.is_answer:
            return
        post = current
    if context.is_erased(post.user_id):
        return
    context.notes.put(f"{DELETIONS}{post.id}", DeletionNote(deletion.version, context.now))
    context.emit_author(post)
    context.emit(context.translate.recovery(post, context.now))
    context.emit(
        context.translate.answer(post, version_after(post.version, stored, deletion.version))
    )


def _delete(context: ForumContext, post: DiscoursePost) -> None:
    deletion = context.notes.get(f"{DELETIONS}{post.id}", DeletionNote) or DeletionNote()
    if is_recent(deletion.recovered_at, context.now):
        current = _look_up(context, post)
        if current and current.is_answer:
            return
    place = context.journal.question_of(str(post.id))
    stored = context.journal.version(place, str(post.id)) if place else None
    deletion.version = max(filter(None, (post.version, stored, deletion.version)))
    context.notes.put(f"{DELETIONS}{post.id}", deletion)
    context.emit(context.translate.deletion(post.topic_id, post.id, context.now))
    for topic_id in {str(post.topic_id), place or ""}:
        if topic_id.isdecimal():
            drop_from_local_caches(int(topic_id), post.id)


def _posts_moved(context: ForumContext, notice: DiscoursePost) -> None:
    """Moving replies sends no webhook but this notice, which links to the topic they went to."""
    # The last link, since the title before it could hold anything.
    links = _TOPIC_LINK.findall(notice.raw or notice.cooked or "")
    check_move(context, notice.topic_id, int(links[-1]) if links else 0)


def _look_up(context: ForumContext, post: DiscoursePost) -> DiscoursePost | None:
    found, _ = context.ask(lambda f: f.posts(post.topic_id, [post.id]), "topic", post.topic_id)
    return next((each for each in found or () if each.id == post.id), None)


def _is_answer(post: DiscoursePost) -> bool:
    return post.is_answer and post.topic_archetype == REGULAR
