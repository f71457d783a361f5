"""Arrays of records that grow on demand, and hash tables of bounded size inside them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from numpy.typing import NDArray

from askwho.models.core.model import State

Records = NDArray[Any]
Record = Any
Function = TypeVar("Function", bound=Callable[..., Any])

LARGE = 8192
"""A smaller hash table must be grown before it fills. A large one drops light keys instead."""
_PROBES = 12
# Reordered sums let loops use SIMD. Full fast-math would also assume that nothing is infinite.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "arcp"}, "error_model": "numpy"}


# Compiled code holds copies of the constants and functions that it imports, yet numba's cache
# notices changes to its own file only. So its name carries a digest of the files it may import.
_MODELS = Path(__file__).parents[1]
_IMPORTED = sorted(_MODELS.rglob("*.py"))
_DIGEST = crc32(b"".join(path.read_bytes() for path in _IMPORTED))


def compiled(function: Function, **options: Any) -> Function:
    """Compile with numba, once for all processes."""
    function.__qualname__ += f"_{_DIGEST:x}"
    options = {"cache": True, "nogil": True, **_OPTIONS, **options}
    return cast(Function, numba.njit(**options)(function))


def in_place(function: Function) -> Function:
    """Compile a brief function that makes no array: it keeps the GIL, and counts no references."""
    return compiled(function, _nrt=False, nogil=False)


def inlined(function: Function) -> Function:
    """Compile into each compiled caller."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def record(*fields: tuple[Any, ...]) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


def grown(array: Records, size: int) -> Records:
    """The array itself if it has `size` rows, or else a longer copy padded with zeros."""
    if size <= len(array):
        return array
    longer = np.zeros((size + size // 2, *array.shape[1:]), array.dtype)
    packed(longer)[: array.nbytes] = packed(array)
    return longer


def largest(values: Records, count: int) -> NDArray[np.intp]:
    """The places of the largest values, in their original order."""
    return np.sort(np.argsort(-values, kind="stable")[:count])


def packed(array: Records) -> NDArray[np.uint8]:
    """A view of the array's bytes, which any format for arrays can hold."""
    return array.reshape(-1).view(np.uint8)


def unpacked(data: NDArray[np.uint8], dtype: np.dtype[np.void]) -> Records:
    return data.copy().view(dtype)


@inlined
def find(table: Records, start: int, size: int, key: int) -> int:
    """Where `key` is among the `size` (a power of two) rows from `start`, or -1. No key is 0."""
    found = -1
    for probe in range(size if size < LARGE else _PROBES):
        place = start + ((key + probe) & (size - 1))
        if table[place].key == key:
            found = place
            break
        if table[place].key == 0:
            break
    return found


@inlined
def claim(table: Records, start: int, size: int, key: int) -> int:
    """The row that has `key`, or else the one to give it: empty, or the lightest nearby."""
    chosen = start + (key & (size - 1))
    for probe in range(size if size < LARGE else _PROBES):
        place = start + ((key + probe) & (size - 1))
        if table[place].key == key or table[place].key == 0:
            chosen = place
            break
        if table[place].weight < table[chosen].weight:
            chosen = place
    return chosen


@in_place
def promote(latest: NDArray[np.int32], person: int) -> None:
    """Put someone first in a list of distinct people, pushing the last one out if need be."""
    moving = person
    for place in range(len(latest)):
        latest[place], moving = moving, latest[place]
        if moving == person or moving == 0:
            break


class Pool:
    """Blocks of rows in one array, so that a person takes room in step with what they did."""

    def __init__(self, dtype: np.dtype[np.void]) -> None:
        self.rows: Records = np.zeros(0, dtype)
        self.used = 0
        self._free: dict[str, list[int]] = {}

    def take(self, size: int) -> int:
        """The start of a block of zeros. `rows` may be a new array afterwards."""
        if free := self._free.get(str(size)):
            return free.pop()
        self.used += size
        self.rows = grown(self.rows, self.used)
        return self.used - size

    def release(self, start: int, size: int) -> None:
        if size:
            packed(self.rows[start : start + size])[:] = 0
            self._free.setdefault(str(size), []).append(start)

    def save(self) -> State:
        free = {size: np.array(starts, np.int64) for size, starts in self._free.items()}
        return {"rows": packed(self.rows[: self.used]).copy(), "free": free}

    def load(self, state: State) -> None:
        self.rows = unpacked(state["rows"], self.rows.dtype)
        self.used = len(self.rows)
        self._free = {size: starts.tolist() for size, starts in state["free"].items()}
