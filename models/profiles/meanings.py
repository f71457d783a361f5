"""Latent semantic analysis: posts on one subject lie close, even if they share no word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from askwho.models.model import State
from askwho.models.profiles.lexicon import Bag
from askwho.models.profiles.quick import F, dot
from askwho.models.profiles.tables import Records, compiled

AXES = 32
_MOST_KEYS = 16384
_TAG_WEIGHT = 0.6
_ITERATIONS = 4


class Meanings(NamedTuple):
    """A vector for each of the commoner keys. It is replaced, never changed."""

    keys: NDArray[np.uint32] = np.zeros(0, np.uint32)
    """Sorted."""
    vectors: NDArray[np.float32] = np.zeros((0, AXES), np.float32)

    @classmethod
    def load(cls, state: State) -> "Meanings":
        """From what `_asdict` gave."""
        return cls(state["keys"].copy(), state["vectors"].copy())

    def of(self, bag: Bag) -> NDArray[np.float32]:
        """A vector of length 1, or zeros if none of the keys is known."""
        return _meaning(self.keys, self.vectors, *bag)

    def refitted(self, bags: Sequence[Bag], seed: int) -> "Meanings":
        """The main axes of these questions, turned to match the present ones.

        The turn keeps the vectors that answers were given earlier comparable with new ones.
        """
        found = np.concatenate([bag.keys["key"] for bag in bags])
        weights = np.concatenate([_weights(*bag) for bag in bags])
        keys, columns, counts = np.unique(found, return_inverse=True, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_KEYS]
        chosen = np.sort(commonest[counts[commonest] > 1])
        if len(chosen) <= AXES:
            return self
        starts = np.cumsum([0, *(len(bag.keys) for bag in bags)])
        table, keys = csr_array((weights, columns, starts))[:, chosen], keys[chosen]
        _, now, before = np.intersect1d(keys, self.keys, assume_unique=True, return_indices=True)
        axes = np.random.default_rng(seed).standard_normal((len(keys), AXES), np.float32) / 100
        axes[now] += self.vectors[before]
        for _ in range(_ITERATIONS):
            axes = np.linalg.qr(table.T @ (table @ axes)).Q
        left, _, right = np.linalg.svd(axes[now].T @ self.vectors[before])
        return Meanings(keys, np.ascontiguousarray(axes @ left @ right, np.float32))


@compiled
def _weights(keys: Records, tags: int) -> NDArray[np.float32]:
    weights = np.empty(len(keys), np.float32)
    for n in range(len(keys)):
        weights[n] = keys[n].weight * (_TAG_WEIGHT if n < tags else 1)
    return weights


@compiled
def _meaning(
    known: NDArray[np.uint32], vectors: NDArray[np.float32], keys: Records, tags: int
) -> NDArray[np.float32]:
    meaning, weights = np.zeros(AXES, np.float32), _weights(keys, tags)
    for n in range(len(keys)):
        place = np.searchsorted(known, keys[n].key)
        if place < len(known) and known[place] == keys[n].key:
            for axis in range(AXES):
                meaning[axis] += weights[n] * vectors[place, axis]
    length = np.sqrt(dot(meaning, meaning)) + F(1e-12)
    for axis in range(AXES):
        meaning[axis] /= length
    return meaning
