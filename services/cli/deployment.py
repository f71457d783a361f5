"""What the commands that act on a deployment's database have in common."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import msgspec

from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Settings

if TYPE_CHECKING:
    from askwho.services.core.service import Context


@contextmanager
def deployment(settings: Settings, create: bool = False) -> Iterator["Context"]:
    from askwho.services.core.service import Context
    from askwho.shared.store.database import Database, DBAPIError, cause_of

    with Database.open(settings.database, create) as database:
        try:
            yield Context(settings, database)
        except DBAPIError as error:
            raise AskwhoError(f"the database failed: {cause_of(error)}") from None


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
