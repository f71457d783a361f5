"""`askwho why-not`: say why someone was not invited to a question."""

import argparse

from askwho.services.cli.deployment import deployment, print_json
from askwho.shared.settings import Settings


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question_id", metavar="QUESTION", help="the question's id")
    parser.add_argument("user_id", metavar="USER", help="the person's id or name")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace, settings: Settings) -> None:
    from askwho.services.query.why_not import why_not

    with deployment(settings) as context, context.database.read() as connection:
        answer = why_not(connection, settings.community, args.question_id, args.user_id)
    if args.json:
        print_json(answer)
    elif len(answer.waves) > 1:
        print("\n".join(f"Wave {wave.wave}: {wave.text}" for wave in answer.waves))
    else:
        print(answer.text)
