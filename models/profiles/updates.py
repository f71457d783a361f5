"""How a post changes a person's records. Decayed sums commute, so posts come in any order."""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.profiles.records import (
    ANSWER_HALF_LIVES,
    CLOCK,
    COMMENT_HALF_LIVES,
    KEPT_TAGS,
    KEPT_TERMS,
    MONTH,
    NEVER,
    QUESTION_HALF_LIVES,
    VISIT_HALF_LIVES,
    YEAR,
    decay,
    declined_key,
    tie_key,
)
from askwho.models.profiles.tables import Record, Records, claim, compiled, find, promote

ANSWERING, COMMENTING, ASKING = range(3)
_PAUSE = 0.25
_HABIT_FADE = 0.995
_DELAYS = np.array([1 / 72, 1 / 16, 1 / 4, 1.0])


@compiled
def _less(total: float, part: float) -> float:
    """A sum without one of its parts, and without the dust that rounding would leave."""
    return total - part if total > 1.001 * part else 0.0


@compiled
def _add(sums: Records, half_lives: Records, ahead: float, amount: float) -> None:
    """Add an amount dated `ahead` days after the sums, leaving them as of the later date."""
    for n in range(len(sums)):
        left = decay(ahead, half_lives[n])
        if ahead > 0:
            sums[n] = sums[n] * left + amount
        elif amount >= 0:
            sums[n] += amount * left
        else:
            sums[n] = _less(sums[n], left)


@compiled
def note_post(people: Records, helpers: Records, number: int, day: float, kind: int) -> None:
    person = people[number]
    ahead = day - person.day
    _add(person.answering, ANSWER_HALF_LIVES, ahead, 1.0 * (kind == ANSWERING))
    _add(person.commenting, COMMENT_HALF_LIVES, ahead, 1.0 * (kind == COMMENTING))
    _add(person.asking, QUESTION_HALF_LIVES, ahead, 1.0 * (kind == ASKING))
    _add(person.visiting, VISIT_HALF_LIVES, ahead, 1.0 * (ahead > _PAUSE))
    person.first = day if person.day == NEVER else min(person.first, day)
    person.day = max(person.day, day)
    person.questions += kind == ASKING
    if kind != ANSWERING:
        person.last_other = max(person.last_other, day)
    if person.helper:
        helper = helpers[person.helper]
        for n in range(CLOCK):
            helper.clock[n] *= _HABIT_FADE
        for n in range(7):
            helper.week[n] *= _HABIT_FADE
        helper.clock[int(day * CLOCK) % CLOCK] += 1
        helper.week[int(day) % 7] += 1


@compiled
def note_habits(
    people: Records, helpers: Records, number: int, asker: int, delay: float, asked: int, said: int
) -> None:
    """Note whom a person answered and how soon, and how many words were asked and said."""
    helper, fade = helpers[people[number].helper], 0.98
    helper.habit = fade * helper.habit + 1
    for n in range(len(_DELAYS)):
        helper.delays[n] = fade * helper.delays[n] + (delay < _DELAYS[n])
    asker_answers = helpers[people[asker].helper].answers
    helper.new_askers = fade * helper.new_askers + (people[asker].questions + asker_answers <= 1)
    helper.asker_answers = fade * helper.asker_answers + (asker_answers > 0)
    helper.question_length = fade * helper.question_length + math.log(1 + asked)
    helper.answer_length = fade * helper.answer_length + math.log(1 + said)
    if asker:
        promote(people[asker].helped_by, number)


@compiled
def _tally(
    tallies: Records, helper: Record, key: int, day: float, asked: int, said: int, public: int
) -> None:
    """Count a key of the question (`asked`) or of the answer (`said`); -1 takes it back."""
    if asked + said < 0:
        place = find(tallies, helper.tally_start, helper.tally_size, key)
    else:
        place = claim(tallies, helper.tally_start, helper.tally_size, key)
    if key == 0 or place < 0:
        return
    tally = tallies[place]
    if tally.key != key:
        helper.tallied += tally.key == 0
        tally.key, tally.day = key, day
        tally.month = tally.year = tally.said = tally.public = 0
    ahead = np.float32(day) - tally.day
    month, year = decay(ahead, MONTH), decay(ahead, YEAR)
    if ahead > 0:
        tally.day = day
        tally.month *= month
        tally.year *= year
        tally.said *= year
        month = year = 1.0
    if asked:
        tally.month = tally.month + month if asked > 0 else _less(tally.month, month)
        tally.year = tally.year + year if asked > 0 else _less(tally.year, year)
    if said:
        tally.said = tally.said + year if said > 0 else _less(tally.said, year)
    tally.public = max(tally.public + asked * public, 0)
    tally.weight = tally.year + tally.said


