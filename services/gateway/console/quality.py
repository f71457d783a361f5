"""The Quality page's data: the rolling hit rate, and the spread of invitations."""

import numpy as np
from msgspec import Struct
from scipy import stats

from askwho.services.gateway.console import people
from askwho.services.monitoring import hit_rate
from askwho.services.monitoring.hit_rate import ROLLING
from askwho.services.query.holdout import Estimate
from askwho.shared.store.database import Connection

_FEWEST = 20
"""A line begins once it has this many questions behind it."""
_POINTS = 200
_BUSIEST = 12


class HitRates(Struct):
    """Over the `questions` answered questions up to the one routed at `at`."""

    at: float
    questions: int
    invited: float
    baseline: float


class InvitationLoad(Struct):
    """Invitations on the last seven UTC days. `busiest` has people's ids and their counts."""

    invitations: int
    people: int
    busiest: list[tuple[str, int]]
    shadow: bool


class Quality(Struct):
    """`invited` and `baseline` are the hit rates over the latest `questions` answered ones."""

    questions: int
    invited: Estimate | None
    baseline: Estimate | None
    series: list[HitRates]
    load: InvitationLoad


def quality(
    connection: Connection, community: str, view: people.LoadView, daily_limit: int
) -> Quality:
    outcomes = hit_rate.outcomes(connection, community, daily_limit)
    latest, load = outcomes[-ROLLING:], people.loads(connection, community, view)
    return Quality(
        len(latest),
        _rate([outcome.invited for outcome in latest]),
        _rate([outcome.baseline for outcome in latest]),
        _series(outcomes),
        InvitationLoad(load.total(), len(load), load.most_common(_BUSIEST), view.shadow),
    )


def _rate(hits: list[bool]) -> Estimate | None:
    if not hits:
        return None
    interval = stats.binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return Estimate(sum(hits) / len(hits), float(interval.low), float(interval.high))


def _series(outcomes: list[hit_rate.Outcome]) -> list[HitRates]:
    hits = np.array([(outcome.invited, outcome.baseline) for outcome in outcomes])
    series = []
    for end in range(len(outcomes), _FEWEST - 1, -(len(outcomes) // _POINTS + 1)):
        window = hits[max(end - ROLLING, 0) : end]
        series.append(HitRates(outcomes[end - 1].at, len(window), *window.mean(axis=0).tolist()))
    return series[::-1]
