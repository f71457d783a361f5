"""The words that the text encoder knows, and word2vec to start their embeddings."""

from collections.abc import Sequence

import numpy as np
from gensim.models import Word2Vec
from numpy.typing import NDArray

from askwho.models.numerics.arrays import largest

_MAX_WORDS = 8192
_MIN_COUNT = 4
_MAX_READ = 400_000
_PADDING, _UNKNOWN, _KNOWN = range(3)


def rows_of(vocabulary: NDArray[np.uint32], words: NDArray[np.uint32]) -> NDArray[np.int32]:
    """Each term's row of the embedding. `vocabulary` is sorted; the term 0 is padding."""
    rows = np.where(words == 0, _PADDING, _UNKNOWN).astype(np.int32)
    if len(vocabulary):
        indices = np.minimum(vocabulary.searchsorted(words), len(vocabulary) - 1)
        np.copyto(rows, indices + _KNOWN, where=vocabulary[indices] == words)
    return rows


def refit(
    vocabulary: NDArray[np.uint32],
    embedding: NDArray[np.float32],
    questions: Sequence[NDArray[np.uint32]],
    seed: int,
) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """A vocabulary for these questions, and its embedding, in which known words train on."""
    texts = [words[words != 0] for words in questions]
    terms, counts = np.unique(np.concatenate(texts), return_counts=True)
    commonest = largest(counts, _MAX_WORDS)
    chosen = commonest[counts[commonest] >= _MIN_COUNT]
    if len(chosen) < 2:
        return vocabulary, embedding
    terms, counts = terms[chosen], counts[chosen]
    names = list(map(str, terms.tolist()))
    model = Word2Vec(vector_size=embedding.shape[1], min_count=1, workers=1, seed=seed % 2**32)
    model.build_vocab_from_freq(dict(zip(names, counts.tolist(), strict=True)))
    indices, before = (
        np.array([model.wv.get_index(name) for name in names]),
        rows_of(vocabulary, terms),
    )
    model.wv.vectors[indices[before >= _KNOWN]] = embedding[before[before >= _KNOWN]]
    corpus, read = [], 0
    for text in reversed(texts):
        corpus.append(list(map(str, text.tolist())))
        if (read := read + len(text)) > _MAX_READ:
            break
    model.train(corpus, total_examples=len(corpus), epochs=min(max(_MAX_READ // read, 1), 10))
    return terms, np.concatenate((embedding[:_KNOWN], model.wv.vectors[indices]))
