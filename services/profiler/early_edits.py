"""Holds back an edit that has overtaken its question, whose audience it doesn't name.

Some producers put `updated_at` on every row, so such an event may also be all that ever comes.
It then counts as the question after `edit_wait`. Where people have groups it waits longer, if the
event or the community's other questions show that it is no such row.
"""

from typing import TypeGuard

from askwho.services.core.service import Context
from askwho.shared.contracts.batches import Arrival
from askwho.shared.contracts.events import Delete, Event, Question
from askwho.shared.store import early_edits, journal
from askwho.shared.store.database import Connection

_EXAMPLES = 20
"""So many of the latest questions show how the community's producer writes them."""


class EarlyEdits:
    """Only the holder of the profiler's lease may use it. It must `commit` after each call."""

    def __init__(self, context: Context, community: str, connection: Connection) -> None:
        self._context, self._community = context, community
        self._waiting = early_edits.question_ids(connection, community)
        self._held: list[tuple[Arrival, float | None]] = []
        self._released: set[str] = set()

    @property
    def has_changes(self) -> bool:
        return bool(self._held or self._released)

    def admit(
        self, connection: Connection, arrivals: list[Arrival], history: bool, has_groups: bool
    ) -> list[Arrival]:
        """What to journal now: these less early edits, plus the edits that waited for them."""
        is_in_order = history or (self._context.synchronous and not has_groups)
        waits = self._context.settings.edit_wait and not is_in_order
        early = {a.event.question_id for a in arrivals if waits and _may_be_early(a.event)}
        early -= journal.asked_among(connection, self._community, early)
        if not early and not self._waiting:
            return arrivals
        admitted = []
        wait: float = self._context.settings.edit_wait
        if early and has_groups:
            wait = self._wait_with_groups(connection)
        due_at = self._context.now() + wait
        for arrival in arrivals:
            event = arrival.event
            if _may_be_early(event) and event.question_id in early:
                is_partial = has_groups and not (event.user_id or event.created_at)
                self._held.append((arrival, None if is_partial else due_at))
                self._waiting.add(event.question_id)
                continue
            admitted.append(arrival)
            if isinstance(event, Question) or (isinstance(event, Delete) and not event.answer_id):
                early.discard(event.question_id)
                admitted += self._release(connection, event.question_id)
        return admitted

    def due(self, connection: Connection) -> list[Arrival]:
        """The edits whose questions have not come in time."""
        due = early_edits.question_ids(connection, self._community, self._context.now())
        self._waiting |= due
        return [arrival for id_ in sorted(due) for arrival in self._release(connection, id_)]

    def commit(self, connection: Connection) -> None:
        early_edits.remove(connection, self._community, self._released)
        for arrival, due_at in self._held:
            early_edits.add(connection, arrival, due_at)
        self._held, self._released = [], set()

    def _wait_with_groups(self, connection: Connection) -> float:
        """A producer that has lately left `updated_at` out doesn't put it on every row."""
        settings = self._context.settings
        latest = journal.last_live_questions(connection, self._community, _EXAMPLES)
        sends_originals = any(q.has_text and q.updated_at is None for q in latest)
        return max(settings.max_age, settings.edit_wait) if sends_originals else settings.edit_wait

    def _release(self, connection: Connection, question_id: str) -> list[Arrival]:
        if question_id not in self._waiting:
            return []
        self._waiting.remove(question_id)
        self._released.add(question_id)
        own = [
            held for held in self._held if getattr(held[0].event, "question_id", "") == question_id
        ]
        self._held = [held for held in self._held if held not in own]
        stored = early_edits.of_question(connection, self._community, question_id)
        return [*stored, *(arrival for arrival, _ in own)]


def _may_be_early(event: Event) -> TypeGuard[Question]:
    return type(event) is Question and event.audience is None and event.is_edit
