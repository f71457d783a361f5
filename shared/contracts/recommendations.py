"""The records that askwho publishes."""

import uuid
from collections.abc import Container
from datetime import datetime
from typing import Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

Status = Literal[
    "routed",
    "no_candidates",
    "all_busy",
    "answered",
    "closed",
    "deleted",
    "too_old",
    "asker_limit",
    "holdout",
    "paused",
    "withdrawn",
    "erased",
]
InvitationState = Literal["shadow", "queued", "delivered", "refused", "withdrawn", "expired"]
UNDELIVERED: tuple[InvitationState, ...] = ("refused", "withdrawn", "expired")
"""The states of an invitation that ended without reaching anyone."""
ReasonKind = Literal[
    "similar_answer", "shared_tags", "recent_activity", "newcomer", "interests", "fallback"
]

_NAMESPACE = uuid.UUID("6a1f4f0e-5b0c-4d58-9a53-0c6f3b1de2a7")


class Reason(Struct, frozen=True, omit_defaults=True):
    """Something true that speaks for an expert. It draws on public posts only."""

    kind: ReasonKind
    text: str
    question_id: str | None = None


class Expert(Struct, frozen=True, omit_defaults=True):
    """`score` is the estimated probability that this person answers, given that someone does.

    `state` is given only if their invitation ended without reaching them.
    """

    user_id: str
    score: float
    reasons: list[Reason]
    state: InvitationState | None = None


class _Record(Struct, frozen=True, omit_defaults=True):
    recommendation_id: str
    community: str
    question_id: str
    wave: int
    created_at: datetime
    status: Status
    model: str


class Recommendation(_Record, frozen=True):
    """Who is invited to a question in one wave. If nobody is, `status` says why."""

    experts: list[Expert]
    shadow: bool = False
    """Decided in shadow mode: recorded, and delivered to nobody."""


class StoredReason(Struct, frozen=True, omit_defaults=True):
    """A reason that refers to posts by id and to tags by hash, and holds none of their text."""

    kind: ReasonKind
    text: str = ""
    question_id: str | None = None
    tag_terms: tuple[int, ...] = ()


class StoredExpert(Struct, frozen=True):
    user_id: str
    score: float
    reasons: list[StoredReason]


class StoredRecommendation(_Record, frozen=True):
    """What the ledger keeps. `state/visibility.py` words it each time that it is shown or sent."""

    experts: list[StoredExpert]
    shadow: bool = False

    def without(self, user_ids: Container[str], status: Status) -> Self:
        """The record less some people, with this `status` if that leaves nobody."""
        experts = [expert for expert in self.experts if expert.user_id not in user_ids]
        emptied = self.experts and not experts
        return replace(self, experts=experts, status=status if emptied else self.status)


def recommendation_id(community: str, question_id: str, wave: int) -> str:
    """The same id for the same community, question and wave, wherever it is made."""
    return str(uuid.uuid5(_NAMESPACE, msgspec.json.encode([community, question_id, wave]).decode()))


decode_recommendation = msgspec.json.Decoder(Recommendation).decode
