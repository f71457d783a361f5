"""The thesis's scikit-learn classifiers, which predict from TF-IDF whether a person answers."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble, linear_model, naive_bayes, svm
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from askwho.models.evaluation.baselines.fitted import NEGATIVES, FittedRanker, Rows, term_counts
from askwho.models.rankers.simple.base import Scores
from askwho.shared.contracts.facts import Answered, Asked, Document

WIDTH = 1 << 18
TERMS = 100
STOP_SHARE = 0.2
EXAMPLES = 8000
"""So many of the latest answers are learned from."""


class Classifier(FittedRanker):
    """Sees TF-IDF over the commonest terms, of the question and of what the person had answered."""

    @abstractmethod
    def _estimator(self) -> Any:
        """A scikit-learn classifier."""

    def _fit(self, answers: list[Answered], authors: Rows) -> None:
        counts = term_counts([answer.question for answer in answers], WIDTH)
        having = counts.sign().sum(axis=0)
        having[having > STOP_SHARE * len(answers)] = 1
        self._columns = np.argsort(-having, kind="stable")[:TERMS]
        self._tfidf = TfidfTransformer().fit(counts[:, self._columns])
        questions = self._vectors([answer.question for answer in answers])
        self._sums = np.zeros((authors.max() + 1, TERMS), np.float32)
        self._counts = np.zeros(len(self._sums), np.float32)
        random, examples = np.random.default_rng(self._seed), []
        known = np.maximum.accumulate(authors) + 1
        for index, (question, author) in enumerate(zip(questions, authors, strict=True)):
            # Each example sees the sums as they stood, or its own answer would give it away.
            if index >= len(answers) - EXAMPLES:
                people = np.append(author, random.integers(known[index], size=NEGATIVES))
                examples.append(self._features(question, people))
            self._sums[author] += question
            self._counts[author] += 1
        labels = np.tile([1] + [0] * NEGATIVES, len(examples))
        self._model = make_pipeline(StandardScaler(), self._estimator())
        self._model.fit(np.vstack(examples), labels)

    def _score(self, question: Asked, people: Rows) -> Scores:
        features = self._features(self._vectors([question.document])[0], people)
        return self._decide(features)

    def _decide(self, features: NDArray[np.float32]) -> Scores:
        return np.asarray(self._model.decision_function(features))

    def _vectors(self, documents: list[Document]) -> NDArray[np.float32]:
        counts = term_counts(documents, WIDTH)[:, self._columns]
        return np.asarray(self._tfidf.transform(counts).toarray(), np.float32)

    def _features(self, question: NDArray[np.float32], people: Rows) -> NDArray[np.float32]:
        counts = self._counts[people]
        means = self._sums[people] / np.maximum(counts, 1)[:, None]
        asked = np.broadcast_to(question, means.shape)
        return np.column_stack([asked, means, means @ question, np.log1p(counts)])


class NaiveBayes(Classifier):
    """Sees only the match and the count. Taken as independent, the terms would drown both."""

    def _features(self, question: NDArray[np.float32], people: Rows) -> NDArray[np.float32]:
        return super()._features(question, people)[:, 2 * TERMS :]

    def _estimator(self) -> Any:
        return naive_bayes.GaussianNB()

    def _decide(self, features: NDArray[np.float32]) -> Scores:
        # Its probabilities round to 0 and 1, and would tie.
        no, yes = self._model[-1].predict_joint_log_proba(self._model[0].transform(features)).T
        return np.asarray(yes - no)


class LogisticRegression(Classifier):
    def _estimator(self) -> Any:
        return linear_model.LogisticRegression(class_weight="balanced", max_iter=1000)


class RandomForest(Classifier):
    def _estimator(self) -> Any:
        return ensemble.RandomForestClassifier(50, min_samples_leaf=10, random_state=self._seed)

    def _decide(self, features: NDArray[np.float32]) -> Scores:
        return np.asarray(self._model.predict_proba(features)[:, 1])


class SVM(Classifier):
    """With a radial kernel, by Nyström's approximation: the exact one takes hours."""

    def _estimator(self) -> Any:
        kernel = Nystroem(n_components=min(int(self._counts.sum()), 300), random_state=self._seed)
        return make_pipeline(kernel, svm.LinearSVC(class_weight="balanced", dual=False))
