"""Features of how well a person's past answers match a question's tags, terms and asker.

A lift is a naive Bayes likelihood ratio: the geometric mean, over the question's keys, of how
much more often a key comes up in this person's answers than in everyone's questions.
"""

import math

from askwho.models.numerics.arrays import Records, Row
from askwho.models.numerics.hash_table import find
from askwho.models.numerics.jit import kernel
from askwho.models.numerics.scalar import decay, f32
from askwho.models.profiles.records import AT_YEAR, YEAR, asker_key, declined_key

# Smoothing: a person starts with this many answers, spread over keys as the community's are.
_TAG_PRIOR, _TERM_PRIOR = f32(8), f32(30)
_COLD_START = 24  # questions, after which `early_match` decays quickly


@kernel
def by_tags(row: Row, comparison: Row, tallies: Records, day: float, tags: Records) -> None:
    lifts = strongest = f32(0)
    weakest = f32(1e9)
    for n in range(len(tags)):
        lift = f32(1)
        if comparison.tallies[n] >= 0:
            tally = tallies[comparison.tallies[n]]
            asked = tally.asked * decay(f32(day) - tally.day, f32(YEAR))
            lift += asked / (_TAG_PRIOR * tags[n].share)
            lifts += math.log(lift)
            row.tag_sum += tags[n].weight * asked
        weakest, strongest = min(weakest, lift), max(strongest, lift)
    row.tag_lift = row.tag_weakest = row.tag_strongest = 1
    if len(tags):
        answers = f32(1) + row.rates[AT_YEAR] / _TAG_PRIOR
        row.tag_lift = math.exp(lifts / f32(len(tags))) / answers
        row.tag_weakest, row.tag_strongest = weakest / answers, strongest / answers


@kernel
def by_terms(
    row: Row, comparison: Row, tallies: Records, day: float, keys: Records, tags: int
) -> None:
    by_asked = by_said = f32(0)
    for n in range(tags, len(keys)):
        if comparison.tallies[n] >= 0:
            tally, expected = tallies[comparison.tallies[n]], _TERM_PRIOR * keys[n].share
            remaining, mass = (
                decay(f32(day) - tally.day, f32(YEAR)),
                keys[n].weight * keys[n].weight,
            )
            asked, said = tally.asked * remaining, tally.said * remaining
            by_asked += mass * math.log(f32(1) + asked / expected)
            by_said += mass * math.log(f32(1) + said / expected)
            row.term_sum += mass * asked
            row.said_sum += mass * said
    row.term_lift = row.said_lift = 1
    if len(keys) > tags:
        answers = f32(1) + row.rates[AT_YEAR] / _TERM_PRIOR
        row.term_lift = math.exp(by_asked) / answers
        if row.answer_length > 1:  # some communities give no text with answers
            row.said_lift = math.exp(by_said) / answers


@kernel
def by_answers(row: Row, comparison: Row, questions: int) -> None:
    tags = terms = cubes = f32(0)
    for n in range(comparison.matches):
        slot = comparison.slots[n]
        cosine = comparison.by_terms[slot]
        tags, terms = max(tags, comparison.by_tags[slot]), max(terms, cosine)
        cubes += cosine * cosine * cosine
    row.tag_closest, row.term_closest, row.term_close = tags, terms, cubes
    row.early_match = max(tags, terms) / (1 + (questions / _COLD_START) ** 4)


@kernel
def by_declines(row: Row, answerer: Row, tallies: Records, day: float, keys: Records) -> None:
    for key in keys:
        index = find(tallies, answerer.tally_start, answerer.tally_size, declined_key(key.key))
        if index >= 0:
            tally = tallies[index]
            row.declined += key.weight**2 * tally.asked * decay(f32(day) - tally.day, f32(YEAR))


@kernel
def by_asker(row: Row, answerer: Row, tallies: Records, day: float, asker: int) -> None:
    index = (
        find(tallies, answerer.tally_start, answerer.tally_size, asker_key(asker)) if asker else -1
    )
    if index >= 0:
        tally, age = tallies[index], f32(day) - tallies[index].day
        row.answered_asker = tally.asked * decay(age, f32(YEAR))
        row.answered_asker_lately = min(tally.asked, 1) / (1 + abs(age))
    row.new_askers = (answerer.new_askers + 0.4) / (answerer.habit_weight + 1)
    row.peer_askers = (answerer.peer_askers + 0.2) / (answerer.habit_weight + 1)
