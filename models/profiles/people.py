"""Everyone's profile in one community, kept up to date from facts."""

from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from askwho.models.lda import TOPICS
from askwho.models.model import State
from askwho.models.profiles import evidence, updates
from askwho.models.profiles.lexicon import Bag, Lexicon, tag_keys
from askwho.models.profiles.records import (
    ANSWER,
    DAY,
    HELPER,
    KEPT_ANSWERS,
    MAX_TALLIES,
    NEVER,
    PERSON,
    TALLY,
)
from askwho.models.profiles.tables import Pool, Record, Records, grown, packed, unpacked
from askwho.shared.facts import (
    Answered,
    Asked,
    Commented,
    Described,
    Fact,
    Judged,
    Profiled,
    Withdrawn,
)
from askwho.shared.rankings import EVIDENCE, Ranking


class Profiles:
    """Takes every fact, and backs any ranker's choice of people with true evidence.

    >>> from askwho.shared.text import document
    >>> topic = document("Why does my consumer rebalance?", None, ["kafka"])
    >>> profiles = Profiles()
    >>> profiles.apply(Answered(60.0, "q1", "bob", "a1", "ann", 0.0, topic, document(None, "So.")))
    >>> profiles.ranking(Asked(90.0, "q2", "cy", topic), ["bob"], [0.5]).cited
    ['q1']
    """

    def __init__(self) -> None:
        self.lexicon = Lexicon()
        self.ids = [""]
        """The id of each person by number. Number 0 is nobody, and none is used twice."""
        self.numbers: dict[str, int] = {}
        self.persons: Records = np.zeros(1, PERSON)
        self.persons["day"] = self.persons["last_other"] = NEVER
        self.helpers: Records = np.zeros(1, HELPER)
        self.answers, self.tallies = Pool(ANSWER), Pool(TALLY)
        self.groups: dict[str, tuple[str, ...]] = {}
        self._answered: list[list[str]] = [[]]  # the questions of each helper's kept answers

    def apply(self, fact: Fact) -> None:
        match fact:
            case Asked(edit=False):
                self.lexicon.count(fact.document)
                if fact.user_id is not None:
                    self._post(self._enrol(fact.user_id), fact.at, updates.ASKING)
            case Answered():
                self.add_answer(fact, self.lexicon.bag(fact.question))
            case Judged() if row := self._row_of(fact.user_id):
                helper = self.helpers[row]
                helper["accepted"] += fact.accepts
                helper["votes"] += min(max(fact.votes, -1000), 1000)
            case Commented():
                self._post(self._enrol(fact.user_id), fact.at, updates.COMMENTING)
            case Profiled() if row := self._row_of(fact.user_id):
                helper = self.helpers[row]
                helper["topics"] = topic_vector(np.frombuffer(fact.packed_topics, np.float32))
                helper["cluster"] = fact.cluster + 1
            case Withdrawn() if row := self._row_of(fact.user_id):
                self._withdraw(fact, self.helpers[row])
            case Described():
                self._enrol(fact.user_id)
                self.groups[fact.user_id] = fact.groups
                if not fact.groups:
                    del self.groups[fact.user_id]

    def ranking(self, question: Asked, users: Sequence[str], chances: ArrayLike) -> Ranking:
        """These people, in this order, with what speaks for each. Changes nothing."""
        numbers = np.array([self.numbers.get(user, 0) for user in users], np.int32)
        rows = self.evidence(question.at, self.lexicon.bag(question.document), numbers)
        rows["chance"] = chances
        cited = self.cite(numbers, rows, question.question_id)
        return Ranking(
            question.question_id, list(users), rows.tobytes(), cited, question.document.tags
        )

    def evidence(self, at: float, bag: Bag, numbers: NDArray[np.int32]) -> Records:
        """An `EVIDENCE` row for each person, yet to be given its chance and to be `cite`d."""
        rows = np.zeros(len(numbers), EVIDENCE)
        evidence.gather(*self.tables, numbers, at / DAY, bag.keys, bag.tags, rows)
        return rows

    def cite(self, numbers: NDArray[np.int32], rows: Records, question_id: str) -> list[str]:
        """List the questions that `rows` refer to, and point the rows at that list."""
        similar, cited = rows["similar"], dict[str, int]()
        whose = np.flatnonzero(similar[:, 0] >= 0)
        helpers = self.persons["helper"][numbers[whose]].tolist()
        places: list[int] = []
        for helper, (first, second) in zip(helpers, similar[whose].tolist(), strict=True):
            answered = self._answered[helper]
            one, other = answered[first], answered[second if second >= 0 else first]
            one, other = (
                (other if one == question_id else one),
                (one if other == question_id else other),
            )
            if one == question_id:
                places += (-1, -1)
            else:
                places.append(cited.setdefault(one, len(cited)))
                places.append(-1 if other == one else cited.setdefault(other, len(cited)))
        similar[whose] = np.array(places, np.int16).reshape(-1, 2)
        return list(cited)

    @property
    def tables(self) -> tuple[Records, Records, Records, Records]:
        return self.persons, self.helpers, self.answers.rows, self.tallies.rows

    def may_see(self, user_id: str, audience: tuple[str, ...]) -> bool:
        return not audience or any(group in audience for group in self.groups.get(user_id, ()))

    def add_answer(self, fact: Answered, asked: Bag) -> int:
        """Apply the fact, given its question's bag. Returns the answerer's number."""
        number, asker = self._enrol(fact.user_id), self.number(fact.asker)
        said = self.lexicon.bag(fact.answer).keys
        row = self._helper_row(number)
        self._make_room(row, answers=1, keys=len(asked.keys) + len(said) + 1)
        self._post(number, fact.at, updates.ANSWERING)
        lengths = len(fact.question.packed_terms) // 4, len(fact.answer.packed_terms) // 4
        delay = (fact.at - fact.asked_at) / DAY
        updates.note_habits(self.persons, self.helpers, number, asker, delay, *lengths)
        place = updates.add_answer(
            *(self.helpers, row, self.answers.rows, self.tallies.rows, fact.at / DAY),
            *(crc32(fact.answer_id.encode()), asker, fact.public),
            *(tag_keys(fact.question.tags), asked.keys, said),
        )
        if place >= 0:
            answered = self._answered[row]
            del answered[: 1 - KEPT_ANSWERS]
            answered.insert(place, fact.question_id)
        return number

    def add_decline(self, number: int, at: float, asked: Bag) -> None:
        row = self._helper_row(number)
        self._make_room(row, answers=0, keys=len(asked.keys))
        updates.add_decline(self.helpers[row], self.tallies.rows, at / DAY, asked.keys)

    def number(self, user_id: str | None) -> int:
        return 0 if user_id is None else self.numbers.get(user_id, 0)

    def people(self) -> Iterable[str]:
        return self.numbers.keys()

    def forget(self, user_id: str) -> None:
        if row := self._row_of(user_id):
            helper = self.helpers[row]
            self.answers.release(int(helper["kept_start"]), int(helper["kept_size"]))
            self.tallies.release(int(helper["tally_start"]), int(helper["tally_size"]))
            self.helpers[row], self._answered[row] = self.helpers[0], []
        if number := self.numbers.pop(user_id, 0):
            self.persons[number], self.ids[number] = self.persons[0], ""
            self.groups.pop(user_id, None)

    def save(self) -> State:
        return {
            "lexicon": self.lexicon.save(),
            "ids": list(self.ids),
            "persons": packed(self.persons[: len(self.ids)]).copy(),
            "helpers": packed(self.helpers[: len(self._answered)]).copy(),
            "answers": self.answers.save(),
            "tallies": self.tallies.save(),
            "groups": [[user, *groups] for user, groups in self.groups.items()],
            "answered": [list(questions) for questions in self._answered],
        }

    def load(self, state: State) -> None:
        self.lexicon.load(state["lexicon"])
        self.ids = list(state["ids"])
        self.persons = unpacked(state["persons"], PERSON)
        self.helpers = unpacked(state["helpers"], HELPER)
        self.numbers = {self.ids[n]: n for n in np.flatnonzero(self.persons["known"]).tolist()}
        self.answers.load(state["answers"])
        self.tallies.load(state["tallies"])
        self.groups = {user: tuple(groups) for user, *groups in state["groups"]}
        self._answered = [list(questions) for questions in state["answered"]]

    def _post(self, number: int, at: float, kind: int) -> None:
        updates.note_post(self.persons, self.helpers, number, at / DAY, kind)

    def _enrol(self, user_id: str) -> int:
        number = self.numbers.setdefault(user_id, len(self.ids))
        if number == len(self.ids):
            self.ids.append(user_id)
            self.persons = grown(self.persons, number + 1)
            self.persons[number] = self.persons[0]
            self.persons[number]["known"] = True
        return number

    def _row_of(self, user_id: str) -> int:
        return int(self.persons[self.numbers.get(user_id, 0)]["helper"])

    def _helper_row(self, number: int) -> int:
        person = self.persons[number]
        if not person["helper"]:
            person["helper"] = len(self._answered)
            self._answered.append([])
            self.helpers = grown(self.helpers, len(self._answered))
        return int(person["helper"])

    def _make_room(self, row: int, answers: int, keys: int) -> None:
        """Move a helper to larger blocks if theirs can't take so many more, up to the caps."""
        helper = self.helpers[row]
        size = int(helper["kept_size"])
        if size < min(len(self._answered[row]) + answers, KEPT_ANSWERS):
            old, start = int(helper["kept_start"]), self.answers.take(2 * size or 1)
            self.answers.rows[start : start + size] = self.answers.rows[old : old + size]
            self.answers.release(old, size)
            helper["kept_start"], helper["kept_size"] = start, 2 * size or 1
        size, needed = int(helper["tally_size"]), (int(helper["tallied"]) + keys) * 4 // 3
        if size < min(needed, MAX_TALLIES):
            old, larger = int(helper["tally_start"]), min(1 << needed.bit_length(), MAX_TALLIES)
            start = self.tallies.take(larger)
            updates.move_tallies(helper, self.tallies.rows, start, larger)
            self.tallies.release(old, size)

    def _withdraw(self, fact: Withdrawn, helper: Record) -> None:
        person = self.persons[self.numbers[fact.user_id]]
        answered = self._answered[person["helper"]]
        kept = self.answers.rows[helper["kept_start"] :][: len(answered)]
        same = np.flatnonzero(kept["answer"] == crc32(fact.answer_id.encode())).tolist()
        place = next((n for n in same if answered[n] == fact.question_id), -1)
        if place >= 0:
            answer = kept[place]
            del answered[place]
        elif helper["answers"] > len(kept):
            # Its words have left with it; the fact still names its time and tags.
            answer = np.zeros(1, ANSWER)[0]
            answer["day"], answer["public"] = fact.at / DAY, True
        else:
            return
        tags = tag_keys(fact.tags)
        updates.remove_answer(
            person, helper, self.answers.rows, self.tallies.rows, answer, place, tags
        )
        if not helper["answers"]:
            helper["vector"] = helper["topics"] = helper["cluster"] = 0


def topic_vector(mix: NDArray[np.float32]) -> NDArray[np.float32]:
    """The roots of a topic mix, so that the product of two is their Bhattacharyya overlap."""
    vector = np.zeros(TOPICS, np.float32)
    vector[: len(mix)] = np.sqrt(mix[:TOPICS])
    return vector
