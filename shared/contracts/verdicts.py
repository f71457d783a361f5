"""What the notifier records of the people whom it considered for one wave."""

from msgspec import Struct


class Verdicts(Struct, frozen=True, rename={"probabilities": "chances"}):
    """Who was considered for one wave. It answers "why not?", and sets later days' prices."""

    users: list[str]
    probabilities: list[float]
    refusals: dict[str, str]
    """The rule that kept each out, as far down the ranking as the notifier had to look."""
    gains: dict[str, float] | None
    """How much more each was worth than the best person left out. None in a fallback wave."""
    owed: float
    """The places that were then owed to newcomers."""
