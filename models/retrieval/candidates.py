"""Candidate retrieval from inverted indexes of bounded size.

Each index that lists a person gives them a vote. The candidates are those with the highest
product of votes and recent activity.
"""

from collections import OrderedDict
from itertools import chain, islice, zip_longest

import numpy as np
from numpy.typing import NDArray

from askwho.models.core.model import State
from askwho.models.numerics.arrays import (
    Records,
    Row,
    grown,
    move_to_front,
    packed,
    record,
    unpacked,
)
from askwho.models.numerics.hash_table import find
from askwho.models.numerics.jit import compiled, kernel
from askwho.models.numerics.scalar import decay, dot
from askwho.models.profiles.lexicon import Bag
from askwho.models.profiles.people import Profiles, topic_vector
from askwho.models.profiles.records import AT_COMMENTS, AT_WEEK, AT_YEAR, YEAR
from askwho.models.topics.mixes import TOPICS
from askwho.shared.contracts.facts import Asked, Merged, Profiled
from askwho.shared.time_units import DAY

CANDIDATES = 160
_AUDIENCE_CANDIDATES = 256
_SMALL_COMMUNITY = 2 * CANDIDATES
_CLUSTERS = 64
_VOTE_TABLE = 1 << 12  # twice what all the indexes together can name
_HASH_MULTIPLIER = 40503  # Fibonacci hashing in 16 bits
_LATEST_ANSWERERS, _LATEST_POSTERS, _MOST_ACTIVE, _CLUSTER_MEMBERS = 256, 64, 256, 24
_CENTRE_STEP = 0.03  # how far a cluster's centre moves towards a member who answers

# The vote of each index. Those of tags and terms are multiplied by their TF-IDF weight and IDF.
_ASKER_VOTE, _TAG_VOTE, _TERM_VOTE, _CLUSTER_VOTE = 1.0, 0.3, 0.2, 0.3
_NO_VOTE = 0.0  # from an index that has nothing to do with the question
_BASE_RELEVANCE = 0.25  # of someone without votes

# Activity is counted in answers of the last week, and halves after so many idle days.
_COMMENT_WEIGHT, _YEAR_WEIGHT, _BASE_ACTIVITY = 0.3, 0.05, 0.03
_ACTIVITY_DAYS = 7.0
# Someone who has just posted is probably still online, and gets a bonus that is soon gone.
_ONLINE_ANSWERER, _ONLINE_OTHER = 0.3, 0.02
_ONLINE_DAYS = 1 / 8

# Each list holds distinct people, the latest first, and ends at the first 0.
_LISTS = record(
    ("answered", "i4", _LATEST_ANSWERERS),
    ("posted", "i4", _LATEST_POSTERS),
    ("most_active", "i4", _MOST_ACTIVE),  # by answers in about a year, in no order
)
CLUSTER = record(("centre", "f4", TOPICS), ("used", "i8"), ("members", "i4", _CLUSTER_MEMBERS))


