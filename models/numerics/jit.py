"""Decorators that compile functions with numba, and cache the machine code on disk."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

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


def kernel(function: Function) -> Function:
    """Compile a brief function that makes no array: it keeps the GIL, and counts no references."""
    return compiled(function, _nrt=False, nogil=False)


def inlined(function: Function) -> Function:
    """Compile into each compiled caller."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
