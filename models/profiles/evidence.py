"""The evidence for ranking a person: their counts, shared tags, and answers by TF-IDF cosine."""

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.arrays import Records, Row, record
from askwho.models.numerics.hash_table import find
from askwho.models.numerics.jit import compiled, inlined, kernel
from askwho.models.numerics.scalar import f32
from askwho.models.profiles.lexicon import MAX_TAGS, MAX_TERMS
from askwho.models.profiles.records import KEPT_ANSWERS, NEVER
from askwho.shared.contracts.facts import Asked
from askwho.shared.contracts.rankings import Ranking
from askwho.shared.time_units import DAY

# A question compared with one person's profile.
COMPARISON = record(
    ("tallies", "i8", MAX_TAGS + MAX_TERMS),  # the row for each of its keys, or -1
    ("matches", "i8"),  # how many kept answers have a question that shares one of them
    ("slots", "u1", KEPT_ANSWERS),  # the slots of those answers
    ("by_tags", "f4", KEPT_ANSWERS),  # its cosine with the question of each kept answer
    ("by_terms", "f4", KEPT_ANSWERS),
)
# Below this cosine a question shares a word or a tag, but is on another subject.
_MIN_SIMILARITY = 0.25
_TAG_SHARE = 0.25  # of the similarity, where both questions have tags and text
_SLOT_BITS = 1 << np.arange(KEPT_ANSWERS, dtype=np.uint32)


@kernel
def compare(
    into: Row, answerer: Row, answers: Records, tallies: Records, keys: Records, tags: int
) -> None:
    for slot in range(KEPT_ANSWERS):
        into.by_tags[slot] = into.by_terms[slot] = 0
    for n in range(len(keys)):
        into.tallies[n] = find(tallies, answerer.tally_start, answerer.tally_size, keys[n].key)
    shared = 0
    for n in range(len(keys)):
        if into.tallies[n] >= 0:
            kept, gain = tallies[into.tallies[n]].kept, keys[n].weight * keys[n].idf
            shared |= kept
            if n < tags:
                _add_where(into.by_tags, kept, gain)
            else:
                _add_where(into.by_terms, kept, gain)
    matches = 0
    for slot in range(answerer.kept if shared else 0):
        into.slots[matches] = slot
        matches += (shared >> slot) & 1
    into.matches = matches
    for n in range(matches):
        slot = into.slots[n]
        answer = answers[answerer.kept_start + slot]
        into.by_tags[slot] = min(into.by_tags[slot] * answer.tag_scale, f32(1))
        into.by_terms[slot] = min(into.by_terms[slot] * answer.term_scale, f32(1))


@inlined
def _add_where(sums: NDArray[np.float32], slot_bits: int, gain: float) -> None:
    for slot in range(KEPT_ANSWERS):
        sums[slot] += gain if slot_bits & _SLOT_BITS[slot] else f32(0)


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
    """Fill an `EVIDENCE` row but for `probability`, and give two rows of `answers` to cite, or -1.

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
    for n in range(comparison.matches):
        slot = comparison.slots[n]
        index = answerer.kept_start + slot
        answer = answers[index]
        by_tags, similarity = comparison.by_tags[slot], comparison.by_terms[slot]
        if not question.length or not answer.term_scale:
            similarity = by_tags**2
        elif question.tags and answer.tag_scale:
            similarity = (1 - _TAG_SHARE) * similarity + _TAG_SHARE * by_tags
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
