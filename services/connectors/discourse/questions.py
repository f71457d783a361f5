"""Turns the webhooks of a topic, and of its first post, into `question` and `close` events."""

from datetime import datetime, timedelta

from askwho.services.connectors.core.building import version_after
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.payloads import (
    REGULAR,
    DiscoursePost,
    DiscourseTopic,
    is_robot,
)
from askwho.services.connectors.discourse.placement import Sighting, place
from askwho.services.connectors.discourse.retries import (
    has_heard,
    is_former_title,
    may_reopen,
    note_title,
    record_change,
    record_closing,
)
from askwho.services.connectors.discourse.topic_notes import save_note, topic_note
from askwho.services.connectors.discourse.topics import (
    check_topic,
    delete_as_answer,
    next_version,
    with_visible_tags,
    withdraw,
)
from askwho.shared.contracts.events import seconds

# Each webhook of a topic, and the kind of change that it tells of.
TOPIC_CHANGES = {
    "topic_created": "creation",
    **dict.fromkeys(("topic_edited", "topic_revised"), "edit"),
    **{f"topic_{how}_status_updated": "closing" for how in ("closed", "autoclosed", "archived")},
    "topic_visible_status_updated": "listing",
    "topic_destroyed": "deletion",
    "topic_recovered": "recovery",
}
# Discourse's first retry comes after a minute.
_FRESH_FOR = timedelta(seconds=30)


def topic_changed(context: ForumContext, name: str, topic: DiscourseTopic) -> None:
    note, change = topic_note(context, topic.id), TOPIC_CHANGES[name]
    was_closed = context.journal.thread(str(topic.id)).closed
    if is_robot(topic.user_id) and not note:
        return
    if topic.archetype != REGULAR:
        if note or change == "edit":  # It may have been an ordinary topic until this edit.
            _remove(context, topic, undone_by="edit")
    elif change == "deletion" or (topic.deleted_at and change != "recovery"):
        _remove(context, topic, undone_by="recovery")
    elif note or change == "creation" or not check_topic(context, topic.id).value:
        _edit(context, topic, change)
    if change == "closing" and topic.is_closed:
        record_closing(context, topic.id, was_closed)
    if change != "creation":
        record_change(context, topic.id, change)
    if change == "listing" and topic.visible:
        record_change(context, topic.id, "relisting")


def first_post_changed(
    context: ForumContext, name: str, post: DiscoursePost, topic: DiscourseTopic | None
) -> None:
    """`topic` is from the `topic_created` that came with a new post."""
    topic_id, note = post.topic_id, topic_note(context, post.topic_id)
    if is_robot(post.user_id) and not note:
        return
    is_recovery = name == "post_recovered"
    is_removed = name == "post_destroyed" or (post.is_removed and not is_recovery)
    is_private = post.topic_archetype != REGULAR or not post.is_ordinary
    if is_private and not note:
        return
    if is_removed or is_private:
        undone_by = ("edit",) if is_private else ("recovery", "post recovery")
        if not (has_heard(context, topic_id, *undone_by) and check_topic(context, topic_id).value):
            withdraw(context, topic_id, post.created_at, post.updated_at)
        return
    is_split_off = delete_as_answer(context, post)
    # A post's webhook has no tags, and doesn't say whether its topic is listed.
    if (
        note
        or (name == "post_created" and not is_split_off)
        or not check_topic(context, topic_id).value
    ):
        _edit_text(context, post, topic, is_recovery)
    if is_recovery:
        record_change(context, topic_id, "post recovery")


def topic_seen(context: ForumContext, reply: DiscoursePost) -> None:
    """A reply shows where its topic is, even if no webhook told of the topic or of its move."""
    topic_id, note = reply.topic_id, topic_note(context, reply.topic_id)
    if note is None:
        if reply.topic_archetype == REGULAR and reply.is_answer:
            check_topic(context, topic_id)
    elif reply.topic_archetype not in (REGULAR, None, ""):
        if not note.hidden and not check_topic(context, topic_id).value:
            withdraw(context, topic_id, context.now)
    elif reply.category_id not in (None, note.category_id) and not note.hidden:
        seen = Sighting(topic_id, reply.category_id, True, reply.version)
        if placed := place(context, seen):
            if placed.audience != note.audience:
                placed.version = next_version(context, topic_id)
                context.emit_audience(topic_id, placed.audience, placed.version)
            placed.posted_at = max(reply.version, placed.posted_at or reply.version)
            save_note(context, topic_id, placed)


def _remove(context: ForumContext, topic: DiscourseTopic, undone_by: str) -> None:
    if has_heard(context, topic.id, undone_by) and check_topic(context, topic.id).value:
        return
    if topic.archetype == REGULAR:
        context.emit(context.translate.close(topic, context.now, True))
    withdraw(context, topic.id, topic.created_at, topic.last_posted_at)


