"""Runs blocking work in order on one thread, with retries on transient database errors."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from askwho.shared.errors import UnavailableError
from askwho.shared.store.database import DBAPIError, cause_of, is_transient

log = logging.getLogger(__name__)

T = TypeVar("T")


class StoreError(UnavailableError):
    """The database can't be written, and waiting won't help. The process must stop."""


class SerialExecutor:
    """Runs work in order, waits out a database that is away, and knows when it has hung."""

    def __init__(self, name: str, retry_seconds: float) -> None:
        self.name = name
        self._retry_seconds = retry_seconds
        self._thread = ThreadPoolExecutor(1, f"askwho-{name}")
        self._progressed: float | None = None
        self.worked_at = time.monotonic()

    @property
    def stalled_seconds(self) -> float:
        """For how long the work in hand has shown no progress."""
        progressed = self._progressed
        return time.monotonic() - progressed if progressed else 0

    def progress(self) -> None:
        """Long work calls this now and then."""
        self._progressed = self.worked_at = time.monotonic()

    async def run(self, work: Callable[[], T]) -> T:
        """`work` must be safe to run again after a database error."""
        return await asyncio.wrap_future(self._thread.submit(self._with_retries, work))

    def _with_retries(self, work: Callable[[], T]) -> T:
        deadline = None
        while True:
            self._progressed = time.monotonic()
            try:
                return work()
            except DBAPIError as error:
                deadline = deadline or time.monotonic() + self._retry_seconds
                if not is_transient(error) or time.monotonic() > deadline:
                    raise StoreError(f"the database failed: {cause_of(error)}") from None
                log.warning("%s waits for the database: %s", self.name, cause_of(error))
                time.sleep(1)
            finally:
                self._progressed = None
