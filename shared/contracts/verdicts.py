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

    def without(self, user_id: str) -> "Verdicts":
        kept = [place for place, user in enumerate(self.users) if user != user_id]
        return Verdicts(
            [self.users[place] for place in kept],
            [self.probabilities[place] for place in kept],
            {user: rule for user, rule in self.refusals.items() if user != user_id},
            self.gains and {user: gain for user, gain in self.gains.items() if user != user_id},
            self.owed,
        )
