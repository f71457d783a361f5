"""How a post changes a person's records. Decayed sums commute, so posts come in any order."""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.arrays import Record, Records, promote
from askwho.models.numerics.hash_table import claim, find
from askwho.models.numerics.jit import in_place
from askwho.models.numerics.scalar import whole
from askwho.models.profiles.records import (
    ANSWERING,
    CLOCK,
    HALF_LIVES,
    KEPT_SAID,
    KEPT_TAGS,
    KEPT_TERMS,
    KINDS,
    NEVER,
    PAUSES,
    VISITING,
    YEAR,
    declined_key,
    is_weekend,
    tie_key,
)

_PAUSE = 0.25
_CLOCK_FADE, _HABIT_FADE = 0.995, 0.98
_DELAYS = np.array([1 / 72, 1 / 16, 1 / 4, 1.0])


@in_place
def _moved(total: float, ahead: float, half_life: float, amount: int) -> float:
    """A decayed sum with an amount dated `ahead` days after it, as of the later of the two."""
    if not amount and (ahead <= 0 or not total):
        return total
    left = math.exp(max(-abs(ahead) * math.log(2) / half_life, -40.0))
    total, part = (total * left, 1.0 * amount) if ahead > 0 else (total, left * amount)
    # Taking back all there is must leave nothing, not the dust of rounding.
    return total + part if total > -1.001 * part else 0.0


@in_place
def note_post(persons: Records, helpers: Records, number: int, day: float, kind: int) -> None:
    person = persons[number]
    ahead = day - person.day
    for n in range(len(KINDS)):
        counts = KINDS[n] == kind or (KINDS[n] == VISITING and ahead > _PAUSE)
        person.rates[n] = _moved(person.rates[n], ahead, HALF_LIVES[n], whole(counts))
    person.first = day if person.day == NEVER else min(person.first, day)
    person.day = max(person.day, day)
    if kind != ANSWERING:
        person.last_other = max(person.last_other, day)
    if person.helper:
        helper = helpers[person.helper]
        for n in range(CLOCK):
            helper.workday_clock[n] *= _CLOCK_FADE
            helper.weekend_clock[n] *= _CLOCK_FADE
        clock = helper.weekend_clock if is_weekend(day) else helper.workday_clock
        clock[math.floor(day * CLOCK) % CLOCK] += 1


@in_place
def _note_timing(helper: Record, day: float, delay: float) -> None:
    pause = abs(day - helper.last_answer) if helper.answers else YEAR
    for n in range(len(PAUSES)):
        helper.pauses[n] = _HABIT_FADE * helper.pauses[n] + (pause > PAUSES[n])
    for n in range(len(_DELAYS)):
        helper.delays[n] = _HABIT_FADE * helper.delays[n] + (delay < _DELAYS[n])
    for n in range(CLOCK):
        helper.asked_clock[n] *= _HABIT_FADE
    helper.asked_clock[math.floor((day - delay) * CLOCK) % CLOCK] += 1


@in_place
def _note_habits(helper: Record, asker: Record, asker_answers: int, length: int) -> None:
    helper.habit = _HABIT_FADE * helper.habit + 1
    helper.new_askers = _HABIT_FADE * helper.new_askers + (asker.questions + asker_answers <= 1)
    helper.peer_askers = _HABIT_FADE * helper.peer_askers + (asker_answers > 0)
    helper.answer_length = _HABIT_FADE * helper.answer_length + math.log2(1 + length)


@in_place
def _tally(tallies: Records, helper: Record, key: int, day: float, asked: int, said: int) -> int:
    """Count a key of the question (`asked`) or of the answer (`said`); -1 takes it back.

    Returns its row, or -1 if it has none.
    """
    if not key:
        return -1
    place = claim(tallies, helper.tally_start, helper.tally_size, key)
    tally = tallies[place]
    if tally.key != key:
        if asked + said < 0:
            return -1
        helper.tallied += tally.key == 0
        tally.key, tally.day = key, day
        tally.asked = tally.said = tally.public = tally.kept = 0
    ahead = np.float64(np.float32(day) - tally.day)
    tally.day = max(tally.day, day)
    tally.asked = _moved(tally.asked, ahead, YEAR, asked)
    tally.said = _moved(tally.said, ahead, YEAR, said)
    tally.weight = tally.asked + tally.said
    return place


@in_place
def _tally_answer(
    tallies: Records, helper: Record, answer: Record, tags: NDArray[np.uint32], sign: int
) -> None:
    zero = whole(0)
    for key in tags:
        place = _tally(tallies, helper, whole(key), answer.day, sign, zero)
        if place >= 0 and answer.public:
            tallies[place].public = max(tallies[place].public + sign, 0)
    for n in range(KEPT_TERMS):
        _tally(tallies, helper, whole(answer.terms[n]), answer.day, sign, zero)
    for n in range(KEPT_SAID):
        _tally(tallies, helper, whole(answer.said[n]), answer.day, zero, sign)
    _tally(tallies, helper, whole(answer.tie), answer.day, sign, zero)


