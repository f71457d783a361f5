"""Finds the people worth scoring for a question, in indexes of bounded size."""

from collections import OrderedDict
from itertools import chain, islice, zip_longest

import numpy as np
from numpy.typing import NDArray

from askwho.models.core.model import State
from askwho.models.numerics.arrays import Record, Records, grown, packed, promote, record, unpacked
from askwho.models.numerics.hash_table import find
from askwho.models.numerics.jit import compiled, in_place
from askwho.models.numerics.scalar import dot, fade
from askwho.models.profiles.lexicon import Bag
from askwho.models.profiles.people import Profiles, topic_vector
from askwho.models.profiles.records import AT_COMMENTS, AT_WEEK, AT_YEAR, YEAR
from askwho.models.topics.lda import TOPICS
from askwho.shared.contracts.facts import Asked, Merged, Profiled
from askwho.shared.time_units import DAY

CANDIDATES = 160
_MEMBERS = 256
_WHOLE = 2 * CANDIDATES
_CLUSTERS = 64
_SEEN = 1 << 12  # twice what all the indexes together can name

# Each list holds distinct people, the latest first, and ends at the first 0.
_LISTS = record(("answered", "i4", 256), ("posted", "i4", 64), ("regulars", "i4", 256))
CLUSTER = record(("centre", "f4", TOPICS), ("used", "i8"), ("members", "i4", 24))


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
        # The indexes can miss a person, so a small community is taken whole.
        if len(profiles.ids) <= _WHOLE:
            members = np.arange(len(profiles.ids), dtype=np.int32)
        indexes = self._lists, profiles.lexicon.entries, self.clusters
        named, votes = _gather(*indexes, members, profiles.persons, asker, *bag, topics)
        people, promise = _promise(profiles.persons, named, votes, asker, question.at / DAY)
        if question.audience:
            allowed = [
                profiles.may_see(profiles.ids[n], question.audience) for n in people.tolist()
            ]
            people, promise = people[allowed], promise[allowed]
        return _best(people, promise, _MEMBERS if question.audience else CANDIDATES)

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

    def note_groups(self, number: int, before: tuple[str, ...], now: tuple[str, ...]) -> None:
        has_helped = bool(self._profiles.persons[number]["helper"])
        for group in dict.fromkeys(group for group in now if group not in before):
            members = self._members.setdefault(group, OrderedDict())
            members[number] = None
            members.move_to_end(number, last=has_helped)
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
                    promote(self.clusters["members"][new], member)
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
        latest = dict.fromkeys(filter(None, islice(in_turn, _MEMBERS * len(groups))))
        return np.array(list(latest)[:_MEMBERS], np.int32)


@in_place
def _note_post(lists: Records, number: int) -> None:
    promote(lists[0].posted[:], number)


@in_place
def _volume(person: Record, day: float) -> float:
    volume: float = person.rates[AT_YEAR] * fade(day - person.day, YEAR)
    return volume


@in_place
def _note_answer(
    lists: Records, persons: Records, entries: Records, number: int, day: float, keys: Records
) -> None:
    promote(lists[0].answered[:], number)
    for n in range(len(keys)):
        place = find(entries, 0, len(entries), keys[n].key)
        if place >= 0:
            promote(entries[place].helpers[:], number)
    regulars = lists[0].regulars
    for regular in regulars:
        if regular == number:
            return
    weakest, least = -1, _volume(persons[number], day)
    for place in range(len(regulars)):
        volume = _volume(persons[regulars[place]], day)
        if volume < least:
            weakest, least = place, volume
    if weakest >= 0:
        regulars[weakest] = number


@in_place
def _join(clusters: Records, row: int, number: int, topics: NDArray[np.float32]) -> None:
    cluster = clusters[row]
    step = 0.03 if cluster.used else 1.0
    for n in range(TOPICS):
        cluster.centre[n] += step * (topics[n] - cluster.centre[n])
    for n in range(len(clusters)):
        cluster.used = max(cluster.used, clusters[n].used + (n != row))
    promote(cluster.members[:], number)


@in_place
def _vote(seen: Records, people: Records, votes: Records, listed: Records, vote: float) -> None:
    """Add a list's people to `people`, whose first item is their count."""
    for number in listed:
        if number:
            place = (number * 40503) & (_SEEN - 1)
            while seen[place] and people[seen[place]] != number:
                place = (place + 1) & (_SEEN - 1)
            if not seen[place]:
                people[0] += 1
                seen[place], people[people[0]] = people[0], number
            votes[seen[place]] += vote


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
    seen, people = np.zeros(_SEEN, np.int16), np.zeros(_SEEN // 2, np.int32)
    votes = np.zeros(_SEEN // 2, np.float32)
    _vote(seen, people, votes, lists[0].answered[:], 0.0)
    _vote(seen, people, votes, lists[0].regulars[:], 0.0)
    _vote(seen, people, votes, lists[0].posted[:], 0.0)
    _vote(seen, people, votes, members, 0.0)
    _vote(seen, people, votes, persons[asker].helped_by[:], 1.0)
    for n in range(len(keys)):
        place = find(entries, 0, len(entries), keys[n].key)
        if place >= 0:
            # Votes add up, so whoever answered a similar question gets many.
            vote = keys[n].weight * keys[n].rarity * (0.3 if n < tags else 0.2)
            _vote(seen, people, votes, entries[place].helpers[:], vote)
    nearest, most = 0, 0.0
    for row in range(len(clusters)):
        overlap = dot(clusters[row].centre[:], topics)
        if overlap > most:
            nearest, most = row, overlap
    _vote(seen, people, votes, clusters[nearest].members[:], 0.3)
    return people[1 : people[0] + 1], votes[1 : people[0] + 1]


@compiled
def _promise(
    persons: Records, named: NDArray[np.int32], votes: NDArray[np.float32], asker: int, day: float
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Those of the named who can be candidates, and how promising each looks at a glance."""
    people, promise, found = np.empty_like(named), np.empty_like(votes), 0
    for place in range(len(named)):
        person = persons[named[place]]
        if person.known and named[place] != asker:
            idle, fit = abs(day - person.day), 0.25 + votes[place]
            lately = person.rates[AT_WEEK] + 0.3 * person.rates[AT_COMMENTS] + 0.03
            activity = (lately + 0.05 * person.rates[AT_YEAR]) / (1 + idle / 7)
            activity += (0.3 if person.helper else 0.02) / (1 + 8 * idle)
            people[found], promise[found] = named[place], activity * fit * np.sqrt(fit)
            found += 1
    return people[:found], promise[:found]


@compiled
def _best(people: Records, promise: Records, count: int) -> NDArray[np.int32]:
    """The most promising, in the order given."""
    if len(people) <= count:
        return people.copy()
    least = np.partition(promise, len(people) - count)[len(people) - count]
    best, ties, found = np.empty(count, np.int32), count - np.sum(promise > least), 0
    for place in range(len(people)):
        if promise[place] > least or (ties and promise[place] == least):
            ties -= promise[place] == least
            best[found] = people[place]
            found += 1
    return best
