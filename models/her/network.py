"""HER's two encoders. This module needs only torch and numpy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

EMBEDDING = 32
_STATE = 16
_HIDDEN = (64, 32)
_TEXT = 2 * _STATE

Weights = dict[str, NDArray[Any]]


class Batch(NamedTuple):
    """Questions with their candidates, padded to the longest of each."""

    features: Tensor
    """Bytes, by question and candidate: the named features, then the person's vector."""
    offsets: Tensor
    """Added to the scores; -inf for padding."""
    words: Tensor
    """Rows of the embedding, by sentence and word. Row 0 is padding."""
    sentences: Tensor
    """Each question's rows of `words`; -1 for padding."""


def make_batch(
    features: Sequence[NDArray[np.uint8]],
    offsets: Sequence[NDArray[np.float32]],
    words: NDArray[np.int32],
    sentences: Sequence[int],
    device: torch.device,
) -> Batch:
    """Lay the questions out in one buffer, so that they reach the device in one transfer."""
    count, rows, longest = len(features), max(map(len, offsets)), max(*sentences, 1)
    ends = np.cumsum([4 * count * rows, 4 * words.size, 4 * count * longest]).tolist()
    size = ends[-1] + count * rows * features[0].shape[1]
    host = torch.empty(size, dtype=torch.uint8, pin_memory=device.type == "cuda")

    def parts(data: Any, floats: Any, integers: Any) -> tuple[Any, Any, Any, Any]:
        return (
            data[ends[2] :].reshape(count, rows, -1),
            data[: ends[0]].view(floats).reshape(count, rows),
            data[ends[0] : ends[1]].view(integers).reshape(words.shape),
            data[ends[1] : ends[2]].view(integers).reshape(count, longest),
        )

    into_features, into_offsets, into_words, into_sentences = arrays = parts(
        host.numpy(), np.float32, np.int32
    )
    into_offsets[:], into_words[:], into_sentences[:] = -np.inf, words, -1
    for question, (row, offset) in enumerate(zip(features, offsets, strict=True)):
        into_features[question, : len(row)], into_offsets[question, : len(row)] = row, offset
    into_sentences[np.arange(longest) < np.array(sentences)[:, None]] = np.arange(len(words))
    if device.type == "cpu":
        return Batch(*map(torch.from_numpy, arrays))
    return Batch(*parts(host.to(device, non_blocking=True), torch.float32, torch.int32))


class _Attention(nn.Module):
    """A weighted mean of states, by their likeness to a learned context vector."""

    def __init__(self) -> None:
        super().__init__()
        self.latent = nn.Linear(_TEXT, _STATE)
        self.context = nn.Linear(_STATE, 1, bias=False)

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        present = present.unsqueeze(2)
        scores = self.context(self.latent(states).tanh()).masked_fill(~present, -1e4)
        return (scores.softmax(1) * present * states).sum(1)


