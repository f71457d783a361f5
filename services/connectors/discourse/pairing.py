"""Joins Discourse's `topic_created` and `post_created` webhooks into one question.

The first to arrive waits for the other, up to a timeout.
"""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, suppress
from typing import Generic, TypeVar

T = TypeVar("T")


class Pairing(Generic[T]):
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._waiting: dict[Hashable, tuple[T, asyncio.Event]] = {}

    @asynccontextmanager
    async def join(self, key: Hashable, payload: T) -> AsyncIterator[T | None]:
        """Yield the other request's payload to the second request with this key, at once.

        Yield None to the first, once the second has finished or `timeout` seconds have passed.
        """
        if key in self._waiting:
            other, done = self._waiting.pop(key)
            try:
                yield other
            finally:
                done.set()
            return
        entry = self._waiting[key] = (payload, asyncio.Event())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(entry[1].wait(), self._timeout)
        finally:
            if self._waiting.get(key) is entry:
                del self._waiting[key]
        yield None
