"""Computes the features of catalogue.py for a question's candidates, as log-quantised bytes."""

import math

import numpy as np
from numpy.typing import NDArray

from askwho.models.features import affinity, quirks, timing
from askwho.models.features.catalogue import ROW, STEPS, UNITS, WIDTH
from askwho.models.numerics.arrays import Records, Row
from askwho.models.numerics.jit import compiled, kernel
from askwho.models.numerics.scalar import bounded_exp, dot, f32
from askwho.models.profiles.evidence import COMPARISON, compare, fill_evidence
from askwho.models.profiles.lexicon import VECTOR
from askwho.models.profiles.records import AT_MONTH


@compiled
def extract_features(
    tables: tuple[Records, Records, Records, Records],
    clusters: Records,
    cluster_rows: NDArray[np.int8],
    numbers: NDArray[np.int32],
    question: Row,
    keys: Records,
    words: NDArray[np.uint32],
    topics: NDArray[np.float32],
    meaning: NDArray[np.float32],
    vector: NDArray[np.float32],
    evidence: Records,
) -> tuple[NDArray[np.float32], NDArray[np.uint8], NDArray[np.int64]]:
    """For each candidate: their features, their learned vector in bytes, and the answers to cite.

    The comparisons made on the way also fill `evidence`.
    """
    persons, answerers, answers, tallies = tables
    rows, vectors = np.zeros(len(numbers), ROW), np.empty((len(numbers), VECTOR), np.uint8)
    cited, comparison = np.empty((len(numbers), 2), np.int64), np.empty(1, COMPARISON)[0]
    day, tags = question.day, keys[: question.tags]
    traits = quirks.traits(tags, words, day)
    for n in range(len(numbers)):
        row, person = rows[n], persons[numbers[n]]
        answerer = answerers[person.answerer]
        compare(comparison, answerer, answers, tallies, keys, len(tags))
        fill_evidence(
            evidence[n], cited[n], comparison, question, person, answerer, answers, tallies
        )
        timing.activity(row, person, answerer, day)
        timing.clock(row, answerer, day)
        timing.rhythm(row, answerer, day)
        _quality(row, answerer)
        affinity.by_tags(row, comparison, tallies, day, tags)
        affinity.by_terms(row, comparison, tallies, day, keys, len(tags))
        affinity.by_answers(row, comparison, question.before)
        affinity.by_asker(row, answerer, tallies, day, question.asker)
        if answerer.declines:
            affinity.by_declines(row, answerer, tallies, day, keys)
        row.topic_overlap = dot(answerer.topics[:], topics)
        row.cluster_overlap = dot(clusters[cluster_rows[answerer.cluster]].centre[:], topics)
        row.vector_match = bounded_exp(dot(answerer.vector[:], vector))
        row.leaning = bounded_exp(dot(answerer.leaning[:], meaning))
        row.quirks = bounded_exp(quirks.score(answerer, traits))
        for axis in range(VECTOR):
            level = f32(128.5) + f32(32) * answerer.vector[axis]
            vectors[n, axis] = np.int32(min(max(level, f32(0)), f32(255)))
    asker = persons[question.asker]
    _question(rows, question, asker, answerers[asker.answerer])
    return rows.view(np.float32).reshape(len(rows), WIDTH), vectors, cited


def quantise(values: NDArray[np.float32], vectors: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each candidate's features as bytes, followed by their vector. Overwrites `values`."""
    _in_units(values)
    # numpy takes logarithms with SIMD, and compiled code would take them one by one.
    return _as_bytes(np.log(values, out=values), vectors)


@kernel
def _quality(row: Row, answerer: Row) -> None:
    row.accept_rate = (max(answerer.accepted, 0) + 0.5) / (answerer.answers + 2)
    row.vote_rate = (max(answerer.votes, 0) + 2) / (answerer.answers + 2)
    row.answer_length = np.exp2(answerer.answer_length / max(answerer.habit_weight, f32(1)))


@kernel
def _question(rows: Records, question: Row, asker: Row, asker_as_answerer: Row) -> None:
    """The features that are the same for every candidate."""
    answers, tag_lift, term_lift = 1e-6, 0.0, 0.0
    for row in rows:
        answers += row.rates[AT_MONTH]
        tag_lift += row.rates[AT_MONTH] * row.tag_lift
        term_lift += row.rates[AT_MONTH] * row.term_lift
    for row in rows:
        row.length, row.tag_count = question.length, question.tags
        row.asker_questions, row.asker_answers = asker.questions, asker_as_answerer.answers
        row.asker_idle = abs(question.day - asker.day)
        row.crowd_tag_lift, row.crowd_term_lift = tag_lift / answers, term_lift / answers


@kernel
def _in_units(values: NDArray[np.float32]) -> None:
    for index in range(len(values)):
        for n in range(WIDTH):
            values[index, n] = f32(1) + values[index, n] / UNITS[n]


@kernel
def _as_bytes(logs: NDArray[np.float32], vectors: NDArray[np.uint8]) -> NDArray[np.uint8]:
    stored = np.empty((len(logs), WIDTH + VECTOR), np.uint8)
    for index in range(len(logs)):
        for n in range(WIDTH):
            steps = f32(STEPS / math.log(2)) * logs[index, n] + f32(0.5)
            stored[index, n] = np.int32(min(steps, f32(255)))
        for axis in range(VECTOR):
            stored[index, WIDTH + axis] = vectors[index, axis]
    return stored


@compiled
def linear(features: NDArray[np.uint8], weights: NDArray[np.float32]) -> NDArray[np.float32]:
    scores = np.empty(len(features), np.float32)
    for index in range(len(features)):
        total = f32(0)
        for n in range(WIDTH):
            total += weights[n] * f32(features[index, n])
        scores[index] = total
    return scores
