"""Tracks each GitHub repository's name and readers, from deliveries that may be late.

A private repository's readers are the group that has its full name. So when the name changes, the
group's members move with it, and another repository that takes the old name gains none of them.
"""

import logging

from askwho.services.connectors.github.audiences import follow_repository
from askwho.services.connectors.github.delivery import REDELIVERY_WINDOW, WebhookDelivery
from askwho.services.connectors.github.notes import NAMES, REPOSITORIES, RepositoryNote
from askwho.services.connectors.github.payloads import Changes, Repository
from askwho.shared.contracts.events import NOBODY, Event
from askwho.shared.state.threads import Audience

log = logging.getLogger(__name__)

_ANNOUNCING = ("publicized", "renamed", "transferred", "created")


def update_repository(
    delivery: WebhookDelivery,
    repository: Repository,
    action: str | None = None,
    changes: Changes | None = None,
) -> tuple[RepositoryNote, list[Event]]:
    """A repository's note, and the events for whatever this delivery changes in it.

    Any delivery may be the first to show a change. `action` is that of a `repository` webhook.
    """
    name, note = repository.full_name, _note(delivery, repository.id)
    claimed = NOBODY if action == "deleted" else _audience(name, repository.private)
    events, is_first = [], not (note and note.name)
    if note is None or not note.name:
        first_name = changes.former_name(name) if changes else name
        note = _first_note(delivery, repository, first_name, note)
        events += _claim_name(delivery, repository.id, first_name)
    before = note.audience
    note.urls |= dict.fromkeys(repository.urls(name), name)
    if (name, claimed) != (note.name, before) and _is_news(delivery, repository, action, note):
        events += _change(delivery, repository.id, note, name, claimed)
    if note.audience != before or (is_first and note.audience):
        events += follow_repository(delivery, repository.id, note, before)
    if (name, claimed) == (note.name, note.audience):
        note.updated_at = max(filter(None, (note.updated_at, repository.updated_at)), default=None)
    delivery.notes.put(f"{REPOSITORIES}{repository.id}", note)
    return note, events


def owner_renamed(delivery: WebhookDelivery, old: str, new: str) -> list[Event]:
    """GitHub sends no webhook for each of the owner's repositories."""
    events = []
    for key in delivery.notes.find(REPOSITORIES, object):
        note = _note(delivery, int(key))
        if note and note.name.startswith(f"{old}/") and note.audience != NOBODY:
            name = new + note.name.removeprefix(old)
            repository = Repository(int(key), name, private=bool(note.audience))
            events += update_repository(delivery, repository, "renamed")[1]
    return events


def _note(delivery: WebhookDelivery, repository_id: int) -> RepositoryNote | None:
    notes, key, kind = delivery.notes, f"{REPOSITORIES}{repository_id}", RepositoryNote | bool
    stored: RepositoryNote | bool | None = notes.get(key, kind)  # type: ignore[arg-type]
    if isinstance(stored, bool):  # An older note says only whether it is public.
        return RepositoryNote(() if stored else NOBODY, delivery.sent_at)
    return stored


def _first_note(
    delivery: WebhookDelivery, repository: Repository, name: str, older: RepositoryNote | None
) -> RepositoryNote:
    audience = _audience(name, bool(older.audience) if older else repository.private)
    urls = dict.fromkeys(repository.urls(name), name)
    return RepositoryNote(audience, delivery.sent_at, name=name, urls=urls)


def _audience(name: str, is_private: bool) -> Audience:
    return (name,) if is_private else ()


def _is_news(
    delivery: WebhookDelivery, repository: Repository, action: str | None, note: RepositoryNote
) -> bool:
    """A redelivery shows the repository as it was. In doubt, it gains no readers."""
    if action == "deleted":
        return True
    if repository.updated_at and note.updated_at and repository.updated_at != note.updated_at:
        return repository.updated_at > note.updated_at
    if repository.private and not note.audience:
        return True
    if delivery.sent_at < note.changed_at:
        return False
    return action in _ANNOUNCING or delivery.now - note.changed_at > REDELIVERY_WINDOW


def _change(
    delivery: WebhookDelivery,
    repository_id: int,
    note: RepositoryNote,
    name: str,
    audience: Audience,
) -> list[Event]:
    events = []
    if audience == NOBODY:
        events = _move_members(delivery, note.name, None)
    elif name != note.name:
        events = _claim_name(delivery, repository_id, name) + _move_members(
            delivery, note.name, name
        )
        note.name = name
    note.audience, note.changed_at = audience, delivery.sent_at
    return events


def _claim_name(delivery: WebhookDelivery, repository_id: int, name: str) -> list[Event]:
    """If another repository still has the name, its rename or deletion was missed."""
    holders = delivery.notes.get(NAMES + name, list[int]) or []
    others = [each for each in holders if each != repository_id]
    delivery.notes.put(NAMES + name, [*others, repository_id])
    note = _note(delivery, others[-1]) if others else None
    if note is None or note.name != name or note.audience == NOBODY:
        return []
    log.warning("%s is now another repository, so its group is emptied: add its readers", name)
    before, note.name = note.audience, f"{name} ({others[-1]})"
    note.audience, note.changed_at = _audience(note.name, bool(before)), delivery.sent_at
    delivery.notes.put(f"{REPOSITORIES}{others[-1]}", note)
    edits = follow_repository(delivery, others[-1], note, before) if before else []
    return edits + _move_members(delivery, name, None)


def _move_members(delivery: WebhookDelivery, old: str, new: str | None) -> list[Event]:
    groups = {"remove_groups": [old], "add_groups": [new] if new else None}
    members = sorted(delivery.notes.journal.members_of(old))
    return [delivery.event("user", delivery.now, user_id=each, **groups) for each in members]
