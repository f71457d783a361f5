"""Ranking metrics with bootstrap intervals, the Gini of people's load, and calibration error."""

from collections.abc import Collection, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from askwho.shared.contracts.rankings import DEPTH

RESAMPLES = 1000
BINS = 10

Values = NDArray[np.float64]


class BootstrapMean(Struct, frozen=True):
    """A mean over questions, with its 95% bootstrap interval."""

    mean: float
    low: float
    high: float


class Bin(Struct, frozen=True):
    """People who were given about the same probability, and the share of them who answered."""

    count: int
    chance: float
    """Their mean predicted probability."""
    answered: float


def per_question(
    rankings: Sequence[Sequence[str]], relevant: Sequence[Collection[str]], k: int
) -> dict[str, Values]:
    """Each measure for each question, which has someone relevant, whether ranked or not.

    >>> values = per_question([["ann", "bob"]], [{"bob", "cy"}], k=10)
    >>> values["mrr"].item(), values["recall@10"].item()
    (0.5, 0.5)
    """
    hits = np.zeros((len(rankings), DEPTH), bool)
    for row, ranking, users in zip(hits, rankings, relevant, strict=True):
        row[: len(ranking)] = [user in users for user in ranking]
    ranks = np.arange(1, DEPTH + 1)
    counts = np.array([len(users) for users in relevant], int)
    top, gains = hits[:, :k], 1 / np.log2(ranks[:k] + 1)
    return {
        "mrr": (hits / ranks).max(axis=1),
        **{f"hit@{n}": hits[:, :n].any(axis=1) * 1.0 for n in sorted({1, 3, k, DEPTH})},
        f"ndcg@{k}": top @ gains / gains.cumsum()[np.minimum(counts, k) - 1],
        f"map@{k}": (top * top.cumsum(axis=1) / ranks[:k]).sum(axis=1) / counts,
        f"recall@{k}": top.sum(axis=1) / counts,
    }


def estimates(measures: dict[str, Values], seed: int = 0) -> dict[str, BootstrapMean]:
    """Resample the questions. One seed draws the same ones for every measure and model."""
    table = np.array(list(measures.values()))
    count, random = table.shape[1], np.random.default_rng(seed)
    draws = (np.bincount(random.integers(count, size=count), None, count) for _ in range(RESAMPLES))
    low, high = np.quantile([table @ times / count for times in draws], [0.025, 0.975], axis=0)
    rows = np.column_stack([table.mean(axis=1), low, high]).tolist()
    return {name: BootstrapMean(*row) for name, row in zip(measures, rows, strict=True)}


def gini(loads: Sequence[int]) -> float:
    """0 when everyone has the same load, and near 1 when one person has it all.

    >>> gini([2, 2]), gini([0, 0, 0, 8])
    (0.0, 0.75)
    """
    count = len(loads)
    spread = (2 * np.arange(1, count + 1) - count - 1) @ np.sort(loads)
    return float(spread / (count * sum(loads))) if any(loads) else 0.0


def reliability(probabilities: Sequence[float], answered: Sequence[bool]) -> list[Bin]:
    """Predicted against observed, in `BINS` equal steps of probability. Empty bins are left out."""
    predicted, observed = np.array(probabilities), np.array(answered)
    steps = np.minimum((predicted * BINS).astype(int), BINS - 1)
    members = (steps == step for step in np.unique(steps))
    return [
        Bin(int(inside.sum()), float(predicted[inside].mean()), float(observed[inside].mean()))
        for inside in members
    ]


def calibration_error(bins: Sequence[Bin]) -> float:
    """The expected gap between a probability and how often it came true."""
    gaps = sum(step.count * abs(step.chance - step.answered) for step in bins)
    return gaps / max(sum(step.count for step in bins), 1)
