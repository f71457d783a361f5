"""`askwho ask`: say who knows about something, from a deployment's database."""

import argparse
import sys
from typing import TYPE_CHECKING

from askwho.services.cli.deployment import deployment, print_json
from askwho.shared.settings import Settings

if TYPE_CHECKING:
    from askwho.shared.contracts.queries import Advice


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help="a question or some keywords")
    parser.add_argument("--tag", action="append", default=[], help="a tag; may be repeated")
    parser.add_argument("--limit", type=int, default=5, help="how many people (default: 5)")
    parser.add_argument("--explain", action="store_true", help="show which words mattered")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace, settings: Settings) -> None:
    from askwho.services.query.service import QueryServiceCache
    from askwho.shared.contracts.queries import parse_query

    query = parse_query(
        text=" ".join(args.text), tags=args.tag, limit=args.limit, explain=args.explain
    )
    with deployment(settings) as context:
        advice = QueryServiceCache(context).of(settings.community).ask(query)
    if args.json:
        print_json(advice)
    else:
        _show(advice, args.explain)


def _show(advice: "Advice", explain: bool) -> None:
    from askwho.shared.text import printable

    if not advice.experts:
        print("Nobody is known yet who could answer.", file=sys.stderr)
    for expert in advice.experts:
        print(f"{expert.score:6.1%}  {printable(expert.user_id)}")
        for reason in expert.reasons:
            print(f"        {printable(reason.text)}")
    if explain and not advice.saliency:
        print(f"The model {advice.model!r} can't say which words mattered here.", file=sys.stderr)
    elif explain:
        print("\nWhat affected the ranking, from 0 to 1, by sentence and by word:")
    for sentence in advice.saliency:
        words = (
            f"{w.word}[{w.weight:.1f}]" if w.weight >= 0.25 else w.word for w in sentence.words
        )
        print(f"{sentence.weight:6.2f}  {' '.join(words)}")
