"""Decorators that compile functions with numba, and cache the machine code on disk."""

import os
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar, cast

import numba

from askwho.shared import text, time_units

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordered sums let loops use SIMD. Full fast-math would also assume that nothing is infinite.
# Don't sum in a loop that also copies between arrays: whether that loop uses SIMD depends on the
# arrays' addresses, and so would the sum's last bit.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "arcp"}, "error_model": "numpy"}
_MODELS = Path(__file__).parents[1]


def cache_folder(sources: list[Path], roots: list[Path]) -> Path | None:
    """A folder for code compiled from these sources, in the first root that can be written.

    Compiled code holds copies of the constants and functions that it imports, yet numba notices
    changes to a function's own file only. So the folder is named by a digest of all the sources.
    """
    digest = sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    for root in roots:
        with suppress(OSError):
            (folder := root / f"askwho-{digest}").mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
            return folder
    return None


def _roots() -> list[Path]:
    """Where numba itself would look: its setting, the package, and the user's cache."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    roots = [*([Path(chosen)] if chosen else []), _MODELS / "__pycache__"]
    with suppress(RuntimeError):  # a user may have no home
        roots.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "numba")
    return roots


_SOURCES = [*sorted(_MODELS.rglob("*.py")), Path(text.__file__), Path(time_units.__file__)]
_CACHE = cache_folder(_SOURCES, _roots())


def compiled(function: Function) -> Function:
    """Compile on the first call, once for all processes. A call releases the GIL."""
    return _cached(function, nogil=True)


def kernel(function: Function) -> Function:
    """Compile a brief function, for which releasing the GIL would cost more than it frees.

    LLVM copies it into its compiled callers, and can then drop most of their reference counting.
    """
    return _cached(function, forceinline=True)


def inlined(function: Function) -> Function:
    """Compile only as part of each compiled caller, whatever the types of its arguments there."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def _cached(function: Function, **options: Any) -> Function:
    # numba reads the setting as it decorates, so other code in the process keeps its own folder.
    config: Any = numba.config
    before, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE or "")
    try:
        return cast(Function, numba.njit(cache=bool(_CACHE), **_OPTIONS, **options)(function))
    finally:
        config.CACHE_DIR = before
