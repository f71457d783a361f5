"""The records that askwho publishes."""

import uuid
from collections.abc import Container
from datetime import datetime
from typing import Literal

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
    "erased",
]
ReasonKind = Literal[
    "similar_answer", "shared_tags", "recent_activity", "newcomer", "interests", "fallback"
]

_NAMESPACE = uuid.UUID("6a1f4f0e-5b0c-4d58-9a53-0c6f3b1de2a7")


class Reason(Struct, frozen=True, omit_defaults=True):
    """Something true that speaks for an expert. It draws on public posts only."""

    kind: ReasonKind
    text: str
    question_id: str | None = None


class Expert(Struct, frozen=True):
    """`score` is the estimated chance that this person answers, given that someone does."""

    user_id: str
    score: float
    reasons: list[Reason]


class Recommendation(Struct, frozen=True, omit_defaults=True):
    """Who is invited to a question in one wave. If nobody is, `status` says why."""

    recommendation_id: str
    community: str
    question_id: str
    wave: int
    created_at: datetime
    status: Status
    model: str
    experts: list[Expert]
    shadow: bool = False
    """Decided in shadow mode: recorded, and delivered to nobody."""

    def without(self, cited: Container[str], user_id: str | None = None) -> "Recommendation":
        """The record less the reasons that cite some questions, and less one person."""
        experts = [
            replace(
                expert, reasons=[r for r in expert.reasons if (r.question_id or "") not in cited]
            )
            for expert in self.experts
            if expert.user_id != user_id
        ]
        status = "erased" if self.experts and not experts else self.status
        return replace(self, experts=experts, status=status)


def recommendation_id(community: str, question_id: str, wave: int) -> str:
    """The same id for the same community, question and wave, wherever it is made."""
    return str(uuid.uuid5(_NAMESPACE, msgspec.json.encode([community, question_id, wave]).decode()))


decode_recommendation = msgspec.json.Decoder(Recommendation).decode
