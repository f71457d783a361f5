"""What a ranker says of a question, before the notifier's rules."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

DEPTH = 100

EVIDENCE = np.dtype(
    [
        ("probability", "<f4"),  # that this person answers, given that someone does
        ("answers", "<u4"),  # how many they have given
        ("accepted", "<u4"),  # how many of those were accepted
        ("idle", "<f4"),  # seconds from their last post to the question; inf if they have none
        ("shared_tags", "<u4"),  # bit n: they answered a public question with the nth tag
        ("similar", "<i2", (2,)),  # places in `Ranking.cited`, the most similar first; -1 for none
    ]
)


class Ranking(Struct, array_like=True, frozen=True):
    """Up to `DEPTH` people, the best first and never the asker, with what speaks for each."""

    question_id: str
    users: list[str]
    packed_evidence: bytes
    cited: list[str]
    """Ids of public questions that these people answered and that resemble this one."""
    tags: tuple[str, ...] = ()
    """The question's tags as ranked, which `shared_tags` refers to."""

    @property
    def evidence(self) -> NDArray[np.void]:
        """One `EVIDENCE` row for each of `users`."""
        return np.frombuffer(self.packed_evidence, EVIDENCE)

    def without(self, user_ids: set[str]) -> "Ranking":
        kept = [place for place, user in enumerate(self.users) if user not in user_ids]
        users = [self.users[place] for place in kept]
        return Ranking(
            self.question_id, users, self.evidence[kept].tobytes(), self.cited, self.tags
        )
