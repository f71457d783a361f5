"""The thesis's factorisation and neural baselines, which share one training loop.

The thesis gives each question a vector of its own, which a new question can't have. Here a
question is the mean of its tags' and words' vectors. The networks are small, and stay on the CPU.
"""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from askwho.models.evaluation.baselines.fitted import NEGATIVES, FittedRanker, Rows
from askwho.models.rankers.simple.base import Scores
from askwho.shared.contracts.facts import Answered, Asked, Document
from askwho.shared.text import term

WIDTH = 16
BUCKETS = 1 << 14
TAGS, WORDS = 5, 32
FIELDS = 3
EPOCHS = 4
BATCHES = 64
"""In each epoch, however long the history."""
LEARNING_RATE = 0.01


class FieldEmbeddings(nn.Module):
    """Vectors for the person, the tags and the words: (questions, people, `FIELDS`, `WIDTH`)."""

    def __init__(self, people: int) -> None:
        super().__init__()
        self.people = nn.Embedding(people, WIDTH)
        self.terms = nn.EmbeddingBag(BUCKETS, WIDTH, padding_idx=0)
        for table in (self.people, self.terms):
            nn.init.normal_(table.weight, std=0.01)

    def forward(self, questions: Tensor, people: Tensor) -> Tensor:
        persons = self.people(people)
        bags = (self.terms(part)[:, None] for part in (questions[:, :TAGS], questions[:, TAGS:]))
        return torch.stack([persons, *(bag.expand_as(persons) for bag in bags)], 2)


class Product(nn.Module):
    """Matrix factorisation: the dot product of person and question, plus the person's bias."""

    def __init__(self, people: int) -> None:
        super().__init__()
        self.fields, self.bias = FieldEmbeddings(people), nn.Parameter(torch.zeros(people))

    def forward(self, questions: Tensor, people: Tensor) -> Tensor:
        person, question = _sides(self.fields(questions, people))
        return (person * question).sum(2) + self.bias[people]


class WeightedProduct(Product):
    """GMF learns a weight for each factor."""

    def __init__(self, people: int) -> None:
        super().__init__(people)
        self.weights = nn.Parameter(torch.ones(WIDTH))

    def forward(self, questions: Tensor, people: Tensor) -> Tensor:
        person, question = _sides(self.fields(questions, people))
        return (person * question) @ self.weights + self.bias[people]


class Perceptron(nn.Module):
    def __init__(self, people: int) -> None:
        super().__init__()
        self.fields, self.tower = FieldEmbeddings(people), _tower(2 * WIDTH)

    def forward(self, questions: Tensor, people: Tensor) -> Tensor:
        scores: Tensor = self.tower(torch.cat(_sides(self.fields(questions, people)), 2))
        return scores


class Fusion(nn.Module):
    """NeuMF: GMF and a perceptron, each with vectors of its own, meet in the last layer."""

    def __init__(self, people: int) -> None:
        super().__init__()
        self.product, self.perceptron = WeightedProduct(people), Perceptron(people)

    def forward(self, questions: Tensor, people: Tensor) -> Tensor:
        scores: Tensor = self.product(questions, people) + self.perceptron(questions, people)
        return scores


class DeepMachine(Product):
    """DeepFM: a factorisation machine and a perceptron over the same fields."""

    def __init__(self, people: int) -> None:
        super().__init__(people)
        self.tower = _tower(FIELDS * WIDTH)

    def forward(self, questions: Tensor, people: Tensor) -> Tensor:
        fields = self.fields(questions, people)
        scores: Tensor = self.bias[people] + _pairs(fields).sum(2) + self.tower(fields.flatten(2))
        return scores


class ProductLayer(nn.Module):
    """PNN: a perceptron over the fields and their inner products."""

    def __init__(self, people: int) -> None:
        super().__init__()
        self.fields, self.tower = FieldEmbeddings(people), _tower(FIELDS * WIDTH + FIELDS)

    def forward(self, questions: Tensor, people: Tensor) -> Tensor:
        fields = self.fields(questions, people)
        scores: Tensor = self.tower(torch.cat([fields.flatten(2), _pairs(fields)], 2))
        return scores


class Neural(FittedRanker):
    """Trains its network by binary cross-entropy against random people, with Adam."""

    network: type[nn.Module]

    def _fit(self, answers: list[Answered], authors: Rows) -> None:
        questions = _encode([answer.question for answer in answers])
        positives, people = torch.from_numpy(authors)[:, None], int(authors.max()) + 1
        labels = torch.tensor([1.0] + [0.0] * NEGATIVES)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._seed)
            self._network = self.network(people)
            adam = torch.optim.Adam(self._network.parameters(), LEARNING_RATE, fused=True)
            for _ in range(EPOCHS):
                for batch in torch.randperm(len(answers)).chunk(BATCHES):
                    negatives = torch.randint(people, (len(batch), NEGATIVES))
                    drawn = torch.cat([positives[batch], negatives], 1)
                    scores = self._network(questions[batch], drawn)
                    loss = binary_cross_entropy_with_logits(scores, labels.expand_as(scores))
                    adam.zero_grad()
                    torch.autograd.backward(loss)
                    adam.step()

    def _score(self, question: Asked, people: Rows) -> Scores:
        with torch.inference_mode():
            scores = self._network(_encode([question.document]), torch.from_numpy(people)[None])
        return np.asarray(scores[0].numpy())


class MF(Neural):
    network = Product


class GMF(Neural):
    network = WeightedProduct


class MLP(Neural):
    network = Perceptron


class NeuMF(Neural):
    network = Fusion


class DeepFM(Neural):
    network = DeepMachine


class PNN(Neural):
    network = ProductLayer


def _encode(documents: list[Document]) -> Tensor:
    """Each question's first tags and words, as buckets; 0 is padding."""
    rows = np.zeros((len(documents), TAGS + WORDS), np.int64)
    for row, document in zip(rows, documents, strict=True):
        tags, words = [term(tag) for tag in document.tags[:TAGS]], document.terms[:WORDS]
        row[: len(tags)], row[TAGS : TAGS + len(words)] = tags, words
    return torch.from_numpy(rows % BUCKETS)


def _sides(fields: Tensor) -> tuple[Tensor, Tensor]:
    """The person's vector and the question's."""
    return fields[:, :, 0], fields[:, :, 1:].sum(2)


def _pairs(fields: Tensor) -> Tensor:
    """The inner product of each two fields. With three, rolling by one meets every pair."""
    return (fields * fields.roll(1, 2)).sum(3)


def _tower(inputs: int) -> nn.Sequential:
    """Three hidden layers, each half the last, and a score."""
    sizes = pairwise((inputs, 4 * WIDTH, 2 * WIDTH, WIDTH))
    hidden = (layer for size in sizes for layer in (nn.Linear(*size), nn.ReLU()))
    return nn.Sequential(*hidden, nn.Linear(WIDTH, 1), nn.Flatten(1))
