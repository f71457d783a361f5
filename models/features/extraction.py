"""Measures the features that features.py names, for all of a question's candidates."""

import numpy as np
from numpy.typing import NDArray

from askwho.models.features import affinity, quirks, timing
from askwho.models.features.catalogue import ROW, STEPS, UNITS, WIDTH
from askwho.models.numerics.arrays import Record, Records
from askwho.models.numerics.jit import compiled, in_place
from askwho.models.numerics.scalar import LOG2_E, F, dot, exp2, log2
from askwho.models.profiles.evidence import COMPARISON, compare, testify
from askwho.models.profiles.lexicon import VECTOR
from askwho.models.profiles.records import AT_MONTH


@compiled
def measure(
    tables: tuple[Records, Records, Records, Records],
    clusters: Records,
    cluster_rows: NDArray[np.int8],
    numbers: NDArray[np.int32],
    question: Record,
    keys: Records,
    words: NDArray[np.uint32],
    topics: NDArray[np.float32],
    meaning: NDArray[np.float32],
    vector: NDArray[np.float32],
    evidence: Records,
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """For each candidate, their stored features followed by their learned vector.

    The comparisons made on the way also fill `evidence` and give the answers to cite.
    """
    persons, helpers, answers, tallies = tables
    rows, stored = np.zeros(len(numbers), ROW), np.empty((len(numbers), WIDTH + VECTOR), np.uint8)
    cited, comparison = np.empty((len(numbers), 2), np.int64), np.empty(1, COMPARISON)[0]
    day, tags = question.day, keys[: question.tags]
    traits = quirks.traits(tags, words, day)
    for n in range(len(numbers)):
        row, person = rows[n], persons[numbers[n]]
        helper = helpers[person.helper]
        compare(comparison, helper, answers, tallies, keys, len(tags))
        testify(evidence[n], cited[n], comparison, question, person, helper, answers, tallies)
        timing.activity(row, person, helper, day)
        timing.clock(row, helper, day)
        timing.rhythm(row, helper, day)
        _quality(row, helper)
        affinity.by_tags(row, comparison, tallies, day, tags)
        affinity.by_terms(row, comparison, tallies, day, keys, len(tags))
        affinity.by_answers(row, comparison, question.before)
        affinity.by_asker(row, helper, tallies, day, question.asker)
        if helper.declines:
            affinity.by_declines(row, helper, tallies, day, keys)
        row.topic_overlap = dot(helper.topics[:], topics)
        row.cluster_overlap = dot(clusters[cluster_rows[helper.cluster]].centre[:], topics)
        row.taste = exp2(LOG2_E * dot(helper.vector[:], vector))
        row.leaning = exp2(LOG2_E * dot(helper.leaning[:], meaning))
        row.quirks = exp2(LOG2_E * quirks.score(helper, traits))
        for axis in range(VECTOR):
            stored[n, WIDTH + axis] = min(max(F(128.5) + F(32) * helper.vector[axis], F(0)), F(255))
    asker = persons[question.asker]
    _question(rows, question, asker, helpers[asker.helper])
    values = rows.view(np.float32).reshape(len(rows), WIDTH)
    for n in range(len(rows)):
        _store(values[n], stored[n])
    return stored, cited


@in_place
def _quality(row: Record, helper: Record) -> None:
    row.accept_rate = (max(helper.accepted, 0) + 0.5) / (helper.answers + 2)
    row.vote_rate = (max(helper.votes, 0) + 2) / (helper.answers + 2)
    row.answer_length = exp2(helper.answer_length / max(helper.habit, F(1)))


@in_place
def _question(rows: Records, question: Record, asker: Record, asker_as_helper: Record) -> None:
    """The features that are the same for every candidate."""
    answers, tag_lift, term_lift = 1e-6, 0.0, 0.0
    for row in rows:
        answers += row.rates[AT_MONTH]
        tag_lift += row.rates[AT_MONTH] * row.tag_lift
        term_lift += row.rates[AT_MONTH] * row.term_lift
    for row in rows:
        row.length, row.tag_count = question.length, question.tags
        row.asker_questions, row.asker_answers = asker.questions, asker_as_helper.answers
        row.asker_idle = abs(question.day - asker.day)
        row.crowd_tag_lift, row.crowd_term_lift = tag_lift / answers, term_lift / answers


@in_place
def _store(values: NDArray[np.float32], into: NDArray[np.uint8]) -> None:
    for n in range(WIDTH):
        steps = F(STEPS) * log2(F(1) + values[n] / UNITS[n]) + F(0.5)
        into[n] = np.int32(min(steps, F(255)))


@compiled
def linear(features: NDArray[np.uint8], weights: NDArray[np.float32]) -> NDArray[np.float32]:
    scores = np.empty(len(features), np.float32)
    for place in range(len(features)):
        total = F(0)
        for n in range(WIDTH):
            total += weights[n] * F(features[place, n])
        scores[place] = total
    return scores
