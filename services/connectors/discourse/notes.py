"""The notes that the Discourse connector keeps. A new field needs a default, for older notes."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from askwho.services.connectors.core.note_cache import NoteCache
from askwho.shared.state.threads import Audience

TOPICS = "discourse/topic/"
CATEGORIES = "discourse/category/"
DELETIONS = "discourse/deleted-reply/"
LIKES = "discourse/likes/"
PEOPLE = "discourse/person/"
GROUPS = "discourse/groups"
RECHECKS = "discourse/recheck/"

# Discourse retries a delivery after 1, 5, 25 and 125 minutes.
_RETRY_WINDOW = timedelta(hours=3)

RecheckKind = Literal[
    "topic", "move", "placement", "category", "person", "suspension", "merge", "group"
]


class TopicNote(Struct, omit_defaults=True):
    """A topic as of its question's latest version. `hidden` is unlisted or deleted."""

    category_id: int | None
    audience: Audience
    hidden: bool
    version: datetime | None
    follows_category: bool = False
    """Its audience is known to be its category's, so it may widen when that does."""
    posted_at: datetime | None = None
    """The latest time in a post's webhook, by the forum's clock."""
    heard: dict[str, datetime] = {}
    """When each kind of change last came, and when each former title was replaced."""

    @property
    def is_withdrawn(self) -> bool:
        return self.hidden and self.category_id is None


class CategoryNote(Struct, omit_defaults=True):
    audience: Audience
    checked_at: datetime
    updated_at: datetime | None = None
    """When `category_updated` last came."""


class DeletionNote(Struct, omit_defaults=True):
    """The forum removed a reply, or restored one. It tells that from an operator's `delete`."""

    version: datetime | None = None
    recovered_at: datetime | None = None


class Membership(Struct, omit_defaults=True):
    """`number` and `since` are the id and time of the membership that a webhook named."""

    is_member: bool
    at: datetime
    number: int | None = None
    since: datetime | None = None


class PersonNote(Struct, omit_defaults=True):
    """What the forum last said of someone. `groups` is by the group's id."""

    groups: dict[str, Membership] = {}
    suspended_at: datetime | None = None
    suspended_until: datetime | None = None
    unsuspended_at: datetime | None = None
    is_silenced: bool = False
    """It counts as a suspension, but their posts don't show it."""


class GroupNote(Struct, omit_defaults=True):
    """`label` stands for the group in audiences, and stays when its `name` changes."""

    label: str
    name: str
    has_members: bool = False


class Recheck(Struct):
    due_at: datetime
    attempts: int = 0


def is_recent(at: datetime | None, now: datetime) -> bool:
    """Whether a delivery from before `at` may still be retried."""
    return at is not None and now - at < _RETRY_WINDOW


def erase_person(notes: NoteCache, user_id: str) -> None:
    notes.delete(PEOPLE + user_id)
    for kind in ("person", "suspension", "merge"):
        notes.delete(f"{RECHECKS}{kind}/{user_id}")
