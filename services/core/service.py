"""The interface between a runtime and a service. A service knows nothing of Kafka."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar

from askwho.shared.settings import Settings
from askwho.shared.store.database import Database
from askwho.shared.store.leases import Lease

In = TypeVar("In")
Out = TypeVar("Out")


@dataclass(frozen=True)
class Context:
    """All that a service is given of the world."""

    settings: Settings
    database: Database
    now: Callable[[], float] = time.time
    """The time of day, which a demo speeds up."""
    monotonic: Callable[[], float] = time.monotonic
    """The clock of housekeeping, such as snapshots."""
    progress: Callable[[], None] = field(default=lambda: None)
    """Called during long work, to tell it apart from a hang."""
    durable: bool = True
    """False in a replay: it has no snapshots or deliveries, and its scorer has no journal."""
    synchronous: bool = False
    """True in a `Recommender`, whose caller expects a question's record from the same call."""


class Service(ABC, Generic[In, Out]):
    """One service for one community. Making it takes the community over from any other worker.

    Every method may block, and raises `FencedError` once someone else has taken over. After any
    error the object is of no further use: drop it, and a new one recovers from the database.
    """

    name: ClassVar[str]

    def __init__(self, context: Context, community: str, publish: Callable[[Out], object]) -> None:
        """`publish` returns only once its batch has been delivered."""
        self.context = context
        self.community = community
        self.publish = publish
        self.lease = Lease.take(context.database, community, self.name)

    @classmethod
    @abstractmethod
    def pending_communities(cls, context: Context) -> list[str]:
        """Those with work for `resume_pending`, whether or not a worker holds them."""

    @abstractmethod
    def resume_pending(self) -> None:
        """Take up the work that `pending_communities` found in the database."""

    @abstractmethod
    def handle(self, batch: In) -> None:
        """Once this returns, the batch may be acknowledged. A repeated batch does nothing."""

    @abstractmethod
    def tick(self) -> bool:
        """Do what is due, about once a second. Returns whether more is due at once."""

    @abstractmethod
    def close(self) -> None:
        """Leave the community so that its next holder has little to catch up on."""
