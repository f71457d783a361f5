"""A model with its position in the journal, restored from and saved to snapshots."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Generic, TypeVar

from askwho.models.core.feeding import feed
from askwho.models.core.model import Model, State
from askwho.services.core.service import Context
from askwho.shared.contracts.batches import Update
from askwho.shared.contracts.facts import Fact, Forgotten
from askwho.shared.store import journal, snapshots
from askwho.shared.store.leases import Lease
from askwho.shared.store.snapshots import Snapshot

log = logging.getLogger(__name__)

M_co = TypeVar("M_co", bound=Model[Any], covariant=True)
Out = TypeVar("Out")

# These bound what a crash leaves to catch up on.
BUSY_EVENTS, BUSY_SECONDS = 20_000, 30
QUIET_SECONDS = 300
_IDLE_SECONDS = 2
_IDLE_EVENTS = 2_000
_PAUSE_SECONDS = 0.02  # between the parts of a snapshot, for others to write
_WRITER = ThreadPoolExecutor(1, "askwho-snapshots")
_SKIP_PAUSES = (
    threading.Event()
)  # set while a service waits for the writer, which then makes no pauses


class CheckpointedModel(Generic[M_co]):
    """Starts from the stored snapshot, or from nothing where that is of no use."""

    def __init__(
        self,
        context: Context,
        community: str,
        service: str,
        generation: int,
        make: Callable[[], M_co],
    ) -> None:
        self.context = context
        self.community = community
        self.service = service
        self.generation = generation
        self.position = 0
        self.model = make()
        self._signature = (
            type(self.model).__name__,
            self.model.state_version,
            context.settings.seed,
        )
        self._snapshot_has_erased = self._purge_due = False
        with context.database.read() as connection:
            snapshot = snapshots.load(connection, community, service, generation)
        if snapshot and not self._restore(snapshot):
            self.model, self._snapshot_has_erased = make(), True
        self._saving: Future[None] | None = None
        self._saved = self.position
        self._saved_at = self._fed_at = context.monotonic()

    def unread(self, through: int = journal.END) -> list[Update]:
        """The next few entries that the model lacks, up to `through`."""
        self.context.progress()
        with self.context.database.read() as connection:
            return journal.updates(connection, self.community, self.position, through)

    def feed(
        self: "CheckpointedModel[Model[Out]]", facts: Sequence[Fact], through: int
    ) -> list[Out]:
        """Apply the facts of all entries up to `through`."""
        digest = partial(self.context.database.person, self.community)
        results = feed(self.model, facts, digest)
        self._snapshot_has_erased |= any(type(fact) is Forgotten for fact in facts)
        self.position, self._fed_at = through, self.context.monotonic()
        return results

    def snapshot(self) -> Snapshot:
        return Snapshot(self.generation, self.position, snapshots.pack(self._state()))

    def save_if_due(self, lease: Lease) -> None:
        """Like `save`, but beside the stream, unless a forgotten person is waiting to go."""
        if self._snapshot_has_erased:
            self.save(lease)
        if self._saving and self._saving.done():
            self._finish_saving()
        unsaved, now = self.position - self._saved, self.context.monotonic()
        idle = unsaved >= _IDLE_EVENTS and now - self._fed_at > _IDLE_SECONDS
        interval = BUSY_SECONDS if unsaved >= BUSY_EVENTS else QUIET_SECONDS
        overdue = unsaved and now - self._saved_at > interval
        if (idle or overdue) and self.context.durable and not self._saving:
            self._saving = _WRITER.submit(self._begin_saving(lease))

    def purge_if_due(self) -> None:
        self._purge_due = self._purge_due and not self.context.database.purge()

    def save(self, lease: Lease) -> None:
        """Store a snapshot. All output so far must have been delivered."""
        self._finish_saving()
        if self.context.durable and (self.position != self._saved or self._snapshot_has_erased):
            self._saving = _WRITER.submit(self._begin_saving(lease))
            self._finish_saving()
            self._purge_due |= self._snapshot_has_erased
            self.purge_if_due()
        self._snapshot_has_erased = False

    def _state(self) -> State:
        return {"signature": self._signature, "model": self.model.save()}

    def _begin_saving(self, lease: Lease) -> Callable[[], None]:
        """Copy the model as it is now. Returns the rest of the work, which any thread may do."""
        state, through = self._state(), self.position
        self._saved, self._saved_at = through, self.context.monotonic()

        def write() -> None:
            snapshot = Snapshot(self.generation, through, snapshots.pack(state))
            pause = partial(_SKIP_PAUSES.wait, _PAUSE_SECONDS)
            snapshots.replace(self.context.database, lease, snapshot, pause)

        return write

    def _finish_saving(self) -> None:
        saving, self._saving = self._saving, None
        if saving:
            _SKIP_PAUSES.set()
            try:
                saving.result()
            finally:
                _SKIP_PAUSES.clear()

    def _restore(self, snapshot: Snapshot) -> bool:
        try:
            state = snapshots.unpack(snapshot.data)
            if tuple(state.get("signature", ())) != self._signature:
                raise ValueError("it is of another model, state version or seed")
            self.model.load(state["model"])
        except Exception as error:  # whatever is wrong with it, the journal has the truth
            log.warning(
                "%s of %r learns again from the journal, as its snapshot is of no use: %s",
                self.service,
                self.community,
                error,
            )
            return False
        self.position = snapshot.through
        return True
