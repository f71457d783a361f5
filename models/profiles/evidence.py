"""The evidence for ranking a person: their counts, shared tags, and answers by TF-IDF cosine."""

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.arrays import Records, Row, record
from askwho.models.numerics.hash_table import find
from askwho.models.numerics.jit import compiled, kernel
from askwho.models.numerics.scalar import i64, lowest_bit
from askwho.models.profiles.lexicon import MAX_TAGS, MAX_TERMS
from askwho.models.profiles.records import KEPT_ANSWERS, NEVER
from askwho.shared.contracts.facts import Asked
from askwho.shared.contracts.rankings import Ranking
from askwho.shared.time_units import DAY

# A question compared with one person's profile.
COMPARISON = record(
    ("tallies", "i8", MAX_TAGS + MAX_TERMS),  # the row for each of its keys, or -1
    ("slots", "i8"),  # a bit for each kept answer whose question shares one of them
    ("by_tags", "f4", KEPT_ANSWERS),  # its cosine with the question of each kept answer
    ("by_terms", "f4", KEPT_ANSWERS),
)
# Below this cosine a question shares a word or a tag, but is on another subject.
_MIN_SIMILARITY = 0.25


@kernel
def compare(
    into: Row, answerer: Row, answers: Records, tallies: Records, keys: Records, tags: int
) -> None:
    by_tags, by_terms = into.by_tags, into.by_terms
    for n in range(KEPT_ANSWERS):
        by_tags[n] = by_terms[n] = 0
    for n in range(len(keys)):
        into.tallies[n] = find(tallies, answerer.tally_start, answerer.tally_size, keys[n].key)
    shared = 0
    for n in range(len(keys)):
        if into.tallies[n] >= 0:
            slots, gain = i64(tallies[into.tallies[n]].kept), keys[n].weight * keys[n].idf
            sums, shared = by_tags if n < tags else by_terms, shared | slots
            while slots:
                slot, slots = lowest_bit(slots)
                sums[slot] += gain
    into.slots = shared
    while shared:
        slot, shared = lowest_bit(shared)
        answer = answers[answerer.kept_start + i64(slot)]
        by_tags[slot] = min(by_tags[slot] * answer.tag_scale, np.float32(1))
        by_terms[slot] = min(by_terms[slot] * answer.term_scale, np.float32(1))


@kernel
def fill_evidence(
    row: Row,
    cited: NDArray[np.int64],
    comparison: Row,
    question: Row,
    person: Row,
    answerer: Row,
    answers: Records,
    tallies: Records,
) -> None:
    """Fill an `EVIDENCE` row but for `chance`, and give two rows of `answers` to cite, or -1.

    Where there is one to cite, `similar` is 0 until `ranking` numbers it.
    """
    row.answers, row.accepted = answerer.answers, min(max(answerer.accepted, 0), answerer.answers)
    last = max(person.last_other, answerer.last_answer)
    row.idle = np.inf if last == NEVER else max(question.day - last, 0.0) * DAY
    for tag in range(question.tags):
        if comparison.tallies[tag] >= 0 and tallies[comparison.tallies[tag]].public:
            row.shared_tags |= 1 << tag
    best = second = _MIN_SIMILARITY
    cited[0] = cited[1] = -1
    slots = comparison.slots
    while slots:
        slot, slots = lowest_bit(slots)
        index = answerer.kept_start + i64(slot)
        answer, by_tags, similarity = (
            answers[index],
            comparison.by_tags[slot],
            comparison.by_terms[slot],
        )
        if not question.length or not answer.term_scale:
            similarity = by_tags**2
        elif question.tags and answer.tag_scale:
            similarity = 0.75 * similarity + 0.25 * by_tags
        # An edited question must not be cited for itself.
        if similarity >= second and answer.public and answer.question != question.hash:
            if cited[0] >= 0 and answers[cited[0]].question == answer.question:
                continue
            if similarity >= best:
                cited[0], cited[1], best, second = index, cited[0], similarity, best
            else:
                cited[1], second = index, similarity
    row.similar[0], row.similar[1] = min(cited[0], 0), min(cited[1], 0)


@compiled
def gather(
    tables: tuple[Records, Records, Records, Records],
    numbers: NDArray[np.int32],
    question: Row,
    keys: Records,
    rows: Records,
) -> NDArray[np.int64]:
    """`fill_evidence` for each person."""
    persons, answerers, answers, tallies = tables
    cited, comparison = np.empty((len(numbers), 2), np.int64), np.empty(1, COMPARISON)[0]
    for n in range(len(numbers)):
        person = persons[numbers[n]]
        answerer = answerers[person.answerer]
        compare(comparison, answerer, answers, tallies, keys, question.tags)
        fill_evidence(rows[n], cited[n], comparison, question, person, answerer, answers, tallies)
    return cited


def ranking(
    question: Asked, users: list[str], rows: Records, cited: NDArray[np.object_]
) -> Ranking:
    """Join the parts. `cited` has the question id for each `similar` that is not -1."""
    similar, indices = rows["similar"], dict[str, int]()
    filled = similar == 0
    similar[filled] = [indices.setdefault(each, len(indices)) for each in cited[filled].tolist()]
    return Ranking(
        question.question_id, users, rows.tobytes(), list(indices), question.document.tags
    )
