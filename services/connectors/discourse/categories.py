"""Who may read each Discourse category. One that isn't known to be public is for nobody.

What the forum says, in a webhook or when asked, overrides `discourse_public_categories`.
"""

import logging
from datetime import timedelta

from askwho.services.connectors.core.building import is_wider, version_after
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.groups import learn_group, read_members_once
from askwho.services.connectors.discourse.notes import (
    CATEGORIES,
    TOPICS,
    CategoryNote,
    TopicNote,
    is_recent,
)
from askwho.services.connectors.discourse.payloads import Category, Group
from askwho.shared.contracts.events import NOBODY
from askwho.shared.state.threads import Audience, narrower

log = logging.getLogger(__name__)

_TRUSTED_FOR = timedelta(minutes=1)


def category_audience(context: ForumContext, category_id: int | None) -> Audience:
    """It asks the forum if that hasn't been done in the last minute."""
    if category_id is None:
        return NOBODY
    note = _note(context, category_id)
    if note is None or context.now - note.checked_at > _TRUSTED_FOR:
        check_category(context, category_id)
        note = _note(context, category_id)
    if note:
        return note.audience
    if category_id in context.settings.discourse_public_categories:
        return ()
    if context.forum is None:
        log.warning(
            "category %d isn't known to be public, so its questions go to nobody: "
            "set discourse_url, or discourse_public_categories",
            category_id,
        )
    return NOBODY


def check_category(context: ForumContext, category_id: int) -> bool:
    """Ask the forum and record its answer. Returns whether that names all of the readers."""
    category, failed = context.ask(lambda f: f.category(category_id), "category", category_id)
    if context.forum is None or failed:
        return False
    audience = readers(context, category, is_current=True) if category else None
    note = _note(context, category_id)
    # A refusal ends "public", and leaves the groups that a webhook named.
    fallback = (note and note.audience) or NOBODY
    record_category(context, category_id, fallback if audience is None else audience)
    return audience is not None


def readers(context: ForumContext, category: Category, is_current: bool = False) -> Audience | None:
    """None for a restricted category whose groups aren't given."""
    if not category.read_restricted:
        return ()
    if category.group_permissions is None:
        return None
    groups = (Group(each.group_name, each.group_id) for each in category.group_permissions)
    return tuple(sorted(learn_group(context, group, is_current) for group in groups)) or NOBODY


def category_changed(context: ForumContext, category: Category, is_new: bool) -> None:
    """Handle a category's webhook. It has no time, and may be a retry from before a later one."""
    audience, note = readers(context, category), _note(context, category.id)
    if audience is None:
        audience = (note and note.audience) or NOBODY
    if note and audience != note.audience:
        may_be_late = is_new or is_recent(note.updated_at, context.now)
        widens = is_wider(audience, note.audience)
        if may_be_late or widens:
            is_settled = check_category(context, category.id)
            known = (_note(context, category.id) or note).audience
            # If it were public, the forum would have shown it to a visitor.
            is_doubted = bool(context.rechecks or (context.forum and not audience))
            if is_settled and (may_be_late or known != note.audience):
                audience = known
            elif is_settled or may_be_late or is_doubted:
                audience = narrower(audience, known)
    record_category(context, category.id, audience, is_update=not is_new)


def record_category(
    context: ForumContext, category_id: int, audience: Audience, is_update: bool = False
) -> None:
    """Store a category's readers, and give them to the questions in it."""
    before = _note(context, category_id)
    updated_at = before.updated_at if before else None
    updated_at = context.now if is_update else updated_at
    context.notes.put(f"{CATEGORIES}{category_id}", CategoryNote(audience, context.now, updated_at))
    for label in audience:
        read_members_once(context, label)
    has_changed = before is None or before.audience != audience
    # Even so, an import may have found it wider in between.
    if not has_changed and not (is_update and audience):
        return
    topics = context.notes.find(TOPICS, TopicNote)
    for topic_id, note in topics.items():
        if note.category_id == category_id:
            follows = note.follows_category and has_changed
            wanted = audience if follows else narrower(note.audience, audience)
            if wanted != note.audience:
                note.audience, note.version = wanted, version_after(context.now, note.version)
                context.notes.put(TOPICS + topic_id, note)
                context.emit_audience(topic_id, wanted, note.version)
    if context.forum and (
        is_wider(before.audience, audience) if before else is_update and audience
    ):
        # Those that came by `publish` or from a file of events have no note of their category.
        for topic_id in context.journal.questions_under(context.translate.topics_url):
            if topic_id not in topics and topic_id.isdecimal():
                context.recheck("placement", topic_id)


def has_forums_word(context: ForumContext, category_id: int | None) -> bool:
    """Whether a category's readers are known from the forum, rather than from the settings."""
    return category_id is not None and _note(context, category_id) is not None


def _note(context: ForumContext, category_id: int) -> CategoryNote | None:
    return context.notes.get(f"{CATEGORIES}{category_id}", CategoryNote)
