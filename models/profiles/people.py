"""Everyone's profile in one community, kept up to date from facts."""

from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from askwho.models.core.model import State
from askwho.models.numerics.arrays import Records, Row, grown, packed, unpacked
from askwho.models.numerics.pool import Pool
from askwho.models.profiles import evidence, updates
from askwho.models.profiles.lexicon import Bag, Lexicon, tag_keys
from askwho.models.profiles.meanings import Meanings
from askwho.models.profiles.records import (
    ANSWER,
    ANSWERER,
    ASKING,
    COMMENTING,
    KEPT_ANSWERS,
    KEPT_SAID,
    KEPT_TERMS,
    LEARNED_FROM_ANSWERS,
    MAX_TALLIES,
    NEVER,
    PERSON,
    QUESTION,
    TALLY,
)
from askwho.models.topics.mixes import TOPICS
from askwho.shared.contracts.facts import (
    Answered,
    Asked,
    Commented,
    Described,
    Fact,
    Judged,
    Profiled,
    Withdrawn,
)
from askwho.shared.contracts.rankings import EVIDENCE, Ranking
from askwho.shared.time_units import DAY


class Profiles:
    """Takes every fact, and gives the evidence for the people whom any ranker chooses.

    >>> from askwho.shared.text import document
    >>> topic = document("Why does my consumer rebalance?", None, ["kafka"])
    >>> profiles = Profiles()
    >>> profiles.apply(Answered(60.0, "q1", "bob", "a1", "ann", 0.0, topic, document(None, "So.")))
    >>> profiles.ranking(Asked(90.0, "q2", "cy", topic), ["bob"], [0.5]).cited
    ['q1']
    """

    def __init__(self) -> None:
        self.lexicon = Lexicon()
        self.meanings = Meanings()
        """Blank until the owner fits and sets it."""
        self.ids = [""]
        """The id of each person by number. Number 0 is nobody, and none is used twice."""
        self.numbers: dict[str, int] = {}
        self.persons: Records = np.zeros(1, PERSON)
        self.persons["day"] = self.persons["last_other"] = NEVER
        self.answerers: Records = np.zeros(1, ANSWERER)
        self.answerers["last_answer"] = self.answerers["last_dropped"] = NEVER
        self.answers, self.tallies = Pool(ANSWER), Pool(TALLY)
        self.questions: NDArray[np.object_] = np.full(1, None)
        """The question id of each row of `answers`. One more, at -1, is always None."""
        self.groups: dict[str, tuple[str, ...]] = {}
        self._answerer_rows = 1

    def apply(self, fact: Fact) -> None:
        match fact:
            case Asked(edit=False):
                self.lexicon.count(fact.document)
                if fact.user_id is not None:
                    number = self._post(fact.user_id, fact.at, ASKING)
                    self.persons[number]["questions"] += 1
            case Answered():
                asked = self.lexicon.bag(fact.question)
                if not self.edit_answer(fact, asked):
                    self.add_answer(fact, asked)
            case Judged() if row := self._row_of(fact.user_id):
                answerer = self.answerers[row]
                answerer["accepted"] += fact.accepts
                answerer["votes"] += min(max(fact.votes, -1000), 1000)
            case Commented():
                kind = ASKING if fact.user_id == fact.asker else COMMENTING
                self._post(fact.user_id, fact.at, kind)
            case Profiled() if row := self._row_of(fact.user_id):
                answerer = self.answerers[row]
                answerer["topics"] = topic_vector(fact.packed_topics)
                answerer["cluster"] = fact.cluster + 1
            case Withdrawn() if row := self._row_of(fact.user_id):
                self._withdraw(fact, self.answerers[row])
            case Described():
                self._register(fact.user_id)
                self.groups[fact.user_id] = fact.groups
                if not fact.groups:
                    del self.groups[fact.user_id]

    def ranking(self, question: Asked, users: Sequence[str], probabilities: ArrayLike) -> Ranking:
        """These people, in this order, with the evidence for each. Changes nothing."""
        numbers = np.array([self.numbers.get(user, 0) for user in users], np.int32)
        rows, bag = np.zeros(len(numbers), EVIDENCE), self.lexicon.bag(question.document)
        cited = evidence.gather(
            self.tables, numbers, self.question_record(question, bag), bag.keys, rows
        )
        rows["probability"] = probabilities
        return evidence.ranking(question, list(users), rows, self.questions[cited])

    def question_record(self, question: Asked, bag: Bag) -> Row:
        """The question as a `QUESTION` record."""
        fields = question.at / DAY, _hash(question.question_id), self.number(question.user_id)
        counts = bag.tags, len(question.document.terms), self.lexicon.questions
        return np.array([fields + counts], QUESTION)[0]

    @property
    def tables(self) -> tuple[Records, Records, Records, Records]:
        return self.persons, self.answerers, self.answers.rows, self.tallies.rows

    def may_see(self, user_id: str, audience: tuple[str, ...]) -> bool:
        return not audience or any(group in audience for group in self.groups.get(user_id, ()))

    def add_answer(self, fact: Answered, asked: Bag) -> int:
        """Apply the fact, given its question's bag. Returns the answerer's number."""
        number, asker = self._register(fact.user_id), self.number(fact.asker)
        said = self.lexicon.bag(fact.answer)
        self._make_room(self._answerer_row(number), answers=1, keys=_tally_count(asked, said))
        new = np.zeros(1, ANSWER)
        answer = new[0]
        answer["day"], answer["public"] = fact.at / DAY, fact.public
        answer["question"], answer["answer"] = _hash(fact.question_id), _hash(fact.answer_id)
        keys = tag_keys(fact.question.tags), asked.keys, said.keys
        length, delay = len(fact.answer.terms), max(fact.at - fact.asked_at, 0) / DAY
        index = updates.add_answer(self.tables, number, asker, new, *keys, length, delay)
        if index >= 0:
            self.questions[index] = fact.question_id
        return number

    def edit_answer(self, fact: Answered, asked: Bag) -> bool:
        """Take the new text if the fact is an edit of a known answer. Returns whether it is."""
        if not fact.edit or (found := self._look_up(fact)) is None:
            return False
        (answer, slot), row = found, self._row_of(fact.user_id)
        said = self.lexicon.bag(fact.answer)
        self._make_room(row, answers=0, keys=_tally_count(asked, said))
        answer["public"] = fact.public
        keys = tag_keys(fact.question.tags), asked.keys, said.keys
        updates.restore_text(self.answerers[row], self.tallies.rows, answer, slot, *keys)
        return True

    def add_decline(self, number: int, at: float, asked: Bag) -> None:
        row = self._answerer_row(number)
        self._make_room(row, answers=0, keys=len(asked.keys))
        updates.add_decline(self.answerers[row], self.tallies.rows, at / DAY, asked.keys)

    def answer_count(self, user_id: str) -> int:
        return int(self.answerers[self._row_of(user_id)]["answers"])

    def number(self, user_id: str | None) -> int:
        return 0 if user_id is None else self.numbers.get(user_id, 0)

    def people(self) -> Iterable[str]:
        return self.numbers.keys()

    def forget(self, user_id: str) -> None:
        if row := self._row_of(user_id):
            answerer = self.answerers[row]
            self._release_answers(answerer)
            self.tallies.release(int(answerer["tally_start"]), int(answerer["tally_size"]))
            self.answerers[row] = self.answerers[0]
        if number := self.numbers.pop(user_id, 0):
            self.persons[number], self.ids[number] = self.persons[0], ""
            self.groups.pop(user_id, None)

    def save(self) -> State:
        return {
            "lexicon": self.lexicon.save(),
            "meanings": self.meanings._asdict(),
            "ids": list(self.ids),
            "persons": packed(self.persons[: len(self.ids)]).copy(),
            "answerers": packed(self.answerers[: self._answerer_rows]).copy(),
            "answers": self.answers.save(),
            "tallies": self.tallies.save(),
            "groups": [[user, *groups] for user, groups in self.groups.items()],
            "questions": self.questions[: self.answers.used].tolist(),
        }

    def load(self, state: State) -> None:
        self.lexicon.load(state["lexicon"])
        self.meanings = Meanings.load(state["meanings"])
        self.ids = list(state["ids"])
        self.persons = unpacked(state["persons"], PERSON)
        self.answerers = unpacked(state["answerers"], ANSWERER)
        self.numbers = {self.ids[n]: n for n in np.flatnonzero(self.persons["known"]).tolist()}
        self.answers.load(state["answers"])
        self.tallies.load(state["tallies"])
        self.groups = {user: tuple(groups) for user, *groups in state["groups"]}
        self.questions = np.array([*state["questions"], None], object)
        self._answerer_rows = len(self.answerers)

    def _post(self, user_id: str, at: float, kind: int) -> int:
        number = self._register(user_id)
        updates.note_post(self.persons, self.answerers, number, at / DAY, kind)
        return number

    def _register(self, user_id: str) -> int:
        number = self.numbers.setdefault(user_id, len(self.ids))
        if number == len(self.ids):
            self.ids.append(user_id)
            self.persons = grown(self.persons, number + 1)
            self.persons[number] = self.persons[0]
            self.persons[number]["known"] = True
        return number

    def _row_of(self, user_id: str) -> int:
        return int(self.persons[self.numbers.get(user_id, 0)]["answerer"])

    def _answerer_row(self, number: int) -> int:
        person = self.persons[number]
        if not person["answerer"]:
            person["answerer"] = self._answerer_rows
            self._answerer_rows += 1
            self.answerers = grown(self.answerers, self._answerer_rows)
            self.answerers[person["answerer"]] = self.answerers[0]
        return int(person["answerer"])

    def _make_room(self, row: int, answers: int, keys: int) -> None:
        """Move an answerer to larger blocks if theirs can't take so many more, up to the caps."""
        answerer = self.answerers[row]
        size = int(answerer["kept_size"])
        if size < min(int(answerer["kept"]) + answers, KEPT_ANSWERS):
            old, start = int(answerer["kept_start"]), self.answers.take(2 * size or 1)
            if (short := len(self.answers.rows) + 1 - len(self.questions)) > 0:
                self.questions = np.concatenate((self.questions, np.full(short, None)))
            for column in (self.answers.rows, self.questions):
                column[start : start + size] = column[old : old + size]
            self._release_answers(answerer)
            answerer["kept_start"], answerer["kept_size"] = start, 2 * size or 1
        size, needed = int(answerer["tally_size"]), (int(answerer["tallied"]) + keys) * 4 // 3
        if size < min(needed, MAX_TALLIES):
            old, larger = int(answerer["tally_start"]), min(1 << needed.bit_length(), MAX_TALLIES)
            start = self.tallies.take(larger)
            updates.move_tallies(answerer, self.tallies.rows, start, larger)
            self.tallies.release(old, size)

    def _release_answers(self, answerer: Row) -> None:
        start, size = int(answerer["kept_start"]), int(answerer["kept_size"])
        self.answers.release(start, size)
        self.questions[start : start + size] = None

    def _look_up(self, fact: Answered | Withdrawn) -> tuple[Row, int] | None:
        """The `ANSWER` record and the slot of an answer that was counted, or else None.

        For one that is no longer kept, the slot is -1, and the record has only its time.
        """
        answerer = self.answerers[self._row_of(fact.user_id)]
        block = _kept_block(answerer)
        kept, questions = self.answers.rows[block], self.questions[block]
        same = (kept["answer"] == _hash(fact.answer_id)) & (questions == fact.question_id)
        if same.any():
            return kept[same.argmax()], int(same.argmax())
        if answerer["answers"] > len(kept) and fact.at / DAY <= answerer["last_dropped"]:
            answer = np.zeros(1, ANSWER)[0]
            answer["day"], answer["public"] = fact.at / DAY, True
            return answer, -1
        return None

    def _withdraw(self, fact: Withdrawn, answerer: Row) -> None:
        if (found := self._look_up(fact)) is None:
            return
        answer, slot = found
        person, tags = self.persons[self.numbers[fact.user_id]], tag_keys(fact.tags)
        if fact.edit:
            updates.remove_text(answerer, self.tallies.rows, answer, slot, tags)
            return
        if slot >= 0:
            questions = self.questions[_kept_block(answerer)]
            questions[slot], questions[-1] = questions[-1], None
        updates.remove_answer(
            person, answerer, self.answers.rows, self.tallies.rows, answer, slot, tags
        )
        if not answerer["answers"]:
            for name in LEARNED_FROM_ANSWERS:
                answerer[name] = 0
            if person["last_other"] == NEVER:
                person["day"], person["first"], person["rates"] = NEVER, 0, 0


def _kept_block(answerer: Row) -> slice:
    return slice(answerer["kept_start"], answerer["kept_start"] + answerer["kept"])


def _tally_count(asked: Bag, said: Bag) -> int:
    """How many keys an answer is tallied under. One is its asker's."""
    terms = min(len(asked.keys) - asked.tags, KEPT_TERMS) + min(len(said.keys), KEPT_SAID)
    return asked.tags + terms + 1


def _hash(post_id: str) -> int:
    return crc32(post_id.encode())


def topic_vector(packed_mix: bytes) -> NDArray[np.float32]:
    """The roots of a topic mix, so that the product of two is their Bhattacharyya overlap."""
    return np.sqrt(np.frombuffer(packed_mix or bytes(4 * TOPICS), np.float32))
