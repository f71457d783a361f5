"""Who may read each Discourse category. One that isn't known to be public is for nobody."""

import logging
from collections.abc import Callable, Collection
from datetime import datetime, timedelta

from msgspec import Struct

from askwho.services.connectors.core.building import NOBODY, withdrawal
from askwho.services.connectors.core.note_cache import NoteCache
from askwho.services.connectors.discourse.payloads import Audience, Category
from askwho.services.connectors.discourse.translation import TOPIC_NOTES, TopicNote, version_after
from askwho.shared.contracts.events import Event
from askwho.shared.errors import AskwhoError

log = logging.getLogger(__name__)

LookUp = Callable[[int], Category | None]

_NOTES = "discourse/category/"
_TRUSTED_FOR = timedelta(minutes=1)


class _Note(Struct):
    audience: Audience
    checked_at: datetime


class Categories:
    """What a webhook or `look_up` says overrides `discourse_public_categories`.

    When a category loses readers, the edits that withdraw its questions gather in `withdrawals`.
    """

    def __init__(
        self, notes: NoteCache, public: Collection[int], look_up: LookUp | None, now: datetime
    ) -> None:
        self.withdrawals: list[Event] = []
        self._notes = notes
        self._public = public
        self._look_up = look_up
        self._now = now

    def audience(self, category_id: int | None) -> Audience:
        if category_id is None:
            return NOBODY
        note = self._notes.get(f"{_NOTES}{category_id}", _Note)
        known = note.audience if note else None
        if self._look_up and (note is None or self._now - note.checked_at > _TRUSTED_FOR):
            try:
                category = self._look_up(category_id)
            except AskwhoError as error:
                log.warning("can't check category %d: %s", category_id, error)
            else:
                # A refusal ends "public", and leaves the groups that a webhook named.
                known = category.audience if category else known or NOBODY
                self.learn(category_id, known)
        if known is not None:
            return known
        if category_id in self._public:
            return ()
        log.warning(
            "category %d isn't known to be public, so its questions go to nobody: "
            "set discourse_url, or discourse_public_categories",
            category_id,
        )
        return NOBODY

    def learn(self, category_id: int, audience: Audience) -> None:
        notes = self._notes
        before = notes.get(f"{_NOTES}{category_id}", _Note)
        notes.put(f"{_NOTES}{category_id}", _Note(audience, self._now))
        if not audience or (before and before.audience == audience):
            return
        for topic_id, topic in notes.find(TOPIC_NOTES, TopicNote).items():
            if topic.category_id == category_id and is_wider(topic.audience, audience):
                version = version_after(self._now, topic.version)
                self.withdrawals.append(withdrawal(notes.community, topic_id, self._now, version))
                notes.put(
                    TOPIC_NOTES + topic_id, TopicNote(category_id, NOBODY, topic.hidden, version)
                )


def is_wider(audience: Audience, allowed: Audience) -> bool:
    """Whether `audience` holds anyone who isn't in `allowed`. An empty one is everyone."""
    return bool(allowed) and (not audience or not set(audience) <= {*allowed, *NOBODY})
