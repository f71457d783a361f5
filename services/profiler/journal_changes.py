"""The entries and changes that a batch adds to the journal, before they are stored."""

from dataclasses import dataclass, field
from typing import Any

from askwho.shared.contracts.batches import Update
from askwho.shared.contracts.events import Answer, Event, Question
from askwho.shared.contracts.facts import Fact, Withdrawn
from askwho.shared.state.versions import Receipt
from askwho.shared.store import journal
from askwho.shared.store.journal import Head


@dataclass(slots=True)
class NewEntry:
    """An entry that is not in the journal yet."""

    place: Head
    key: bytes
    event: Event | None
    receipt: Receipt
    question_id: str | None
    facts: list[Fact]
    is_move: bool = False

    def row(self, community: str) -> dict[str, Any]:
        row = {
            "community": community,
            "seq": self.place.seq,
            "at": self.place.at,
            "clock": self.place.clock,
            "key": self.key,
            "history": self.receipt.history,
            "received_at": self.receipt.at,
            "facts": journal.encode_facts(self.facts),
            **journal.event_columns(self.event, self.question_id),
        }
        return row | {"type": journal.MOVED} if self.is_move else row

    def update(self) -> Update:
        seq, at, now = self.place
        return Update(seq, max(at, now), self.receipt.history, self.facts)

    @property
    def is_late(self) -> bool:
        return isinstance(self.event, Question | Answer) and self.place.is_late


@dataclass(slots=True)
class JournalChanges:
    """What one batch does to the journal."""

    entries: list[NewEntry] = field(default_factory=list)
    found_votes: dict[int, dict[str, Any]] = field(default_factory=dict)
    """Changes to the entries of votes that have now found their answer."""
    blanked: set[str] = field(default_factory=set)
    """The threads in which a post was deleted or withdrawn."""
    hidden_answers: list[Withdrawn] = field(default_factory=list)
    """The answers that were public and no longer are."""
