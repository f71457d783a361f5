"""Lets two requests that each hold half of something meet."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, suppress
from typing import Generic, TypeVar

T = TypeVar("T")


class Pairing(Generic[T]):
    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._waiting: dict[Hashable, tuple[T, asyncio.Event]] = {}

    @asynccontextmanager
    async def meet(self, key: Hashable, half: T) -> AsyncIterator[T | None]:
        """The second to come with a key enters at once, and is given the first one's half.

        The first enters with None, once the second has left or `patience` seconds have passed.
        """
        if key in self._waiting:
            other, done = self._waiting.pop(key)
            try:
                yield other
            finally:
                done.set()
            return
        entry = self._waiting[key] = (half, asyncio.Event())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(entry[1].wait(), self._patience)
        finally:
            if self._waiting.get(key) is entry:
                del self._waiting[key]
        yield None
