"""Updates a person's records for a post. Decayed sums commute, so posts may come in any order."""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.arrays import Records, Row, move_to_front
from askwho.models.numerics.hash_table import find, slot_for
from askwho.models.numerics.jit import kernel
from askwho.models.numerics.scalar import i64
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
    asker_key,
    declined_key,
    is_weekend,
)

_PAUSE = 0.25
_CLOCK_DECAY, _HABIT_DECAY = 0.995, 0.98
_DELAYS = np.array([1 / 72, 1 / 16, 1 / 4, 1.0])


@kernel
def _decayed_sum(total: float, ahead: float, half_life: float, amount: int) -> float:
    """A decayed sum with an amount dated `ahead` days after it, as of the later of the two."""
    if not amount and (ahead <= 0 or not total):
        return total
    left = math.exp(max(-abs(ahead) * math.log(2) / half_life, -40.0))
    total, part = (total * left, 1.0 * amount) if ahead > 0 else (total, left * amount)
    # Taking back all there is must leave nothing, not a rounding error.
    return total + part if total > -1.001 * part else 0.0


@kernel
def note_post(persons: Records, answerers: Records, number: int, day: float, kind: int) -> None:
    person = persons[number]
    ahead = day - person.day
    for n in range(len(KINDS)):
        counts = KINDS[n] == kind or (KINDS[n] == VISITING and ahead > _PAUSE)
        person.rates[n] = _decayed_sum(person.rates[n], ahead, HALF_LIVES[n], i64(counts))
    person.first = day if person.day == NEVER else min(person.first, day)
    person.day = max(person.day, day)
    if kind != ANSWERING:
        person.last_other = max(person.last_other, day)
    if person.answerer:
        answerer = answerers[person.answerer]
        for n in range(CLOCK):
            answerer.workday_clock[n] *= _CLOCK_DECAY
            answerer.weekend_clock[n] *= _CLOCK_DECAY
        clock = answerer.weekend_clock if is_weekend(day) else answerer.workday_clock
        clock[math.floor(day * CLOCK) % CLOCK] += 1


@kernel
def _note_timing(answerer: Row, day: float, delay: float) -> None:
    pause = abs(day - answerer.last_answer) if answerer.answers else YEAR
    for n in range(len(PAUSES)):
        answerer.pauses[n] = _HABIT_DECAY * answerer.pauses[n] + (pause > PAUSES[n])
    for n in range(len(_DELAYS)):
        answerer.delays[n] = _HABIT_DECAY * answerer.delays[n] + (delay < _DELAYS[n])
    for n in range(CLOCK):
        answerer.asked_clock[n] *= _HABIT_DECAY
    answerer.asked_clock[math.floor((day - delay) * CLOCK) % CLOCK] += 1


@kernel
def _note_habits(answerer: Row, asker: Row, asker_answers: int, length: int) -> None:
    is_new = asker.questions + asker_answers <= 1
    answerer.habit_weight = _HABIT_DECAY * answerer.habit_weight + 1
    answerer.new_askers = _HABIT_DECAY * answerer.new_askers + is_new
    answerer.peer_askers = _HABIT_DECAY * answerer.peer_askers + (asker_answers > 0)
    answerer.answer_length = _HABIT_DECAY * answerer.answer_length + math.log2(1 + length)


@kernel
def _tally(tallies: Records, answerer: Row, key: int, day: float, asked: int, said: int) -> int:
    """Count a key of the question (`asked`) or of the answer (`said`); -1 takes it back.

    Returns its row, or -1 if it has none.
    """
    if not key:
        return -1
    index = slot_for(tallies, answerer.tally_start, answerer.tally_size, key)
    tally = tallies[index]
    if tally.key != key:
        if asked + said < 0:
            return -1
        answerer.tallied += tally.key == 0
        tally.key, tally.day = key, day
        tally.asked = tally.said = tally.public = tally.kept = 0
    ahead = np.float64(np.float32(day) - tally.day)
    tally.day = max(tally.day, day)
    tally.asked = _decayed_sum(tally.asked, ahead, YEAR, asked)
    tally.said = _decayed_sum(tally.said, ahead, YEAR, said)
    tally.weight = tally.asked + tally.said
    return index


@kernel
def _tally_answer(
    tallies: Records, answerer: Row, answer: Row, tags: NDArray[np.uint32], sign: int
) -> None:
    zero = i64(0)
    for key in tags:
        index = _tally(tallies, answerer, i64(key), answer.day, sign, zero)
        if index >= 0 and answer.public:
            tallies[index].public = max(tallies[index].public + sign, 0)
    for n in range(KEPT_TERMS):
        _tally(tallies, answerer, i64(answer.terms[n]), answer.day, sign, zero)
    for n in range(KEPT_SAID):
        _tally(tallies, answerer, i64(answer.said[n]), answer.day, zero, sign)
    _tally(tallies, answerer, i64(answer.asker_key), answer.day, sign, zero)


@kernel
def _mark(tallies: Records, answerer: Row, answer: Row, slot: int, kept: int) -> None:
    """Say in the tallies of a question's keys whether (1 or 0) its answer is kept in a slot."""
    for n in range(KEPT_TAGS + KEPT_TERMS):
        key = answer.tags[n] if n < KEPT_TAGS else answer.terms[n - KEPT_TAGS]
        index = find(tallies, answerer.tally_start, answerer.tally_size, key) if key else -1
        if index >= 0:
            tallies[index].kept = tallies[index].kept & ~(1 << slot) | (kept << slot)


