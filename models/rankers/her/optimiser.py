"""Adam. torch's own would import its compiler, at seconds and 200 MB to every scorer."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from askwho.models.core.model import State

_MOMENTUM, _MEMORY = 0.9, 0.999


class Adam:
    """Makes the parameters views of one vector, `weights`, and steps that."""

    def __init__(self, parameters: Iterable[nn.Parameter], rate: float) -> None:
        self._parameters, self._rate = list(parameters), rate
        self.weights = joined(self._parameters)
        self._mean, self._square = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self._steps = 0

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self._parameters)
        gradient = torch.cat([each.reshape(-1) for each in gradients])
        self._steps += 1
        self._mean.lerp_(gradient, 1 - _MOMENTUM)
        self._square.lerp_(gradient.square_(), 1 - _MEMORY)
        scale = (self._square / (1 - _MEMORY**self._steps)).add_(1e-14).sqrt_()
        self.weights.addcdiv_(self._mean, scale, value=-self._rate / (1 - _MOMENTUM**self._steps))

    def decay(self, towards: Tensor, strength: float) -> None:
        self.weights.lerp_(towards, self._rate * strength)

    def save(self) -> State:
        mean, square = self._mean.numpy().copy(), self._square.numpy().copy()
        return {"mean": mean, "square": square, "steps": self._steps}

    def load(self, state: State) -> None:
        self._mean, self._square = torch.tensor(state["mean"]), torch.tensor(state["square"])
        self._steps = state["steps"]


def joined(parameters: Iterable[nn.Parameter]) -> Tensor:
    """One vector, of which the parameters become views."""
    parameters = list(parameters)
    weights = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(weights, parameters)
    return weights
