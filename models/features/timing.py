"""Features of when a person answers, from decayed counts and histograms: `activity` and `clock`.

Each share is smoothed towards a typical value, which has the weight of one post or a few.
"""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.arrays import Row
from askwho.models.numerics.jit import kernel
from askwho.models.numerics.scalar import decay, dot, f32
from askwho.models.profiles.records import CLOCK, HALF_LIVES, PAUSES, is_weekend

_BINS_AN_HOUR = CLOCK // 24
# In half hours from now: the last 2 hours of the day, and then the next 12.
_WINDOW_SPANS = (44, 48), (0, 1), (1, 3), (3, 6), (6, 12), (12, 24)
_SOON_EXPONENT = -1.3  # of the hours ahead, in the weights of `hours_soon`
_JUST_PAST_WEIGHT = 0.5  # of the last half hour, there
_NEAR_HOURS = 1, 3  # the widths of `asked_this_hour` and `asked_these_hours`
_GAP_DAYS = 1 / 24, 1 / 4, 1, 4
_WEEKEND_SHARE, _WORKDAY_SHARE = 2 / 7, 5 / 7
# "A little longer" than a pause is this many times as long, plus so many days.
_LONGER_FACTOR, _LONGER_DAYS = f32(1.3), f32(0.1)
_PAUSES_A_DOUBLING = f32(2)
_LAST_PAUSE = f32(len(PAUSES) - 1.001)  # leaves a bin above to interpolate with

# Smoothing. Activity by the hour starts even, with the weight of so many posts.
_HOURS_PRIOR, _SOON_PRIOR = 6, 3
# Typical shares, with the weight of one answer. The nth delay or gap starts at n times its own.
_TYPICAL_DELAY, _TYPICAL_GAP, _TYPICAL_LONGER, _TYPICAL_ENDING = 0.15, f32(0.1), 0.3, 0.3
# Typical shares of answers to questions asked about now, with the weight of `_ASKED_PRIOR`.
_TYPICAL_THIS_HOUR, _TYPICAL_THESE_HOURS, _ASKED_PRIOR = 0.125, 0.3, 2


def _windows() -> NDArray[np.float32]:
    """Weights with a mean of 1 over the day: by the present half hour, window and half hour."""
    ahead = np.arange(CLOCK)
    spans = [(start <= ahead) & (ahead < end) for start, end in _WINDOW_SPANS]
    soon = (1 + ahead / _BINS_AN_HOUR) ** _SOON_EXPONENT
    soon[-1] = _JUST_PAST_WEIGHT
    windows = np.array([*spans, soon], np.float32)
    windows /= windows.mean(1, keepdims=True)
    return np.stack([np.roll(windows, now, 1) for now in ahead])


def _nearness() -> NDArray[np.float32]:
    """By the present half hour, width and half hour."""
    apart = np.minimum(np.arange(CLOCK), CLOCK - np.arange(CLOCK)) / _BINS_AN_HOUR
    near = 1 / (1 + (apart / np.array(_NEAR_HOURS)[:, None]) ** 2)
    return np.stack([np.roll(near, now, 1) for now in range(CLOCK)]).astype(np.float32)


_WINDOWS, _NEAR = _windows(), _nearness()
_GAPS = PAUSES.searchsorted(_GAP_DAYS)
_SOON = _WINDOWS.shape[1] - 1
_HALF_LIVES = HALF_LIVES.astype(np.float32)


@kernel
def activity(row: Row, person: Row, answerer: Row, day: float) -> None:
    idle = f32(day - person.day)
    for n in range(len(_HALF_LIVES)):
        row.rates[n] = person.rates[n] * decay(idle, _HALF_LIVES[n])
    row.since_post = abs(day - max(person.last_other, answerer.last_answer))
    row.since_first = abs(day - person.first)
    for n in range(len(answerer.delays)):
        row.delays[n] = (answerer.delays[n] + _TYPICAL_DELAY * (n + 1)) / (
            answerer.habit_weight + 1
        )


@kernel
def clock(row: Row, answerer: Row, day: float) -> None:
    windows, weekend = _WINDOWS[math.floor(day * CLOCK) % CLOCK], is_weekend(day)
    such_days = answerer.weekend_clock if weekend else answerer.workday_clock
    posts = soon = soon_such_days = f32(0)
    for n in range(CLOCK):
        posts += answerer.workday_clock[n] + answerer.weekend_clock[n]
        soon += windows[_SOON, n] * (answerer.workday_clock[n] + answerer.weekend_clock[n])
        soon_such_days += windows[_SOON, n] * such_days[n]
    for window in range(_SOON):
        within = f32(0)
        for n in range(CLOCK):
            within += windows[window, n] * (answerer.workday_clock[n] + answerer.weekend_clock[n])
        row.hours[window] = (within + _HOURS_PRIOR) / (posts + _HOURS_PRIOR)
    row.hours_soon = (soon + _SOON_PRIOR) / (posts + _SOON_PRIOR)
    soon_such_days /= f32(_WEEKEND_SHARE if weekend else _WORKDAY_SHARE)
    row.hours_such_days = (soon_such_days + _HOURS_PRIOR * row.hours_soon) / (posts + _HOURS_PRIOR)


@kernel
def rhythm(row: Row, answerer: Row, day: float) -> None:
    near = _NEAR[math.floor(day * CLOCK) % CLOCK]
    this_hour = dot(near[0], answerer.asked_clock[:]) + _ASKED_PRIOR * _TYPICAL_THIS_HOUR
    these_hours = dot(near[1], answerer.asked_clock[:]) + _ASKED_PRIOR * _TYPICAL_THESE_HOURS
    row.asked_this_hour = this_hour / (answerer.habit_weight + _ASKED_PRIOR)
    row.asked_these_hours = these_hours / (answerer.habit_weight + _ASKED_PRIOR)
    for n in range(len(_GAPS)):
        sooner = max(answerer.habit_weight - answerer.pauses[_GAPS[n]], f32(0))
        row.gaps[n] = (sooner + _TYPICAL_GAP * f32(n + 1)) / (answerer.habit_weight + f32(1))
    pause = f32(abs(day - answerer.last_answer))
    longer = _longer(answerer, pause)
    far_longer = _longer(answerer, _LONGER_FACTOR * pause + _LONGER_DAYS)
    row.longer_pauses = (longer + _TYPICAL_LONGER) / (answerer.habit_weight + 1)
    row.pause_ending = (max(longer - far_longer, 0) + _TYPICAL_ENDING) / (longer + 1)


@kernel
def _longer(answerer: Row, pause: float) -> float:
    """How many of their pauses were longer, interpolated between two of `PAUSES`."""
    index = min(_PAUSES_A_DOUBLING * np.log2(max(pause / f32(PAUSES[0]), f32(1))), _LAST_PAUSE)
    below = np.int32(index)
    part = index - f32(below)
    count: float = (f32(1) - part) * answerer.pauses[below] + part * answerer.pauses[below + 1]
    return count
