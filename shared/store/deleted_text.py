"""Removes the text of deleted and withdrawn posts from the journal's events and facts."""

from collections.abc import Collection
from typing import TypeGuard

from msgspec.structs import replace
from sqlalchemy import Connection

from askwho.shared.contracts.events import Answer, Event, Question, encode_event
from askwho.shared.contracts.facts import Answered, Asked, Document, Fact, Withdrawn
from askwho.shared.state.threads import Thread
from askwho.shared.store import journal
from askwho.shared.text import hashed_tags


def remove(
    connection: Connection, community: str, question_ids: Collection[str]
) -> dict[str, Thread]:
    """Clean these threads. Returns each as it stands."""
    found = journal.entries_by_thread(connection, community, question_ids)
    threads = {question_id: journal.fold(entries) for question_id, entries in found.items()}
    changes = {
        entry.seq: {"event": encode_event(cleaned_event(entry.event, threads[question_id]))}
        for question_id, entries in found.items()
        for entry in entries
        # Even one that looks clean: it may stand in for a damaged cell, which has the text.
        if _has_lost_text(entry.event, threads[question_id])
    }
    journal.rewrite(connection, community, changes)

    def clean(facts: list[Fact]) -> list[Fact]:
        return [_cleaned_fact(fact, threads) for fact in facts]

    journal.rewrite_facts(connection, community, clean, in_threads=question_ids)
    return threads


def remove_from_erasures(connection: Connection, community: str) -> None:
    """An erasure's own entry takes back the answers to the person's questions, by their tags."""
    journal.rewrite_facts(
        connection, community, lambda facts: list(map(without_text, facts)), of_type="erased"
    )


def cleaned_event(event: Event, thread: Thread) -> Event:
    """The event less any text that its thread has lost. It keeps its author and its audience."""
    if not _has_lost_text(event, thread):
        return event
    if isinstance(event, Answer):
        return replace(event, body=None)
    cleared = {name: "" for name in ("title", "body", "url") if getattr(event, name)}
    return replace(event, tags=event.tags and (), hidden_tags=None, **cleared)


def without_text(fact: Fact) -> Fact:
    """Tags stay as hashes, by which models take back what they have counted under them."""
    match fact:
        case Asked():
            return replace(fact, document=Document(tags=hashed_tags(fact.document.tags)))
        case Answered():
            question = Document(tags=hashed_tags(fact.question.tags))
            return replace(fact, question=question, answer=Document())
        case Withdrawn():
            return replace(fact, tags=hashed_tags(fact.tags))
    return fact


def _has_lost_text(event: Event, thread: Thread) -> TypeGuard[Question | Answer]:
    if isinstance(event, Answer):
        return thread.is_blank or event.answer_id in thread.deleted_answers
    return isinstance(event, Question) and thread.is_blank


def _cleaned_fact(fact: Fact, threads: dict[str, Thread]) -> Fact:
    thread = threads.get(getattr(fact, "question_id", ""))
    if thread and thread.is_blank:
        return without_text(fact)
    if thread and isinstance(fact, Answered) and fact.answer_id in thread.deleted_answers:
        return replace(fact, answer=Document())
    return fact
