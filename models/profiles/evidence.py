"""What speaks for a person, given a question: their counts, shared tags and similar answers."""

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.arrays import Record, Records, record
from askwho.models.numerics.hash_table import find
from askwho.models.numerics.jit import compiled, in_place
from askwho.models.numerics.scalar import lowest_bit, whole
from askwho.models.profiles.lexicon import MAX_TAGS, MAX_TERMS
from askwho.models.profiles.records import KEPT_ANSWERS, NEVER
from askwho.shared.contracts.facts import Asked
from askwho.shared.contracts.rankings import Ranking
from askwho.shared.time_units import DAY

# A question set beside one person's profile.
COMPARISON = record(
    ("tallies", "i8", MAX_TAGS + MAX_TERMS),  # the row for each of its keys, or -1
    ("slots", "i8"),  # a bit for each kept answer whose question shares one of them
    ("by_tags", "f4", KEPT_ANSWERS),  # its cosine with the question of each kept answer
    ("by_terms", "f4", KEPT_ANSWERS),
)
# Below this likeness a question shares a word or a tag, but is on another subject.
_SIMILAR = 0.25


@in_place
def compare(
    into: Record, helper: Record, answers: Records, tallies: Records, keys: Records, tags: int
) -> None:
    by_tags, by_terms = into.by_tags, into.by_terms
    for n in range(KEPT_ANSWERS):
        by_tags[n] = by_terms[n] = 0
    for n in range(len(keys)):
        into.tallies[n] = find(tallies, helper.tally_start, helper.tally_size, keys[n].key)
    shared = 0
    for n in range(len(keys)):
        if into.tallies[n] >= 0:
            slots, gain = whole(tallies[into.tallies[n]].kept), keys[n].weight * keys[n].rarity
            sums, shared = by_tags if n < tags else by_terms, shared | slots
            while slots:
                slot, slots = lowest_bit(slots)
                sums[slot] += gain
    into.slots = shared
    while shared:
        slot, shared = lowest_bit(shared)
        answer = answers[helper.kept_start + whole(slot)]
        by_tags[slot] = min(by_tags[slot] * answer.tag_scale, np.float32(1))
        by_terms[slot] = min(by_terms[slot] * answer.term_scale, np.float32(1))


@in_place
def testify(
    row: Record,
    cited: NDArray[np.int64],
    comparison: Record,
    question: Record,
    person: Record,
    helper: Record,
    answers: Records,
    tallies: Records,
) -> None:
    """Fill an `EVIDENCE` row but for `chance`, and give two rows of `answers` to cite, or -1.

    Where there is one to cite, `similar` is 0 until `ranking` numbers it.
    """
    row.answers, row.accepted = helper.answers, min(max(helper.accepted, 0), helper.answers)
    last = max(person.last_other, helper.last_answer)
    row.idle = np.inf if last == NEVER else max(question.day - last, 0.0) * DAY
    for tag in range(question.tags):
        if comparison.tallies[tag] >= 0 and tallies[comparison.tallies[tag]].public:
            row.shared_tags |= 1 << tag
    best = second = _SIMILAR
    cited[0] = cited[1] = -1
    slots = comparison.slots
    while slots:
        slot, slots = lowest_bit(slots)
        place = helper.kept_start + whole(slot)
        answer, by_tags, alike = answers[place], comparison.by_tags[slot], comparison.by_terms[slot]
        if not question.length or not answer.term_scale:
            alike = by_tags**2
        elif question.tags and answer.tag_scale:
            alike = 0.75 * alike + 0.25 * by_tags
        # An edited question must not be cited for itself.
        if alike >= second and answer.public and answer.question != question.hash:
            if cited[0] >= 0 and answers[cited[0]].question == answer.question:
                continue
            if alike >= best:
                cited[0], cited[1], best, second = place, cited[0], alike, best
            else:
                cited[1], second = place, alike
    row.similar[0], row.similar[1] = min(cited[0], 0), min(cited[1], 0)


@compiled
def gather(
    tables: tuple[Records, Records, Records, Records],
    numbers: NDArray[np.int32],
    question: Record,
    keys: Records,
    rows: Records,
) -> NDArray[np.int64]:
    """`testify` for each person."""
    persons, helpers, answers, tallies = tables
    cited, comparison = np.empty((len(numbers), 2), np.int64), np.empty(1, COMPARISON)[0]
    for n in range(len(numbers)):
        person = persons[numbers[n]]
        helper = helpers[person.helper]
        compare(comparison, helper, answers, tallies, keys, question.tags)
        testify(rows[n], cited[n], comparison, question, person, helper, answers, tallies)
    return cited


def ranking(
    question: Asked, users: list[str], rows: Records, cited: NDArray[np.object_]
) -> Ranking:
    """Join the parts. `cited` has the question id for each `similar` that is not -1."""
    similar, places = rows["similar"], dict[str, int]()
    filled = similar == 0
    similar[filled] = [places.setdefault(each, len(places)) for each in cited[filled].tolist()]
    return Ranking(
        question.question_id, users, rows.tobytes(), list(places), question.document.tags
    )