class Candidates:
    """Indexes people by recency, by volume, by tag and term, by cluster and by group."""

    def __init__(self, profiles: Profiles) -> None:
        self._profiles = profiles
        self._lists = np.zeros(1, _LISTS)
        self.clusters = np.zeros(_CLUSTERS, CLUSTER)
        self.cluster_rows = np.zeros(1, np.int8)
        """The row of `clusters` for each cluster number plus 1. Row 0 stays blank."""
        # Of each group, the latest active last.
        self._members: dict[str, OrderedDict[int, None]] = {}

    def find(self, question: Asked, bag: Bag) -> NDArray[np.int32]:
        """People by number who may see the question and didn't ask it. An audience gets more."""
        profiles, topics = self._profiles, topic_vector(question.document.packed_topics)
        asker, members = profiles.number(question.user_id), self._latest_members(question.audience)
        # The indexes can miss a person, so a small community is ranked in full.
        if len(profiles.ids) <= _SMALL_COMMUNITY:
            members = np.arange(len(profiles.ids), dtype=np.int32)
        indexes = self._lists, profiles.lexicon.entries, self.clusters
        named, votes = _gather(*indexes, members, profiles.persons, asker, *bag, topics)
        people, priority = _prioritise(profiles.persons, named, votes, asker, question.at / DAY)
        if question.audience:
            allowed = [
                profiles.may_see(profiles.ids[n], question.audience) for n in people.tolist()
            ]
            people, priority = people[allowed], priority[allowed]
        return _best(people, priority, _AUDIENCE_CANDIDATES if question.audience else CANDIDATES)

    def note_post(self, number: int) -> None:
        _note_post(self._lists, number)
        for group in self._profiles.groups.get(self._profiles.ids[number], ()):
            self._members[group].move_to_end(number)

    def note_answer(self, number: int, at: float, asked: Bag) -> None:
        profiles = self._profiles
        self.note_post(number)
        _note_answer(
            self._lists, profiles.persons, profiles.lexicon.entries, number, at / DAY, asked.keys
        )

    def note_edit(self, number: int, asked: Bag) -> None:
        """List someone under their question's new keys where there is room, as the least recent."""
        _note_edit(self._profiles.lexicon.entries, number, asked.keys)

    def note_groups(self, number: int, before: tuple[str, ...], now: tuple[str, ...]) -> None:
        has_answered = bool(self._profiles.persons[number]["answerer"])
        for group in dict.fromkeys(group for group in now if group not in before):
            members = self._members.setdefault(group, OrderedDict())
            members[number] = None
            members.move_to_end(number, last=has_answered)
        for group in set(before).difference(now):
            del self._members[group][number]
            if not self._members[group]:
                del self._members[group]

    def note_cluster(self, fact: Profiled, number: int) -> None:
        if not number or fact.cluster < 0:
            return
        self.cluster_rows = grown(self.cluster_rows, fact.cluster + 2)
        if not self.cluster_rows[fact.cluster + 1]:
            row = 1 + self.clusters["used"][1:].argmin()
            self.cluster_rows[self.cluster_rows == row] = 0
            self.clusters[row], self.cluster_rows[fact.cluster + 1] = self.clusters[0], row
        topics = topic_vector(fact.packed_topics)
        _join(self.clusters, int(self.cluster_rows[fact.cluster + 1]), number, topics)

    def merge(self, fact: Merged) -> None:
        self.cluster_rows = grown(self.cluster_rows, max(fact.cluster, fact.into) + 2)
        old, new = self.cluster_rows[[fact.cluster + 1, fact.into + 1]]
        if not new:
            self.cluster_rows[fact.into + 1] = old
        elif old and old != new:
            for member in self.clusters["members"][old, ::-1].tolist():
                if member:
                    move_to_front(self.clusters["members"][new], member)
            self.cluster_rows[self.cluster_rows == old] = new
            self.clusters[old] = self.clusters[0]

    def save(self) -> State:
        return {
            "lists": packed(self._lists).copy(),
            "clusters": packed(self.clusters).copy(),
            "cluster_rows": self.cluster_rows.copy(),
            "members": [[group, *members] for group, members in self._members.items()],
        }

    def load(self, state: State) -> None:
        self._lists = unpacked(state["lists"], _LISTS)
        self.clusters = unpacked(state["clusters"], CLUSTER)
        self.cluster_rows = state["cluster_rows"].copy()
        self._members = {
            group: OrderedDict.fromkeys(members) for group, *members in state["members"]
        }

    def _latest_members(self, audience: tuple[str, ...]) -> NDArray[np.int32]:
        groups = [self._members[group] for group in audience if group in self._members]
        in_turn = chain.from_iterable(zip_longest(*map(reversed, groups), fillvalue=0))
        latest = dict.fromkeys(filter(None, islice(in_turn, _AUDIENCE_CANDIDATES * len(groups))))
        return np.array(list(latest)[:_AUDIENCE_CANDIDATES], np.int32)


@kernel
def _note_post(lists: Records, number: int) -> None:
    move_to_front(lists[0].posted[:], number)


@kernel
def _volume(person: Row, day: float) -> float:
    volume: float = person.rates[AT_YEAR] * decay(day - person.day, YEAR)
    return volume


@kernel
def _note_answer(
    lists: Records, persons: Records, entries: Records, number: int, day: float, keys: Records
) -> None:
    move_to_front(lists[0].answered[:], number)
    for n in range(len(keys)):
        index = find(entries, 0, len(entries), keys[n].key)
        if index >= 0:
            move_to_front(entries[index].answerers[:], number)
    most_active = lists[0].most_active
    for listed in most_active:
        if listed == number:
            return
    weakest, least = -1, _volume(persons[number], day)
    for index in range(len(most_active)):
        volume = _volume(persons[most_active[index]], day)
        if volume < least:
            weakest, least = index, volume
    if weakest >= 0:
        most_active[weakest] = number


