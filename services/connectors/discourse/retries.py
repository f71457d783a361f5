"""Tells a topic's webhook that may be a retry, by the changes that came in the last 3 hours."""

import hashlib

from askwho.services.connectors.core.building import cleaned
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.notes import TopicNote, is_recent
from askwho.services.connectors.discourse.topic_notes import save_note, topic_note


def record_change(context: ForumContext, topic_id: int, change: str) -> bool:
    """Note that a kind of change came. Returns whether another of its kind came recently."""
    note = topic_note(context, topic_id)
    if note is None:
        return False
    recent = {kind: at for kind, at in note.heard.items() if is_recent(at, context.now)}
    note.heard = recent | {change: context.now}
    save_note(context, topic_id, note)
    return change in recent


def has_heard(context: ForumContext, topic_id: int, *changes: str) -> bool:
    note = topic_note(context, topic_id)
    return note is not None and any(is_recent(note.heard.get(c), context.now) for c in changes)


def record_closing(context: ForumContext, topic_id: int, was_closed: bool) -> None:
    """A topic that is closed a second time was reopened in between, and that may be retried."""
    if record_change(context, topic_id, "close") or was_closed:
        record_change(context, topic_id, "second close")


def may_reopen(context: ForumContext, topic_id: int, change: str) -> bool:
    """Whether to believe a webhook that shows a topic open, when the forum doesn't show it."""
    will_be_checked = f"topic/{topic_id}" in context.rechecks
    contrary = "close" if will_be_checked or change == "recovery" else "second close"
    return not has_heard(context, topic_id, contrary)


def note_title(context: ForumContext, topic_id: int, note: TopicNote, title: str | None) -> None:
    """If `title` replaces another, add a digest of that one to the note, which isn't saved."""
    held = _title(context, topic_id)
    if held and title and held != cleaned(title):
        note.heard = note.heard | {_replaced(held): context.now}


def is_former_title(context: ForumContext, topic_id: int, title: str) -> bool:
    """Whether an edit has recently replaced this title."""
    title, held = cleaned(title) or "", _title(context, topic_id)
    return bool(held) and held != title and has_heard(context, topic_id, _replaced(title))


def _title(context: ForumContext, topic_id: int) -> str | None:
    question = context.journal.thread(str(topic_id)).question
    return question.title if question else None


def _replaced(title: str) -> str:
    return "title " + hashlib.sha256(title.encode(errors="replace")).hexdigest()[:8]
