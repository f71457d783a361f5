"""How time and memory grow with people, with history and with communities."""

import multiprocessing
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any
from unittest import mock

from msgspec.structs import replace

from askwho.models.core.deferred import Deferred
from askwho.models.rankers.registry import make_ranker
from askwho.services.connectors.simulation.community import simulate
from askwho.services.core.service import Context
from askwho.services.runtime.embedded.pipeline import Pipeline
from askwho.shared import text
from askwho.shared.contracts.events import decode_event
from askwho.shared.contracts.facts import Answered, Asked, Commented, Document, Fact
from askwho.shared.settings import Settings
from askwho.shared.store.database import Database
from benchmarks.figures import Bench, Figure, resident_megabytes


def people(bench: Bench) -> Iterator[Figure]:
    """The ranker alone, with the history's questions asked and answered by made-up people."""
    (few, _), (many, memory) = (
        _in_new_process(_with_people, bench.file, count) for count in (10_000, 1_000_000)
    )
    yield Figure("A question among 1,000,000 people", "µs", many, "10,000 people", few)
    yield Figure("Memory with 1,000,000 people", "MB", memory)


def history(bench: Bench) -> Iterator[Figure]:
    """The same people repeat the history ten times over, in a database on disk."""
    (once, small), (tenfold, large) = _in_new_process(_repeated, bench.file, bench.folder)
    yield Figure("An event after 10× the history", "µs", tenfold, "the history once", once)
    yield Figure("Memory after 10× the history", "MB", large, "the history once", small)


def communities(bench: Bench) -> Iterator[Figure]:
    yield Figure(
        "Memory with 500 communities of 500 events", "MB", _in_new_process(_many, bench.folder)
    )


def _in_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    """In a new process, whose memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _with_people(file: Path, count: int) -> tuple[float, float]:
    """Of the people, a fifth have answered, which is more than on most forums; the rest asked."""
    with file.open("rb") as lines:
        posts = [e for e in map(decode_event, islice(lines, 30_000)) if hasattr(e, "title")]
    documents = [text.document(p.title, p.body, p.tags or ()) for p in posts]  # type: ignore[union-attr]
    ranker, draws, answerers = make_ranker("her"), random.Random(0), count // 5

    def thread(n: int, asker: str, answerer: str) -> list[Fact]:
        post, at = documents[n % len(documents)], 1.5e9 + 30.0 * n
        answer = Answered(at + 10, str(n), answerer, str(n), asker, at, post, Document())
        return [Asked(at, str(n), asker, post), answer]

    with mock.patch.object(Deferred, "begin"):
        for first in range(0, answerers, 500):
            facts: list[Fact] = []
            for n in range(first, first + 500):
                facts += thread(n, f"asker-{n}", f"answerer-{n}")
                facts += [Commented(facts[-1].at, str(n), f"asker-{n}-{k}", None) for k in range(3)]
            ranker.apply(facts)
        timed = [
            thread(answerers + n, "asker-0", f"answerer-{draws.randrange(answerers)}")
            for n in range(2000)
        ]
        started = time.perf_counter()
        ranker.apply([fact for facts in timed for fact in facts])
    return 1e6 * (time.perf_counter() - started) / len(timed), resident_megabytes()


def _repeated(file: Path, folder: Path) -> list[tuple[float, float]]:
    events = list(map(decode_event, file.read_bytes().splitlines()))
    assert events[0].created_at
    assert events[-1].created_at
    span, figures = events[-1].created_at - events[0].created_at, []
    with Database.open(str(folder / "repeated.db")) as database:
        pipeline = Pipeline(Context(Settings(clock="event"), database))
        for repeat in range(10):
            names = ("question_id", "answer_id", "comment_id", "vote_id")
            again = (
                replace(
                    e,
                    created_at=e.created_at and e.created_at - span * (9 - repeat),
                    **{n: f"{repeat}-{id_}" for n in names if (id_ := getattr(e, n, None))},
                )
                for e in events
            )
            started = time.perf_counter()
            pipeline.submit(again)
            figures.append(
                (1e6 * (time.perf_counter() - started) / len(events), resident_megabytes())
            )
    return [figures[0], figures[-1]]


def _many(folder: Path) -> float:
    with Database.open(str(folder / "many.db")) as database:
        pipeline = Pipeline(Context(Settings(clock="event"), database))
        for seed in range(500):
            pipeline.submit(islice(simulate(seed, 1.6e9, community=str(seed)), 500))
        return resident_megabytes()
