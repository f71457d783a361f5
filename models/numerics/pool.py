"""A free-list allocator for blocks of rows in one array."""

import numpy as np

from askwho.models.core.model import State
from askwho.models.numerics.arrays import Records, grown, packed, unpacked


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
