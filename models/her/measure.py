"""Measures the features that features.py names, for all of a question's candidates."""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.her.features import ROW, STEPS, UNITS, WIDTH
from askwho.models.lda import TOPICS
from askwho.models.profiles.evidence import COMPARISON, compare, testify
from askwho.models.profiles.lexicon import VECTOR
from askwho.models.profiles.quick import F, exp2, fade, log2
from askwho.models.profiles.records import (
    AT_HOURS,
    AT_MONTH,
    AT_YEAR,
    CLOCK,
    HALF_LIVES,
    MONTH,
    YEAR,
    declined_key,
    is_weekend,
    tie_key,
)
from askwho.models.profiles.tables import Record, Records, compiled, find, in_place


def _windows() -> NDArray[np.float32]:
    """Weights with a mean of 1 over the day: by the present half hour, window and half hour."""
    ahead = np.arange(CLOCK)
    spans = [(44, 48), (0, 1), (1, 3), (3, 6), (6, 12), (12, 24)]
    windows = np.array([(start <= ahead) & (ahead < stop) for start, stop in spans], np.float32)
    soon = (1 + ahead / 2) ** -1.3
    soon[-1] = 0.5
    windows = np.vstack((windows, soon)).astype(np.float32)
    windows /= windows.mean(1, keepdims=True)
    return np.stack([np.roll(windows, now, 1) for now in ahead])


_WINDOWS = _windows()
_SOON = _WINDOWS.shape[1] - 1
_HALF_LIVES = HALF_LIVES.astype(np.float32)
# A person's tastes are taken to be the community's, with the weight of this many answers.
_TAG_DOUBT, _TERM_DOUBT = F(8), F(30)


@in_place
def _activity(row: Record, person: Record, helper: Record, day: float) -> None:
    idle = F(day - person.day)
    for n in range(len(_HALF_LIVES)):
        row.rates[n] = person.rates[n] * fade(idle, _HALF_LIVES[n])
    row.since_post = abs(day - max(person.last_other, helper.last_answer))
    row.since_answer, row.since_first = abs(day - helper.last_answer), abs(day - person.first)
    row.answers = helper.answers


@in_place
def _clock(row: Record, helper: Record, day: float) -> None:
    windows, weekend = _WINDOWS[math.floor(day * CLOCK) % CLOCK], is_weekend(day)
    today = helper.weekend_clock if weekend else helper.workday_clock
    posts = soon = F(0)
    for n in range(7):
        posts += helper.week[n]
    for window in range(_SOON + 1):
        soon = F(0)
        for n in range(CLOCK):
            soon += windows[window, n] * (helper.workday_clock[n] + helper.weekend_clock[n])
        if window < _SOON:
            row.hours[window] = (soon + 6) / (posts + 6)
    row.hours_soon = (soon + 3) / (posts + 3)
    soon = F(0)
    for n in range(CLOCK):
        soon += windows[_SOON, n] * today[n]
    row.hours_such_days = (soon * (7 / 2 if weekend else 7 / 5) + 6 * row.hours_soon) / (posts + 6)
    for n in range(2):
        row.weekdays[n] = (7 * helper.week[(math.floor(day) + n) % 7] + 7) / (posts + 7)


@in_place
def _habits(row: Record, helper: Record) -> None:
    habit = helper.habit + 1
    for n in range(len(helper.delays)):
        row.delays[n] = (helper.delays[n] + 0.15 * (n + 1)) / habit
        row.gaps[n] = (helper.gaps[n] + 0.1 * (n + 1)) / habit
    row.new_askers = (helper.new_askers + 0.4) / habit
    row.peer_askers = (helper.peer_askers + 0.2) / habit
    row.question_length = exp2(helper.question_length / max(helper.habit, F(1)))
    row.answer_length = exp2(helper.answer_length / max(helper.habit, F(1)))
    row.accept_rate = (max(helper.accepted, 0) + 0.5) / (helper.answers + 2)
    row.vote_rate = (max(helper.votes, 0) + 2) / (helper.answers + 2)


