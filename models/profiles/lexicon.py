"""Document frequencies of a community's tags and terms, and TF-IDF bags of words.

A key is the hash of a tag or of a term.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from askwho.models.core.model import State
from askwho.models.numerics.arrays import Records, packed, record, unpacked
from askwho.models.numerics.hash_table import LARGE, find, slot_for
from askwho.models.numerics.jit import compiled
from askwho.shared.contracts.facts import Document
from askwho.shared.text import term

MAX_TAGS = 32
MAX_TERMS = 32
VECTOR = 32
_MAX_KEYS = 1 << 17
_TAG_SALT = 0x7F4A7C15
# Counts halve each time they reach this many questions, so they follow the community's drift.
_MEMORY = 1 << 14

ENTRY = record(
    ("key", "u4"),
    ("weight", "f4"),  # questions that have it
    ("answerers", "i4", 12),  # who last answered one, the latest first
    ("vector", "f4", VECTOR),
    ("grad_sq_sum", "f4"),  # the vector's squared gradients so far
)
KEY = record(
    ("key", "u4"),
    ("share", "f4"),  # of questions that have it
    ("idf", "f4"),  # inverse document frequency
    ("weight", "f4"),  # TF-IDF, of length 1 over a post's tags and again over its terms
)

# IDF discounts the stop words of any language in time; a new English forum needn't wait for that.
_ENGLISH_STOP_WORDS = """a about after all also am an and any are as at be because been but by can
could did do does for from get had has have hello hi how i if in into is it its just like m me my no
not of on one or our please s should so some t than thank thanks that the their them then there
these they this to up use using want was way we were what when where which while who why will with
would you your"""
_STOP_TERMS = np.sort(np.array([term(word) for word in _ENGLISH_STOP_WORDS.split()], np.uint32))


class Bag(NamedTuple):
    """A post's tags in their order, then its heaviest terms."""

    keys: Records
    tags: int


_EMPTY = Bag(np.zeros(0, KEY), 0)


@lru_cache(maxsize=1 << 12)
def tag_keys(tags: tuple[str, ...]) -> NDArray[np.uint32]:
    """Each tag's key, which differs from that of the same word in a text. No key is 0."""
    return np.array([term(tag) ^ _TAG_SALT or 1 for tag in tags[:MAX_TAGS]], np.uint32)


class Lexicon:
    """How common each key is. Past a fixed size, new keys push out rare ones."""

    def __init__(self) -> None:
        self.entries: Records = np.zeros(256, ENTRY)
        self.questions = 0
        self._filled = 0

    def bag(self, document: Document) -> Bag:
        if not document.packed_terms and not document.tags:
            return _EMPTY
        tags = tag_keys(document.tags)
        terms, title = document.terms, document.title_length
        return Bag(_weigh(self.entries, self.questions, tags, terms, title), len(tags))

    def count(self, document: Document) -> None:
        """Note one more question."""
        tags, terms = tag_keys(document.tags), document.terms
        keys = self._filled + len(tags) + len(terms)
        while len(self.entries) < min((1.5 if keys < LARGE / 2 else 2) * keys, _MAX_KEYS):
            self.entries = _rehashed(self.entries, np.zeros(2 * len(self.entries), ENTRY))
        self._filled += _count(self.entries, tags, terms)
        self.questions += 1
        if self.questions == _MEMORY:
            self.questions //= 2
            self.entries["weight"] /= 2

    def save(self) -> State:
        entries = packed(self.entries).copy()
        return {"entries": entries, "questions": self.questions, "filled": self._filled}

    def load(self, state: State) -> None:
        self.entries = unpacked(state["entries"], ENTRY)
        self.questions, self._filled = state["questions"], state["filled"]


@compiled
def _distinct(terms: NDArray[np.uint32], title: int) -> tuple[Records, Records]:
    """Each term but stop words, once, with how often it occurs. A title's terms count thrice."""
    indices = np.zeros(1 + 4 * len(terms), np.int32)
    keys, counts = np.empty(len(terms), np.uint32), np.zeros(len(terms), np.float32)
    found = 0
    for position in range(len(terms)):
        key = terms[position]
        is_stop = key == 0
        for other in _STOP_TERMS:
            is_stop |= key == other
        if is_stop:
            continue
        index = key % len(indices)
        while indices[index] and keys[indices[index] - 1] != key:
            index = (index + 1) % len(indices)
        if not indices[index]:
            keys[found] = key
            found += 1
            indices[index] = found
        counts[indices[index] - 1] += 3 if position < title else 1
    return keys[:found], counts[:found]


@compiled
def _weigh(
    entries: Records, questions: int, tags: NDArray[np.uint32], terms: Records, title: int
) -> Records:
    words, counts = _distinct(terms, title)
    keys = np.empty(len(tags) + len(words), KEY)
    for n in range(len(keys)):
        is_tag = n < len(tags)
        key = tags[n] if is_tag else words[n - len(tags)]
        index = find(entries, 0, len(entries), key)
        seen = entries[index].weight if index >= 0 else 0.0
        share = (seen + 1) / (questions + 3)
        idf = -math.log(share)
        weight = idf if is_tag else idf * (1 + math.log(counts[n - len(tags)]))
        # Terms are sorted as they come, the heaviest first.
        while n > len(tags) and keys[n - 1].weight < weight:
            keys[n] = keys[n - 1]
            n -= 1
        keys[n].key, keys[n].share, keys[n].idf, keys[n].weight = key, share, idf, weight
    keys = keys[: len(tags) + MAX_TERMS]
    for start, stop in ((0, len(tags)), (len(tags), len(keys))):
        length = 0.0
        for n in range(start, stop):
            length += keys[n].weight ** 2
        for n in range(start, stop):
            keys[n].weight /= math.sqrt(length)
    return keys


@compiled
def _count(entries: Records, tags: NDArray[np.uint32], terms: Records) -> int:
    """Returns how many empty rows it filled."""
    words, _ = _distinct(terms, len(terms))
    filled = 0
    for n in range(len(tags) + len(words)):
        key = tags[n] if n < len(tags) else words[n - len(tags)]
        entry = entries[slot_for(entries, 0, len(entries), key)]
        if entry.key != key:
            filled += entry.key == 0
            entry.key, entry.weight, entry.grad_sq_sum = key, 0, 0
            entry.answerers[:] = 0
            entry.vector[:] = 0
        entry.weight += 1
    return filled


@compiled
def _rehashed(entries: Records, larger: Records) -> Records:
    for n in range(len(entries)):
        if entries[n].key:
            larger[slot_for(larger, 0, len(larger), entries[n].key)] = entries[n]
    return larger