@kernel
def _note_edit(entries: Records, number: int, keys: Records) -> None:
    for n in range(len(keys)):
        index = find(entries, 0, len(entries), keys[n].key)
        if index >= 0:
            listed = entries[index].answerers
            for rank in range(len(listed)):
                if listed[rank] == 0 or listed[rank] == number:
                    listed[rank] = number
                    break


@kernel
def _join(clusters: Records, row: int, number: int, topics: NDArray[np.float32]) -> None:
    cluster = clusters[row]
    step = _CENTRE_STEP if cluster.used else 1.0
    for n in range(TOPICS):
        cluster.centre[n] += step * (topics[n] - cluster.centre[n])
    for n in range(len(clusters)):
        cluster.used = max(cluster.used, clusters[n].used + (n != row))
    move_to_front(cluster.members[:], number)


@kernel
def _add_listed(
    seen: Records, people: Records, votes: Records, listed: Records, vote: float
) -> None:
    """Add a list's people to `people`, whose first item is their count."""
    for number in listed:
        if number:
            index = (number * _HASH_MULTIPLIER) & (_VOTE_TABLE - 1)
            while seen[index] and people[seen[index]] != number:
                index = (index + 1) & (_VOTE_TABLE - 1)
            if not seen[index]:
                people[0] += 1
                seen[index], people[people[0]] = people[0], number
            votes[seen[index]] += vote


@compiled
def _gather(
    lists: Records,
    entries: Records,
    clusters: Records,
    members: NDArray[np.int32],
    persons: Records,
    asker: int,
    keys: Records,
    tags: int,
    topics: NDArray[np.float32],
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Everyone whom an index names, with a vote from each that has to do with the question."""
    seen, people = np.zeros(_VOTE_TABLE, np.int16), np.zeros(_VOTE_TABLE // 2, np.int32)
    votes = np.zeros(_VOTE_TABLE // 2, np.float32)
    _add_listed(seen, people, votes, lists[0].answered[:], _NO_VOTE)
    _add_listed(seen, people, votes, lists[0].most_active[:], _NO_VOTE)
    _add_listed(seen, people, votes, lists[0].posted[:], _NO_VOTE)
    _add_listed(seen, people, votes, members, _NO_VOTE)
    _add_listed(seen, people, votes, persons[asker].answered_by[:], _ASKER_VOTE)
    for n in range(len(keys)):
        index = find(entries, 0, len(entries), keys[n].key)
        if index >= 0:
            # Votes add up, so whoever answered a similar question gets many.
            vote = keys[n].weight * keys[n].idf * (_TAG_VOTE if n < tags else _TERM_VOTE)
            _add_listed(seen, people, votes, entries[index].answerers[:], vote)
    nearest, most = 0, 0.0
    for row in range(len(clusters)):
        overlap = dot(clusters[row].centre[:], topics)
        if overlap > most:
            nearest, most = row, overlap
    _add_listed(seen, people, votes, clusters[nearest].members[:], _CLUSTER_VOTE)
    return people[1 : people[0] + 1], votes[1 : people[0] + 1]


@compiled
def _prioritise(
    persons: Records, named: NDArray[np.int32], votes: NDArray[np.float32], asker: int, day: float
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The retrieved people who can be candidates, with a cheap estimate of each one's score."""
    people, priority, found = np.empty_like(named), np.empty_like(votes), 0
    for index in range(len(named)):
        person = persons[named[index]]
        if person.known and named[index] != asker:
            idle, relevance = abs(day - person.day), _BASE_RELEVANCE + votes[index]
            lately = person.rates[AT_WEEK] + _COMMENT_WEIGHT * person.rates[AT_COMMENTS]
            usually = _YEAR_WEIGHT * person.rates[AT_YEAR] + _BASE_ACTIVITY
            activity = (lately + usually) / (1 + idle / _ACTIVITY_DAYS)
            online = _ONLINE_ANSWERER if person.answerer else _ONLINE_OTHER
            activity += online / (1 + idle / _ONLINE_DAYS)
            people[found], priority[found] = named[index], activity * relevance * np.sqrt(relevance)
            found += 1
    return people[:found], priority[:found]


@compiled
def _best(people: Records, priority: Records, count: int) -> NDArray[np.int32]:
    """Those of the highest priority, in the order given."""
    if len(people) <= count:
        return people.copy()
    least = np.partition(priority, len(people) - count)[len(people) - count]
    best, ties, found = np.empty(count, np.int32), count - np.sum(priority > least), 0
    for index in range(len(people)):
        if priority[index] > least or (ties and priority[index] == least):
            ties -= priority[index] == least
            best[found] = people[index]
            found += 1
    return best
