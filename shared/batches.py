"""The messages between services. Each is a run of one community's events, in order."""

from typing import NamedTuple

from msgspec import Struct

from askwho.shared.events import Event
from askwho.shared.facts import Fact
from askwho.shared.rankings import Ranking


class EventBatch(Struct, frozen=True):
    """For the profiler: valid events, each with its `created_at`."""

    community: str
    events: list[Event]
    history: bool = False
    """Learn from these, and invite nobody."""
    received_at: float = 0
    """When askwho got the first of them. Later batches pass it on, to measure latency."""


class Update(Struct, array_like=True, frozen=True):
    """What the profiler made of one entry of the journal."""

    seq: int
    clock: float
    """The events' clock at this entry."""
    history: bool
    facts: list[Fact]


class UpdateBatch(Struct, frozen=True):
    """For the scorer: the journal has reached `through`, and these are its last entries.

    The scorer reads from the journal whatever it lacks, so `updates` may be empty.
    """

    community: str
    generation: int
    through: int
    updates: list[Update]
    received_at: float = 0


class Ranked(Struct, array_like=True, frozen=True):
    """The ranking of the question at one entry of the journal."""

    seq: int
    edit: bool
    ranking: Ranking


class RankingBatch(Struct, frozen=True):
    """For the notifier: the rankings among some entries of the journal, from `first` on."""

    community: str
    model: str
    first: int
    clocks: list[float]
    """The events' clock at each entry, with or without a question: timers run on it."""
    ranked: list[Ranked]
    received_at: float = 0


class Outgoing(NamedTuple):
    """A recommendation as it was stored, and as it is delivered."""

    question_id: str
    record: bytes
