"""Measures the features that features.py names, for all of a question's candidates."""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.her.features import ROW, STEPS, UNITS, WIDTH
from askwho.models.lda import TOPICS
from askwho.models.profiles.evidence import last_answer, likeness, matcher
from askwho.models.profiles.lexicon import VECTOR
from askwho.models.profiles.records import (
    ANSWER_HALF_LIVES,
    AT_MONTH,
    AT_YEAR,
    CLOCK,
    COMMENT_HALF_LIVES,
    MONTH,
    QUESTION_HALF_LIVES,
    VISIT_HALF_LIVES,
    YEAR,
    decay,
    declined_key,
    tie_key,
)
from askwho.models.profiles.tables import Record, Records, compiled, find

_LONG_AGO = 1e4
# Half hours from now, first and past the last, of each span in `hours`.
_SPANS = np.array([(-4, 0), (0, 1), (1, 3), (3, 6), (6, 12), (12, 24)])
_SOON = np.array([0.5] + [1 / (1 + step / 2) ** 1.3 for step in range(CLOCK - 1)], np.float32)
_SOON /= _SOON.sum()
# A person's tastes are taken to be the community's, with the weight of this many answers.
_TAG_DOUBT, _TERM_DOUBT = 8.0, 30.0


@compiled
def _activity(row: Record, person: Record, helper: Record, answers: Records, day: float) -> None:
    idle = day - person.day
    for n in range(len(ANSWER_HALF_LIVES)):
        row.answering[n] = person.answering[n] * decay(idle, ANSWER_HALF_LIVES[n])
    for n in range(len(COMMENT_HALF_LIVES)):
        row.commenting[n] = person.commenting[n] * decay(idle, COMMENT_HALF_LIVES[n])
    for n in range(len(QUESTION_HALF_LIVES)):
        row.asking[n] = person.asking[n] * decay(idle, QUESTION_HALF_LIVES[n])
    for n in range(len(VISIT_HALF_LIVES)):
        row.visiting[n] = person.visiting[n] * decay(idle, VISIT_HALF_LIVES[n])
    row.since_post = abs(day - max(person.last_other, last_answer(person, helper, answers)))
    end = helper.kept_start + helper.kept
    for n in range(len(row.since_answers)):
        back = 1 << n
        row.since_answers[n] = (
            abs(day - answers[end - back].day) if back <= helper.kept else _LONG_AGO
        )
    row.since_first = abs(day - person.first)
    row.answers = helper.answers


@compiled
def _habits(row: Record, helper: Record, day: float) -> None:
    now, today = int(day * CLOCK), int(day)
    posts = soon = 0.0
    for n in range(7):
        posts += helper.week[n]
    for n in range(len(_SPANS)):
        total = 0.0
        for step in range(_SPANS[n, 0], _SPANS[n, 1]):
            total += helper.clock[(now + step) % CLOCK]
        row.hours[n] = (total * CLOCK / (_SPANS[n, 1] - _SPANS[n, 0]) + 6) / (posts + 6)
    for step in range(CLOCK):
        soon += _SOON[step] * helper.clock[(now + step - 1) % CLOCK]
    row.hours_soon = (soon * CLOCK + 3) / (posts + 3)
    for n in range(2):
        row.weekdays[n] = (7 * helper.week[(today + n) % 7] + 7) / (posts + 7)
    habit = helper.habit + 1
    for n in range(len(row.delays)):
        row.delays[n] = (helper.delays[n] + 0.15 * (n + 1)) / habit
    row.new_askers = (helper.new_askers + 0.4) / habit
    row.peer_askers = (helper.asker_answers + 0.2) / habit
    row.question_length = math.exp(helper.question_length / max(helper.habit, 1))
    row.answer_length = math.exp(helper.answer_length / max(helper.habit, 1))
    row.accept_rate = (max(helper.accepted, 0) + 0.5) / (helper.answers + 2)
    row.vote_rate = (max(helper.votes, 0) + 2) / (helper.answers + 2)


