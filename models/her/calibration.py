"""From shares of a softmax to chances: several people may answer, and some are no candidates."""

import numpy as np
from numpy.typing import NDArray

from askwho.models.model import State
from askwho.models.profiles.tables import Records, packed, record, unpacked

TOP = 6
_FORECASTS = 3072
_FORECAST = record(
    ("place", "i8"),
    ("numbers", "i4", TOP),
    ("shares", "f4", TOP),
    ("answered", "?", TOP),
    ("any", "?"),
)
# Until there are forecasts to judge by, the odds are these powers of the share and of the rest.
START = np.array([0.9, 0.7, -0.3])
_DOUBT = np.array([30.0, 30.0, 5.0])


def _terms(shares: NDArray[np.float32]) -> NDArray[np.float64]:
    shares = np.clip(shares.astype(np.float64), 1e-30, 0.99)
    return np.stack((np.log(shares), -np.log1p(-shares), np.ones_like(shares)), -1)


def chances(shares: NDArray[np.float32], curve: NDArray[np.float64]) -> NDArray[np.float32]:
    """Beta calibration, which keeps the order."""
    shares = np.minimum(shares, np.float32(0.99))
    rising, falling, level = curve.tolist()
    odds = shares**rising * (1 - shares) ** -falling * np.float32(np.exp(level))
    return np.asarray(odds / (1 + odds), np.float32)


def fit(forecasts: Records) -> NDArray[np.float64]:
    """The curve that best explains who answered, by Newton's method."""
    judged = forecasts[forecasts["any"]]
    named = judged["numbers"] > 0
    terms, answered = _terms(judged["shares"][named]), judged["answered"][named]
    curve = START.copy()
    for _ in range(6):
        chance = 1 / (1 + np.exp(-np.clip(terms @ curve, -30, 30)))
        slope = terms.T @ (answered - chance) - _DOUBT * (curve - START)
        bend = (terms.T * (chance * (1 - chance))) @ terms + np.diag(_DOUBT)
        curve += np.clip(np.linalg.solve(bend, slope), -0.5, 0.5)
    curve[:2] = np.maximum(curve[:2], (0.1, 0.0))
    return curve


def forecast(place: int, numbers: NDArray[np.int32], shares: NDArray[np.float32]) -> Records:
    """The favourites for one question, by weights that have not learned from it."""
    best = np.argsort(-shares, kind="stable")[:TOP]
    row = np.zeros(1, _FORECAST)
    row["place"] = place
    row["numbers"][0, : len(best)], row["shares"][0, : len(best)] = numbers[best], shares[best]
    return row


class Forecasts:
    """The latest forecasts, and what came of them."""

    def __init__(self) -> None:
        self._rows: Records = np.zeros(0, _FORECAST)

    def add(self, rows: NDArray[np.uint8]) -> None:
        self._rows = np.concatenate((self._rows, unpacked(rows, _FORECAST)), dtype=_FORECAST)[
            -_FORECASTS:
        ]

    def settle(self, answerers: dict[int, list[int]]) -> Records:
        """Note who answered the questions at these places. Returns those old enough to judge by."""
        rows = self._rows
        first = rows["place"].searchsorted(min(answerers, default=0))
        recent = rows[first:]
        for n, (place, numbers) in enumerate(
            zip(recent["place"].tolist(), recent["numbers"].tolist(), strict=True)
        ):
            if (people := answerers.get(place)) is not None:
                recent["any"][n] = bool(people)
                recent["answered"][n] = [number in people for number in numbers]
        # The newest have had only their quickest answers.
        return rows[: len(rows) - min(len(rows) // 4, 128)].copy()

    def save(self) -> State:
        return {"rows": packed(self._rows).copy()}

    def load(self, state: State) -> None:
        self._rows = unpacked(state["rows"], _FORECAST)
