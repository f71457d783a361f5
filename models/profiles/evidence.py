"""What speaks for a person, given a question: their counts, shared tags and similar answers."""

import numpy as np
from numpy.typing import NDArray

from askwho.models.profiles.records import DAY, KEPT_TAGS, KEPT_TERMS, NEVER
from askwho.models.profiles.tables import Record, Records, compiled, find, inlined, record

MATCH = record(("key", "u4"), ("gain", "f4"))
_MATCHES = 1 << 11
# Below this likeness a question shares a word or a tag, but is on another subject.
_SIMILAR = 0.3


@compiled
def matcher(keys: Records) -> Records:
    """A question's keys laid out for `likeness`, each in one of two neighbouring rows."""
    matches = np.zeros(_MATCHES + 1, MATCH)
    for n in range(len(keys)):
        place = keys[n].key % _MATCHES
        while matches[place].key and place < _MATCHES:
            place += 1
        matches[place].key, matches[place].gain = keys[n].key, keys[n].weight * keys[n].rarity
    return matches


@inlined
def _gain(matches: Records, key: int) -> float:
    place = key & (_MATCHES - 1)
    gain = 0.0
    if matches[place].key:
        if matches[place].key == key:
            gain = matches[place].gain
        elif matches[place + 1].key == key:
            gain = matches[place + 1].gain
    return gain


@inlined
def likeness(matches: Records, answer: Record) -> tuple[float, float]:
    """The cosines between a question and one that was answered, by tags and by terms."""
    tags = terms = 0.0
    for n in range(KEPT_TAGS):
        if not answer.tags[n]:
            break
        tags += _gain(matches, answer.tags[n])
    for n in range(KEPT_TERMS):
        if not answer.terms[n]:
            break
        terms += _gain(matches, answer.terms[n])
    return min(tags / answer.tag_length, 1.0), min(terms / answer.term_length, 1.0)


@inlined
def last_answer(person: Record, helper: Record, answers: Records) -> float:
    day: float = person.first if helper.answers else NEVER
    if helper.kept:
        day = answers[helper.kept_start + helper.kept - 1].day
    return day


@compiled
def gather(
    people: Records,
    helpers: Records,
    answers: Records,
    tallies: Records,
    numbers: NDArray[np.int32],
    day: float,
    keys: Records,
    tags: int,
    evidence: Records,
) -> None:
    """Fill a row for each person. `similar` gets places among their own kept answers."""
    matches = matcher(keys)
    for n in range(len(numbers)):
        person, row = people[numbers[n]], evidence[n]
        helper = helpers[person.helper]
        row.answers, row.accepted = helper.answers, min(max(helper.accepted, 0), helper.answers)
        last = max(person.last_other, last_answer(person, helper, answers))
        row.idle = np.inf if last == NEVER else max(day - last, 0.0) * DAY
        for tag in range(tags):
            place = find(tallies, helper.tally_start, helper.tally_size, keys[tag].key)
            if place >= 0 and tallies[place].public:
                row.shared_tags |= 1 << tag
        best = second = _SIMILAR
        row.similar[0] = row.similar[1] = -1
        for place in range(helper.kept):
            answer = answers[helper.kept_start + place]
            by_tags, alike = likeness(matches, answer)
            if len(keys) == tags or not answer.terms[0]:
                alike = by_tags**2
            elif tags and answer.tags[0]:
                alike = 0.75 * alike + 0.25 * by_tags
            if answer.public and alike >= best:
                row.similar[0], row.similar[1], best, second = place, row.similar[0], alike, best
            elif answer.public and alike >= second:
                row.similar[1], second = place, alike
