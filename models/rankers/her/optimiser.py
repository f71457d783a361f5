"""torch's Adam over one flat vector of weights, with its moments in a form for snapshots.

It calls the functional `adam`, because making a `torch.optim.Adam` imports torch's compiler, at a
second and 150 MB to every scorer.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from askwho.models.core.model import State


class Optimiser:
    """Makes the parameters views of one vector, `weights`, and steps that."""

    def __init__(self, parameters: Iterable[nn.Parameter], rate: float) -> None:
        self._parameters, self._rate = list(parameters), rate
        self.weights = flatten(self._parameters)
        self._state = {
            "exp_avg": torch.zeros_like(self.weights),
            "exp_avg_sq": torch.zeros_like(self.weights),
            "step": torch.zeros(()),
        }

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self._parameters)
        adam(
            params=[self.weights],
            grads=[torch.cat([gradient.reshape(-1) for gradient in gradients])],
            exp_avgs=[self._state["exp_avg"]],
            exp_avg_sqs=[self._state["exp_avg_sq"]],
            max_exp_avg_sqs=[],
            state_steps=[self._state["step"]],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self._rate,
            weight_decay=0,
            eps=1e-7,
            maximize=False,
        )

    def decay(self, towards: Tensor, strength: float) -> None:
        """Decoupled weight decay, towards given weights instead of zero."""
        self.weights.lerp_(towards, self._rate * strength)

    def save(self) -> State:
        return {name: value.numpy().copy() for name, value in self._state.items()}

    def load(self, state: State) -> None:
        self._state = {name: torch.tensor(value) for name, value in state.items()}


def flatten(parameters: Iterable[nn.Parameter]) -> Tensor:
    """One vector, of which the parameters become views."""
    parameters = list(parameters)
    weights = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(weights, parameters)
    return weights
