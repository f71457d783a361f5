"""Hands each of GitHub's webhooks to the code that turns it into events."""

from askwho.services.connectors.github.delivery import WebhookDelivery
from askwho.services.connectors.github.discussions import DiscussionEvents
from askwho.services.connectors.github.payloads import GitHubPayload, event_id
from askwho.services.connectors.github.repositories import audience_of
from askwho.shared.contracts.events import Event
from askwho.shared.errors import InvalidEventError

_OF_PEOPLE = ("org_block", "member", "organization")
EVENTS = ("discussion", "discussion_comment", "repository", *_OF_PEOPLE)


def translate(name: str, payload: GitHubPayload, delivery: WebhookDelivery) -> list[Event]:
    """The events of one delivery. Raises `InvalidEventError` for a bad one."""
    if name in _OF_PEOPLE:
        return [] if delivery.is_repeat("people") else _access_changed(payload, delivery)
    repository = payload.repository
    if repository is None:
        raise InvalidEventError(f"{name} must have `repository`")
    if name == "repository":
        is_repeat = delivery.is_repeat(f"repository/{repository.id}")
        return [] if is_repeat else audience_of(delivery, repository, payload.action)[1]
    if payload.discussion is None:
        raise InvalidEventError(f"{name} must have `discussion`")
    if name == "discussion" and delivery.is_repeat(f"discussion/{payload.discussion.id}"):
        return []
    audience, events = audience_of(delivery, repository)
    discussion = DiscussionEvents(delivery, payload.discussion, repository.id, audience)
    if name == "discussion":
        return events + discussion.changed(payload)
    if payload.comment is None:
        raise InvalidEventError(f"{name} must have `comment`")
    return events + discussion.commented(payload.action, payload.comment)


def _access_changed(payload: GitHubPayload, delivery: WebhookDelivery) -> list[Event]:
    """Someone was blocked or unblocked, or left a repository or its organisation."""
    action, now = payload.action, delivery.now
    if payload.blocked_user:
        user_id, is_blocked = event_id(payload.blocked_user.id), action == "blocked"
        # Dated when it was first sent, a redelivered `unblocked` can't undo a later block.
        at = now if is_blocked else delivery.sent_at
        return [delivery.event("user", at, user_id=user_id, suspended=is_blocked)]
    if action == "removed" and payload.member and payload.repository:
        user_id, groups = event_id(payload.member.id), [payload.repository.full_name]
    elif action == "member_removed" and payload.organization and payload.membership:
        if payload.membership.user is None:
            return []
        user_id, owner = event_id(payload.membership.user.id), payload.organization.login
        held = delivery.notes.journal.member(user_id).groups
        groups = [group for group in held if group.startswith(f"{owner}/")]
    else:
        return []
    return [delivery.event("user", now, user_id=user_id, remove_groups=groups)] if groups else []
