"""Runs a replay's scorer in a second process, so that a replay uses two cores."""

import gc
import multiprocessing
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from multiprocessing.connection import Connection
from typing import Self

import msgspec

from askwho.services.core.host import ServiceHost
from askwho.services.core.service import Context
from askwho.services.scorer.service import Scorer
from askwho.shared.contracts.batches import RankingBatch, UpdateBatch
from askwho.shared.errors import AskwhoError


class _Reply(msgspec.Struct):
    batches: list[RankingBatch]
    refusal: str = ""


class ScorerProcess:
    """Scores one batch while its caller profiles the next and decides on the one before."""

    def __init__(
        self,
        open_context: Callable[[], AbstractContextManager[Context]],
        publish: Callable[[RankingBatch], None],
    ) -> None:
        """`open_context` is pickled, and called in the other process."""
        self._publish, self._in_progress = publish, False
        spawning = multiprocessing.get_context("spawn")
        self._pipe, other_end = spawning.Pipe()
        self._process = spawning.Process(target=_serve, args=(open_context, other_end))
        with other_end:
            self._process.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def score(self, batch: UpdateBatch | None) -> None:
        """Hand a batch over, if one is given, and publish the rankings of the one before."""
        try:
            data = self._pipe.recv_bytes() if self._in_progress else None
            reply = msgspec.msgpack.decode(data, type=_Reply) if data else _Reply([])
            if reply.refusal:
                raise AskwhoError(reply.refusal)
            if batch:
                self._pipe.send_bytes(msgspec.msgpack.encode(batch))
        except (EOFError, ConnectionError):
            raise AskwhoError("the scorer's process ended early; is there enough memory?") from None
        self._in_progress = batch is not None
        for ranked in reply.batches:
            self._publish(ranked)


def _serve(open_context: Callable[[], AbstractContextManager[Context]], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process
    gc.set_threshold(100_000)
    ready: list[RankingBatch] = []
    with open_context() as context, suppress(EOFError, ConnectionError):
        scorer = ServiceHost(Scorer, context, ready.append)
        while True:
            try:
                scorer.handle(msgspec.msgpack.decode(pipe.recv_bytes(), type=UpdateBatch))
                reply = _Reply(ready)
            except AskwhoError as error:
                reply = _Reply([], str(error))
            pipe.send_bytes(msgspec.msgpack.encode(reply))
            ready.clear()
