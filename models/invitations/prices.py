"""Shadow prices of people's daily invitations, by dynamic programming over past days' demand.

A person gets a few invitations a day, and the best people are wanted for far more questions than
that. The price of an invitation is what their remaining ones would otherwise be expected to gain
before midnight, judging by the offers of recent days. So a star is kept for the questions that
need them most in the morning, and spent freely at night.
"""

from array import array
from collections.abc import Iterable

import numba
import numpy as np
from numpy.typing import NDArray

from askwho.shared.time_units import DAY

MEMORY_DAYS = 21
_HALF_LIFE_DAYS = 5.0
_UNLIKE_DAYS = 0.2  # how much a working day says of a weekend day, and the reverse
_STEPS = 48  # of the day
_SLOTS = 12  # with more invitations left than this, they are free


class Prices:
    """Prices follow from the offers of earlier UTC days alone."""

    def __init__(self) -> None:
        self._rows: dict[str, int] = {}
        self._offers: dict[int, array[float]] = {}  # by day: row, time of day and gain, in turn
        self._day: int | None = None
        self._places: dict[int, int] = {}
        self._table = np.zeros((0, _STEPS, _SLOTS), np.float32)

    def add_offers(self, now: float, gains: Iterable[tuple[str, float]]) -> None:
        """Record how much more each person was worth to a question than their stand-in."""
        day, time = divmod(now, DAY)
        offers = self._offers.setdefault(int(day), array("d"))
        for user_id, gain in gains:
            offers.extend((self._rows.setdefault(user_id, len(self._rows)), time, gain))

    def of(self, user_id: str, now: float, left: int) -> float:
        """The price of one invitation for someone who has `left` of them today."""
        day, time = divmod(now, DAY)
        if day != self._day:
            self._recompute(int(day))
        place = self._places.get(self._rows.get(user_id, -1))
        if place is None or left > _SLOTS:
            return 0.0
        return self._table.item(place, int(time * _STEPS / DAY), left - 1)

    def _recompute(self, today: int) -> None:
        # Only on a step forward that no stray timestamp could be, as what is dropped stays so.
        if self._day is not None and today == self._day + 1:
            self._offers = {d: kept for d, kept in self._offers.items() if d >= today - MEMORY_DAYS}
        self._day, self._places = today, {}
        days = sorted(
            d for d in self._offers if today - MEMORY_DAYS <= d < today and self._offers[d]
        )
        if not days:
            return
        # Days before the first offer count as quiet ones, so one rush doesn't price anyone out.
        past = np.arange(today - MEMORY_DAYS, today)
        weights = 0.5 ** ((today - past) / _HALF_LIFE_DAYS)
        weights[_is_weekend(past) != _is_weekend(np.array(today))] *= _UNLIKE_DAYS
        weights /= weights.sum()
        offers = np.concatenate([self._offers[day] for day in days]).reshape(-1, 3)
        counts = [len(self._offers[day]) // 3 for day in days]
        probabilities = np.repeat(weights[np.array(days) - past[0]], counts)
        rows, places = np.unique(offers[:, 0].astype(np.int64), return_inverse=True)
        order = np.argsort(-offers[:, 1], kind="stable")
        steps = (offers[order, 1] * _STEPS / DAY).astype(np.int64)
        self._table = _solve(
            len(rows), places[order], steps, offers[order, 2], probabilities[order]
        )
        self._places = dict(zip(rows.tolist(), range(len(rows)), strict=True))


def _is_weekend(days: NDArray[np.int64]) -> NDArray[np.bool_]:
    return (days + 3) % 7 > 4  # day 0 was a Thursday


@numba.njit(cache=True, nogil=True)
def _solve(
    people: int,
    places: NDArray[np.int64],
    steps: NDArray[np.int64],
    gains: NDArray[np.float64],
    probabilities: NDArray[np.float64],
) -> NDArray[np.float32]:
    """Work back from midnight. Each past offer comes again with its probability, and is taken
    if it beats the price: what the invitation would gain if it were kept."""
    table = np.zeros((people, _STEPS, _SLOTS), np.float32)
    prices = np.zeros((people, _SLOTS), np.float32)
    offer = 0
    for step in range(_STEPS - 1, -1, -1):
        table[:, step] = prices
        while offer < len(steps) and steps[offer] == step:
            own, surplus_below = prices[places[offer]], 0.0
            for slot in range(_SLOTS):
                surplus = max(0.0, gains[offer] - own[slot])
                own[slot] += probabilities[offer] * (surplus - surplus_below)
                surplus_below = surplus
            offer += 1
    return table
