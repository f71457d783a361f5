"""Profiling and ranking with learning off, against the papers' recipe on plain library calls."""

import time
from collections.abc import Iterator
from unittest import mock

from askwho.models.deferred import Deferred
from askwho.services.runtime.pipeline import Pipeline
from askwho.services.runtime.replay import scratch_context
from askwho.shared.events import decode_event
from askwho.shared.settings import Settings
from benchmarks.baselines import papers_recipe
from benchmarks.figures import Bench, Figure


def measure(bench: Bench) -> Iterator[Figure]:
    """The last 1,000 questions and the events among them, from JSON to records with reasons."""
    starts = [n for n, event in enumerate(bench.events) if event["type"] == "question"]
    questions = min(1000, len(starts) // 2)
    cut = starts[-questions]
    with scratch_context(Settings()) as context:
        pipeline = Pipeline(context)
        pipeline.submit(map(decode_event, bench.lines[:cut]), history=True)
        for model in pipeline.models(bench.events[0].get("community", "default")):
            model.save()  # waits for the learning in hand
        with mock.patch.object(Deferred, "begin"):
            started = time.perf_counter()
            pipeline.submit(map(decode_event, bench.lines[cut:]))
            seconds = time.perf_counter() - started
    plain = papers_recipe(bench.events[:cut], bench.events[cut:])
    yield Figure(
        "Profile, rank and invite, learning off",
        "questions/s",
        questions / seconds,
        "papers' recipe",
        questions / plain,
    )
