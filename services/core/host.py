"""Runs one service for many communities in one worker: loading, eviction, and error isolation."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from askwho.services.core.service import Context, Service
from askwho.shared import metrics
from askwho.shared.contracts.batches import EventBatch, RankingBatch, UpdateBatch
from askwho.shared.store.database import DBAPIError
from askwho.shared.store.leases import FencedError

log = logging.getLogger(__name__)

In = TypeVar("In", bound=EventBatch | UpdateBatch | RankingBatch)
Out = TypeVar("Out")

_SWEEP_SECONDS = 0.9
RETRY_SECONDS = 30


class TransportError(Exception):
    """A batch could not be delivered: an error of the transport, not of one community."""


SHARED_ERRORS = (DBAPIError, FencedError, TransportError)
"""Errors that are the worker's, not one community's."""


class ServiceHost(Generic[In, Out]):
    """Use it from one thread. A community is loaded when it first has work."""

    def __init__(
        self, service: type[Service[In, Out]], context: Context, publish: Callable[[Out], None]
    ) -> None:
        self.name = service.name
        self._service, self._context = service, context
        self._publish = publish
        self._loaded: dict[str, Service[In, Out]] = {}
        self._retry_at: dict[str, float] = {}
        self._failing_since: dict[str, float] = {}
        self._busy: list[str] = []
        self._swept_at = float("-inf")
        self._publishing = 0.0

    @contextmanager
    def loaded(self, community: str) -> Iterator[Service[In, Out]]:
        """A community's service, which is dropped if the block raises."""
        try:
            if community not in self._loaded:
                self._evict_if_full()
                self._loaded[community] = self._service(
                    self._context, community, self._timed_publish
                )
                self._report_count()
            yield self._loaded[community]
        except BaseException:
            self._loaded.pop(community, None)
            self._report_count()
            metrics.FAILURES.labels(self.name).inc()
            raise

    def handle(self, batch: In) -> None:
        self._context.progress()
        started, self._publishing = time.perf_counter(), 0.0
        with self.loaded(batch.community) as service:
            service.handle(batch)
        self._failing_since.pop(batch.community, None)
        self._loaded[batch.community] = self._loaded.pop(batch.community)  # the idlest come first
        spent = time.perf_counter() - started - self._publishing
        metrics.STAGE_SECONDS.labels(self.name).observe(spent)
        metrics.BATCH_SIZE.labels(self.name).observe(batch.size)
        if batch.community not in self._busy:
            self._busy.append(batch.community)

    def try_handle(self, batch: In) -> bool:
        """Like `handle`, but a community's own failure only makes this return False."""
        if not self.is_backing_off(batch.community):
            with self.isolated(batch.community):
                self.handle(batch)
                return True
        return False

    def tick(self, owns: Callable[[str], bool] = lambda _: True) -> bool:
        """Do what is due in the communities that this worker owns. Returns whether more is."""
        now, waiting = self._context.monotonic(), []
        communities = self._busy
        if now - self._swept_at >= _SWEEP_SECONDS:
            self.release(lambda community: not owns(community))
            self._failing_since = {c: at for c, at in self._failing_since.items() if owns(c)}
            waiting = [c for c in self._service.pending_communities(self._context) if owns(c)]
            communities, self._swept_at = list(dict.fromkeys([*self._loaded, *waiting])), now
        self._busy = []
        for community in communities:
            if self.is_backing_off(community) or not (
                community in self._loaded or community in waiting
            ):
                continue
            with self._unloading_if_fenced(community), self.loaded(community) as service:
                if community in waiting:
                    service.resume_pending()
                if service.tick():
                    self._busy.append(community)
                self._failing_since.pop(community, None)
        return bool(self._busy)

    def sweep_next_tick(self) -> None:
        """Make the next tick look for work in the database."""
        self._swept_at = float("-inf")

    @property
    def failing_seconds(self) -> list[float]:
        """For each community whose work can't be done, how long that has been so."""
        return [self._context.monotonic() - at for at in list(self._failing_since.values())]

    def is_backing_off(self, community: str) -> bool:
        """Whether a community has just failed, and is left alone for a while."""
        return self._retry_at.get(community, 0) > self._context.monotonic()

    @contextmanager
    def isolated(self, community: str) -> Iterator[None]:
        """Keep one community's error from stopping the others. Its work stays in the database."""
        try:
            yield
        except SHARED_ERRORS:
            raise
        except Exception:
            log.exception("the %s of %r failed, and will try again", self.name, community)
            now = self._context.monotonic()
            self._retry_at[community] = now + RETRY_SECONDS
            self._failing_since.setdefault(community, now)

    def release(self, leaving: Callable[[str], bool] = lambda _: True) -> None:
        """Let go of communities, saving what can still be saved."""
        for community in [community for community in self._loaded if leaving(community)]:
            self._context.progress()
            with self._unloading_if_fenced(community):
                self._loaded.pop(community).close()
        self._busy = [community for community in self._busy if community in self._loaded]
        self._report_count()

    def abandon(self) -> None:
        """Let go of every community at once, saving nothing."""
        self._loaded, self._busy = {}, []
        self._report_count()

    @contextmanager
    def _unloading_if_fenced(self, community: str) -> Iterator[None]:
        """Outside a batch, unload a community whose lease another worker has taken."""
        try:
            with self.isolated(community):
                yield
        except FencedError as error:
            log.info("%s", error)

    def _evict_if_full(self) -> None:
        # A replay has no snapshots to come back from.
        if self._context.durable and len(self._loaded) >= self._context.settings.loaded_communities:
            least_recent = next(iter(self._loaded))
            self.release(lambda community: community == least_recent)

    def _timed_publish(self, batch: Out) -> None:
        started = time.perf_counter()
        self._publish(batch)
        self._publishing += time.perf_counter() - started

    def _report_count(self) -> None:
        metrics.COMMUNITIES.labels(self.name).set(len(self._loaded))