@kernel
def _copy_keys(keys: Records, into: NDArray[np.uint32]) -> float:
    """Returns 1 over the length of the vector of their IDFs."""
    length = 0.0
    into[:] = 0
    for n in range(min(len(keys), len(into))):
        into[n] = keys[n].key
        length += keys[n].idf ** 2
    return length**-0.5 if length else 0.0


@kernel
def _set_text(answer: Row, tags: int, asked: Records, said: Records) -> None:
    answer.tag_scale = _copy_keys(asked[:tags], answer.tags[:])
    answer.term_scale = _copy_keys(asked[tags:], answer.terms[:])
    _copy_keys(said, answer.said[:])


@kernel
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
    persons, answerers, answers, tallies = tables
    answerer, answer = answerers[persons[number].answerer], new[0]
    answer.asker_key = asker_key(asker)
    _set_text(answer, len(tags), asked, said)
    note_post(persons, answerers, number, answer.day, i64(ANSWERING))
    _note_timing(answerer, answer.day, delay)
    _note_habits(answerer, persons[asker], answerers[persons[asker].answerer].answers, length)
    _tally_answer(tallies, answerer, answer, tags, i64(1))
    if asker:
        move_to_front(persons[asker].answered_by[:], number)
    answerer.last_answer = max(answerer.last_answer, answer.day)
    answerer.answers += 1
    return _keep(answerer, answers, tallies, answer)


@kernel
def _keep(answerer: Row, answers: Records, tallies: Records, answer: Row) -> int:
    """In a free slot, or else in that of the oldest."""
    kept, slot = answers[answerer.kept_start :], i64(answerer.kept)
    if answerer.kept < answerer.kept_size:
        answerer.kept += 1
    else:
        slot = i64(0)
        for other in range(answerer.kept):
            slot = other if kept[other].day < kept[slot].day else slot
        answerer.last_dropped = max(answerer.last_dropped, min(answer.day, kept[slot].day))
        if answer.day < kept[slot].day:
            return -1
        _mark(tallies, answerer, kept[slot], slot, i64(0))
    kept[slot] = answer
    _mark(tallies, answerer, answer, slot, i64(1))
    return int(answerer.kept_start + slot)


@kernel
def remove_answer(
    person: Row,
    answerer: Row,
    answers: Records,
    tallies: Records,
    answer: Row,
    slot: int,
    tags: NDArray[np.uint32],
) -> None:
    """Take back an answer. If it is kept in a slot, not -1, the last kept moves there."""
    ahead = min(answer.day - person.day, 0.0)
    for n in range(len(KINDS)):
        if KINDS[n] == ANSWERING:
            person.rates[n] = _decayed_sum(person.rates[n], ahead, HALF_LIVES[n], i64(-1))
    _tally_answer(tallies, answerer, answer, tags, i64(-1))
    answerer.answers -= 1
    kept = answers[answerer.kept_start :]
    if slot >= 0:
        answerer.kept -= 1
        _mark(tallies, answerer, kept[slot], slot, i64(0))
        if slot < answerer.kept:
            _mark(tallies, answerer, kept[answerer.kept], i64(answerer.kept), i64(0))
            kept[slot] = kept[answerer.kept]
            _mark(tallies, answerer, kept[slot], slot, i64(1))
    answerer.last_answer = answerer.last_dropped if answerer.answers > answerer.kept else NEVER
    for other in range(answerer.kept):
        answerer.last_answer = max(answerer.last_answer, kept[other].day)


@kernel
def remove_text(
    answerer: Row, tallies: Records, answer: Row, slot: int, tags: NDArray[np.uint32]
) -> None:
    """The first half of an edit: take an answer out of the tallies, and leave all else."""
    _tally_answer(tallies, answerer, answer, tags, i64(-1))
    if slot >= 0:
        _mark(tallies, answerer, answer, slot, i64(0))


@kernel
def restore_text(
    answerer: Row,
    tallies: Records,
    answer: Row,
    slot: int,
    tags: NDArray[np.uint32],
    asked: Records,
    said: Records,
) -> None:
    """The second half. Of an answer that is not kept, only the tags were taken out, and return."""
    if slot >= 0:
        _set_text(answer, len(tags), asked, said)
    _tally_answer(tallies, answerer, answer, tags, i64(1))
    if slot >= 0:
        _mark(tallies, answerer, answer, slot, i64(1))


@kernel
def add_decline(answerer: Row, tallies: Records, day: float, keys: Records) -> None:
    answerer.declines += 1
    for n in range(len(keys)):
        _tally(tallies, answerer, declined_key(keys[n].key), day, i64(1), i64(0))


@kernel
def move_tallies(answerer: Row, tallies: Records, start: int, size: int) -> None:
    for old in range(answerer.tally_start, answerer.tally_start + answerer.tally_size):
        if tallies[old].key:
            tallies[slot_for(tallies, start, size, tallies[old].key)] = tallies[old]
    answerer.tally_start, answerer.tally_size = start, size