@in_place
def _tags(row: Record, comparison: Record, tallies: Records, day: float, tags: Records) -> None:
    """Naive Bayes against the community: each tag's lift, and their geometric mean."""
    by_month = by_year = F(0)
    worst, best = F(1e9), F(0)
    for n in range(len(tags)):
        lift = F(1)
        if comparison.tallies[n] >= 0:
            tally, expected = tallies[comparison.tallies[n]], _TAG_DOUBT * tags[n].share
            age = F(day) - tally.day
            month, year = tally.month * fade(age, F(MONTH)), tally.year * fade(age, F(YEAR))
            lift += year / expected
            by_month += log2(F(1) + month / expected)
            by_year += log2(lift)
            row.tag_sum[0] += tags[n].weight * month
            row.tag_sum[1] += tags[n].weight * year
        worst, best = min(worst, lift), max(best, lift)
    row.tag_lift[0] = row.tag_lift[1] = row.tag_extremes[0] = row.tag_extremes[1] = 1
    if len(tags):
        answers = 1 + row.rates[AT_YEAR] / _TAG_DOUBT
        row.tag_lift[0] = exp2(by_month / F(len(tags))) / (1 + row.rates[AT_MONTH] / _TAG_DOUBT)
        row.tag_lift[1] = exp2(by_year / F(len(tags))) / answers
        row.tag_extremes[0], row.tag_extremes[1] = worst / answers, best / answers


@in_place
def _terms(
    row: Record,
    comparison: Record,
    helper: Record,
    tallies: Records,
    day: float,
    keys: Records,
    tags: int,
) -> None:
    """The same for terms, which count by their weight."""
    by_month = by_year = by_said = F(0)
    for n in range(tags, len(keys)):
        if comparison.tallies[n] >= 0:
            tally, expected = tallies[comparison.tallies[n]], _TERM_DOUBT * keys[n].share
            age, mass = F(day) - tally.day, keys[n].weight * keys[n].weight
            left = fade(age, F(YEAR))
            month, year, said = (
                tally.month * fade(age, F(MONTH)),
                tally.year * left,
                tally.said * left,
            )
            by_month += mass * log2(F(1) + month / expected)
            by_year += mass * log2(F(1) + year / expected)
            by_said += mass * log2(F(1) + said / expected)
            row.term_sum[0] += mass * month
            row.term_sum[1] += mass * year
            row.said_sum += mass * said
            row.term_cover += mass * F(year > 0)
    row.term_lift[0] = row.term_lift[1] = row.said_lift = 1
    if len(keys) > tags:
        answers = 1 + row.rates[AT_YEAR] / _TERM_DOUBT
        row.term_lift[0] = exp2(by_month) / (1 + row.rates[AT_MONTH] / _TERM_DOUBT)
        row.term_lift[1] = exp2(by_year) / answers
        if helper.answer_length:
            row.said_lift = exp2(by_said) / answers


@in_place
def _dealings(
    row: Record, helper: Record, tallies: Records, day: float, keys: Records, tie: int
) -> None:
    """With this asker, and with invitations to such questions."""
    start, size = helper.tally_start, helper.tally_size
    place = find(tallies, start, size, tie) if tie else -1
    if place >= 0:
        tally, age = tallies[place], F(day) - tallies[place].day
        row.helped_asker[0] = tally.month * fade(age, F(MONTH))
        row.helped_asker[1] = tally.year * fade(age, F(YEAR))
        row.helped_lately = min(tally.year, 1) / (1 + abs(age))
    for n in range(len(keys) if helper.declines else 0):
        place = find(tallies, start, size, declined_key(keys[n].key))
        if place >= 0:
            left = fade(F(day) - tallies[place].day, F(YEAR))
            row.declined += keys[n].weight ** 2 * tallies[place].year * left


@in_place
def _latest(row: Record, comparison: Record, helper: Record, answers: Records, day: float) -> None:
    """The features that come from setting the question beside each kept answer."""
    one, idle = F(1), row.since_answer
    tag_best = term_best = tag_close = term_close = both_close = F(0)
    tag_hours = tag_days = term_hours = term_days = next_hour = next_hours = F(0)
    asked_near = asked_about = weight = longer = ending = F(0)
    for slot in range(helper.kept):
        answer = answers[helper.kept_start + slot]
        by_tags, by_terms = comparison.by_tags[slot], comparison.by_terms[slot]
        before = F(day - answer.day)
        age = abs(before)
        hours, days = one / (one + F(8) * age) ** 2, one / (one + age / F(7)) ** 2
        tag_best, term_best = max(tag_best, by_tags), max(term_best, by_terms)
        tag_close += by_tags * by_tags * by_tags
        term_close += by_terms * by_terms * by_terms
        both_close += by_tags * by_terms
        tag_hours += by_tags * hours
        tag_days += by_tags * days
        term_hours += by_terms * hours
        term_days += by_terms * days
        ahead = F(0.02) - before - np.floor(F(0.02) - before)
        next_hour += days / (one + F(20) * ahead) ** 2
        next_hours += days / (one + F(4) * ahead) ** 2
        asked = before + answer.delay
        apart, months = (asked - np.floor(asked + F(0.5))) ** 2, one / (one + age / F(30)) ** 2
        asked_near += months / (one + F(24**2) * apart)
        asked_about += months / (one + F(8**2) * apart)
        weight += months
        longer += F(answer.gap > idle)
        ending += F((answer.gap > idle) & (answer.gap < F(1.3) * idle + F(0.1)))
    row.tag_best, row.tag_close, row.both_close = tag_best, tag_close, both_close
    row.term_best, row.term_close = term_best, term_close
    row.tag_lately[0], row.tag_lately[1] = tag_hours, tag_days
    row.term_lately[0], row.term_lately[1] = term_hours, term_days
    row.hours_lately[0], row.hours_lately[1] = next_hour, next_hours
    row.hours_asked[0] = (asked_near + 0.25) / (weight + 2)
    row.hours_asked[1] = (asked_about + 0.6) / (weight + 2)
    row.pauses[0], row.pauses[1] = (longer + 0.3) / (helper.kept + 1), (ending + 0.3) / (longer + 1)


