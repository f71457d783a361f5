"""Measures the features of what and whom a person answers.

A lift is naive Bayes against the community: the geometric mean, over the question's keys, of
how much more often a key comes up in this person's answers than in everyone's questions.
"""

from askwho.models.numerics.arrays import Record, Records
from askwho.models.numerics.hash_table import find
from askwho.models.numerics.jit import in_place
from askwho.models.numerics.scalar import F, exp2, fade, log2, lowest_bit
from askwho.models.profiles.records import AT_YEAR, YEAR, declined_key, tie_key

# A person's tastes are taken to be the community's, with the weight of this many answers.
_TAG_DOUBT, _TERM_DOUBT = F(8), F(30)
_NEW = 24  # questions, after which a community soon stops being new


@in_place
def by_tags(row: Record, comparison: Record, tallies: Records, day: float, tags: Records) -> None:
    lifts = strongest = F(0)
    weakest = F(1e9)
    for n in range(len(tags)):
        lift = F(1)
        if comparison.tallies[n] >= 0:
            tally = tallies[comparison.tallies[n]]
            asked = tally.asked * fade(F(day) - tally.day, F(YEAR))
            lift += asked / (_TAG_DOUBT * tags[n].share)
            lifts += log2(lift)
            row.tag_sum += tags[n].weight * asked
        weakest, strongest = min(weakest, lift), max(strongest, lift)
    row.tag_lift = row.tag_weakest = row.tag_strongest = 1
    if len(tags):
        answers = F(1) + row.rates[AT_YEAR] / _TAG_DOUBT
        row.tag_lift = exp2(lifts / F(len(tags))) / answers
        row.tag_weakest, row.tag_strongest = weakest / answers, strongest / answers


@in_place
def by_terms(
    row: Record, comparison: Record, tallies: Records, day: float, keys: Records, tags: int
) -> None:
    by_asked = by_said = F(0)
    for n in range(tags, len(keys)):
        if comparison.tallies[n] >= 0:
            tally, expected = tallies[comparison.tallies[n]], _TERM_DOUBT * keys[n].share
            left, mass = fade(F(day) - tally.day, F(YEAR)), keys[n].weight * keys[n].weight
            asked, said = tally.asked * left, tally.said * left
            by_asked += mass * log2(F(1) + asked / expected)
            by_said += mass * log2(F(1) + said / expected)
            row.term_sum += mass * asked
            row.said_sum += mass * said
    row.term_lift = row.said_lift = 1
    if len(keys) > tags:
        answers = F(1) + row.rates[AT_YEAR] / _TERM_DOUBT
        row.term_lift = exp2(by_asked) / answers
        if row.answer_length > 1:  # some communities give no text with answers
            row.said_lift = exp2(by_said) / answers


@in_place
def by_answers(row: Record, comparison: Record, questions: int) -> None:
    tags = terms = cubes = F(0)
    slots = comparison.slots
    while slots:
        slot, slots = lowest_bit(slots)
        cosine = comparison.by_terms[slot]
        tags, terms = max(tags, comparison.by_tags[slot]), max(terms, cosine)
        cubes += cosine * cosine * cosine
    row.tag_closest, row.term_closest, row.term_close = tags, terms, cubes
    row.early_match = max(tags, terms) / (1 + (questions / _NEW) ** 4)


@in_place
def by_declines(row: Record, helper: Record, tallies: Records, day: float, keys: Records) -> None:
    for key in keys:
        place = find(tallies, helper.tally_start, helper.tally_size, declined_key(key.key))
        if place >= 0:
            tally = tallies[place]
            row.declined += key.weight**2 * tally.asked * fade(F(day) - tally.day, F(YEAR))


@in_place
def by_asker(row: Record, helper: Record, tallies: Records, day: float, asker: int) -> None:
    place = find(tallies, helper.tally_start, helper.tally_size, tie_key(asker)) if asker else -1
    if place >= 0:
        tally, age = tallies[place], F(day) - tallies[place].day
        row.helped_asker = tally.asked * fade(age, F(YEAR))
        row.helped_lately = min(tally.asked, 1) / (1 + abs(age))
    row.new_askers = (helper.new_askers + 0.4) / (helper.habit + 1)
    row.peer_askers = (helper.peer_askers + 0.2) / (helper.habit + 1)
