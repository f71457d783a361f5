"""A comparison's figures as tables, for the terminal and the report alike."""

from typing import NamedTuple

from tabulate import tabulate

from askwho.models.evaluation.judging import Evaluation, View
from askwho.services.jobs.evaluate.comparison import Comparison


class Table(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]


def summary(comparison: Comparison) -> str:
    """What was judged, in a sentence."""
    c = comparison
    rivals = "up to 100 random others" if c.protocol == "sampled" else "everyone"
    part = "the last quarter of the first" if c.dev else "the last fifth of"
    return (
        f"Judged on {part} {c.questions:,} questions, {c.judged_from:%Y-%m-%d} to "
        f"{c.judged_until:%Y-%m-%d}. Of those {c.judged:,}, {c.answered:,} were answered; "
        f"their answerers are ranked among {rivals}."
    )


def tables(comparison: Comparison) -> list[Table]:
    """Ranking quality, and then all else."""
    verdicts = comparison.models
    names = [name for name in verdicts[0].views["answered"].measures if name != "mrr"]
    quality = [
        [v.model, _mrr(v.views["answered"])]
        + [f"{v.views['answered'].measures[name].mean:.3f}" for name in names]
        for v in verdicts
    ]
    others = [_other_figures(verdict) for verdict in verdicts]
    return [
        Table("Ranking quality", ["model", "MRR (95% interval)", *names], quality),
        Table("Other measures", list(others[0]), [list(row.values()) for row in others]),
    ]


def as_text(comparison: Comparison) -> str:
    parts = [f"Community {comparison.community!r}. {summary(comparison)}"]
    for _, headers, rows in tables(comparison):
        alignment = ["left"] + ["right"] * (len(headers) - 1)
        parts.append(tabulate(rows, headers, disable_numparse=True, colalign=alignment))
    return "\n\n".join(parts)


def _other_figures(verdict: Evaluation) -> dict[str, str]:
    row = {"model": verdict.model}
    if verdict.load and verdict.calibration:
        row["MRR accepted"] = _mrr(verdict.views["accepted"])
        row["MRR without top 10"] = _mrr(verdict.views["without_top_10"])
        row["coverage"] = f"{verdict.load.coverage:.1%}"
        row["Gini"] = f"{verdict.load.gini:.3f}"
        row["ECE"] = f"{verdict.calibration.error:.3f}"
    return row | {"questions/s": f"{verdict.questions_per_second:,.0f}"}


def _mrr(view: View) -> str:
    mrr = view.measures.get("mrr")
    return f"{mrr.mean:.3f} ({mrr.low:.3f}–{mrr.high:.3f})" if mrr else "–"
