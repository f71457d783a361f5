"""Writes a deployment to a file and restores it: a backup, and the move between databases."""

import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec
import smart_open
from smart_open.compression import compression_wrapper
from tqdm import tqdm

from askwho.services.core.service import Context
from askwho.shared.errors import AskwhoError
from askwho.shared.store.database import Database
from askwho.shared.store.export import FORMAT, dump, load

_DAMAGE = (
    EOFError,
    lzma.LZMAError,
    zlib.error,
    msgspec.DecodeError,
    KeyError,
    TypeError,
    ValueError,
)


def export(database: Database, name: str) -> int:
    """Write one consistent moment of a deployment, which may be running. Returns the rows."""
    with _created(name) as file, database.consistent_read() as connection:
        for line in tqdm(dump(connection), unit=" rows", disable=None):
            file.write(msgspec.json.encode(line) + b"\n")
    return int(line["rows"])


def is_export(name: str) -> bool:
    with suppress(OSError, *_DAMAGE):
        if Path(name).is_file():
            with _opened(name) as file:
                return FORMAT.encode() in file.read(40)
    return False


def restore(context: Context, name: str) -> int:
    """Fill an empty database, in one transaction. Returns the rows."""
    with _opened(name) as file, context.database.write() as connection:
        lines = map(msgspec.json.decode, tqdm(file, unit=" rows", disable=None))
        try:
            return load(connection, lines)
        except _DAMAGE as error:
            raise AskwhoError(f"{name} is damaged, and nothing was restored: {error!r}") from None


def _opened(name: str) -> IO[bytes]:
    file: IO[bytes] = smart_open.open(Path(name).resolve(), "rb")
    return file


@contextmanager
def _created(name: str) -> Iterator[IO[bytes]]:
    """A private file, which takes its name only once it is whole."""
    if name == "-":
        yield sys.stdout.buffer
        return
    path = Path(name).resolve()
    if path.exists() and not is_export(name):
        raise AskwhoError(f"{name} exists and is not an export, so it is left alone")
    partial = path.with_name(f".{os.getpid()}-{path.name}")
    _remove_abandoned(path)
    # Where the system can, the file has no name until it is whole, so a kill leaves nothing.
    try:
        descriptor, is_named = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600), False
    except (AttributeError, OSError):
        descriptor, is_named = os.open(partial, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), True
    try:
        with (
            open(descriptor, "wb", closefd=False) as raw,
            compression_wrapper(raw, "wb", filename=path.name) as file,
        ):
            yield file
        if not is_named:
            # Only with a `src_dir_fd` does Python make the call that follows the link.
            os.link(f"/proc/self/fd/{descriptor}", partial, src_dir_fd=descriptor)
        partial.replace(path)
    finally:
        os.close(descriptor)
        partial.unlink(missing_ok=True)


def _remove_abandoned(path: Path) -> None:
    """Remove the partial files of this export whose process has gone."""
    for file in path.parent.iterdir():
        if found := re.fullmatch(rf"\.(\d{{1,9}})-{re.escape(path.name)}", file.name):
            try:
                os.kill(int(found[1]), 0)
            except ProcessLookupError:
                file.unlink(missing_ok=True)
            except PermissionError:
                pass  # another user's, and running
