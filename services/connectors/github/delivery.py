"""One delivery of a GitHub webhook, and how to tell a redelivery from news."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from msgspec import Struct

from askwho.services.connectors.core.building import build
from askwho.services.connectors.core.note_cache import NoteCache
from askwho.shared.contracts.events import Event

REDELIVERY_WINDOW = timedelta(days=3)

_DELIVERY_NOTES = "github/deliveries/"
_UUID_EPOCH = datetime(1582, 10, 15, tzinfo=UTC)
_IDS_KEPT = 100


class _Seen(Struct):
    ids: list[str] = []


@dataclass
class WebhookDelivery:
    """`id` is the `X-GitHub-Delivery` header, which a redelivery keeps."""

    notes: NoteCache
    now: datetime
    id: str = ""

    @property
    def sent_at(self) -> datetime:
        """When it was first sent, if its id is a time-based UUID, and otherwise now."""
        try:
            uuid = UUID(self.id)
        except ValueError:
            return self.now
        at = _UUID_EPOCH + timedelta(microseconds=uuid.time // 10)
        is_plausible = uuid.version == 1 and self.now - 10 * REDELIVERY_WINDOW < at < self.now
        return at if is_plausible else self.now

    def is_repeat(self, subject: str) -> bool:
        """Whether it came before. It is recorded among the latest deliveries about `subject`."""
        seen = self.notes.get(_DELIVERY_NOTES + subject, _Seen) or _Seen()
        if self.id in seen.ids:
            return True
        if self.id:
            self.notes.put(_DELIVERY_NOTES + subject, _Seen([*seen.ids, self.id][-_IDS_KEPT:]))
        return False

    def event(self, kind: str, at: datetime, **fields: Any) -> Event:
        return build(kind, self.notes.community, at, **fields)
