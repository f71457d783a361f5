"""Lists the files of a source, unpacking folders, archives and compression by magic number."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

from tqdm import tqdm

from askwho.services.connectors.core.read_stats import ReadStats, one_line
from askwho.shared.errors import AskwhoError

HEAD_BYTES = 64 * 1024
_MAX_NESTING = 3
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"BZh": bz2.open,
}
_SUFFIXES = {
    *(".jsonl", ".ndjson", ".json", ".xml", ".csv", ".tsv"),
    *(".gz", ".xz", ".bz2", ".tar", ".tgz", ".zip", ".7z"),
}
# As Stack Exchange publishes them. Skipping these by name saves unpacking half of a dump.
_UNUSED_TABLE = re.compile(
    r"(badges|posthistory|postlinks)\.xml|.*\.com-(badges|posthistory|postlinks)\.7z"
)
_READ_ERRORS = (OSError, EOFError, lzma.LZMAError, zlib.error, tarfile.TarError, zipfile.BadZipFile)


class File(NamedTuple):
    """A file to be read before the next is asked for. `head` is a copy of its first bytes."""

    name: str
    head: bytes
    stream: IO[bytes]
    is_member: bool


def files_in(source: str, stats: ReadStats) -> Generator[File, None, None]:
    """The files of a path, or of standard input for `-`."""
    if source == "-":
        with reporting_read_errors("standard input"):
            yield from _unpack(_with_head("standard input", sys.stdin.buffer, False), None, stats)
        return
    with reporting_read_errors(source):
        root = Path(source)
        is_folder = root.is_dir()
        paths = _paths_under(root, stats) if is_folder else [root]
        size = sum(path.stat().st_size for path in paths)
    with tqdm(
        desc="Reading", total=size, unit="B", unit_scale=True, disable=None, leave=False
    ) as bar:
        for path in paths:
            with reporting_read_errors(str(path)), path.open("rb") as stream:
                file = _with_head(str(path), stream, is_folder, bar.update)
                yield from _unpack(file, stream, stats)


@contextmanager
def reporting_read_errors(name: str) -> Iterator[None]:
    """Turn a missing, damaged or truncated file into an `AskwhoError`."""
    try:
        yield
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or f"it is truncated or damaged ({error})"
        raise AskwhoError(one_line(f"can't read {name}: {cause}")) from None


def _paths_under(folder: Path, stats: ReadStats) -> list[Path]:
    paths = []
    for path in sorted(folder.iterdir()):
        if path.is_dir() and not path.is_symlink() and not path.name.startswith("."):
            paths += _paths_under(path, stats)
        elif _is_wanted(path.name, stats):
            paths.append(path)
    return paths


def _is_wanted(member: str, stats: ReadStats) -> bool:
    path = PurePath(member.lower())
    is_unused = _UNUSED_TABLE.fullmatch(path.name)
    wanted = path.suffix in _SUFFIXES and not is_unused and path.name[0] != "."
    stats.left_out["other files"] += not wanted
    return wanted


def _unpack(
    file: File, on_disk: IO[bytes] | None, stats: ReadStats, depth: int = 0
) -> Iterator[File]:
    if depth > _MAX_NESTING:
        raise AskwhoError(f"{file.name} is packed more than {_MAX_NESTING} times over")
    for magic, opener in _COMPRESSIONS.items():
        if file.head.startswith(magic):
            with opener(file.stream) as plain:
                inner = _with_head(file.name, plain, file.is_member)
                yield from _unpack(inner, None, stats, depth + 1)
            return
    if file.head[257:263] in (b"ustar\x00", b"ustar ") and b"\x00" in file.head[:100]:
        members = _tar_members(file.stream, stats)
    elif file.head.startswith((b"7z\xbc\xaf\x27\x1c", b"PK\x03\x04")):
        members = _zip_or_7z_members(file, on_disk, stats)
    else:
        yield file
        return
    for name, stream in members:
        yield from _unpack(_with_head(f"{file.name}/{name}", stream, True), None, stats, depth + 1)


def _tar_members(stream: IO[bytes], stats: ReadStats) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=stream, mode="r|", bufsize=HEAD_BYTES) as archive:
        for member in archive:
            wanted = member.isfile() and _is_wanted(member.name, stats)
            if wanted and (content := archive.extractfile(member)):
                yield member.name, content
    # The compression's checksum is at the very end.
    while stream.read(HEAD_BYTES):
        pass


def _zip_or_7z_members(
    file: File, on_disk: IO[bytes] | None, stats: ReadStats
) -> Iterator[tuple[str, IO[bytes]]]:
    if on_disk is None or not on_disk.seekable():
        # Both formats have their index at the end, so reading them needs to seek.
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file.stream, copy)
            yield from _zip_or_7z_members(file, copy, stats)
        return
    on_disk.seek(0)
    if file.head.startswith(b"7z"):
        from askwho.services.connectors.files.seven_zip import members

        yield from members(on_disk, lambda name: _is_wanted(name, stats))
        return
    try:
        with zipfile.ZipFile(on_disk) as archive:
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                raise AskwhoError(f"{file.name} is a workbook: save each sheet as CSV UTF-8")
            for member in archive.infolist():
                if not member.is_dir() and _is_wanted(member.filename, stats):
                    with archive.open(member) as content:
                        yield member.filename, content
    except (RuntimeError, ValueError) as error:  # A password, or an unknown method.
        raise OSError(0, str(error)) from None


def _with_head(
    name: str, stream: IO[bytes], is_member: bool, advance: Callable[[int], object] = int
) -> File:
    head = stream.read(HEAD_BYTES)
    whole = io.BufferedReader(_PrefixedStream(head, stream, advance), HEAD_BYTES)
    return File(name, head, whole, is_member)


class _PrefixedStream(io.RawIOBase):
    """A stream with the bytes that were taken from its start put back; a pipe can't seek."""

    def __init__(self, head: bytes, rest: IO[bytes], advance: Callable[[int], object]) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest
        self._advance = advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        self._advance(len(data))
        return len(data)
