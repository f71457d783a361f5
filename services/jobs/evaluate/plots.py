"""The report's plots, as SVG. They hold figures and models' names, and no text of any user's."""

from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from askwho.models.evaluation.judging import Evaluation
from askwho.services.jobs.evaluate.comparison import Comparison

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
GREY = "#8b95a1"
MIN_BIN = 10

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.color": "#1f2933",
    "axes.edgecolor": "#c5ccd3",
    "axes.labelcolor": "#52606d",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f3",
    "xtick.color": "#52606d",
    "ytick.color": "#52606d",
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.4,
    "lines.markersize": 4,
    "date.converter": "concise",
    "svg.hashsalt": "askwho",
}


def render(plot: Callable[[Axes, Comparison], None], comparison: Comparison) -> bytes:
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(5.6, 3.9), layout="constrained")
        axes = figure.add_subplot()
        plot(axes, comparison)
        if lines := len(axes.get_legend_handles_labels()[0]):
            figure.legend(loc="outside lower center", ncols=lines if lines <= 5 else 4)
        svg = BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def side_by_side(axes: Axes, comparison: Comparison) -> None:
    verdicts = comparison.models
    mean, low, high = np.array([(v.mrr.mean, v.mrr.low, v.mrr.high) for v in verdicts]).T
    bars = axes.barh(
        [verdict.model for verdict in verdicts],
        mean,
        height=0.65,
        xerr=np.abs([low - mean, high - mean]),
        color=[*COLOURS, *[GREY] * len(verdicts)][: len(verdicts)],
        error_kw={"ecolor": "#1f2933", "elinewidth": 1},
    )
    axes.bar_label(bars, fmt="%.3f", padding=4)
    axes.invert_yaxis()
    axes.grid(visible=False, axis="y")
    axes.margins(x=0.12, y=0.02)
    axes.set(xlabel="MRR", xlim=(0, None))


def over_time(axes: Axes, comparison: Comparison) -> None:
    for verdict, style in _leaders(comparison):
        times = np.array([int(period.at) for period in verdict.over_time], "datetime64[s]")
        axes.plot(times, [period.mrr for period in verdict.over_time], marker="o", **style)
    axes.set(ylabel="MRR", ylim=(0, None))


def load(axes: Axes, comparison: Comparison) -> None:
    def draw(counts: list[int], **style: Any) -> None:
        shares = np.cumsum(counts) / max(sum(counts), 1)
        axes.plot(np.arange(1, len(counts) + 1), shares, **style)

    for verdict, style in _leaders(comparison):
        draw(verdict.load.places if verdict.load else [], **style)
    draw(comparison.answers, color="#1f2933", linestyle=":", label="real answers")
    axes.set(xscale="log", xlabel="the busiest people", ylabel="their share", ylim=(0, 1.03))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def calibration(axes: Axes, comparison: Comparison) -> None:
    for verdict, style in _leaders(comparison):
        bins = verdict.calibration.bins if verdict.calibration else []
        shown = [step for step in bins if step.count >= MIN_BIN]
        axes.plot([b.chance for b in shown], [b.answered for b in shown], marker="o", **style)
    top = min(max(axes.get_xlim()[1], axes.get_ylim()[1], 0.2), 1)
    axes.axline((0, 0), (1, 1), color=GREY, linestyle=":", zorder=1)
    axes.set(xlabel="chance given", ylabel="share who answered", xlim=(0, top), ylim=(0, top))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def _leaders(comparison: Comparison) -> Iterator[tuple[Evaluation, dict[str, Any]]]:
    """As many of the best models as there are colours, the very best drawn on top."""
    for place, (verdict, colour) in enumerate(zip(comparison.models, COLOURS, strict=False)):
        weight = {"linewidth": 1.3, "zorder": 2} if place else {"linewidth": 2.2, "zorder": 3}
        yield verdict, {"color": colour, "label": verdict.model, **weight}
