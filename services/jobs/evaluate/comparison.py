"""Replays one community's history to each ranker in turn, and collects their metrics."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct
from tqdm import tqdm

from askwho.models.core.feeding import feed
from askwho.models.evaluation.baselines.fitted import FittedRanker
from askwho.models.evaluation.baselines.registry import make_any_ranker
from askwho.models.evaluation.judging import Evaluation, Judge
from askwho.models.evaluation.sampling import SampledQuestion, samples
from askwho.models.evaluation.splits import TemporalSplit
from askwho.models.rankers.interface import Ranker
from askwho.services.jobs.replay import profile
from askwho.shared.contracts.events import Event
from askwho.shared.contracts.facts import Fact
from askwho.shared.contracts.rankings import Ranking
from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Settings

BATCH = 1024
_NAMED_COMMUNITIES = 10


class Plan(Struct, frozen=True):
    models: Sequence[str]
    protocol: Literal["full", "sampled"] = "full"
    dev: bool = False
    k: int = 10


class Comparison(Struct):
    """All that `evaluate` finds. It names nobody and quotes no post."""

    community: str
    protocol: str
    dev: bool
    k: int
    seed: int
    questions: int
    judged: int
    answered: int
    judged_from: datetime
    judged_until: datetime
    answers: list[int]
    """How many of the judged questions each person really answered, the busiest first."""
    models: list[Evaluation]
    """The best MRR first."""


def compare(events: Iterable[Event], plan: Plan, settings: Settings) -> Comparison:
    """Profile the events once, and judge each model on the same facts."""
    community, facts = _profile(events, settings)
    history = TemporalSplit(facts, plan.dev)
    judge = Judge(history, plan.k, settings.seed)
    drawn = list(samples(history, settings.seed)) if plan.protocol == "sampled" else None
    verdicts = []
    for name in plan.models:
        trial = _Trial(name, history, settings)
        rankings, speed = trial.run(drawn)
        verdicts.append((judge.sampled if drawn else judge.full)(name, rankings, speed))
    times = [outcome.question.at for outcome in history.judged]
    return Comparison(
        community=community,
        protocol=plan.protocol,
        dev=plan.dev,
        k=plan.k,
        seed=settings.seed,
        questions=history.questions,
        judged=len(history.judged),
        answered=len(history.answered),
        judged_from=datetime.fromtimestamp(min(times), UTC),
        judged_until=datetime.fromtimestamp(max(times), UTC),
        answers=sorted(history.answer_counts().values(), reverse=True),
        models=sorted(verdicts, key=lambda verdict: -verdict.mrr.mean),
    )


def _profile(events: Iterable[Event], settings: Settings) -> tuple[str, list[Fact]]:
    """The facts of the only community or, of several, of the one that the settings name."""
    found: dict[str, list[Fact]] = defaultdict(list)
    for community, facts in profile(events, settings):
        found[community] += facts
    if not found:
        raise AskwhoError("nothing to evaluate: the source has no events")
    if settings.community in found:
        return settings.community, found[settings.community]
    if len(found) == 1 and settings.community == Settings().community:
        return found.popitem()
    names = ", ".join(map(repr, sorted(found)[:_NAMED_COMMUNITIES]))
    more = ", …" if len(found) > _NAMED_COMMUNITIES else ""
    raise AskwhoError(f"choose one of the source's communities with --community: {names}{more}")


class _Trial:
    """One model's run through the history."""

    def __init__(self, name: str, history: TemporalSplit, settings: Settings) -> None:
        self._ranker: Ranker = make_any_ranker(name, settings.seed, settings.device)
        self._history = history
        self._place = 0
        self._progress = tqdm(
            desc=name, total=len(history.facts), unit=" facts", leave=False, disable=None
        )

    def run(self, drawn: list[SampledQuestion] | None) -> tuple[dict[str, Ranking], float]:
        """The first ranking of each judged question, and how many were made in a CPU second."""
        with self._progress:
            self._advance(self._history.split, keep=False)
            if isinstance(self._ranker, FittedRanker):
                self._ranker.fit()
            began = time.process_time()
            rankings = self._rank_samples(drawn) if drawn else self._rank_all()
            return rankings, len(rankings) / max(time.process_time() - began, 1e-3)

    def _rank_all(self) -> dict[str, Ranking]:
        made = self._advance(self._history.judged[-1].place + 1, keep=True)
        # An edited question is ranked again, by when some of its answers may be known.
        firsts = {ranking.question_id: ranking for ranking in reversed(made)}
        judged = (outcome.question.question_id for outcome in self._history.judged)
        return {question_id: firsts[question_id] for question_id in judged}

    def _rank_samples(self, drawn: list[SampledQuestion]) -> dict[str, Ranking]:
        rankings = {}
        for sample in drawn:
            self._advance(sample.outcome.place, keep=False)
            rankings[sample.outcome.question.question_id] = sample.rank(self._ranker)
        return rankings

    def _advance(self, end: int, keep: bool) -> list[Ranking]:
        kept: list[Ranking] = []
        while self._place < end:
            facts = self._history.facts[self._place : min(self._place + BATCH, end)]
            rankings = feed(self._ranker, facts)
            kept += rankings if keep else ()
            self._place += len(facts)
            self._progress.update(len(facts))
        return kept