@compiled
def _tallied(
    row: Record, helper: Record, tallies: Records, day: float, keys: Records, tags: int, tie: int
) -> None:
    """The features that come from running sums over all of a person's answers."""
    start, size = helper.tally_start, helper.tally_size
    by_month, by_year = row.answering[AT_MONTH], row.answering[AT_YEAR]
    tag_month = tag_year = term_month = term_year = said_lift = 0.0
    tag_mass = term_mass = 1e-9
    worst, best = 1e9 if tags else 1.0, 0.0
    for n in range(len(keys)):
        key, month, year, said = keys[n], 0.0, 0.0, 0.0
        place = find(tallies, start, size, key.key)
        if place >= 0:
            tally = tallies[place]
            left = decay(day - tally.day, YEAR)
            month = tally.month * decay(day - tally.day, MONTH)
            year, said = tally.year * left, tally.said * left
        if n < tags:
            tag_mass += 1
            lift = 1 + year / (_TAG_DOUBT * key.share)
            worst, best = min(worst, lift), max(best, lift)
            tag_month += math.log(1 + month / (_TAG_DOUBT * key.share)) if month else 0.0
            tag_year += math.log(lift) if year else 0.0
            row.tag_sum[0] += key.weight * month
            row.tag_sum[1] += key.weight * year
        else:
            mass = key.weight**2
            term_mass += mass
            if year:
                term_month += mass * math.log(1 + month / (_TERM_DOUBT * key.share))
                term_year += mass * math.log(1 + year / (_TERM_DOUBT * key.share))
                row.term_sum[0] += mass * month
                row.term_sum[1] += mass * year
                row.term_cover += mass
            if said:
                said_lift += mass * math.log(1 + said / (_TERM_DOUBT * key.share))
                row.said_sum += mass * said
        if helper.declines:
            place = find(tallies, start, size, declined_key(key.key))
            if place >= 0:
                left = decay(day - tallies[place].day, YEAR)
                row.declined += key.weight**2 * tallies[place].year * left
    row.tag_lift[0] = row.tag_lift[1] = row.term_lift[0] = row.term_lift[1] = row.said_lift = 1
    if tags:
        row.tag_lift[0] = math.exp(tag_month / tag_mass) / (1 + by_month / _TAG_DOUBT)
        row.tag_lift[1] = math.exp(tag_year / tag_mass) / (1 + by_year / _TAG_DOUBT)
        row.tag_extremes[0] = worst / (1 + by_year / _TAG_DOUBT)
        row.tag_extremes[1] = best / (1 + by_year / _TAG_DOUBT)
    if len(keys) > tags:
        row.term_lift[0] = math.exp(term_month) / (1 + by_month / _TERM_DOUBT)
        row.term_lift[1] = math.exp(term_year) / (1 + by_year / _TERM_DOUBT)
        if helper.answer_length:
            row.said_lift = math.exp(said_lift) / (1 + by_year / _TERM_DOUBT)
    place = find(tallies, start, size, tie) if tie else -1
    if place >= 0:
        row.helped_asker[0] = tallies[place].month * decay(day - tallies[place].day, MONTH)
        row.helped_asker[1] = tallies[place].year * decay(day - tallies[place].day, YEAR)


@compiled
def _latest(
    row: Record, helper: Record, answers: Records, day: float, matches: Records, tie: int
) -> None:
    """The features that come from comparing the question with each of the kept answers."""
    for place in range(helper.kept_start, helper.kept_start + helper.kept):
        answer = answers[place]
        by_tags, by_terms = likeness(matches, answer)
        age = abs(day - answer.day)
        hours, days = 1 / (1 + 8 * age) ** 2, 1 / (1 + age / 7) ** 2
        row.tag_best, row.term_best = max(row.tag_best, by_tags), max(row.term_best, by_terms)
        row.tag_close += by_tags**3
        row.term_close += by_terms**3
        row.both_close += by_tags * by_terms
        row.tag_lately[0] += by_tags * hours
        row.tag_lately[1] += by_tags * days
        row.term_lately[0] += by_terms * hours
        row.term_lately[1] += by_terms * days
        if tie and answer.tie == tie:
            row.helped_lately += 1 / (1 + age)
        ahead = answer.day - day + 0.02
        ahead -= math.floor(ahead)
        row.hours_lately[0] += days / (1 + 20 * ahead) ** 2
        row.hours_lately[1] += days / (1 + 4 * ahead) ** 2


