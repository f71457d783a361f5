"""Gives a repository's audience to its questions, those that came as history included."""

from collections.abc import Iterator
from datetime import datetime

from askwho.services.connectors.core.building import version_after, withdrawal
from askwho.services.connectors.github.delivery import WebhookDelivery
from askwho.services.connectors.github.notes import (
    DISCUSSIONS,
    NAMES,
    DiscussionNote,
    RepositoryNote,
)
from askwho.shared.contracts.events import NOBODY, Event
from askwho.shared.state.threads import Audience


def follow_repository(
    delivery: WebhookDelivery, repository_id: int, note: RepositoryNote, before: Audience
) -> list[Event]:
    """The edits for a repository whose audience was `before`, and is now its note's."""
    discussions = delivery.notes.find(DISCUSSIONS, DiscussionNote)
    events = [
        _edit(delivery, question_id, note.audience, discussion)
        for question_id, discussion in discussions.items()
        if discussion.repository_id == repository_id and not discussion.is_deleted
    ]
    for question_id, is_certain in dict(_found_by_url(delivery, repository_id, note)).items():
        if question_id in discussions:
            continue
        question = delivery.notes.journal.thread(question_id).question
        held = question.audience if question else None
        if note.audience == NOBODY and is_certain:
            events.append(_edit(delivery, question_id, NOBODY))
        # Any other audience is the operator's choice.
        elif held != note.audience and (held == () or (held == before and is_certain)):
            events.append(_audience_edit(delivery, question_id, note.audience))
    return events


def tie_to_repository(
    delivery: WebhookDelivery, question_id: str, repository_id: int, audience: Audience
) -> list[Event]:
    """Any webhook about a discussion shows its repository, which history may not have said."""
    note = delivery.notes.get(DISCUSSIONS + question_id, DiscussionNote)
    if note is None:
        delivery.notes.put(DISCUSSIONS + question_id, DiscussionNote(repository_id))
    elif note.repository_id != repository_id:
        return []  # One of the two is from before a transfer.
    if audience and delivery.notes.journal.thread(question_id).is_public:
        return [_edit(delivery, question_id, audience, note)]
    return []


def _found_by_url(
    delivery: WebhookDelivery, repository_id: int, note: RepositoryNote
) -> Iterator[tuple[str, bool]]:
    """Each question under one of its URLs, and whether no other repository has had that URL."""
    for url, name in note.urls.items():
        is_certain = set(delivery.notes.get(NAMES + name, list[int]) or ()) <= {repository_id}
        for question_id in delivery.notes.journal.questions_under(f"{url}/discussions/"):
            yield question_id, is_certain


def _edit(
    delivery: WebhookDelivery,
    question_id: str,
    audience: Audience,
    note: DiscussionNote | None = None,
) -> Event:
    """A deleted repository's question is withdrawn."""
    if audience != NOBODY:
        return _audience_edit(delivery, question_id, audience, note)
    version = _next_version(delivery, question_id, note)
    return withdrawal(delivery.notes.community, question_id, delivery.now, version)


def _audience_edit(
    delivery: WebhookDelivery,
    question_id: str,
    audience: Audience,
    note: DiscussionNote | None = None,
) -> Event:
    edit = {"audience": audience, "updated_at": _next_version(delivery, question_id, note)}
    return delivery.event("question", delivery.now, question_id=question_id, **edit)


def _next_version(
    delivery: WebhookDelivery, question_id: str, note: DiscussionNote | None
) -> datetime:
    stored = delivery.notes.journal.version(question_id)
    return version_after(delivery.now, stored, note.updated_at if note else None)
