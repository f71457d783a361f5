"""Unpacks .7z archives, in which Stack Exchange publishes its dumps, with py7zr."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import IO, BinaryIO, cast

import py7zr
from py7zr.io import Py7zIO, WriterFactory
from tqdm import tqdm


def members(stream: IO[bytes], is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, IO[bytes]]]:
    """The wanted members, each in a temporary file. Raises `OSError` for a bad archive."""
    with ExitStack() as stack:
        for name, content in _extract(stream, is_wanted, stack).items():
            with content:
                size = content.tell()
                content.seek(0)
                with tqdm.wrapattr(
                    content,
                    "read",
                    size,
                    desc=name,
                    unit="B",
                    unit_scale=True,
                    disable=None,
                    leave=False,
                ) as read:
                    yield name, cast(IO[bytes], read)


def _extract(
    stream: IO[bytes], is_wanted: Callable[[str], bool], stack: ExitStack
) -> dict[str, IO[bytes]]:
    try:
        with py7zr.SevenZipFile(cast(BinaryIO, stream)) as archive:
            wanted = [m for m in archive.list() if not m.is_directory and is_wanted(m.filename)]
            size = sum(member.uncompressed for member in wanted)
            with tqdm(
                desc="Unpacking", total=size, unit="B", unit_scale=True, disable=None, leave=False
            ) as bar:
                factory = _Factory(stack, bar.update)
                archive.extract(targets=[member.filename for member in wanted], factory=factory)
    except OSError:
        raise
    except py7zr.PasswordRequired:
        raise OSError(0, "it needs a password") from None
    except Exception as error:  # py7zr lets the errors of its parsers and codecs through.
        raise OSError(str(error)) from None
    return factory.files


class _Factory(WriterFactory):
    def __init__(self, stack: ExitStack, advance: Callable[[int], object]) -> None:
        self.files: dict[str, IO[bytes]] = {}
        self._stack = stack
        self._advance = advance

    def create(self, filename: str) -> Py7zIO:
        self.files[filename] = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        return _Writer(self.files[filename], self._advance)


class _Writer(Py7zIO):
    """Only appends, so that the file's position stays its size."""

    def __init__(self, file: IO[bytes], advance: Callable[[int], object]) -> None:
        self._file = file
        self._advance = advance

    def write(self, s: bytes | bytearray) -> int:
        self._advance(len(s))
        return self._file.write(s)

    def read(self, size: int | None = None) -> bytes:
        return b""

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.size()

    def flush(self) -> None:
        self._file.flush()

    def size(self) -> int:
        return self._file.tell()
