"""Reads and changes what is stored about one topic, from a webhook or from the forum itself."""

from datetime import datetime

from msgspec.structs import replace

from askwho.services.connectors.core.building import version_after, withdrawal
from askwho.services.connectors.discourse.cache import drop_from_local_caches
from askwho.services.connectors.discourse.categories import category_audience, check_category
from askwho.services.connectors.discourse.context import ForumContext, Reply
from askwho.services.connectors.discourse.downloads import Download, compare_with_journal
from askwho.services.connectors.discourse.forum import FoundTopic
from askwho.services.connectors.discourse.history import answer_events, deletion_events, is_listed
from askwho.services.connectors.discourse.notes import DELETIONS, DeletionNote, TopicNote
from askwho.services.connectors.discourse.payloads import (
    DiscoursePost,
    DiscourseTopic,
    TopicView,
    is_robot,
)
from askwho.services.connectors.discourse.retries import note_title
from askwho.services.connectors.discourse.topic_notes import save_note, topic_note
from askwho.services.connectors.discourse.translation import text_of
from askwho.shared.contracts.events import NOBODY
from askwho.shared.state.threads import Audience

# Moved replies go to the end of a topic. An import fetches any beyond these.
_MAX_POSTS_FETCHED = 100


def next_version(context: ForumContext, topic_id: int, *known: datetime | None) -> datetime:
    """A version that beats those stored, even if the forum's clock is ahead of ours."""
    note = topic_note(context, topic_id)
    stored = (note.version if note else None, context.journal.version(str(topic_id)))
    return version_after(context.now, *stored, *known)


def withdraw(
    context: ForumContext, topic_id: int, at: datetime, seen: datetime | None = None
) -> None:
    version = next_version(context, topic_id, at, seen)
    note = topic_note(context, topic_id) or TopicNote(None, NOBODY, True, None)
    changes = {"audience": NOBODY, "hidden": True, "version": version, "follows_category": False}
    save_note(context, topic_id, replace(note, category_id=None, **changes))
    context.emit(withdrawal(context.notes.community, str(topic_id), at, version))
    drop_from_local_caches(topic_id)


def delete_as_answer(context: ForumContext, first_post: DiscoursePost) -> bool:
    """A reply that is split off keeps its id, and becomes a question. Returns whether it was."""
    source = context.journal.question_of(str(first_post.id))
    if source is None or str(first_post.id) not in context.journal.thread(source).answers:
        return False
    context.notes.put(f"{DELETIONS}{first_post.id}", DeletionNote(first_post.version))
    context.emit(context.translate.deletion(source, first_post.id, context.now))
    return True


def with_visible_tags(
    context: ForumContext, topic: DiscourseTopic, is_public: bool
) -> DiscourseTopic:
    """The topic without staff-only tags, and with new ones that can't be checked set apart."""
    names = topic.tag_names
    verdicts = context.tags.check(topic.id, names, is_public) if context.tags and names else {}
    if len(verdicts) < len(set(names)):
        question = context.journal.thread(str(topic.id)).question
        verdicts = dict.fromkeys(question.tags if question else (), True) | verdicts
        if context.forum and is_public:
            context.recheck("topic", topic.id)
    return replace(
        topic,
        tags=tuple(name for name in names if verdicts.get(name)),
        unchecked_tags=tuple(name for name in names if name not in verdicts),
    )


def look_up(context: ForumContext, topic_id: int) -> Reply[FoundTopic]:
    return context.ask(lambda forum: forum.topic(topic_id), "topic", topic_id)


def may_be_hidden(context: ForumContext, topic_id: int) -> bool:
    """Whether the forum keeps a topic from its visitors, or fails to say."""
    return any(context.ask(lambda forum: forum.hides(topic_id), "topic", topic_id))


def check_topic(context: ForumContext, topic_id: int) -> Reply[FoundTopic]:
    """Ask the forum for a topic and, if it answers, take its state."""
    reply = look_up(context, topic_id)
    if reply.value:
        take_topic(context, reply.value)
    return reply


def check_move(context: ForumContext, source_id: int, target_id: int) -> None:
    """Follow replies that were moved from one topic to another. 0 is an unknown target."""
    move = f"{source_id}/{target_id}"
    target, failed = context.ask(lambda f: f.topic(target_id) if target_id else None, "move", move)
    if target and not target.topic.is_gone:
        take_topic(context, target)
    elif not failed and topic_note(context, source_id):
        # They went out of sight, so they are found by their absence.
        source, _ = context.ask(lambda forum: forum.topic(source_id), "move", move)
        if source:
            take_topic(context, source, prune=True)


def take_topic(context: ForumContext, found: FoundTopic, prune: bool = False) -> None:
    """Emit how the forum's topic differs from the journal's. `prune` deletes replies it lacks."""
    topic, is_known = found.topic, topic_note(context, found.topic.id) is not None
    if topic.is_gone:
        if is_known:
            withdraw(context, topic.id, topic.created_at)
    elif is_known or not is_robot(topic.user_id):
        if topic.is_closed != context.journal.thread(str(topic.id)).closed:
            context.emit(context.translate.close(topic, context.now, topic.is_closed))
        _take_question(context, found)
        _take_replies(context, topic, prune)


def _take_question(context: ForumContext, found: FoundTopic) -> None:
    view, post = found.topic, found.topic.first_post
    topic: DiscourseTopic = view
    audience: Audience = ()
    follows = is_listed(view)
    if found.is_public and context.tags:
        context.tags.learn_from(view)
    elif not found.is_public:
        if view.category_id and not category_audience(context, view.category_id):
            check_category(context, view.category_id)  # It may just have been restricted.
        audience = category_audience(context, view.category_id)
        follows = follows and bool(audience or not may_be_hidden(context, view.id))
        topic = with_visible_tags(context, view, is_public=False)
    audience = audience if follows else NOBODY
    before = topic_note(context, view.id)
    # A first version keeps the forum's time, so that any edit which follows is later.
    version = post.version if post and before is None else next_version(context, view.id)
    note = TopicNote(view.category_id, audience, not view.visible, version, follows)
    if before:
        note.heard, note.posted_at = before.heard, before.posted_at
        note_title(context, view.id, note, view.title)
    elif audience and post:
        # An import that is under way may have read it while it had more readers.
        note.version = next_version(context, view.id, version)
    save_note(context, view.id, note)
    held = context.journal.thread(str(view.id)).question
    if post and held and held.body == text_of(post):
        post = None
    if post:
        context.emit_author(post, context.now)
    context.emit(context.translate.question(topic, post, audience, version))
    if note.version and note.version != version:
        context.emit_audience(view.id, audience, note.version)
    if view.first_post:
        delete_as_answer(context, view.first_post)


def _take_replies(context: ForumContext, topic: TopicView, prune: bool) -> None:
    stream, held = topic.post_stream, context.journal.thread(str(topic.id)).answers
    given = {post.id for post in stream.posts}
    whole = {answer_id for answer_id, answer in held.items() if answer.body}
    ids = [i for i in stream.stream if i not in given and str(i) not in whole][-_MAX_POSTS_FETCHED:]
    stream.posts += context.ask(lambda f: f.posts(topic.id, ids), "topic", topic.id).value or ()
    download = Download(topic, NOBODY, context.now)
    changed = compare_with_journal(context, download) | download.rejudged_posts
    for post in download.answers:
        if post.id in changed or post.id in download.most_likes:
            context.emit_author(post, context.now)
            context.emit(*answer_events(context, post, download))
    if prune:
        for post_id in download.deleted_posts:
            drop_from_local_caches(topic.id, post_id)
        context.emit(*deletion_events(context, download))
