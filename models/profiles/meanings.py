"""Term embeddings from co-occurrence: PMI, factorised, and aligned by Procrustes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.linalg import ArpackError, eigsh

from askwho.models.core.model import State
from askwho.models.numerics.arrays import Records, largest
from askwho.models.numerics.jit import compiled
from askwho.models.numerics.scalar import dot, f32
from askwho.models.profiles.lexicon import Bag

AXES = 32
_MAX_KEYS = 16384
_TAG_WEIGHT = 0.6
_TOLERANCE = 0.01  # of the eigenvalues
_COUNT_DECAY = 0.7  # of the counts, at each refit
_MIN_COUNT = 0.1


class Meanings(NamedTuple):
    """A vector for each of the commoner keys. It is replaced, never changed."""

    keys: NDArray[np.uint32] = np.zeros(0, np.uint32)
    """Sorted."""
    vectors: NDArray[np.float32] = np.zeros((0, AXES), np.float32)
    counts: NDArray[np.float32] = np.zeros(0, np.float32)
    """How many questions each vector was learned from. They decay at each refit."""

    @classmethod
    def load(cls, state: State) -> "Meanings":
        """From what `_asdict` gave."""
        return cls(*(state[name].copy() for name in cls._fields))

    def of(self, bag: Bag) -> NDArray[np.float32]:
        """A vector of length 1, or zeros if none of the keys is known."""
        return _meaning(self.keys, self.vectors, *bag)

    def refitted(self, bags: Sequence[Bag], seed: int) -> "Meanings":
        """These meanings, moved towards what the questions show.

        The new axes are rotated to match the present ones, so that the two can be averaged and
        people's leanings stay valid.
        """
        found = np.concatenate([bag.keys["key"] for bag in bags])
        keys, columns, counts = np.unique(found, return_inverse=True, return_counts=True)
        chosen = _commonest(counts * (counts > 1))
        if len(chosen) <= AXES:
            return self
        starts = np.cumsum([0, *(len(bag.keys) for bag in bags)])
        table = csr_array((np.ones(len(found), np.float32), columns, starts))[:, chosen]
        keys, seen = keys[chosen], counts[chosen].astype(np.float32)
        _, now, before = np.intersect1d(keys, self.keys, assume_unique=True, return_indices=True)
        try:
            vectors = _embedded(_pmi(table), seed)
        except ArpackError:  # as when no two keys share a question
            return self
        # What all posts share says nothing of any.
        vectors -= np.average(vectors, 0, seen * np.log1p(len(bags) / seen))
        left, _, right = np.linalg.svd((vectors[now].T * seen[now]) @ self.vectors[before])
        return self._joined(Meanings(keys, vectors @ left @ right, seen))

    def _joined(self, newer: "Meanings") -> "Meanings":
        """Each key's mean vector by its counts, so that rare keys gather evidence over time."""
        keys, indices = np.unique(np.concatenate((self.keys, newer.keys)), return_inverse=True)
        weights = np.concatenate((_COUNT_DECAY * self.counts, newer.counts))
        mixing = csr_array((weights, (indices, np.arange(len(indices)))))
        counts = mixing.sum(1)
        vectors = mixing @ np.concatenate((self.vectors, newer.vectors)) / counts[:, None]
        chosen = _commonest(counts)
        return Meanings(keys[chosen], vectors[chosen], counts[chosen])


def _commonest(counts: NDArray[Any]) -> NDArray[np.intp]:
    most = largest(counts, _MAX_KEYS)
    return most[counts[most] > _MIN_COUNT]


def _pmi(table: csr_array) -> csr_array:
    """For each two keys, log(1 + the posts that they share, over what independence would give)."""
    pairs = (table.T @ table).tocoo()
    totals = pairs.sum(1)
    # Flattened as in word2vec, or any meeting of two rare keys would count for most.
    expected = (totals[pairs.row] * totals[pairs.col]) ** 0.875 / (totals**0.75).sum()
    pairs.data = np.log1p(pairs.data / expected) * (pairs.row != pairs.col)
    return pairs.tocsr()


def _embedded(pmi: csr_array, seed: int) -> NDArray[np.float32]:
    """Rows of length 1 along the matrix's main eigenvectors."""
    values, axes = eigsh(pmi, AXES, tol=_TOLERANCE, rng=np.random.default_rng(seed))
    vectors = axes * np.sqrt(np.abs(values))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    return np.asarray(vectors, np.float32)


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
        index = np.searchsorted(known, keys[n].key)
        if index < len(known) and known[index] == keys[n].key:
            for axis in range(AXES):
                meaning[axis] += weights[n] * vectors[index, axis]
    length = np.sqrt(dot(meaning, meaning)) + f32(1e-12)
    for axis in range(AXES):
        meaning[axis] /= length
    return meaning
