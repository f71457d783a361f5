"""Gives facts to a model, turning each `Forgotten` into a call that names the person."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from askwho.models.core.model import Model
from askwho.shared.contracts.facts import Fact, Forgotten

Out = TypeVar("Out")


def feed(
    model: Model[Out], facts: Sequence[Fact], digest: Callable[[str], bytes] = str.encode
) -> list[Out]:
    """The model's results for these facts.

    `digest` is how their `Forgotten` facts name people. `replay.profile` names them plainly.
    """
    results: list[Out] = []
    start = 0
    for index, fact in enumerate(facts):
        if isinstance(fact, Forgotten):
            results += model.apply(facts[start:index])
            start = index + 1
            for user_id in [user for user in model.people() if digest(user) == fact.digest]:
                model.forget(user_id)
    return results + model.apply(facts[start:])
