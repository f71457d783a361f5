"""Writes the notifier's decisions into the ledger and the outbox."""

import time
from datetime import UTC, datetime

import msgspec

from askwho.models.invitations.allocation import Choice
from askwho.models.invitations.reasons import reasons
from askwho.services.core.service import Context
from askwho.services.notifier.delivery.channel import load_channel
from askwho.services.notifier.routing import Decision
from askwho.shared.contracts.batches import Outgoing
from askwho.shared.contracts.recommendations import (
    InvitationState,
    StoredExpert,
    StoredRecommendation,
    recommendation_id,
)
from askwho.shared.state import visibility
from askwho.shared.store import invitations, journal, ledger, outbox
from askwho.shared.store.database import Connection
from askwho.shared.store.invitations import Invitation
from askwho.shared.store.ledger import LedgerRow
from askwho.shared.store.outbox import OutboxEntry


class DecisionWriter:
    """Records one community's decisions."""

    def __init__(self, context: Context, community: str) -> None:
        self._community, self._on_kafka = community, bool(context.settings.broker)
        names = context.settings.channels if context.durable else []
        self._channels = {name: load_channel(name, context.settings) for name in names}

    def write(
        self, connection: Connection, decisions: list[Decision], first_number: int, shadow: bool
    ) -> list[Outgoing]:
        """Returns the records that are to be published, once the transaction is committed."""
        rows = [
            LedgerRow(number, self._record(decision, shadow), decision.verdicts)
            for number, decision in enumerate(decisions, first_number)
        ]
        ledger.add(connection, rows)
        invitations.add(connection, self._community, self._invitations(rows, shadow))
        if shadow:
            return []
        outbox.add(connection, self._outbox_entries(rows))
        cited = visibility.cited_by(expert for row in rows for expert in row.record.experts)
        entries = journal.entries_by_thread(connection, self._community, cited)
        outgoing = []
        for decision, (_, record, _) in zip(decisions, rows, strict=True):
            own = visibility.cited_by(record.experts)
            threads = {id_: journal.fold(entries[id_], decision.horizon) for id_ in own}
            worded = visibility.worded(record, threads | {record.question_id: decision.thread})
            outgoing.append(Outgoing(record.question_id, msgspec.json.encode(worded)))
        return outgoing

    def _record(self, decision: Decision, shadow: bool) -> StoredRecommendation:
        route = decision.route
        return StoredRecommendation(
            recommendation_id=recommendation_id(self._community, route.question_id, decision.wave),
            community=self._community,
            question_id=route.question_id,
            wave=decision.wave,
            created_at=datetime.fromtimestamp(decision.now, UTC),
            status=decision.status,
            model=route.model,
            experts=[_expert(decision, choice) for choice in decision.choices],
            shadow=shadow,
        )

    def _invitations(self, rows: list[LedgerRow], shadow: bool) -> list[Invitation]:
        # With neither a broker nor a channel, to be recorded is to be delivered: by the API.
        waits = self._on_kafka or self._channels
        state: InvitationState = "shadow" if shadow else "queued" if waits else "delivered"
        made = []
        for number, record, _ in rows:
            at = record.created_at.timestamp()
            rest = record.wave, number, at, state, None, at if state == "delivered" else None
            made += [Invitation(record.question_id, e.user_id, *rest) for e in record.experts]
        return made

    def _outbox_entries(self, rows: list[LedgerRow]) -> list[OutboxEntry]:
        now = time.time()
        return [
            OutboxEntry(self._community, number, name, recipient, 0, now, now)
            for number, record, _ in rows
            for name, channel in self._channels.items()
            for recipient in channel.recipients(record.status, [e.user_id for e in record.experts])
        ]


def _expert(decision: Decision, choice: Choice) -> StoredExpert:
    found = [choice.reason] if choice.reason else []
    if decision.ranking and choice.place is not None:
        found += reasons(decision.ranking, choice.place, decision.thread.is_public)
    return StoredExpert(choice.user_id, round(choice.probability, 4), found)
