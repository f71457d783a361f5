"""`askwho evaluate`: replay a history with several models, and compare their rankings."""

import argparse
import gc
from pathlib import Path

import msgspec

from askwho.services.cli.source_options import add_source_arguments, open_source
from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Settings

PEERS = ("tags", "recent", "popular", "bm25")


def arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "--models",
        metavar="NAMES",
        help=f"names with commas, or `all` (default: --model, {', '.join(PEERS)})",
    )
    parser.add_argument(
        "--protocol",
        choices=("full", "sampled"),
        default="full",
        help="rank everyone (the default), or one answerer among 100 random others",
    )
    parser.add_argument(
        "--dev",
        action="store_true",
        help="judge the questions from 60%% to 80%%, leaving the last 20%% unseen: for tuning",
    )
    parser.add_argument(
        "-k", type=int, default=10, help="places that hit rate, NDCG, MAP and recall see (10)"
    )
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="write a page with plots")


def run(args: argparse.Namespace, settings: Settings) -> None:
    from askwho.shared.contracts.rankings import DEPTH

    if not 1 <= args.k <= DEPTH:
        raise AskwhoError(f"-k must be from 1 to {DEPTH}")
    models = _models(args.models, settings)
    if args.report:
        _check_report(args.report)

    from askwho.services.jobs.evaluate.comparison import Plan, compare
    from askwho.services.jobs.evaluate.tables import as_text

    gc.set_threshold(100_000)  # a history is many objects, with hardly any cycles
    with open_source(args, settings) as events:
        comparison = compare(events, Plan(models, args.protocol, args.dev, args.k), settings)
        print(msgspec.json.encode(comparison).decode() if args.json else as_text(comparison))
        if args.report:
            from askwho.services.jobs.evaluate.report import as_html

            args.report.write_text(as_html(comparison), encoding="utf-8")


def _models(chosen: str | None, settings: Settings) -> list[str]:
    from askwho.models.evaluation.baselines.registry import FITTED
    from askwho.models.rankers.registry import SERVED

    known = [*SERVED, *FITTED]
    if chosen == "all":
        return known
    names = [settings.model, *PEERS] if chosen is None else map(str.strip, chosen.split(","))
    models = list(dict.fromkeys(names))
    for name in models:
        if name not in known:
            raise AskwhoError(f"{name!r} is not a model; choose `all`, or of {', '.join(known)}")
    return models


def _check_report(path: Path) -> None:
    """Refuse now, not after minutes of work. The suffix also keeps a source from being lost."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise AskwhoError(f"--report needs the name of an .html file, not {path}")
    if not path.parent.is_dir():
        raise AskwhoError(f"--report: there is no folder {path.parent}")
