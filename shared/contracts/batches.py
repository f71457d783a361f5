"""The messages between services. Each is a run of one community's events, in order.

A transport may cut a batch into `parts`, or use `followed_by` to join it with the next, without
changing what it means.
"""

from typing import NamedTuple, Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from askwho.shared.contracts.events import Event
from askwho.shared.contracts.facts import Fact
from askwho.shared.contracts.rankings import Ranking

BATCH_EVENTS = 1000
"""No batch is made larger than this."""


class Arrival(Struct, array_like=True, frozen=True):
    """A valid event, as its producer sent it, with its first receipt."""

    event: Event
    received_at: float
    origin: str = ""
    """Tells an undated event from others that are just like it. A redelivery keeps it."""


class EventBatch(Struct, frozen=True):
    """For the profiler: valid events."""

    community: str
    arrivals: list[Arrival]
    history: bool = False
    """Learn from these, and invite nobody."""
    received_at: float = 0
    """When askwho got the first of them. Later batches pass it on, to measure latency."""

    @property
    def size(self) -> int:
        return len(self.arrivals)

    def parts(self) -> list[Self]:
        halves = self.arrivals[: self.size // 2], self.arrivals[self.size // 2 :]
        return [replace(self, arrivals=half) for half in halves if half]

    def followed_by(self, other: Self) -> Self | None:
        if self.history != other.history:
            return None
        return replace(self, arrivals=self.arrivals + other.arrivals)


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

    @property
    def size(self) -> int:
        return len(self.updates)

    def parts(self) -> list[Self]:
        return [replace(self, updates=[])]

    def followed_by(self, other: Self) -> Self | None:
        adjoins = other.updates and other.updates[0].seq == self.through + 1
        if not adjoins or self.generation != other.generation:
            return None
        return replace(self, through=other.through, updates=self.updates + other.updates)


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

    @property
    def size(self) -> int:
        return len(self.clocks)

    def parts(self) -> list[Self]:
        if not (half := self.size // 2):
            return [self]
        early = [ranked for ranked in self.ranked if ranked.seq < self.first + half]
        late = self.ranked[len(early) :]
        return [
            replace(self, clocks=self.clocks[:half], ranked=early),
            replace(self, first=self.first + half, clocks=self.clocks[half:], ranked=late),
        ]

    def followed_by(self, other: Self) -> Self | None:
        if other.first != self.first + self.size or self.model != other.model:
            return None
        return replace(self, clocks=self.clocks + other.clocks, ranked=self.ranked + other.ranked)


Batch = TypeVar("Batch", EventBatch, UpdateBatch, RankingBatch)


class Outgoing(NamedTuple):
    """A recommendation as JSON, with its key on Kafka."""

    question_id: str
    record: bytes