@compiled
def _question(
    rows: Records, asker: Record, answers: int, day: float, keys: Records, tags: int, length: int
) -> None:
    """The features that are the same for every candidate."""
    rarity, crowd, taste = np.zeros(2), np.zeros(2), np.zeros(3)
    for n in range(len(keys)):
        rarity[int(n >= tags)] += keys[n].rarity / (tags if n < tags else len(keys) - tags)
    for row in rows:
        crowd[0] += row.answering[1]
        crowd[1] += row.answering[AT_MONTH]
        taste[0] += row.answering[AT_MONTH] * row.tag_lift[1]
        taste[1] += row.answering[AT_MONTH] * row.term_lift[1]
        taste[2] += row.answering[AT_MONTH] * row.hours_soon
    for row in rows:
        row.length, row.tag_count = length, tags
        row.asker_questions, row.asker_answers = asker.questions, answers
        row.asker_idle = abs(day - asker.day)
        for n in range(2):
            row.rarity[n], row.crowd[n] = rarity[n], crowd[n]
        for n in range(3):
            row.crowd_taste[n] = taste[n] / (crowd[1] + 1e-6)


@compiled
def _store(values: NDArray[np.float32], stored: NDArray[np.uint8]) -> None:
    """`STEPS * log2(1 + value / unit)`, read off the bits of the floats."""
    scaled = np.empty(WIDTH, np.float32)
    bits = scaled.view(np.int32)
    for place in range(len(stored)):
        row, into = values[place * WIDTH :], stored[place]
        for n in range(WIDTH):
            scaled[n] = np.float32(1) + row[n] / UNITS[n]
        for n in range(WIDTH):
            octaves = np.float32(bits[n] - 0x3F800000) * np.float32(2.0**-23)
            part = np.float32(bits[n] & 0x7FFFFF) * np.float32(2.0**-23)
            octaves += np.float32(0.346) * part * (np.float32(1) - part)
            into[n] = min(np.int32(octaves * np.float32(STEPS) + np.float32(0.5)), 255)


@compiled
def measure(
    persons: Records,
    helpers: Records,
    answers: Records,
    tallies: Records,
    clusters: Records,
    cluster_rows: NDArray[np.int8],
    numbers: NDArray[np.int32],
    day: float,
    asker: int,
    keys: Records,
    tags: int,
    length: int,
    topics: NDArray[np.float32],
    vector: NDArray[np.float32],
) -> NDArray[np.uint8]:
    """For each candidate, their stored features and then their learned vector."""
    rows, stored = np.zeros(len(numbers), ROW), np.empty((len(numbers), WIDTH + VECTOR), np.uint8)
    matches, tie = matcher(keys), tie_key(asker)
    for place in range(len(numbers)):
        row, person = rows[place], persons[numbers[place]]
        helper = helpers[person.helper]
        _activity(row, person, helper, answers, day)
        _habits(row, helper, day)
        _tallied(row, helper, tallies, day, keys, tags, tie)
        _latest(row, helper, answers, day, matches, tie)
        centre = clusters[cluster_rows[helper.cluster]].centre
        own = shared = taste = np.float32(0)
        for n in range(TOPICS):
            own += helper.topics[n] * topics[n]
            shared += centre[n] * topics[n]
        for n in range(VECTOR):
            taste += helper.vector[n] * vector[n]
            stored[place, WIDTH + n] = min(max(128.5 + 32 * helper.vector[n], 0), 255)
        row.topic_overlap, row.cluster_overlap = own, shared
        row.taste = math.exp(min(taste, 20))
    asker_answers = helpers[persons[asker].helper].answers
    _question(rows, persons[asker], asker_answers, day, keys, tags, length)
    _store(rows.view(np.float32), stored)
    return stored


@compiled
def linear(features: NDArray[np.uint8], weights: NDArray[np.float32]) -> NDArray[np.float32]:
    scores = np.empty(len(features), np.float32)
    for place in range(len(features)):
        total = np.float32(0)
        for n in range(WIDTH):
            total += weights[n] * np.float32(features[place, n])
        scores[place] = total
    return scores
