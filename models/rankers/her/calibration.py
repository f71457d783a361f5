"""Beta calibration from shares of a softmax to probabilities of answering.

The two differ because several people may answer, and some who do are not candidates.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from askwho.models.core.model import State
from askwho.models.numerics.arrays import Records, grown, packed, record, unpacked
from askwho.models.rankers.her.examples import PendingQuestion

Curve = NDArray[np.float64]
"""The log-odds of answering, as weights of log(share), -log(1 - share) and 1."""

PRIOR_CURVE: Curve = np.array([0.9, 0.7, -0.3])
_PRIOR_PRECISION = np.array([30.0, 30.0, 5.0])  # of a Gaussian prior around `PRIOR_CURVE`
_BOUNDS = (0.1, None), (0.0, None), (None, None)  # within which the curve rises
_MAX_SHARE = np.float32(0.99)
_TOP = 6
_FORECASTS = 1024
_HALF_LIFE = 700  # in questions
_FORECAST = record(
    ("position", "i8"),
    ("settled", "?"),  # someone has answered
    ("numbers", "i4", _TOP),
    ("shares", "f4", _TOP),
    ("answered", "?", _TOP),
)


def probabilities(shares: NDArray[np.float32], curve: Curve) -> NDArray[np.float32]:
    """Beta calibration, which keeps the order."""
    shares = np.minimum(shares, _MAX_SHARE)
    a, b, c = curve.tolist()
    odds = shares**a * (1 - shares) ** -b * np.float32(np.exp(c))
    # Rounding alone could otherwise swap two neighbours.
    return np.minimum.accumulate(odds / (1 + odds), axis=-1, dtype=np.float32)


class Forecasts:
    """Held-out predictions for the top candidates of past questions, and who answered."""

    def __init__(self) -> None:
        self._rows: Records = np.zeros(0, _FORECAST)

    def add(self, questions: Sequence[PendingQuestion], shares: NDArray[np.float32]) -> None:
        count = len(self._rows)
        rows = grown(self._rows, count + len(questions))[: count + len(questions)]
        for row, question, share in zip(rows[count:], questions, shares, strict=True):
            numbers = question.slate.numbers
            best = np.argsort(-share[: len(numbers)], kind="stable")[:_TOP]
            row["position"] = question.position
            row["numbers"][: len(best)], row["shares"][: len(best)] = numbers[best], share[best]
        self._rows = rows[-_FORECASTS:]

    def settle(self, waiting: Sequence[PendingQuestion]) -> None:
        """Bring the forecasts for these questions up to date with their answers."""
        answerers = {question.position: question.answerers for question in waiting}
        rows = self._rows[self._rows["position"].searchsorted(min(answerers, default=0)) :]
        people = [answerers.get(position, ()) for position in rows["position"].tolist()]
        top = zip(rows["numbers"].tolist(), people, strict=True)
        answered = [number in these for numbers, these in top for number in numbers]
        rows["settled"] = list(map(bool, people))
        rows["answered"] = np.reshape(answered, (-1, _TOP))

    def curve(self) -> Curve:
        """The curve that best explains who answered, by regularised logistic regression."""
        age = self._rows["position"].max(initial=0) - self._rows["position"]
        # The newest questions have had only their quickest answers.
        mature = age >= min(age.max(initial=0) // 4, 64)
        rows, weight = self._rows[mature], np.exp2(-age[mature] / _HALF_LIFE)
        judged = rows["settled"][:, None] & (rows["numbers"] > 0)
        shares = np.clip(rows["shares"][judged], 1e-30, _MAX_SHARE).astype(np.float64)
        terms = np.stack((np.log(shares), -np.log1p(-shares), np.ones_like(shares)))
        answered, weights = rows["answered"][judged], weight.repeat(judged.sum(1))

        def loss(curve: Curve) -> tuple[float, Curve]:
            """The negative log posterior, and its gradient."""
            log_odds, shift = curve @ terms, curve - PRIOR_CURVE
            value = weights @ (np.logaddexp(0, log_odds) - answered * log_odds)
            gradient = terms @ (weights * (expit(log_odds) - answered))
            return value + _PRIOR_PRECISION @ shift**2 / 2, gradient + _PRIOR_PRECISION * shift

        fit = minimize(loss, PRIOR_CURVE, method="L-BFGS-B", jac=True, bounds=_BOUNDS, tol=1e-7)
        return np.asarray(fit.x)

    def save(self) -> State:
        return {"rows": packed(self._rows).copy()}

    def load(self, state: State) -> None:
        self._rows = unpacked(state["rows"], _FORECAST)
