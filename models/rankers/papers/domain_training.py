"""Background training for `domains`: word2vec, k-means over the words, and NMF of the votes."""

from collections import Counter

import numpy as np
from gensim.models import Word2Vec
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans, vq
from scipy.sparse import csr_array
from sklearn.cluster import kmeans_plusplus
from sklearn.decomposition import NMF
from sklearn.metrics import silhouette_score

from askwho.models.core.model import State
from askwho.models.rankers.simple.archive import Terms

WIDTH = 48
VOCABULARY = 5000
MIN_QUESTIONS = 2
STOP_SHARE = 0.15
"""A word in a larger share of the questions is a stop word, whatever the language."""
TRAINING_WORDS = 300_000
"""About how many words one training reads, by going over a small archive more often."""
DOMAIN_COUNTS = (4, 8, 16, 32)
FACTORS = 16
ALPHA, RHO = 0.05, 0.5
"""The elastic net's strength, and its share of L1."""

Floats = NDArray[np.float32]


def nothing_learned() -> State:
    return {
        "words": np.empty(0, np.uint32),
        "vectors": np.empty((0, WIDTH), np.float32),
        "centres": np.zeros((1, WIDTH), np.float32),
        "serials": np.empty(0, np.int64),
        "question_factors": np.empty((0, FACTORS), np.float32),
        "numbers": np.empty(0, np.int64),
        "person_factors": np.empty((0, FACTORS), np.float32),
    }


def learn(questions: list[Terms], votes: list[tuple[int, int, float]], seed: int) -> State:
    """Learn afresh. Each of `votes` is a question's serial, a person's number and a rating."""
    learned = nothing_learned()
    having = Counter(word for terms in questions for word in set(terms.tolist()))
    most = STOP_SHARE * len(questions)
    useful = [word for word, count in having.most_common() if MIN_QUESTIONS <= count <= most]
    # With a handful of tags and no text, the common words are all that there is.
    words = sorted(useful[:VOCABULARY] if len(useful) > DOMAIN_COUNTS[-1] else having)[:VOCABULARY]
    if words:
        vectors = _word_vectors(questions, words, seed)
        learned |= {"words": np.array(words, np.uint32), "vectors": vectors}
        learned["centres"] = _domains(vectors, seed)
    return learned | _factorise(votes, seed) if votes else learned


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, np.float32(1e-12)))


def _word_vectors(questions: list[Terms], words: list[int], seed: int) -> Floats:
    names = {word: str(word) for word in words}
    texts = [[names[word] for word in terms.tolist() if word in names] for terms in questions]
    epochs = min(max(TRAINING_WORDS // sum(map(len, texts)), 2), 20)
    # A second worker would make the result depend on timing.
    model = Word2Vec(
        texts, vector_size=WIDTH, sg=1, min_count=1, sample=0, epochs=epochs, workers=1, seed=seed
    )
    vectors = model.wv[list(names.values())]
    return unit(vectors - vectors.mean(axis=0))


def _domains(vectors: Floats, seed: int) -> Floats:
    """The centres of the clusters of words, for the k with the best silhouette."""
    sample = np.random.default_rng(seed).permutation(vectors)[:1500]
    counts = [k for k in DOMAIN_COUNTS if 8 * k <= len(sample)]
    fits = [kmeans(sample, kmeans_plusplus(sample, k, random_state=seed)[0])[0] for k in counts]
    if not fits:
        return np.zeros((1, WIDTH), np.float32)
    return unit(max(fits, key=lambda centres: silhouette_score(sample, vq(sample, centres)[0])))


def _factorise(votes: list[tuple[int, int, float]], seed: int) -> State:
    all_serials, all_numbers, ratings = zip(*votes, strict=True)
    serials, rows = np.unique(all_serials, return_inverse=True)
    numbers, columns = np.unique(all_numbers, return_inverse=True)
    # scikit-learn multiplies each penalty by the length of the other side.
    model = NMF(
        FACTORS,
        init="random",
        solver="mu",
        tol=0,
        max_iter=60,
        alpha_W=ALPHA / len(numbers),
        alpha_H=ALPHA / len(serials),
        l1_ratio=RHO,
        random_state=seed,
    )
    factors = model.fit_transform(csr_array((np.array(ratings, np.float32), (rows, columns))))
    return {
        "serials": serials,
        "question_factors": factors,
        "numbers": numbers,
        "person_factors": np.ascontiguousarray(model.components_.T),
    }
