"""HER's network: a perceptron on features, and BiGRU attention on text. Needs only torch, numpy."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from askwho.shared.errors import AskwhoError

EMBEDDING = 32
_STATE = 16
_HIDDEN = 64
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
    count, rows, longest = len(features), max(1, *map(len, offsets)), max(1, *sentences)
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
    into_offsets[:, 0] = 0  # so that a question without candidates still has a softmax
    for question, (row, offset) in enumerate(zip(features, offsets, strict=True)):
        into_features[question, : len(row)], into_offsets[question, : len(row)] = row, offset
    into_sentences[np.arange(longest) < np.array(sentences)[:, None]] = np.arange(len(words))
    if device.type == "cpu":
        return Batch(*map(torch.from_numpy, arrays))
    return Batch(*parts(host.to(device, non_blocking=True), torch.float32, torch.int32))


class AttentiveGRU(nn.Module):
    """A bidirectional GRU, then a mean of its states weighted by attention.

    Unlike `nn.GRU`, it steps both directions at once and skips padding without packing.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        # By direction, then by gate: reset, update, new.
        self.input = nn.Linear(width, 2 * 3 * _STATE)
        self.recurrent = nn.Parameter(torch.zeros(2, 3 * _STATE, _STATE))
        self.latent = nn.Linear(_TEXT, _STATE)
        self.context = nn.Linear(_STATE, 1, bias=False)

    def forward(self, inputs: Tensor, present: Tensor) -> Tensor:
        """One vector for each sequence. What is not `present` is padding, and has no effect."""
        states, present = self.states(inputs, present), present.unsqueeze(2)
        scores = self.context(self.latent(states).tanh()).masked_fill(~present, -1e4)
        return torch.sum(scores.softmax(1) * present * states, 1)

    def states(self, inputs: Tensor, present: Tensor) -> Tensor:
        count, steps, _ = inputs.shape
        gates = self.input(inputs).view(count, steps, 2, 3, _STATE)
        # A wide open update gate carries the state across padding.
        gates[:, :, :, 1] += 30 * ~present[:, :, None, None]
        onward, backward = gates.permute(2, 1, 3, 4, 0).flatten(2, 3)
        gating, new = torch.split(torch.stack((onward, backward.flip(0)), 1), 2 * _STATE, 2)
        to_gating, to_new = torch.split(self.recurrent, 2 * _STATE, 1)
        state, states = gates.new_zeros(2, _STATE, count), []
        for step_gating, step_new in zip(gating, new, strict=True):
            reset, update = step_gating.baddbmm(to_gating, state).sigmoid_().chunk(2, 1)
            state = step_new.addcmul(reset, to_new.bmm(state)).tanh_().lerp(state, update)
            states.append(state)
        onward, backward = torch.stack(states, 1)
        return torch.cat((onward, backward.flip(0)), 1).permute(2, 0, 1).contiguous()


class TextEncoder(nn.Module):
    """Hierarchical attention: over the words of each sentence, then over the sentences."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.zeros(2, EMBEDDING))
        self.words, self.sentences = AttentiveGRU(EMBEDDING), AttentiveGRU(_TEXT)

    def embed(self, batch: Batch) -> Tensor:
        return nn.functional.embedding(batch.words, self.embedding)

    def forward(self, batch: Batch, embedded: Tensor) -> Tensor:
        if not len(embedded):
            return embedded.new_zeros(len(batch.sentences), _TEXT)
        sentences = self.words(embedded, batch.words > 0)
        text: Tensor = self.sentences(sentences[batch.sentences], batch.sentences >= 0)
        return text


class DenseEncoder(nn.Module):
    """A perceptron over standardised features."""

    centre: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.full((width,), 32.0))
        self.first = nn.Linear(width, _HIDDEN)
        self.head = nn.Linear(_HIDDEN, 1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        # Scaling the weights is the same as scaling the rows, and there are fewer.
        rows, weight = features.float().sub_(self.centre), self.first.weight / self.spread
        return nn.functional.silu(nn.functional.linear(rows, weight, self.first.bias))

    @torch.no_grad()
    def standardise(self, centre: Tensor, spread: Tensor) -> None:
        """Change the features' centre and spread, but not what is computed."""
        self.first.bias.add_(self.first.weight @ ((centre - self.centre) / self.spread))
        self.first.weight.mul_(spread / self.spread)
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
        self.meeting = nn.Linear(_TEXT, vector + _HIDDEN, bias=False)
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
        hidden = self.dense(batch.features[:, :, : self._width])
        return batch.offsets + self.dense.head(hidden).squeeze(2), hidden

    def by_text(self, batch: Batch, hidden: Tensor, embedded: Tensor | None = None) -> Tensor:
        text = self.text(batch, self.text.embed(batch) if embedded is None else embedded)
        return self.meet(self.meeting(text), batch, hidden)

    def meet(self, wanted: Tensor, batch: Batch, hidden: Tensor) -> Tensor:
        """How well each candidate matches the vector that the text asks for."""
        vectors = batch.features[:, :, self._width :].to(wanted.dtype).sub_(128)
        of_vector, of_hidden = torch.split(wanted.unsqueeze(1), [vectors.shape[2], _HIDDEN], 2)
        return ((of_vector / 32).bmm(vectors.mT) + (of_hidden / 4).bmm(hidden.mT)).squeeze(1)

    @torch.inference_mode()
    def infer(self, batch: Batch) -> Tensor:
        """Each question's softmax. On CUDA the layers run in bfloat16, and the sums in float32."""
        with torch.autocast("cuda", torch.bfloat16) if batch.features.is_cuda else nullcontext():
            return self.forward(batch).softmax(1)

    def weights(self) -> Weights:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def adopt(self, weights: Weights) -> None:
        """Take a copy of the weights, whose embedding may have another size."""
        embedding = self.text.embedding
        if embedding.shape != weights["text.embedding"].shape:
            embedding.data = embedding.new_empty(weights["text.embedding"].shape)
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA if there is one, and else the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise AskwhoError(f"device {name!r} was asked for, but torch finds no CUDA device")
    return torch.device(name)
