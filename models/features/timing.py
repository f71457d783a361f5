"""Measures the features of when a person answers: the groups `activity` and `clock`."""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.arrays import Record
from askwho.models.numerics.jit import in_place
from askwho.models.numerics.scalar import F, dot, fade, log2
from askwho.models.profiles.records import CLOCK, HALF_LIVES, PAUSES, is_weekend


def _windows() -> NDArray[np.float32]:
    """Weights with a mean of 1 over the day: by the present half hour, window and half hour."""
    ahead = np.arange(CLOCK)
    spans = [(44, 48), (0, 1), (1, 3), (3, 6), (6, 12), (12, 24)]
    soon = (1 + ahead / 2) ** -1.3
    soon[-1] = 0.5
    windows = np.array([*((a <= ahead) & (ahead < b) for a, b in spans), soon], np.float32)
    windows /= windows.mean(1, keepdims=True)
    return np.stack([np.roll(windows, now, 1) for now in ahead])


def _nearness() -> NDArray[np.float32]:
    """By the present half hour, reach (1 or 3 hours) and half hour."""
    apart = np.minimum(np.arange(CLOCK), CLOCK - np.arange(CLOCK)) / 2
    near = 1 / (1 + (apart / np.array([[1], [3]])) ** 2)
    return np.stack([np.roll(near, now, 1) for now in range(CLOCK)]).astype(np.float32)


_WINDOWS, _NEAR = _windows(), _nearness()
_GAPS = PAUSES.searchsorted([1 / 24, 1 / 4, 1, 4])
_SOON = _WINDOWS.shape[1] - 1
_HALF_LIVES = HALF_LIVES.astype(np.float32)

# Each share below starts from a typical value, with the weight of a post or a few.


@in_place
def activity(row: Record, person: Record, helper: Record, day: float) -> None:
    idle = F(day - person.day)
    for n in range(len(_HALF_LIVES)):
        row.rates[n] = person.rates[n] * fade(idle, _HALF_LIVES[n])
    row.since_post = abs(day - max(person.last_other, helper.last_answer))
    row.since_first = abs(day - person.first)
    for n in range(len(helper.delays)):
        row.delays[n] = (helper.delays[n] + 0.15 * (n + 1)) / (helper.habit + 1)


@in_place
def clock(row: Record, helper: Record, day: float) -> None:
    windows, weekend = _WINDOWS[math.floor(day * CLOCK) % CLOCK], is_weekend(day)
    such_days = helper.weekend_clock if weekend else helper.workday_clock
    posts = soon = soon_such_days = F(0)
    for n in range(CLOCK):
        posts += helper.workday_clock[n] + helper.weekend_clock[n]
        soon += windows[_SOON, n] * (helper.workday_clock[n] + helper.weekend_clock[n])
        soon_such_days += windows[_SOON, n] * such_days[n]
    for window in range(_SOON):
        within = F(0)
        for n in range(CLOCK):
            within += windows[window, n] * (helper.workday_clock[n] + helper.weekend_clock[n])
        row.hours[window] = (within + 6) / (posts + 6)
    row.hours_soon = (soon + 3) / (posts + 3)
    soon_such_days *= F(7 / 2 if weekend else 7 / 5)
    row.hours_such_days = (soon_such_days + 6 * row.hours_soon) / (posts + 6)


@in_place
def rhythm(row: Record, helper: Record, day: float) -> None:
    near = _NEAR[math.floor(day * CLOCK) % CLOCK]
    row.asked_this_hour = (dot(near[0], helper.asked_clock[:]) + 0.25) / (helper.habit + 2)
    row.asked_these_hours = (dot(near[1], helper.asked_clock[:]) + 0.6) / (helper.habit + 2)
    for n in range(len(_GAPS)):
        sooner = max(helper.habit - helper.pauses[_GAPS[n]], F(0))
        row.gaps[n] = (sooner + F(0.1) * F(n + 1)) / (helper.habit + F(1))
    pause = F(abs(day - helper.last_answer))
    longer, far_longer = _longer(helper, pause), _longer(helper, F(1.3) * pause + F(0.1))
    row.longer_pauses = (longer + 0.3) / (helper.habit + 1)
    row.pause_ending = (max(longer - far_longer, 0) + 0.3) / (longer + 1)


@in_place
def _longer(helper: Record, pause: float) -> float:
    """How many of their pauses were longer, read between two of `PAUSES`."""
    place = min(F(2) * log2(max(pause / F(PAUSES[0]), F(1))), F(len(PAUSES) - 1.001))
    below = np.int32(place)
    part = place - F(below)
    count: float = (F(1) - part) * helper.pauses[below] + part * helper.pauses[below + 1]
    return count
