"""From shares of a softmax to chances: several people may answer, and some are no candidates."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from askwho.models.core.model import State
from askwho.models.numerics.arrays import Records, grown, packed, record, unpacked
from askwho.models.rankers.her.examples import Waiting

Curve = NDArray[np.float64]
"""The log-odds of answering, as weights of log(share), -log(1 - share) and 1."""

START: Curve = np.array([0.9, 0.7, -0.3])
_DOUBT = np.array([30.0, 30.0, 5.0])  # how much evidence it takes to leave `START`
_SUREST = np.float32(0.99)
_FAVOURITES = 6
_FORECASTS = 1024
_HALF_LIFE = 700  # in questions
_FORECAST = record(
    ("place", "i8"),
    ("settled", "?"),  # someone has answered
    ("numbers", "i4", _FAVOURITES),
    ("shares", "f4", _FAVOURITES),
    ("answered", "?", _FAVOURITES),
)


def chances(shares: NDArray[np.float32], curve: Curve) -> NDArray[np.float32]:
    """Beta calibration, which keeps the order."""
    shares = np.minimum(shares, _SUREST)
    rising, falling, level = curve.tolist()
    odds = shares**rising * (1 - shares) ** -falling * np.float32(np.exp(level))
    # Rounding alone could otherwise swap two neighbours.
    return np.minimum.accumulate(odds / (1 + odds), axis=-1, dtype=np.float32)


class Forecasts:
    """The favourites for past questions, by weights that hadn't seen them, and who answered."""

    def __init__(self) -> None:
        self._rows: Records = np.zeros(0, _FORECAST)

    def add(self, questions: Sequence[Waiting], shares: NDArray[np.float32]) -> None:
        count = len(self._rows)
        rows = grown(self._rows, count + len(questions))[: count + len(questions)]
        for row, question, share in zip(rows[count:], questions, shares, strict=True):
            numbers = question.slate.numbers
            best = np.argsort(-share[: len(numbers)], kind="stable")[:_FAVOURITES]
            row["place"] = question.place
            row["numbers"][: len(best)], row["shares"][: len(best)] = numbers[best], share[best]
        self._rows = rows[-_FORECASTS:]

    def settle(self, waiting: Sequence[Waiting]) -> None:
        """Bring the forecasts for these questions up to date with their answers."""
        answerers = {question.place: question.answerers for question in waiting}
        rows = self._rows[self._rows["place"].searchsorted(min(answerers, default=0)) :]
        people = [answerers.get(place, ()) for place in rows["place"].tolist()]
        favourites = zip(rows["numbers"].tolist(), people, strict=True)
        answered = [number in these for numbers, these in favourites for number in numbers]
        rows["settled"] = list(map(bool, people))
        rows["answered"] = np.reshape(answered, (-1, _FAVOURITES))

    def curve(self) -> Curve:
        """The curve that best explains who answered, by Newton's method."""
        age = self._rows["place"].max(initial=0) - self._rows["place"]
        # The newest questions have had only their quickest answers.
        ripe = age >= min(age.max(initial=0) // 4, 64)
        rows, weight = self._rows[ripe], np.exp2(-age[ripe] / _HALF_LIFE)
        judged = rows["settled"][:, None] & (rows["numbers"] > 0)
        shares = np.clip(rows["shares"][judged], 1e-30, _SUREST).astype(np.float64)
        terms = np.stack((np.log(shares), -np.log1p(-shares), np.ones_like(shares)))
        answered, curve = rows["answered"][judged], START.copy()
        weighted = terms * weight.repeat(judged.sum(1))
        for _ in range(6):
            chance = 1 / (1 + np.exp(-np.clip(curve @ terms, -30, 30)))
            slope = weighted @ (answered - chance) - _DOUBT * (curve - START)
            bend = (weighted * (chance * (1 - chance))) @ terms.T + np.diag(_DOUBT)
            curve += np.clip(np.linalg.solve(bend, slope), -0.5, 0.5)
        return np.maximum(curve, (0.1, 0.0, -np.inf))

    def save(self) -> State:
        return {"rows": packed(self._rows).copy()}

    def load(self, state: State) -> None:
        self._rows = unpacked(state["rows"], _FORECAST)
