"""The holdout report: answer rates with and without invitations, with Wilson intervals."""

from collections import defaultdict

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy import stats

from askwho.services.core.service import Context
from askwho.shared.store import communities, invitations, journal, people, routes
from askwho.shared.store.database import Connection
from askwho.shared.time_units import DAY

WINDOW = DAY


class Estimate(Struct, frozen=True):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


class Arm(Struct, frozen=True):
    """`seconds_to_answer` is the median among the questions that were answered in time."""

    questions: int
    answered: int
    answer_rate: Estimate | None
    seconds_to_answer: Estimate | None


class HoldoutReport(Struct, frozen=True):
    """Only questions at least `window` seconds old count, and only answers within that time."""

    community: str
    window: float
    invited: Arm
    holdout: Arm
    lift: Estimate | None
    """The answer rate with invitations, less that without."""
    reached: int
    """The questions of the `invited` arm for which some invitation was delivered."""


def report(
    context: Context, connection: Connection, community: str, window: float = WINDOW
) -> HoldoutReport:
    communities.require(connection, community)
    on_wall = context.settings.clock == "wall"
    now = context.now() if on_wall else journal.head(connection, community).clock
    waits = _waits(connection, community, now - window)
    reached = invitations.reached_in_experiment(connection, community, now - window)
    invited, holdout = (_arm(np.array(waits[arm]), window) for arm in ("invited", "holdout"))
    return HoldoutReport(community, window, invited, holdout, _lift(invited, holdout), reached)


def _waits(connection: Connection, community: str, asked_by: float) -> dict[str, list[float]]:
    """For each arm, how long each question waited for its first answer; inf if it still does."""
    questions, answers = routes.in_experiment(connection, community, asked_by)
    roster = people.roster(connection, community, {user for _, _, user, _ in answers if user})
    first: defaultdict[str, float] = defaultdict(lambda: np.inf)
    for question_id, asker, user_id, at in answers:
        if user_id is None or (user_id != asker and not roster[user_id].bot):
            first[question_id] = min(first[question_id], at)
    waits: dict[str, list[float]] = {"invited": [], "holdout": []}
    for question_id, arm, asked_at in questions:
        waits[arm].append(max(first[question_id] - asked_at, 0))
    return waits


def _arm(waits: NDArray[np.float64], window: float) -> Arm:
    timely = np.sort(waits[waits <= window])
    if not len(waits):
        return Arm(0, 0, None, None)
    interval = stats.binomtest(len(timely), len(waits)).proportion_ci(method="wilson")
    rate = Estimate(len(timely) / len(waits), float(interval.low), float(interval.high))
    if len(timely) < 6:  # fewer can't bound a median at 95%
        return Arm(len(waits), len(timely), rate, None)
    low, high = stats.quantile_test(timely).confidence_interval()
    return Arm(
        len(waits), len(timely), rate, Estimate(float(np.median(timely)), float(low), float(high))
    )


def _lift(invited: Arm, holdout: Arm) -> Estimate | None:
    """Newcombe's interval, from the two Wilson intervals."""
    a, b = invited.answer_rate, holdout.answer_rate
    if a is None or b is None:
        return None
    below, above = (
        np.hypot(a.value - a.low, b.high - b.value),
        np.hypot(a.high - a.value, b.value - b.low),
    )
    return Estimate(
        a.value - b.value, float(a.value - b.value - below), float(a.value - b.value + above)
    )
