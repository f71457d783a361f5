"""The state that the steps of one delivery, recheck or import share, and the events they emit."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Generic, NamedTuple, TypeVar

from askwho.services.connectors.core.note_cache import NoteCache
from askwho.services.connectors.core.usernames import Usernames
from askwho.services.connectors.discourse.client import ForumError
from askwho.services.connectors.discourse.forum import Forum
from askwho.services.connectors.discourse.notes import RECHECKS, Recheck, RecheckKind
from askwho.services.connectors.discourse.payloads import DiscoursePost
from askwho.services.connectors.discourse.tags import TagVisibility
from askwho.services.connectors.discourse.translation import Translation
from askwho.shared.contracts.events import Event
from askwho.shared.settings import Settings
from askwho.shared.state.threads import Audience

log = logging.getLogger(__name__)

T = TypeVar("T")

FIRST_RECHECK = timedelta(seconds=5)


class Reply(NamedTuple, Generic[T]):
    """`value` is None if there is no forum to ask, if it refused, or if it `failed` to answer."""

    value: T | None
    failed: bool = False


@dataclass
class ForumContext:
    settings: Settings
    notes: NoteCache
    now: datetime
    forum: Forum | None = None
    tags: TagVisibility | None = None
    events: list[Event] = field(default_factory=list)
    rechecks: dict[str, datetime] = field(default_factory=dict)
    """The rechecks that this work scheduled, and when each is due."""

    def __post_init__(self) -> None:
        url = self.forum.url if self.forum else self.settings.discourse_url
        self.translate = Translation(self.notes.community, url)
        self.journal = self.notes.journal
        self.usernames = Usernames(self.notes, "discourse")

    def emit(self, *events: Event) -> None:
        self.events += events

    def emit_user(self, user_id: int | str, at: datetime | None = None, **fields: Any) -> None:
        self.emit(self.translate.event("user", at or self.now, user_id=user_id, **fields))

    def emit_author(self, post: DiscoursePost, at: datetime | None = None) -> None:
        """A post shows its author's username as of its `updated_at`, or later."""
        if post.user_id is not None and post.username:
            self.emit(*self.usernames.record(str(post.user_id), post.username, at or post.version))

    def emit_audience(self, topic_id: int | str, audience: Audience, version: datetime) -> None:
        edit = {"question_id": topic_id, "audience": audience, "updated_at": version}
        self.emit(self.translate.event("question", self.now, **edit))

    def is_erased(self, user_id: int | None) -> bool:
        return user_id is not None and self.journal.is_erased(str(user_id))

    def take_events(self) -> list[Event]:
        events, self.events = self.events, []
        return events

    def ask(
        self, look_up: Callable[[Forum], T | None], kind: RecheckKind, subject: int | str
    ) -> Reply[T]:
        """Ask the forum. If it fails to answer, the subject is checked again later."""
        try:
            return Reply(look_up(self.forum) if self.forum else None)
        except ForumError as error:
            log.warning("can't check a %s, and will try again: %s", kind, error)
            self.recheck(kind, subject)
            return Reply(None, failed=True)

    def recheck(self, kind: RecheckKind, subject: int | str, at: datetime | None = None) -> None:
        due_at = self.rechecks[f"{kind}/{subject}"] = at or self.now + FIRST_RECHECK
        self.notes.put(f"{RECHECKS}{kind}/{subject}", Recheck(due_at))

    def cancel_recheck(self, kind: RecheckKind, subject: int | str) -> None:
        self.rechecks.pop(f"{kind}/{subject}", None)
        self.notes.delete(f"{RECHECKS}{kind}/{subject}")
