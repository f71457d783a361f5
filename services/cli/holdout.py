"""`askwho holdout`: compare questions that got invitations with those held out."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING

from askwho.services.cli.deployment import deployment, print_json
from askwho.shared.settings import Duration, Settings

if TYPE_CHECKING:
    from askwho.services.query.holdout import Estimate


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--window",
        type=Duration.parse,
        default="1d",
        metavar="TIME",
        help="count answers that came within this time (default: 1d)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace, settings: Settings) -> None:
    from askwho.services.query import holdout

    with deployment(settings) as context, context.database.read() as connection:
        report = holdout.report(context, connection, settings.community, float(args.window))
    if args.json:
        print_json(report)
        return
    answered = f"answered within {args.window}"
    print(f"{'':10}{'questions':>10}  {answered:26}median minutes to that answer")
    for name, arm in (("invited", report.invited), ("held out", report.holdout)):
        rate = _interval(arm.answer_rate, "{:.1%}".format)
        wait = _interval(arm.seconds_to_answer, lambda seconds: f"{seconds / 60:.0f}")
        print(f"{name:10}{arm.questions:>10,}  {rate:26}{wait}")
    if missed := report.invited.questions - report.reached:
        print(f"For {missed:,} of the invited questions, no invitation was delivered.")
    if report.lift:
        points = _interval(report.lift, lambda share: f"{100 * share:+.1f}")
        print(f"Inviting changes the answer rate by {points} points. Intervals are at 95%.")
    else:
        print("Nothing to compare yet: serve with --holdout 0.1, say, and wait out the window.")


def _interval(estimate: "Estimate | None", show: Callable[[float], str]) -> str:
    if estimate is None:
        return "-"
    return f"{show(estimate.value)} ({show(estimate.low)} to {show(estimate.high)})"
