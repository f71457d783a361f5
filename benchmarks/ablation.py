"""What each part of HER adds: `python -m benchmarks.ablation FILE [--dev] [--only NAMES]`.

Each variant plays the whole history, and is judged as `askwho evaluate` judges.
"""

import argparse
import gc
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from torch import Tensor

from askwho.models.core.feeding import feed
from askwho.models.evaluation.judging import Judge
from askwho.models.evaluation.splits import TemporalSplit
from askwho.models.features.catalogue import GROUPS, WIDTH, weights
from askwho.models.profiles.lexicon import VECTOR, Bag
from askwho.models.rankers.her.examples import PendingQuestion
from askwho.models.rankers.her.network import Batch, Network
from askwho.models.rankers.her.objective import Objective
from askwho.models.rankers.her.paper import PaperHER
from askwho.models.rankers.her.ranker import HER
from askwho.models.rankers.her.slates import Featurised, Slates
from askwho.services.jobs.replay import profile
from askwho.services.sources import read
from askwho.shared.contracts.facts import Asked, Fact, Merged, Profiled

# Features of other groups that would give a group's values away.
_DERIVED = {"tags": ["crowd_tag_lift"], "terms": ["crowd_term_lift"]}


class _Watched(Slates):
    """Blanks a group of features, if given, and notes each question's candidates."""

    def __init__(self, group: str | None) -> None:
        super().__init__()
        names = [f.name for f in GROUPS.get(group or "", ())] + _DERIVED.get(group or "", [])
        blank = weights(**dict.fromkeys(names, 1.0)) > 0
        self._blank = np.flatnonzero(np.append(blank, [group == "vectors"] * VECTOR))
        self.candidates: dict[str, NDArray[np.int32]] = {}

    def featurise_candidates(
        self, question: Asked, numbers: NDArray[np.int32], bag: Bag
    ) -> Featurised:
        featurised = super().featurise_candidates(question, numbers, bag)
        featurised.slate.features[:, self._blank] = np.where(self._blank < WIDTH, 0, 128)
        self.candidates[question.question_id] = numbers
        return featurised


class _WithoutText(Network):
    def meet(self, wanted: Tensor, batch: Batch, hidden: Tensor) -> Tensor:
        return 0 * super().meet(wanted, batch, hidden)


class _NoAttention(HER):
    class objective(Objective):  # noqa: N801
        def network(self) -> Network:
            return _WithoutText(WIDTH, VECTOR, self.seed)


class _PriorOnly(HER):
    """Never trains, so keys have no meanings either. People's vectors still learn."""

    class objective(Objective):  # noqa: N801
        def example(self, waiting: PendingQuestion) -> None:
            return None


def _without_clusters(facts: Sequence[Fact]) -> list[Fact]:
    return [
        replace(fact, cluster=-1) if isinstance(fact, Profiled) else fact
        for fact in facts
        if not isinstance(fact, Merged)
    ]


def _without_topics(facts: Sequence[Fact]) -> list[Fact]:
    """Clusters are made of topics, so they go too."""
    return [fact for fact in facts if not isinstance(fact, Profiled | Merged)]


def play(
    history: TemporalSplit,
    seed: int,
    model: type[HER] = HER,
    group: str | None = None,
    edit: Callable[[Sequence[Fact]], list[Fact]] = list,
) -> str:
    """One row of the table, but for its name."""
    ranker, slates = model(seed, "cpu"), _Watched(group)
    ranker._slates = slates
    facts, started = edit(history.facts), time.process_time()
    judged, rankings = {outcome.question.question_id for outcome in history.judged}, {}
    for start in range(0, len(facts), 500):
        for ranking in feed(ranker, facts[start : start + 500]):
            if ranking.question_id in judged:
                rankings.setdefault(ranking.question_id, ranking)
    seconds = time.process_time() - started
    recall = np.mean(
        [
            any(
                slates.profiles.number(user) in slates.candidates[outcome.question.question_id]
                for user in outcome.answerers
            )
            for outcome in history.answered
        ]
    )
    evaluation = Judge(history, 10).full("", rankings, 0)
    assert evaluation.calibration
    views = [
        view.measures["mrr"].mean if view.questions else np.nan
        for view in evaluation.views.values()
    ]
    figures = " | ".join(f"{each:.4f}" for each in (*views, recall, evaluation.calibration.error))
    return f"{figures} | {seconds:.0f}"


VARIANTS: dict[str, Callable[[TemporalSplit, int], str]] = {
    "her": play,
    "her-paper": partial(play, model=PaperHER),
    "prior-only": partial(play, model=_PriorOnly),
    "no-attention": partial(play, model=_NoAttention),
    **{f"no-{group}": partial(play, group=group) for group in GROUPS},
    # These two leave retrieval as well as the features.
    "no-topics": partial(play, edit=_without_topics),
    "no-clusters": partial(play, edit=_without_clusters),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="one community's history")
    parser.add_argument("--dev", action="store_true", help="leave the last 20%% unseen")
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    gc.set_threshold(100_000)  # a history is many objects, with hardly any cycles
    facts = [fact for _, batch in profile(read([args.file])) for fact in batch]
    history = TemporalSplit(facts, args.dev)
    print("| Variant | MRR | accepted | without top 10 | Recall | ECE | CPU s |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in args.only:
        print(f"| {name} | {VARIANTS[name](history, args.seed)} |", flush=True)


if __name__ == "__main__":
    main()
