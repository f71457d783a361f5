"""Measures the features of what and whom a person answers.

A lift is naive Bayes against the community: the geometric mean, over the question's keys, of
how much more often a key comes up in this person's answers than in everyone's questions.
"""

import numpy as np
from numpy.typing import NDArray

from askwho.models.profiles.meanings import AXES
from askwho.models.profiles.quick import F, exp2, fade, log2
from askwho.models.profiles.records import (
    AT_MONTH,
    AT_YEAR,
    MEANING_SCALE,
    MONTH,
    YEAR,
    declined_key,
    tie_key,
)
from askwho.models.profiles.tables import Record, Records, find, in_place

# A person's tastes are taken to be the community's, with the weight of this many answers.
_TAG_DOUBT, _TERM_DOUBT, _MEANING_DOUBT = F(8), F(30), F(4)
_NEW = 24  # questions, after which a community soon stops being new


@in_place
def by_tags(row: Record, comparison: Record, tallies: Records, day: float, tags: Records) -> None:
    by_month = by_year = strongest = F(0)
    weakest = F(1e9)
    for n in range(len(tags)):
        lift = F(1)
        if comparison.tallies[n] >= 0:
            tally, expected = tallies[comparison.tallies[n]], _TAG_DOUBT * tags[n].share
            age = F(day) - tally.day
            month, year = tally.month * fade(age, F(MONTH)), tally.year * fade(age, F(YEAR))
            lift += year / expected
            by_month += log2(F(1) + month / expected)
            by_year += log2(lift)
            row.tag_sum_month += tags[n].weight * month
            row.tag_sum += tags[n].weight * year
        weakest, strongest = min(weakest, lift), max(strongest, lift)
    row.tag_lift_month = row.tag_lift = row.tag_weakest = row.tag_strongest = 1
    if len(tags):
        answers = 1 + row.rates[AT_YEAR] / _TAG_DOUBT
        row.tag_lift_month = exp2(by_month / F(len(tags))) / (1 + row.rates[AT_MONTH] / _TAG_DOUBT)
        row.tag_lift = exp2(by_year / F(len(tags))) / answers
        row.tag_weakest, row.tag_strongest = weakest / answers, strongest / answers


@in_place
def by_terms(
    row: Record, comparison: Record, tallies: Records, day: float, keys: Records, tags: int
) -> None:
    by_month = by_year = by_said = F(0)
    for n in range(tags, len(keys)):
        if comparison.tallies[n] >= 0:
            tally, expected = tallies[comparison.tallies[n]], _TERM_DOUBT * keys[n].share
            age, mass = F(day) - tally.day, keys[n].weight * keys[n].weight
            month, left = tally.month * fade(age, F(MONTH)), fade(age, F(YEAR))
            year, said = tally.year * left, tally.said * left
            by_month += mass * log2(F(1) + month / expected)
            by_year += mass * log2(F(1) + year / expected)
            by_said += mass * log2(F(1) + said / expected)
            row.term_sum_month += mass * month
            row.term_sum += mass * year
            row.said_sum += mass * said
    row.term_lift_month = row.term_lift = row.said_lift = 1
    if len(keys) > tags:
        answers = 1 + row.rates[AT_YEAR] / _TERM_DOUBT
        row.term_lift_month = exp2(by_month) / (1 + row.rates[AT_MONTH] / _TERM_DOUBT)
        row.term_lift = exp2(by_year) / answers
        if row.answer_length > 1:  # some communities give no text with answers
            row.said_lift = exp2(by_said) / answers


@in_place
def by_answers(row: Record, comparison: Record, kept: int, questions: int) -> None:
    tags = terms = cubes = F(0)
    for slot in range(kept):
        cosine = comparison.by_terms[slot]
        tags, terms = max(tags, comparison.by_tags[slot]), max(terms, cosine)
        cubes += cosine * cosine * cosine
    row.tag_closest, row.term_closest, row.term_close = tags, terms, cubes
    row.early_match = max(tags, terms) / (1 + (questions / _NEW) ** 4)


@in_place
def by_meaning(
    row: Record, helper: Record, answers: Records, day: float, meaning: NDArray[np.float32]
) -> None:
    """Leaves the weight of the answers in `meaning_lift`, for `lift_meanings` to finish."""
    closest = cubes = total = F(0)
    for answer in answers[helper.kept_start : helper.kept_start + helper.kept]:
        cosine, weight = F(0), F(answer.has_meaning) / (F(1) + abs(F(day - answer.day)) / F(YEAR))
        for axis in range(AXES):
            cosine += meaning[axis] * F(answer.meaning[axis])
        cosine = max(cosine / F(MEANING_SCALE), F(0))
        closest, cubes = max(closest, cosine), cubes + weight * cosine * cosine * cosine
        total += weight
    row.meaning_closest, row.meaning_close, row.meaning_lift = closest, cubes, total


@in_place
def lift_meanings(rows: Records) -> None:
    cubes = total = F(1e-6)
    for row in rows:
        cubes, total = cubes + row.meaning_close, total + row.meaning_lift
    for row in rows:
        alike = row.meaning_close * total / cubes if cubes > 1e-4 else row.meaning_lift
        row.meaning_lift = (alike + _MEANING_DOUBT) / (row.meaning_lift + _MEANING_DOUBT)


@in_place
def by_declines(row: Record, helper: Record, tallies: Records, day: float, keys: Records) -> None:
    for key in keys:
        place = find(tallies, helper.tally_start, helper.tally_size, declined_key(key.key))
        if place >= 0:
            tally = tallies[place]
            row.declined += key.weight**2 * tally.year * fade(F(day) - tally.day, F(YEAR))


@in_place
def by_asker(row: Record, helper: Record, tallies: Records, day: float, asker: int) -> None:
    place = find(tallies, helper.tally_start, helper.tally_size, tie_key(asker)) if asker else -1
    if place >= 0:
        tally, age = tallies[place], F(day) - tallies[place].day
        row.helped_asker = tally.year * fade(age, F(YEAR))
        row.helped_lately = min(tally.year, 1) / (1 + abs(age))
    row.new_askers = (helper.new_askers + 0.4) / (helper.habit + 1)
    row.peer_askers = (helper.peer_askers + 0.2) / (helper.habit + 1)