@in_place
def _mark(tallies: Records, helper: Record, answer: Record, slot: int, kept: int) -> None:
    """Say in the tallies of a question's keys whether (1 or 0) its answer is kept in a slot."""
    for n in range(KEPT_TAGS + KEPT_TERMS):
        key = answer.tags[n] if n < KEPT_TAGS else answer.terms[n - KEPT_TAGS]
        place = find(tallies, helper.tally_start, helper.tally_size, key) if key else -1
        if place >= 0:
            tallies[place].kept = tallies[place].kept & ~(1 << slot) | (kept << slot)


@in_place
def _copy_keys(keys: Records, into: NDArray[np.uint32]) -> float:
    """Returns 1 over the length of the vector of their rarities."""
    length = 0.0
    for n in range(min(len(keys), len(into))):
        into[n] = keys[n].key
        length += keys[n].rarity ** 2
    return length**-0.5 if length else 0.0


@in_place
def add_answer(
    tables: tuple[Records, Records, Records, Records],
    number: int,
    asker: int,
    new: Records,
    tags: NDArray[np.uint32],
    asked: Records,
    said: Records,
    length: int,
    delay: float,
) -> int:
    """Count an answer, given as the one row of `new` with its time and hashes filled in.

    Returns the row of `answers` that keeps it, or -1 if those kept are all later.
    """
    persons, helpers, answers, tallies = tables
    helper, answer = helpers[persons[number].helper], new[0]
    answer.tie = tie_key(asker)
    answer.tag_scale = _copy_keys(asked[: len(tags)], answer.tags[:])
    answer.term_scale = _copy_keys(asked[len(tags) :], answer.terms[:])
    _copy_keys(said, answer.said[:])
    note_post(persons, helpers, number, answer.day, whole(ANSWERING))
    _note_timing(helper, answer.day, delay)
    _note_habits(helper, persons[asker], helpers[persons[asker].helper].answers, length)
    _tally_answer(tallies, helper, answer, tags, whole(1))
    if asker:
        promote(persons[asker].helped_by[:], number)
    helper.last_answer = max(helper.last_answer, answer.day)
    helper.answers += 1
    return _keep(helper, answers, tallies, answer)


@in_place
def _keep(helper: Record, answers: Records, tallies: Records, answer: Record) -> int:
    """In a free slot, or else in that of the oldest."""
    kept, slot = answers[helper.kept_start :], whole(helper.kept)
    if helper.kept < helper.kept_size:
        helper.kept += 1
    else:
        slot = whole(0)
        for other in range(helper.kept):
            slot = other if kept[other].day < kept[slot].day else slot
        helper.last_dropped = max(helper.last_dropped, min(answer.day, kept[slot].day))
        if answer.day < kept[slot].day:
            return -1
        _mark(tallies, helper, kept[slot], slot, whole(0))
    kept[slot] = answer
    _mark(tallies, helper, answer, slot, whole(1))
    return int(helper.kept_start + slot)


@in_place
def remove_answer(
    person: Record,
    helper: Record,
    answers: Records,
    tallies: Records,
    answer: Record,
    slot: int,
    tags: NDArray[np.uint32],
) -> None:
    """Take back an answer. If it is kept in a slot, not -1, the last kept moves there."""
    ahead = min(answer.day - person.day, 0.0)
    for n in range(len(KINDS)):
        if KINDS[n] == ANSWERING:
            person.rates[n] = _moved(person.rates[n], ahead, HALF_LIVES[n], whole(-1))
    _tally_answer(tallies, helper, answer, tags, whole(-1))
    helper.answers -= 1
    kept = answers[helper.kept_start :]
    if slot >= 0:
        helper.kept -= 1
        _mark(tallies, helper, kept[slot], slot, whole(0))
        if slot < helper.kept:
            _mark(tallies, helper, kept[helper.kept], whole(helper.kept), whole(0))
            kept[slot] = kept[helper.kept]
            _mark(tallies, helper, kept[slot], slot, whole(1))
    helper.last_answer = helper.last_dropped if helper.answers > helper.kept else NEVER
    for other in range(helper.kept):
        helper.last_answer = max(helper.last_answer, kept[other].day)


@in_place
def add_decline(helper: Record, tallies: Records, day: float, keys: Records) -> None:
    helper.declines += 1
    for n in range(len(keys)):
        _tally(tallies, helper, declined_key(keys[n].key), day, whole(1), whole(0))


@in_place
def move_tallies(helper: Record, tallies: Records, start: int, size: int) -> None:
    for old in range(helper.tally_start, helper.tally_start + helper.tally_size):
        if tallies[old].key:
            tallies[claim(tallies, start, size, tallies[old].key)] = tallies[old]
    helper.tally_start, helper.tally_size = start, size