class TextEncoder(nn.Module):
    """Hierarchical attention: a BiGRU and attention over words, and again over sentences."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.zeros(2, EMBEDDING))
        self.words = nn.GRU(EMBEDDING, _STATE, batch_first=True, bidirectional=True)
        self.word_attention = _Attention()
        self.onward = nn.GRU(_TEXT, _STATE, batch_first=True)
        self.backward = nn.GRU(_TEXT, _STATE, batch_first=True)
        self.sentence_attention = _Attention()

    def embed(self, batch: Batch) -> Tensor:
        return nn.functional.embedding(batch.words, self.embedding, padding_idx=0)

    def forward(self, batch: Batch, embedded: Tensor) -> Tensor:
        if not len(embedded):
            return embedded.new_zeros(len(batch.sentences), _TEXT)
        sentences = self.word_attention(self.words(embedded)[0], batch.words > 0)
        places, present = batch.sentences, batch.sentences >= 0
        # Each question is reversed within its own length, so that padding always comes last
        # and its neighbours in the batch can't change its result.
        steps = torch.arange(places.shape[1], device=places.device)
        mirror = (present.sum(1, keepdim=True) - 1 - steps).clamp(min=0)
        onward = self.onward(sentences[places])[0]
        backward = self.backward(sentences[places.gather(1, mirror)])[0]
        backward = backward.gather(1, mirror.unsqueeze(2).expand_as(backward))
        text: Tensor = self.sentence_attention(torch.cat((onward, backward), 2), present)
        return text


class DenseEncoder(nn.Module):
    """A perceptron over standardised features."""

    centre: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.full((width,), 32.0))
        self.first = nn.Linear(width, _HIDDEN[0])
        self.second = nn.Linear(*_HIDDEN)
        self.head = nn.Linear(_HIDDEN[1], 1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        # Standardising the weights is the same as standardising the rows, and there are fewer.
        weight = self.first.weight / self.spread
        first = nn.functional.linear(features, weight, self.first.bias - weight @ self.centre)
        hidden: Tensor = self.second(first.relu_()).relu_()
        return hidden

    @torch.no_grad()
    def standardise(self, centre: Tensor, spread: Tensor) -> None:
        """Change the features' centre and spread, but not what is computed."""
        self.first.bias += self.first.weight @ ((centre - self.centre) / self.spread)
        self.first.weight *= spread / self.spread
        self.centre.copy_(centre)
        self.spread.copy_(spread)


class Network(nn.Module):
    """A correction to the offsets, which is zero until trained.

    The text vector meets a vector for each person: the one learned online from their answers,
    joined with the dense encoder's view of them.
    """

    def __init__(self, width: int, vector: int, seed: int) -> None:
        super().__init__()
        self._width = width
        # Layers draw from torch's global generator as they are made; none of that is kept.
        self.dense = DenseEncoder(width)
        self.text = TextEncoder()
        self.meeting = nn.Linear(_TEXT, vector + _HIDDEN[1], bias=False)
        generator = torch.Generator().manual_seed(seed)
        for name, parameter in self.named_parameters():
            bound = parameter.shape[-1] ** -0.5
            blank = parameter.dim() == 1 or name in ("dense.head.weight", "meeting.weight")
            nn.init.uniform_(parameter, -bound, bound, generator).detach().mul_(not blank)

    def forward(self, batch: Batch, embedded: Tensor | None = None) -> Tensor:
        """A score for each candidate. `embedded` is `text.embed(batch)`, if already made."""
        scores, hidden = self.by_features(batch)
        return scores + self.by_text(batch, hidden, embedded)

    def by_features(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The scores without the text, and the dense encoder's output."""
        hidden = self.dense(batch.features[:, :, : self._width].float())
        return batch.offsets + self.dense.head(hidden).squeeze(2), hidden

    def by_text(self, batch: Batch, hidden: Tensor, embedded: Tensor | None = None) -> Tensor:
        text = self.text(batch, self.text.embed(batch) if embedded is None else embedded)
        wanted = self.meeting(text).unsqueeze(2)
        vectors = batch.features[:, :, self._width :].to(wanted.dtype)
        split = vectors.shape[2]
        # The bytes hold the vectors plus a constant, which adds the same to every score.
        meeting = vectors.bmm(wanted[:, :split] / 32) + hidden.bmm(wanted[:, split:] / 4)
        return meeting.squeeze(2) - 4 * wanted[:, :split].sum(1)

    @torch.inference_mode()
    def infer(self, batch: Batch) -> Tensor:
        """The scores, in bfloat16 on CUDA apart from the offsets and the sum."""
        if not batch.features.is_cuda:
            return self.forward(batch)
        with torch.autocast("cuda", torch.bfloat16):
            return self.forward(batch).float()

    def weights(self) -> Weights:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def adopt(self, weights: Weights) -> None:
        """Take a copy of the weights, whose embedding may have another size."""
        embedding = self.text.embedding
        embedding.data = embedding.new_empty(weights["text.embedding"].shape)
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA if there is one, and else the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    return torch.device(name)
