"""Profiling and ranking with learning off, against the papers' recipe on plain library calls."""

import gc
import time
from collections.abc import Callable, Iterator
from unittest import mock

from askwho.models.core.deferred import Deferred
from askwho.models.core.model import Model
from askwho.models.invitations.reasons import reasons
from askwho.models.rankers.her.examples import Examples
from askwho.models.rankers.registry import make_ranker
from askwho.models.topics.topic_model import TopicModel
from askwho.services.core.batching import batched
from askwho.services.jobs.replay import scratch_context
from askwho.services.profiler.fact_extractor import FactExtractor
from askwho.services.runtime.embedded.pipeline import Pipeline
from askwho.shared.contracts.events import Answer, Event, decode_event, seconds
from askwho.shared.contracts.facts import Fact
from askwho.shared.contracts.recommendations import Expert, StoredExpert
from askwho.shared.settings import Settings
from askwho.shared.state.threads import Thread
from askwho.shared.state.versions import Receipt
from askwho.shared.state.visibility import cited_by, worded_expert
from benchmarks.baselines import papers_recipe
from benchmarks.figures import Bench, Figure


class Models:
    """The profiler's and the scorer's work without the database, which the baseline lacks too."""

    def __init__(self) -> None:
        self.topic_model, self.ranker = TopicModel(), make_ranker("her", device="cpu")
        self._extractors: dict[str, FactExtractor] = {}
        self._questions: dict[str, str] = {}

    def submit(self, events: list[Event]) -> list[Expert]:
        """Returns the reasons for each question's first three people."""
        found = []
        for batch in batched(events, time.time):
            told = [fact for arrival in batch.arrivals for fact in self._extract(arrival.event)]
            facts = [fact for group in self.topic_model.apply(told) for fact in group]
            for ranking in self.ranker.apply(facts):
                own = self._extractors[ranking.question_id].thread
                for place, user_id in enumerate(ranking.users[:3]):
                    expert = StoredExpert(user_id, 0, list(reasons(ranking, place, public=True)))
                    cited = {id_: self._extractors[id_].thread for id_ in cited_by([expert])}
                    found.append(worded_expert(expert, own, cited))
        return found

    def _extract(self, event: Event) -> list[Fact]:
        if isinstance(event, Answer):
            self._questions[event.answer_id] = event.question_id
        answered = self._questions.get(getattr(event, "answer_id", ""))
        if not (question_id := getattr(event, "question_id", None) or answered):
            return []
        if question_id not in self._extractors:
            self._extractors[question_id] = FactExtractor(question_id, Thread())
        return self._extractors[question_id].extract(event, seconds(event.created_at), Receipt())


def measure(bench: Bench) -> Iterator[Figure]:
    """The last 1,000 questions and the events among them, from parsed events to reasons."""
    starts = [n for n, event in enumerate(bench.events) if event["type"] == "question"]
    questions = min(1000, len(starts) // 2)
    cut, events = starts[-questions], list(map(decode_event, bench.lines))
    plain = "papers' recipe", questions / papers_recipe(bench.events[:cut], bench.events[cut:])

    models = Models()
    models.submit(events[:cut])
    spent = _timed(lambda: models.submit(events[cut:]), models.topic_model, models.ranker)
    yield Figure("Profile and rank, learning off", "questions/s", questions / spent, *plain)

    with scratch_context(Settings()) as context:
        pipeline = Pipeline(context)
        pipeline.submit(events[:cut], history=True)
        spent = _timed(lambda: pipeline.submit(events[cut:]), *pipeline.models(events[0].community))
    yield Figure("The same, with journal and invitations", "questions/s", questions / spent, *plain)


def _timed(work: Callable[[], object], *models: Model) -> float:
    for model in models:
        model.save()  # waits for the learning in hand
    gc.collect()
    with mock.patch.object(Deferred, "begin"), mock.patch.object(Examples, "open", _nothing):
        started = time.perf_counter()
        work()
        return time.perf_counter() - started


def _nothing(*_: object) -> None:
    """Unlike a mock, this costs no time."""
