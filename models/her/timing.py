"""Measures the features of when a person answers: the groups `activity` and `clock`."""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.profiles.quick import F, fade
from askwho.models.profiles.records import CLOCK, HALF_LIVES, MONTH, is_weekend
from askwho.models.profiles.tables import Record, Records, in_place


def _windows() -> NDArray[np.float32]:
    """Weights with a mean of 1 over the day: by the present half hour, window and half hour."""
    ahead = np.arange(CLOCK)
    spans = [(44, 48), (0, 1), (1, 3), (3, 6), (6, 12), (12, 24)]
    soon = (1 + ahead / 2) ** -1.3
    soon[-1] = 0.5
    windows = np.array([*((a <= ahead) & (ahead < b) for a, b in spans), soon], np.float32)
    windows /= windows.mean(1, keepdims=True)
    return np.stack([np.roll(windows, now, 1) for now in ahead])


_WINDOWS = _windows()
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
        row.gaps[n] = (helper.gaps[n] + 0.1 * (n + 1)) / (helper.habit + 1)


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
def rhythm(row: Record, helper: Record, answers: Records, day: float) -> None:
    """From the times of their kept answers."""
    one, pause = F(1), F(abs(day - helper.last_answer))
    this_hour = these_hours = total = longer = ending = F(0)
    for answer in answers[helper.kept_start : helper.kept_start + helper.kept]:
        age = F(day - answer.day)
        weight = one / (one + abs(age) / F(MONTH)) ** 2
        apart = age + answer.delay - np.floor(age + answer.delay + F(0.5))
        this_hour += weight / (one + (F(24) * apart) ** 2)
        these_hours += weight / (one + (F(8) * apart) ** 2)
        total += weight
        longer += F(answer.gap > pause)
        ending += F((answer.gap > pause) & (answer.gap < F(1.3) * pause + F(0.1)))
    row.asked_this_hour = (this_hour + 0.25) / (total + 2)
    row.asked_these_hours = (these_hours + 0.6) / (total + 2)
    row.longer_pauses = (longer + 0.3) / (helper.kept + 1)
    row.pause_ending = (ending + 0.3) / (longer + 1)