@compiled
def _tally_answer(
    tallies: Records, helper: Record, answer: Record, tags: NDArray[np.uint32], sign: int
) -> None:
    zero, public = np.int64(0), np.int64(answer.public)
    for key in tags:
        _tally(tallies, helper, np.int64(key), answer.day, sign, zero, public)
    for n in range(KEPT_TERMS):
        _tally(tallies, helper, np.int64(answer.terms[n]), answer.day, sign, zero, zero)
        _tally(tallies, helper, np.int64(answer.said[n]), answer.day, zero, sign, zero)
    _tally(tallies, helper, np.int64(answer.tie), answer.day, sign, zero, zero)


@compiled
def _copy_keys(keys: Records, into: NDArray[np.uint32]) -> float:
    """Returns the length of the vector of their rarities."""
    length = 1e-9
    for n in range(len(into)):
        into[n] = keys[n].key if n < len(keys) else 0
        length += keys[n].rarity ** 2 if n < len(keys) else 0.0
    return math.sqrt(length)


@compiled
def add_answer(
    helpers: Records,
    row: int,
    answers: Records,
    tallies: Records,
    day: float,
    answer_hash: int,
    asker: int,
    public: bool,
    tags: NDArray[np.uint32],
    asked: Records,
    said: Records,
) -> int:
    """Count an answer and keep it. Returns its place among those kept, or -1 if it is too old.

    If the person's block is full, their oldest answer leaves first.
    """
    helper = helpers[row]
    answer = np.empty(1, answers.dtype)[0]
    answer.day, answer.answer, answer.tie, answer.public = day, answer_hash, tie_key(asker), public
    answer.tag_length = _copy_keys(asked[: min(len(tags), KEPT_TAGS)], answer.tags)
    answer.term_length = _copy_keys(asked[len(tags) :], answer.terms)
    _copy_keys(said, answer.said)
    _tally_answer(tallies, helper, answer, tags, np.int64(1))
    helper.answers += 1
    kept = answers[helper.kept_start :]
    if helper.kept == helper.kept_size:
        if day < kept[0].day:
            return -1
        _drop(kept, helper, np.int64(0))
    place = helper.kept
    while place and kept[place - 1].day > day:
        kept[place] = kept[place - 1]
        place -= 1
    new = kept[place]
    new.day, new.answer, new.tie, new.public = day, answer.answer, answer.tie, public
    new.tag_length, new.term_length = answer.tag_length, answer.term_length
    for n in range(KEPT_TAGS):
        new.tags[n] = answer.tags[n]
    for n in range(KEPT_TERMS):
        new.terms[n], new.said[n] = answer.terms[n], answer.said[n]
    helper.kept += 1
    return int(place)


@compiled
def _drop(kept: Records, helper: Record, place: int) -> None:
    helper.kept -= 1
    for n in range(place, helper.kept):
        kept[n] = kept[n + 1]


@compiled
def remove_answer(
    person: Record,
    helper: Record,
    answers: Records,
    tallies: Records,
    answer: Record,
    place: int,
    tags: NDArray[np.uint32],
) -> None:
    """Take back an answer, which is kept at `place` unless that is -1."""
    _add(person.answering, ANSWER_HALF_LIVES, min(answer.day - person.day, 0.0), -1.0)
    _tally_answer(tallies, helper, answer, tags, np.int64(-1))
    helper.answers -= 1
    if place >= 0:
        _drop(answers[helper.kept_start :], helper, place)


@compiled
def add_decline(helper: Record, tallies: Records, day: float, keys: Records) -> None:
    helper.declines += 1
    zero = np.int64(0)
    for n in range(len(keys)):
        _tally(tallies, helper, declined_key(keys[n].key), day, np.int64(1), zero, zero)


@compiled
def move_tallies(helper: Record, tallies: Records, start: int, size: int) -> None:
    for old in range(helper.tally_start, helper.tally_start + helper.tally_size):
        if tallies[old].key:
            tallies[claim(tallies, start, size, tallies[old].key)] = tallies[old]
    helper.tally_start, helper.tally_size = start, size
