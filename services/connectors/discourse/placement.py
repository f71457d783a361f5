"""Decides a question's audience from a webhook that may be older than what is already known.

A topic's webhook has no time, and a retry can arrive hours after a later change. So the forum is
asked before a question moves or gains readers. If it doesn't say, the narrower audience stays.
"""

from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from askwho.services.connectors.core.building import is_wider
from askwho.services.connectors.discourse.categories import category_audience, has_forums_word
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.notes import TopicNote, is_recent
from askwho.services.connectors.discourse.topic_notes import topic_note
from askwho.services.connectors.discourse.topics import look_up, may_be_hidden, take_topic
from askwho.shared.contracts.events import NOBODY, seconds
from askwho.shared.state.threads import Audience, narrower


class Sighting(NamedTuple):
    """What a webhook shows of a topic."""

    topic_id: int
    category_id: int | None
    is_listed: bool
    at: datetime | None = None
    """When it was so, if the webhook is a post's."""
    is_restored: bool = False
    """It says that the topic is back, and doesn't look like a retry."""
    may_be_late: bool = False
    """A change of the same kind came recently, and this one may be from before it."""
    is_overdue: bool = False
    """It would route a question that isn't new, and the webhooks that followed may be lost."""


def place(context: ForumContext, seen: Sighting) -> TopicNote | None:
    """The topic's note with its new audience, or None if the forum's own state was taken."""
    wanted = category_audience(context, seen.category_id) if seen.is_listed else NOBODY
    note = topic_note(context, seen.topic_id)
    claimed = replace(
        note or TopicNote(None, NOBODY, False, None),
        category_id=seen.category_id,
        audience=wanted,
        follows_category=seen.is_listed,
    )
    if seen.is_overdue:
        found, failed = look_up(context, seen.topic_id)
        if found:
            take_topic(context, found)
            return None
        if not wanted and _may_have_gone(context, seen, failed):
            return replace(claimed, audience=NOBODY, follows_category=False)
    if note is None:
        # With no word on its category, a visitor's view of the topic may still show it is public.
        if wanted == NOBODY and seen.is_listed and not seen.is_overdue:
            found = look_up(context, seen.topic_id).value
            if found and found.is_public and found.topic.category_id == seen.category_id:
                claimed.audience = ()
        return claimed
    moved = note.category_id not in (None, seen.category_id)
    widens = is_wider(wanted, note.audience)
    if not (moved or widens or seen.may_be_late):
        return claimed
    found, failed = look_up(context, seen.topic_id)
    is_first_move = not (widens or seen.at or is_recent(note.heard.get("edit"), context.now))
    if found and moved and is_first_move and found.topic.category_id == note.category_id:
        # No webhook has moved it back, so the narrower audience holds until the next check.
        context.recheck("topic", seen.topic_id)
        return claimed
    if found:
        take_topic(context, found)
        return None
    if seen.at and seconds(seen.at) < seconds(note.posted_at):
        return note
    if not widens or _may_widen(context, seen, note, wanted, failed):
        return claimed
    audience = narrower(note.audience, wanted)
    return replace(note, audience=audience, follows_category=False)


def _may_have_gone(context: ForumContext, seen: Sighting, failed: bool) -> bool:
    """For when the forum doesn't show a topic whose webhook names a public category."""
    if failed:
        # A forum that has never answered may be out of reach for good.
        return has_forums_word(context, seen.category_id)
    return may_be_hidden(context, seen.topic_id)


def _may_widen(
    context: ForumContext, seen: Sighting, note: TopicNote, wanted: Audience, failed: bool
) -> bool:
    """For when the forum doesn't show the topic."""
    if context.forum and not failed and not wanted:
        return False  # A visitor was refused, so it isn't public.
    if seen.at and seconds(seen.at) > seconds(note.version):
        return True
    could_not_know = context.forum is None or not (failed or context.forum.keyed)
    return seen.is_restored and could_not_know and note.category_id in (None, seen.category_id)