@compiled
def _question(
    rows: Records, asker: Record, answers: int, day: float, keys: Records, tags: int, length: int
) -> None:
    """The features that are the same for every candidate."""
    rarity, crowd, taste = np.zeros(2), np.zeros(2), np.zeros(3)
    for n in range(len(keys)):
        rarity[int(n >= tags)] += keys[n].rarity / (tags if n < tags else len(keys) - tags)
    for row in rows:
        crowd[0] += row.rates[AT_HOURS]
        crowd[1] += row.rates[AT_MONTH]
        taste[0] += row.rates[AT_MONTH] * row.tag_lift[1]
        taste[1] += row.rates[AT_MONTH] * row.term_lift[1]
        taste[2] += row.rates[AT_MONTH] * row.hours_soon
    across, up = 1 + math.sin(2 * math.pi * day), 1 + math.cos(2 * math.pi * day)
    weekend = is_weekend(day)
    for row in rows:
        row.now[0], row.now[1], row.now[2] = 4 * across, 4 * up, 4 * weekend
        row.length, row.tag_count = length, tags
        row.asker_questions, row.asker_answers = asker.questions, answers
        row.asker_idle = abs(day - asker.day)
        for n in range(2):
            row.rarity[n], row.crowd[n] = rarity[n], crowd[n]
        for n in range(3):
            row.crowd_taste[n] = taste[n] / (crowd[1] + 1e-6)


@in_place
def _store(values: NDArray[np.float32], into: NDArray[np.uint8]) -> None:
    for n in range(WIDTH):
        into[n] = min(np.int32(F(STEPS) * log2(F(1) + values[n] / UNITS[n]) + F(0.5)), 255)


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
    question: int,
    evidence: Records,
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """For each candidate, their stored features followed by their learned vector.

    The same comparisons fill `evidence` and give the answers to cite, as `testify` says.
    """
    rows, stored = np.zeros(len(numbers), ROW), np.empty((len(numbers), WIDTH + VECTOR), np.uint8)
    cited, comparison = np.empty((len(numbers), 2), np.int64), np.empty(1, COMPARISON)[0]
    tag_keys = keys[:tags]
    for place in range(len(numbers)):
        row, person = rows[place], persons[numbers[place]]
        helper = helpers[person.helper]
        compare(comparison, helper, answers, tallies, keys, tags)
        testify(
            evidence[place],
            cited[place],
            comparison,
            person,
            helper,
            answers,
            tallies,
            day,
            question,
            tags,
            len(keys) - tags,
        )
        _activity(row, person, helper, day)
        _clock(row, helper, day)
        _habits(row, helper)
        _tags(row, comparison, tallies, day, tag_keys)
        _terms(row, comparison, helper, tallies, day, keys, tags)
        _dealings(row, helper, tallies, day, keys, tie_key(asker))
        _latest(row, comparison, helper, answers, day)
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
    values = rows.view(np.float32).reshape(len(rows), WIDTH)
    for place in range(len(rows)):
        _store(values[place], stored[place])
    return stored, cited


@compiled
def linear(features: NDArray[np.uint8], weights: NDArray[np.float32]) -> NDArray[np.float32]:
    scores = np.empty(len(features), np.float32)
    for place in range(len(features)):
        total = np.float32(0)
        for n in range(WIDTH):
            total += weights[n] * np.float32(features[place, n])
        scores[place] = total
    return scores
