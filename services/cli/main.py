"""The entry point. It loads the chosen command alone, so that help is instant."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Duration, describe, load_settings

COMMANDS = {
    "demo": "serve a simulated community, live",
    "serve": "run the services, embedded or on Kafka",
    "replay": "play history through the services, storing nothing",
    "evaluate": "compare models on a community's history",
    "import": "load history or an export into a deployment, inviting nobody",
    "convert": "write any source as events, in time order",
    "publish": "send events to Kafka",
    "tail": "print recommendations from Kafka",
    "ask": "say who knows about something, inviting nobody",
    "why-not": "say why someone was not invited to a question",
    "mode": "show or set a community's mode: live, shadow or paused",
    "holdout": "compare questions that got invitations with those held out",
    "dead-letters": "list, resubmit or discard refused events",
    "rebuild": "learn a community's models again, in time order, while serving goes on",
    "export": "write a deployment's journal and ledger",
    "schema": "print the JSON Schema of a message",
}

_FAUST_DRIVER = (
    "askwho.services.runtime.kafka.faust_driver"  # Faust logs under its subclasses' names
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    # Threaded BLAS only slows products this small, and would make results depend on the machine.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    arguments = list(sys.argv[1:] if argv is None else argv)
    args = _parser(arguments[0] if arguments else "").parse_args(arguments or ["--help"])
    try:
        flags = {setting.name: getattr(args, f"setting_{setting.name}") for setting in describe()}
        settings = load_settings(flags, os.environ, args.config or os.environ.get("ASKWHO_CONFIG"))
        _start_logging(settings.log_level)
        return int(args.run(args, settings) or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (AskwhoError, OSError) as error:
        print(f"askwho: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = _Parser(prog="askwho", description="Finds who should answer each question.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(
            name, help=summary, description=description, allow_abbrev=False
        )
        if name == chosen:
            module = "import_" if name == "import" else name.replace("-", "_")
            implementation = import_module(f"askwho.services.cli.{module}")
            implementation.arguments(command)
            command.set_defaults(run=implementation.run)
            _add_settings(command)
    return parser


def _add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "settings", "Each is also a variable, such as ASKWHO_DATABASE, and a key of the TOML file."
    )
    group.add_argument("--config", metavar="FILE", help="TOML file of settings (ASKWHO_CONFIG)")
    for name, default, description, _ in describe():
        flag, target = f"--{name.replace('_', '-')}", f"setting_{name}"
        if isinstance(default, bool):
            action = argparse.BooleanOptionalAction
            group.add_argument(flag, dest=target, action=action, help=description)
            continue
        shown = "" if default in ("", (), None) else f" (default: {default})"
        metavar = "TIME" if isinstance(default, Duration) else name.rpartition("_")[2].upper()
        group.add_argument(flag, dest=target, metavar=metavar, help=description + shown)


def _start_logging(level: str) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("askwho").setLevel(level.upper())
    # askwho reports what matters of these itself. Below WARNING they would log secrets and posts.
    for chatty in ("aiokafka", "faust", "gensim", "kafka", "mode", _FAUST_DRIVER):
        logging.getLogger(chatty).setLevel(
            logging.WARNING if level == "debug" else logging.CRITICAL
        )
