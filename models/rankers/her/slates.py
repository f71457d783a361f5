"""Turns facts into slates: a question's candidates with their features. Needs no torch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from askwho.models.core.model import State
from askwho.models.features import quirks, vectors
from askwho.models.features.catalogue import AVAILABILITY, EXPECTED
from askwho.models.features.extraction import extract_features, linear, quantise
from askwho.models.numerics.arrays import Records
from askwho.models.numerics.jit import compiled
from askwho.models.profiles.lexicon import Bag
from askwho.models.profiles.people import Profiles, topic_vector
from askwho.models.retrieval.candidates import Candidates
from askwho.shared.contracts.facts import (
    Answered,
    Asked,
    Commented,
    Described,
    Fact,
    Merged,
    Profiled,
)
from askwho.shared.contracts.rankings import EVIDENCE
from askwho.shared.time_units import DAY

SENTENCES, WORDS = 10, 12


class Slate(NamedTuple):
    """A question's candidates, as they were when it was asked. It is never changed."""

    numbers: NDArray[np.int32]
    features: NDArray[np.uint8]
    words: NDArray[np.uint32]
    """The first `WORDS` terms of each of the first `SENTENCES` sentences, padded with 0."""
    bag: Bag


class Featurised(NamedTuple):
    """A question with all that depends on its position in the stream, ready to be scored later."""

    question: Asked
    slate: Slate
    evidence: Records
    cited: NDArray[np.object_]


class Slates:
    """A community's profiles and indexes."""

    def __init__(self) -> None:
        self.profiles = Profiles()
        self._candidates = Candidates(self.profiles)

    def featurise(self, question: Asked) -> Featurised:
        """Retrieve a question's candidates and compute their features. Changes nothing."""
        bag = self.profiles.lexicon.bag(question.document)
        return self.featurise_candidates(question, self._candidates.find(question, bag), bag)

    def featurise_candidates(
        self, question: Asked, numbers: NDArray[np.int32], bag: Bag
    ) -> Featurised:
        """These people as candidates, taking the bag for the question's. Changes nothing."""
        profiles, candidates, document = self.profiles, self._candidates, question.document
        evidence, record = np.zeros(len(numbers), EVIDENCE), profiles.question_record(question, bag)
        topics, meaning = topic_vector(document.packed_topics), profiles.meanings.of(bag)
        vector = vectors.question_vector(profiles.lexicon.entries, bag.keys)
        clusters = candidates.clusters, candidates.cluster_rows
        words = _first_words(document.terms, document.lengths)
        values, person_vectors, cited = extract_features(
            profiles.tables,
            *clusters,
            numbers,
            record,
            bag.keys,
            words,
            topics,
            meaning,
            vector,
            evidence,
        )
        slate = Slate(numbers, quantise(values, person_vectors), words, bag)
        return Featurised(question, slate, evidence, profiles.questions[cited])

    def learn(self, slate: Slate, user_id: str, strength: float) -> None:
        """Move the vectors so that this person suits the slate's question better."""
        profiles, availability = self.profiles, linear(slate.features, AVAILABILITY)
        number, entries = profiles.number(user_id), profiles.lexicon.entries
        persons, answerers, *_ = profiles.tables
        text = slate.bag.keys, profiles.meanings.of(slate.bag)
        vectors.learn(
            persons, answerers, entries, slate.numbers, availability, number, *text, strength
        )

    def learn_quirks(self, slate: Slate, answer: Answered) -> None:
        profiles, (keys, tags) = self.profiles, slate.bag
        traits = quirks.traits(keys[:tags], slate.words, answer.asked_at / DAY)
        number, expected = profiles.number(answer.user_id), linear(slate.features, EXPECTED)
        quirks.learn(profiles.persons, profiles.answerers, slate.numbers, expected, number, traits)

    def apply(self, fact: Fact) -> None:
        profiles, candidates = self.profiles, self._candidates
        if isinstance(fact, Answered):
            bag = profiles.lexicon.bag(fact.question)
            if profiles.edit_answer(fact, bag):
                candidates.note_edit(profiles.number(fact.user_id), bag)
            else:
                candidates.note_answer(profiles.add_answer(fact, bag), fact.at, bag)
            return
        before = profiles.groups.get(fact.user_id, ()) if isinstance(fact, Described) else ()
        profiles.apply(fact)
        match fact:
            case Profiled():
                candidates.note_cluster(fact, profiles.number(fact.user_id))
            case Asked(edit=False, user_id=str(user_id)) | Commented(user_id=user_id):
                candidates.note_post(profiles.number(user_id))
            case Described():
                candidates.note_groups(profiles.number(fact.user_id), before, fact.groups)
            case Merged():
                candidates.merge(fact)

    def forget(self, user_id: str) -> None:
        groups = self.profiles.groups.get(user_id, ())
        self._candidates.note_groups(self.profiles.number(user_id), groups, ())
        self.profiles.forget(user_id)

    def save(self) -> State:
        return {"profiles": self.profiles.save(), "candidates": self._candidates.save()}

    def load(self, state: State) -> None:
        self.profiles.load(state["profiles"])
        self._candidates.load(state["candidates"])


@compiled
def _first_words(terms: NDArray[np.uint32], lengths: NDArray[np.uint16]) -> NDArray[np.uint32]:
    words, start = np.zeros((min(len(lengths), SENTENCES), WORDS), np.uint32), 0
    for sentence in range(len(words)):
        for index in range(min(lengths[sentence], WORDS, len(terms) - start)):
            words[sentence, index] = terms[start + index]
        start += lengths[sentence]
    return words
