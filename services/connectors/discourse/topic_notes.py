"""Reads and writes the note about one topic."""

from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.notes import TOPICS, TopicNote


def topic_note(context: ForumContext, topic_id: int) -> TopicNote | None:
    """None for a topic that is new to askwho. One that came as plain events has no category."""
    note = context.notes.get(f"{TOPICS}{topic_id}", TopicNote)
    if note is None and (question := context.journal.thread(str(topic_id)).question):
        return TopicNote(None, question.audience, False, context.journal.version(str(topic_id)))
    return note


def save_note(context: ForumContext, topic_id: int, note: TopicNote) -> None:
    context.notes.put(f"{TOPICS}{topic_id}", note)
