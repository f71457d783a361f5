"""`askwho replay`: play history through the services, storing nothing."""

import argparse
import gc
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import msgspec

from askwho.services.cli.source_options import add_source_arguments, open_source
from askwho.shared.contracts.recommendations import decode_recommendation
from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Settings

if TYPE_CHECKING:
    from askwho.shared.contracts.batches import Outgoing, RankingBatch


class _Ranked(msgspec.Struct, gc=False):
    user_id: str
    score: float


def arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "--rankings", metavar="FILE", help="write each question's top 100, before any rule"
    )
    parser.add_argument(
        "--recommendations",
        metavar="FILE",
        help="write the recommendations; with neither file, they go to standard output",
    )


def run(args: argparse.Namespace, settings: Settings) -> None:
    from askwho.services.jobs.replay import replay

    statuses: Counter[str] = Counter()
    with open_source(args, settings) as events, ExitStack() as files:
        rankings = _output(args.rankings, args, files)
        records = _output(args.recommendations or (None if rankings else "-"), args, files)

        def deliver(outgoing: "list[Outgoing]") -> None:
            statuses.update(decode_recommendation(record).status for _, record in outgoing)
            if records:
                records.writelines(record + b"\n" for _, record in outgoing)

        gc.set_threshold(100_000)  # a replay makes many objects, and hardly any cycles
        replay(events, settings, deliver, lambda batch: _write_rankings(batch, rankings))
        summary = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        print(f"Recommendations: {summary or 'none'}.", file=sys.stderr)


def _output(name: str | None, args: argparse.Namespace, files: ExitStack) -> BinaryIO | None:
    if name is None or name == "-":
        return sys.stdout.buffer if name else None
    if Path(name).resolve() in {Path(source).resolve() for source in args.sources}:
        raise AskwhoError(f"{name} is a source: writing to it would destroy it")
    return files.enter_context(Path(name).open("wb"))


def _write_rankings(batch: "RankingBatch", file: BinaryIO | None) -> None:
    for ranked in batch.ranked:
        if file and not ranked.edit:
            ranking = ranked.ranking
            scores = ranking.evidence["probability"].astype(float).round(6).tolist()
            line = {
                "community": batch.community,
                "question_id": ranking.question_id,
                "experts": list(map(_Ranked, ranking.users, scores)),
            }
            file.write(msgspec.json.encode(line) + b"\n")
