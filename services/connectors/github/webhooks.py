"""Hands each of GitHub's webhooks to the code that turns it into events."""

from askwho.services.connectors.github.audiences import tie_to_repository
from askwho.services.connectors.github.delivery import WebhookDelivery
from askwho.services.connectors.github.discussions import DiscussionEvents
from askwho.services.connectors.github.payloads import GitHubPayload, event_id
from askwho.services.connectors.github.repositories import owner_renamed, update_repository
from askwho.shared.contracts.events import Event
from askwho.shared.errors import InvalidEventError

_OF_PEOPLE = ("org_block", "member", "organization")
EVENTS = ("discussion", "discussion_comment", "repository", *_OF_PEOPLE)


def translate(name: str, payload: GitHubPayload, delivery: WebhookDelivery) -> list[Event]:
    """The events of one delivery. Raises `InvalidEventError` for a bad one."""
    if name in _OF_PEOPLE:
        if delivery.is_repeat("people"):
            return []
        if payload.organization and payload.changes and (old := payload.changes.login):
            return owner_renamed(delivery, old.value, payload.organization.login)
        return _access_changed(payload, delivery)
    repository = payload.repository
    if repository is None:
        raise InvalidEventError(f"{name} must have `repository`")
    if name == "repository":
        if delivery.is_repeat(f"repository/{repository.id}"):
            return []
        return update_repository(delivery, repository, payload.action, payload.changes)[1]
    if payload.discussion is None:
        raise InvalidEventError(f"{name} must have `discussion`")
    if name == "discussion" and delivery.is_repeat(f"discussion/{payload.discussion.id}"):
        return []
    note, events = update_repository(delivery, repository)
    if payload.action != "transferred":
        question_id = event_id(payload.discussion.id)
        events += tie_to_repository(delivery, question_id, repository.id, note.audience)
    discussion = DiscussionEvents(delivery, payload.discussion, repository.id, note.audience)
    if name == "discussion":
        return events + discussion.changed(payload)
    if payload.comment is None:
        raise InvalidEventError(f"{name} must have `comment`")
    return events + discussion.commented(payload.action, payload.comment)


def _access_changed(payload: GitHubPayload, delivery: WebhookDelivery) -> list[Event]:
    """Someone was blocked or unblocked, or left a repository or an organisation."""
    action, now = payload.action, delivery.now
    if payload.blocked_user:
        user_id, is_blocked = event_id(payload.blocked_user.id), action == "blocked"
        # Dated when it was first sent, a redelivered `unblocked` can't undo a later block.
        at = now if is_blocked else delivery.sent_at
        return [delivery.event("user", at, user_id=user_id, suspended=is_blocked)]
    if action == "removed" and payload.member and payload.repository:
        note, events = update_repository(delivery, payload.repository)
        groups = sorted({note.name, payload.repository.full_name})
        left = {"user_id": event_id(payload.member.id), "remove_groups": groups}
        return [*events, delivery.event("user", now, **left)]
    if action == "member_removed" and payload.organization and payload.membership:
        if payload.membership.user is None:
            return []
        user_id, owner = event_id(payload.membership.user.id), payload.organization.login
        held = delivery.notes.journal.member(user_id).groups
        if groups := [group for group in held if group.startswith(f"{owner}/")]:
            return [delivery.event("user", now, user_id=user_id, remove_groups=groups)]
    return []
