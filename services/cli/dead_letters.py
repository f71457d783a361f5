"""`askwho dead-letters`: list, resubmit or discard the events that were refused."""

import argparse
import sys
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING, BinaryIO

import msgspec
from msgspec.structs import replace

from askwho.services.cli.deployment import deployment, print_json
from askwho.shared.contracts.dead_letters import DeadLetter
from askwho.shared.contracts.events import Event, decode_event, stamped
from askwho.shared.errors import AskwhoError, InvalidEventError
from askwho.shared.settings import Settings

if TYPE_CHECKING:
    from askwho.services.core.service import Context


class _Listed(msgspec.Struct):
    origin: str
    cause: str
    created_at: datetime
    text: str


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=("list", "resubmit", "discard"),
        default="list",
        help="resubmit publishes those that are valid now, and takes them off the list",
    )
    parser.add_argument("origins", nargs="*", metavar="ORIGIN", help="only these (default: all)")
    parser.add_argument(
        "--corrected",
        type=argparse.FileType("rb"),
        metavar="FILE",
        help="resubmit this listing, in which you have corrected each `text`",
    )


def run(args: argparse.Namespace, settings: Settings) -> None:
    from askwho.shared.store import dead_letters

    with deployment(settings) as context:
        with context.database.read() as connection:
            letters = {letter.origin: letter for letter in dead_letters.listed(connection)}
        if unknown := set(args.origins) - set(letters):
            raise AskwhoError(f"there is no dead letter from {min(unknown)}")
        chosen = [letters[origin] for origin in args.origins] or list(letters.values())
        if args.action == "list":
            for letter in chosen:
                text = letter.payload.decode(errors="replace")
                print_json(_Listed(letter.origin, letter.cause, letter.created_at, text))
        elif args.action == "discard":
            _remove(context, [letter.origin for letter in chosen], "Discarded")
        else:
            _resubmit(context, _corrected(chosen, args.corrected) if args.corrected else chosen)


def _corrected(letters: list[DeadLetter], listing: BinaryIO) -> list[DeadLetter]:
    try:
        lines = msgspec.json.Decoder(_Listed).decode_lines(listing.read().decode("utf-8-sig"))
    except (msgspec.DecodeError, UnicodeError) as error:
        raise AskwhoError(f"{listing.name} is not a listing of dead letters: {error}") from None
    texts = {line.origin: line.text.encode() for line in lines}
    return [
        replace(letter, payload=texts[letter.origin])
        for letter in letters
        if letter.origin in texts
    ]


def _resubmit(context: "Context", letters: list[DeadLetter]) -> None:
    from askwho.shared.kafka import topics
    from askwho.shared.kafka.client import Client
    from askwho.shared.store import dead_letters

    settings = context.settings
    with context.database.read() as connection:
        history = dead_letters.from_history(connection)
    valid: dict[str, Event] = {}
    causes = []
    for letter in letters:
        topic = letter.origin.partition("/")[0].removeprefix(settings.topic_prefix)
        try:
            event = decode_event(letter.payload, topics.INPUTS.get(topic), settings.community)
        except InvalidEventError as error:
            causes.append(f"{letter.origin}: {error}")
            continue
        received_at = letter.created_at.timestamp()
        valid[letter.origin] = event if letter.origin in history else stamped(event, received_at)
    with Client(settings=settings) as client:
        for is_history, run in groupby(valid, history.__contains__):
            client.publish([valid[origin] for origin in run], history=is_history)
    _remove(context, list(valid), "Resubmitted")
    if causes:
        raise AskwhoError(f"{len(causes)} still invalid and kept; the first, {causes[0]}")


def _remove(context: "Context", origins: list[str], verb: str) -> None:
    from askwho.shared.store import dead_letters

    with context.database.write() as connection:
        dead_letters.remove(connection, origins)
    print(f"{verb} {len(origins):,}.", file=sys.stderr)