def _edit(context: ForumContext, topic: DiscourseTopic, change: str) -> None:
    is_new, before = change == "creation", topic_note(context, topic.id)
    has_old_title = not is_new and is_former_title(context, topic.id, topic.title)
    is_retry = has_heard(context, topic.id, "relisting" if change == "listing" else change)
    seen = Sighting(
        topic.id,
        topic.category_id,
        topic.visible,
        at=topic.created_at if is_new else None,
        is_restored=change in ("listing", "recovery") and not is_retry,
        may_be_late=has_old_title or (not is_new and has_heard(context, topic.id, change)),
        is_overdue=_is_overdue(context, topic.id, topic.created_at),
    )
    if (note := place(context, seen)) is None:
        return
    if topic.is_closed and change in ("creation", "closing", "recovery"):
        context.emit(context.translate.close(topic, context.now, True))
    if before and before.is_withdrawn and not (note.follows_category or seen.is_restored):
        return  # It stays withdrawn, so its title isn't stored again.
    note.hidden = not topic.visible or (note.hidden and not note.follows_category)
    topic = with_visible_tags(context, topic, is_public=not note.audience)
    shows_reopening = change in ("closing", "recovery") and not topic.is_closed
    if shows_reopening and may_reopen(context, topic.id, change):
        context.emit(context.translate.close(topic, context.now, False))
    version = next_version(context, topic.id, topic.created_at, topic.last_posted_at)
    if has_old_title:
        note.version = version
        save_note(context, topic.id, note)
        context.emit_audience(topic.id, note.audience, version)
        return
    if not is_new:
        note.version = version
        note_title(context, topic.id, note, topic.title)
    else:
        if before and before.audience != note.audience:
            note.version = version
            context.emit_audience(topic.id, note.audience, version)
        # A topic has no `updated_at`. A new one is the oldest version, however late it comes.
        version = topic.created_at - timedelta(milliseconds=1)
        note.version = note.version or version
    save_note(context, topic.id, note)
    context.emit(context.translate.question(topic, None, note.audience, version))


def _edit_text(
    context: ForumContext, post: DiscoursePost, topic: DiscourseTopic | None, is_recovery: bool
) -> None:
    topic_id, before = post.topic_id, topic_note(context, post.topic_id)
    is_withdrawn = bool(before and before.is_withdrawn)
    is_back = is_recovery and not has_heard(context, topic_id, "post recovery")
    hidden = bool((before and before.hidden) or (topic and not topic.visible))
    hidden = hidden and not (is_withdrawn and is_recovery)
    is_listed = not hidden and not post.hidden
    seen = Sighting(topic_id, post.category_id, is_listed, post.version, is_restored=is_back)
    seen = seen._replace(is_overdue=_is_overdue(context, topic_id, post.created_at))
    if is_recovery:
        seen = seen._replace(at=None)  # Its `updated_at` is from before the deletion.
    if (note := place(context, seen)) is None:
        return
    if is_withdrawn and not note.follows_category:
        return  # It stays withdrawn, so its text isn't stored again.
    note.hidden, version = hidden, post.version
    asker = context.journal.thread(str(topic_id)).asker
    if is_recovery:
        version = next_version(context, topic_id, version)
    elif asker not in (None, str(post.user_id)) and version == note.posted_at:
        version = version_after(version, note.version)  # Only its owner has changed.
    is_latest = seconds(version) > seconds(note.version)
    note.version = version if is_latest else note.version
    if is_latest:
        note_title(context, topic_id, note, post.topic_title)
    note.posted_at = max(post.version, note.posted_at or post.version)
    if before and not is_latest and note.audience != before.audience:
        note.version = next_version(context, topic_id)
        context.emit_audience(topic_id, note.audience, note.version)
    save_note(context, topic_id, note)
    topic = topic and with_visible_tags(context, topic, is_public=not note.audience)
    if topic and topic.is_closed and before is None:
        context.emit(context.translate.close(topic, context.now, True))
    context.emit_author(post)
    context.emit(context.translate.question(topic, post, note.audience, version))


def _is_overdue(context: ForumContext, topic_id: int, created_at: datetime) -> bool:
    """Whether a question has waited so long for its first webhook that it may have moved."""
    if context.forum is None or context.now - created_at < _FRESH_FOR:
        return False
    thread = context.journal.thread(str(topic_id))
    may_be_routed = (context.now - created_at).total_seconds() < context.settings.max_age
    return not thread.asked_live and (thread.question is None or may_be_routed)
