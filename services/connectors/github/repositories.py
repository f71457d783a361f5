"""Who may read each GitHub repository, and what follows for its questions when that changes."""

from datetime import datetime

from msgspec import Struct

from askwho.services.connectors.core.building import version_after, withdrawal
from askwho.services.connectors.github.delivery import REDELIVERY_WINDOW, WebhookDelivery
from askwho.services.connectors.github.payloads import Repository
from askwho.shared.contracts.events import NOBODY, Event
from askwho.shared.state.threads import Audience

DISCUSSION_NOTES = "github/discussion/"

_NOTES = "github/repository/"
_ANNOUNCING = ("publicized", "renamed", "transferred", "created")


class DiscussionNote(Struct):
    """`deliveries` orders those of one second. A new field needs a default, for older notes."""

    repository_id: int
    deliveries: int = 0
    labels: tuple[str, ...] = ()
    updated_at: datetime | None = None
    is_deleted: bool = False


class _Note(Struct):
    audience: Audience
    changed_at: datetime
    updated_at: datetime | None = None


def audience_of(
    delivery: WebhookDelivery, repository: Repository, action: str | None = None
) -> tuple[Audience, list[Event]]:
    """A repository's readers, and the edits of its questions if this delivery changes them.

    Any delivery may be the first to show a change. `action` is that of a `repository` webhook.
    """
    claimed: Audience = (repository.full_name,) if repository.private else ()
    claimed = NOBODY if action == "deleted" else claimed
    key = f"{_NOTES}{repository.id}"
    stored: _Note | bool | None = delivery.notes.get(key, _Note | bool)  # type: ignore[arg-type]
    if isinstance(stored, _Note):
        note = stored
    else:  # An older note says only whether it is public.
        known = claimed if stored is None else () if stored else (repository.full_name,)
        note = _Note(known, delivery.sent_at)
    events = []
    if claimed != note.audience and _is_news(delivery, repository, action, note):
        note.audience, note.changed_at = claimed, delivery.sent_at
        events = _edits(delivery, repository.id, claimed)
    if claimed == note.audience:
        note.updated_at = max(filter(None, (note.updated_at, repository.updated_at)), default=None)
    delivery.notes.put(key, note)
    return note.audience, events


def _is_news(
    delivery: WebhookDelivery, repository: Repository, action: str | None, note: _Note
) -> bool:
    """A redelivery shows the repository as it was. In doubt, it gains no readers."""
    if action == "deleted":
        return True
    if repository.updated_at and note.updated_at and repository.updated_at != note.updated_at:
        return repository.updated_at > note.updated_at
    if not note.audience:
        return True
    if delivery.sent_at < note.changed_at:
        return False
    return action in _ANNOUNCING or delivery.now - note.changed_at > REDELIVERY_WINDOW


def _edits(delivery: WebhookDelivery, repository_id: int, audience: Audience) -> list[Event]:
    notes, now, events = delivery.notes, delivery.now, []
    for question_id, note in notes.find(DISCUSSION_NOTES, DiscussionNote).items():
        if note.repository_id != repository_id or note.is_deleted:
            continue
        version = version_after(now, note.updated_at, notes.journal.version(question_id))
        if audience == NOBODY:
            events.append(withdrawal(notes.community, question_id, now, version))
        else:
            edit = {"question_id": question_id, "audience": audience, "updated_at": version}
            events.append(delivery.event("question", now, **edit))
    return events
