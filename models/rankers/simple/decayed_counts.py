"""Exponentially decayed counts of answers in log space, kept sorted for a cheap top k."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import islice, repeat
from math import inf, log2

import numpy as np
from numpy.typing import NDArray

from askwho.models.core.model import State


class DecayedCounts:
    """Each person's answers, of which one counts half as much as one a `half_life` later.

    Weights are held as logarithms, so no span of time overflows them, and they never need ageing.

    >>> counts = DecayedCounts(half_life=10)
    >>> counts.add("ann", 0), counts.add("ann", 0), counts.add("bob", 20)
    (None, None, None)
    >>> counts.leaders(2), counts.shares(["ann", "cy"]).round(2).tolist()
    (['bob', 'ann'], [0.33, 0.0])
    """

    def __init__(self, half_life: float) -> None:
        self._half_life = half_life
        # Subtracting a much later answer would leave only rounding error, so the times are kept.
        self._times: dict[str, list[float]] = {}
        self._weights: dict[str, float] = {}
        self._order: list[tuple[float, str]] = []
        self._total = -inf

    def __contains__(self, user_id: str) -> bool:
        return user_id in self._times

    def __len__(self) -> int:
        return len(self._times)

    def add(self, user_id: str, at: float) -> None:
        self._times.setdefault(user_id, []).append(at)
        self._list(user_id, _add(self._unlist(user_id), at / self._half_life))
        self._total = _add(self._total, at / self._half_life)

    def withdraw(self, user_id: str, at: float) -> None:
        times = self._times.get(user_id, [])
        if at in times:
            times.remove(at)
            self._recount(user_id)

    def forget(self, user_id: str) -> None:
        if user_id in self._times:
            self._times[user_id].clear()
            self._recount(user_id)

    def leaders(self, count: int) -> list[str]:
        return [user_id for _, user_id in self._order[:count]]

    def weights(self, users: Sequence[str]) -> NDArray[np.float64]:
        """The logarithm of each person's weight; only their differences mean anything."""
        return np.fromiter(map(self._weights.get, users, repeat(-inf)), np.float64, len(users))

    def shares(self, users: Sequence[str]) -> NDArray[np.float64]:
        """Each person's share of the total, which must not be empty."""
        return np.exp2(self.weights(users) - self._total)

    def save(self) -> State:
        return {
            "users": list(self._times),
            "counts": [len(times) for times in self._times.values()],
            "times": [at for times in self._times.values() for at in times],
            "total": self._total if self._times else 0.0,
        }

    def load(self, state: State) -> None:
        times = iter(state["times"])
        for user_id, count in zip(state["users"], state["counts"], strict=True):
            self._times[user_id] = list(islice(times, count))
            self._list(user_id, self._weigh(self._times[user_id]))
        self._total = state["total"] if self._times else -inf

    def _weigh(self, times: Iterable[float]) -> float:
        return reduce(_add, (at / self._half_life for at in times), -inf)

    def _recount(self, user_id: str) -> None:
        before, after = self._unlist(user_id), self._weigh(self._times[user_id])
        if self._times[user_id]:
            self._list(user_id, after)
        else:
            del self._times[user_id]
        left = 1 - 2 ** (before - self._total) + 2 ** (after - self._total)
        if left > 0.5:
            self._total += log2(left)
        else:
            self._total = reduce(_add, (-weight for weight, _ in self._order), -inf)

    def _list(self, user_id: str, weight: float) -> None:
        self._weights[user_id] = weight
        insort(self._order, (-weight, user_id))

    def _unlist(self, user_id: str) -> float:
        weight = self._weights.pop(user_id, -inf)
        if weight > -inf:
            del self._order[bisect_left(self._order, (-weight, user_id))]
        return weight


def _add(one: float, other: float) -> float:
    """The logarithm of a sum, from those of its two parts."""
    return max(one, other) + log2(1 + 2 ** -abs(one - other))
