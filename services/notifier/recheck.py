"""Applies the rules again to a recorded recommendation, at the moment of sending it."""

from typing import NamedTuple

from askwho.models.invitations.eligibility import Eligibility, cancellation, daily_limit
from askwho.services.core.service import Context
from askwho.shared.contracts.recommendations import Recommendation
from askwho.shared.state import visibility
from askwho.shared.state.roster import Roster
from askwho.shared.state.threads import Thread
from askwho.shared.store import invitations, journal
from askwho.shared.store.database import Connection
from askwho.shared.store.invitations import Invitation
from askwho.shared.store.ledger import LedgerRow
from askwho.shared.time_units import DAY

_PRIVACY_RULES = ("suspended", "opted_out", "outside_audience")


class Rechecked(NamedTuple):
    record: Recommendation
    """Worded for anyone, and with only those experts who may still be invited."""
    thread: Thread
    standing: list[Invitation]
    withdrawn: list[tuple[Invitation, str]]
    """Each with its cause: a rule, or the status of the question."""


def rules_time(context: Context, connection: Connection, community: str) -> float:
    """The time by which absences and days are judged."""
    return (
        context.now()
        if context.settings.clock == "wall"
        else journal.head(connection, community).clock
    )


def recheck(
    context: Context,
    connection: Connection,
    row: LedgerRow,
    roster: Roster,
    privacy_only: bool = False,
) -> Rechecked:
    record, community = row.record, row.record.community
    now = rules_time(context, connection, community)
    threads = journal.threads(connection, community, visibility.threads_needed([record]))
    thread = threads[record.question_id]
    ended = None if privacy_only else cancellation(thread, roster)
    rules = Eligibility(thread, roster, now, invited=set())
    standing, withdrawn = [], []
    for invitation in invitations.to_questions(connection, community, [record.question_id]):
        if invitation.number != row.number:
            continue
        if privacy_only:
            cause: str | None = next(
                filter(_PRIVACY_RULES.__contains__, rules.refusals(invitation.user_id)), None
            )
        else:
            cause = ended or rules.refusal(invitation.user_id)
            if not cause and _is_at_limit(context, connection, community, invitation, roster, now):
                cause = "daily_limit"
        if cause:
            withdrawn.append((invitation, cause))
        else:
            standing.append(invitation)
    left_out = {expert.user_id for expert in record.experts} - {i.user_id for i in standing}
    worded = visibility.worded(record.without(left_out, ended or "withdrawn"), threads)
    return Rechecked(worded, thread, standing, withdrawn)


def _is_at_limit(
    context: Context,
    connection: Connection,
    community: str,
    invitation: Invitation,
    roster: Roster,
    now: float,
) -> bool:
    """After an outage, yesterday's messages must not come on top of today's."""
    limit, today = daily_limit(roster[invitation.user_id], context.settings), now // DAY * DAY
    if invitation.state == "delivered":  # on another channel
        return not limit
    start = today - context.settings.max_age
    latest = invitations.to_person(connection, community, invitation.user_id, start)
    return sum((each.delivered_at or 0) >= today for each in latest) >= limit
