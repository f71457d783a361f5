"""Turns facts into slates: a question's candidates with their features. Needs no torch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from askwho.models.candidates import Candidates
from askwho.models.her import vectors
from askwho.models.her.features import AVAILABILITY
from askwho.models.her.measure import linear, measure
from askwho.models.model import State
from askwho.models.profiles.lexicon import Bag
from askwho.models.profiles.people import Profiles, id_hash, topic_vector
from askwho.models.profiles.records import DAY
from askwho.models.profiles.tables import Records, compiled
from askwho.shared.facts import (
    Answered,
    Asked,
    Commented,
    Declined,
    Described,
    Fact,
    Merged,
    Profiled,
)
from askwho.shared.rankings import EVIDENCE

SENTENCES, WORDS = 10, 12


class Slate(NamedTuple):
    """A question's candidates, as they were when it was asked. It is never changed."""

    numbers: NDArray[np.int32]
    features: NDArray[np.uint8]
    words: NDArray[np.uint32]
    """The first `WORDS` terms of each of the first `SENTENCES` sentences, padded with 0."""
    bag: Bag


class Drawn(NamedTuple):
    """A question with all that depends on its place in the stream, ready to be scored later."""

    question: Asked
    slate: Slate
    evidence: Records
    cited: NDArray[np.object_]


class Slates:
    """A community's profiles and indexes."""

    def __init__(self) -> None:
        self.profiles = Profiles()
        self._candidates = Candidates(self.profiles)

    def draw(self, question: Asked) -> Drawn:
        """Changes nothing."""
        profiles, candidates, document = self.profiles, self._candidates, question.document
        bag, topics, terms = (
            profiles.lexicon.bag(document),
            topic_vector(document.topics),
            document.terms,
        )
        numbers = candidates.find(question, bag, topics)
        vector = vectors.question_vector(profiles.lexicon.entries, *bag, vectors.RATES)
        evidence = np.zeros(len(numbers), EVIDENCE)
        features, cited = measure(
            *(*profiles.tables, candidates.clusters, candidates.cluster_rows, numbers),
            *(question.at / DAY, profiles.number(question.user_id), *bag, len(terms)),
            *(topics, vector, id_hash(question.question_id), evidence),
        )
        slate = Slate(numbers, features, _first_words(terms, document.lengths), bag)
        return Drawn(question, slate, evidence, profiles.questions[cited])

    def answer(self, fact: Answered, slate: Slate | None) -> int:
        """Take an answer, and learn from it if its slate is given. Returns who gave it."""
        profiles = self.profiles
        bag = profiles.lexicon.bag(fact.question)
        number = profiles.add_answer(fact, bag)
        self._candidates.note_answer(number, fact.at, bag)
        if slate is not None:
            vectors.learn(
                *(profiles.persons, profiles.helpers, profiles.lexicon.entries, slate.numbers),
                *(linear(slate.features, AVAILABILITY), number, *bag, vectors.RATES),
            )
        return number

    def decline(self, fact: Declined, slate: Slate) -> None:
        if number := self.profiles.number(fact.user_id):
            self.profiles.add_decline(number, fact.at, slate.bag)

    def apply(self, fact: Fact) -> None:
        """Take a fact of any other kind."""
        profiles, candidates = self.profiles, self._candidates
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
        for place in range(min(lengths[sentence], WORDS, len(terms) - start)):
            words[sentence, place] = terms[start + place]
        start += lengths[sentence]
    return words
