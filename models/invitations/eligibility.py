"""The rules for which questions are routed and who may be invited."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Literal

from askwho.shared.contracts.recommendations import Status
from askwho.shared.settings import Settings
from askwho.shared.state.roster import Member, Roster
from askwho.shared.state.threads import Thread

RefusalRule = Literal[
    "asker",
    "bot",
    "suspended",
    "opted_out",
    "away",
    "outside_audience",
    "declined",
    "in_thread",
    "already_invited",
    "unreachable",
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
    "already_invited": "An earlier wave had chosen them.",
    "unreachable": "Their messages of that day could not be delivered.",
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


def daily_limit(member: Member, settings: Settings) -> int:
    return settings.daily_limit if member.daily_limit is None else member.daily_limit


@dataclass(slots=True)
class Eligibility:
    """The rules that depend on the person and the thread, as they stand at `now`."""

    thread: Thread
    roster: Roster
    now: float
    invited: set[str]
    """By earlier waves."""
    unreachable: Container[str] = ()
    """Those whose messages have been refused all day."""

    def refusal(self, user_id: str) -> RefusalRule | None:
        """The first rule that keeps someone out."""
        return next(self.refusals(user_id), None)

    def refusals(self, user_id: str) -> Iterator[RefusalRule]:
        member, thread = self.roster[user_id], self.thread
        if user_id == thread.asker:
            yield "asker"
        if member.bot:
            yield "bot"
        if member.suspended:
            yield "suspended"
        if member.opted_out:
            yield "opted_out"
        if member.away_until > self.now:
            yield "away"
        if thread.question and not member.may_see(thread.question.audience):
            yield "outside_audience"
        if user_id in thread.decliners:
            yield "declined"
        if user_id in thread.commenters or (thread.answers and user_id in thread.answerers):
            yield "in_thread"
        if user_id in self.unreachable:
            yield "unreachable"
        if user_id in self.invited:
            yield "already_invited"
