"""Writes the notifier's decisions into the ledger and the outbox."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from askwho.models.invitations.allocation import Choice
from askwho.models.invitations.reasons import citations, reasons
from askwho.services.notifier.delivery.channel import load_channel
from askwho.services.notifier.routing import Decision
from askwho.shared.contracts.batches import Outgoing
from askwho.shared.contracts.recommendations import Expert, Recommendation, recommendation_id
from askwho.shared.settings import Settings
from askwho.shared.store import invitations, journal, ledger, outbox
from askwho.shared.store.database import Connection
from askwho.shared.store.outbox import OutboxEntry


class DecisionWriter:
    """The rows for some decisions of one community."""

    def __init__(
        self, connection: Connection, community: str, decisions: list[Decision], shadow: bool
    ) -> None:
        self._connection, self._community = connection, community
        self._decisions, self._shadow = decisions, shadow
        cited = {
            question_id
            for decision in decisions
            for choice in decision.choices
            if decision.ranking and choice.place is not None
            for question_id in citations(decision.ranking, choice.place)
        }
        self._cited = journal.entries_by_thread(connection, community, cited)

    def write(self, first_number: int) -> list[Outgoing]:
        """Record the decisions, and return those that are to be published."""
        records: list[dict[str, Any]] = []
        invited = []
        for number, decision in enumerate(self._decisions, first_number):
            row = {
                "community": self._community,
                "question_id": decision.route.question_id,
                "wave": decision.wave,
                "at": decision.now,
                "shadow": self._shadow,
            }
            records.append(
                row
                | {
                    "number": number,
                    "status": decision.status,
                    "record": msgspec.json.encode(self._recommendation(decision)),
                    "verdicts": decision.verdicts and ledger.encode(decision.verdicts),
                }
            )
            invited += [row | {"user_id": choice.user_id} for choice in decision.choices]
        ledger.add(self._connection, records)
        invitations.add(self._connection, invited)
        return [] if self._shadow else [Outgoing(r["question_id"], r["record"]) for r in records]

    def queue(self, first_number: int, settings: Settings, now: float) -> None:
        """Put what must go out besides Kafka into the outbox."""
        channels = {name: load_channel(name, settings) for name in settings.channels}
        entries = [
            OutboxEntry(self._community, number, name, recipient, 0, now, now)
            for number, decision in enumerate(self._decisions, first_number)
            for name, channel in channels.items()
            for recipient in channel.recipients(
                decision.status, [choice.user_id for choice in decision.choices]
            )
        ]
        outbox.add(self._connection, [] if self._shadow else entries)

    def _recommendation(self, decision: Decision) -> Recommendation:
        route = decision.route
        return Recommendation(
            recommendation_id=recommendation_id(self._community, route.question_id, decision.wave),
            community=self._community,
            question_id=route.question_id,
            wave=decision.wave,
            created_at=datetime.fromtimestamp(decision.now, UTC),
            status=decision.status,
            model=route.model,
            experts=[self._expert(decision, choice) for choice in decision.choices],
            shadow=self._shadow,
        )

    def _expert(self, decision: Decision, choice: Choice) -> Expert:
        found = [choice.reason] if choice.reason else []
        if decision.ranking and choice.place is not None:
            found += reasons(
                decision.ranking,
                choice.place,
                lambda question_id: journal.fold(self._cited[question_id], decision.horizon),
                decision.public,
            )
        return Expert(choice.user_id, round(choice.probability, 4), found)
