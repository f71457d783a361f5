"""The rules for which questions are routed and who may be invited."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from askwho.shared.contracts.recommendations import Status
from askwho.shared.state.roster import Roster
from askwho.shared.state.threads import Thread

Refusal = Literal[
    "asker",
    "bot",
    "suspended",
    "opted_out",
    "away",
    "outside_audience",
    "declined",
    "in_thread",
    "already_invited",
    "dormant",
    "daily_limit",
]

EXPLANATIONS: dict[str, str] = {
    "asker": "They asked the question.",
    "bot": "They are a bot.",
    "suspended": "They were suspended.",
    "opted_out": "They had opted out.",
    "away": "They were away.",
    "outside_audience": "They are not in the question's audience.",
    "declined": "They had declined this question.",
    "in_thread": "They were in the thread already.",
    "already_invited": "An earlier wave had invited them.",
    "dormant": "They had been silent for too long.",
    "daily_limit": "They had had all their invitations for that day.",
}


def cancellation(thread: Thread, roster: Roster) -> Status | None:
    """Why a question needs nobody any more, if so."""
    if thread.deleted or thread.question is None:
        return "deleted"
    if thread.closed:
        return "closed"
    answerers = (post.user_id for post in thread.answers.values())
    if any(user is None or (user != thread.asker and not roster[user].bot) for user in answerers):
        return "answered"
    return "answered" if thread.accepted in thread.answers else None


@dataclass(slots=True)
class Eligibility:
    """The rules that depend on the person and the thread, as they stand at `now`."""

    thread: Thread
    roster: Roster
    now: float
    invited: set[str]
    quiet_seconds: Callable[[], float] = lambda: 0.0
    """For how long before the question nobody at all had answered anything."""

    def refusal(self, user_id: str) -> Refusal | None:
        """The first rule that keeps someone out."""
        member, thread = self.roster[user_id], self.thread
        if user_id == thread.asker:
            return "asker"
        if member.bot:
            return "bot"
        if member.suspended:
            return "suspended"
        if member.opted_out:
            return "opted_out"
        if member.away_until > self.now:
            return "away"
        if thread.question and not member.may_see(thread.question.audience):
            return "outside_audience"
        if user_id in thread.decliners:
            return "declined"
        if user_id in thread.commenters or (thread.answers and user_id in thread.answerers):
            return "in_thread"
        return "already_invited" if user_id in self.invited else None
