"""Recommendations as the API and the console show them."""

from msgspec.structs import replace

from askwho.shared.contracts.recommendations import UNDELIVERED, Recommendation
from askwho.shared.state import visibility
from askwho.shared.store import invitations, journal, ledger
from askwho.shared.store.database import Connection
from askwho.shared.store.ledger import LedgerRow


def of_question(connection: Connection, community: str, question_id: str) -> list[Recommendation]:
    """Wave by wave."""
    return _shown(connection, community, ledger.of_question(connection, community, question_id))


def latest(connection: Connection, community: str, limit: int) -> list[Recommendation]:
    """The newest first."""
    return _shown(connection, community, ledger.latest(connection, community, limit))


def _shown(connection: Connection, community: str, rows: list[LedgerRow]) -> list[Recommendation]:
    """Worded from the threads as they stand, and marking the invitations that reached nobody."""
    stored = [row.record for row in rows]
    threads = journal.threads(connection, community, visibility.threads_needed(stored))
    sent = invitations.to_questions(connection, community, {r.question_id for r in stored})
    states = {(i.number, i.user_id): i.state for i in sent if i.state in UNDELIVERED}
    shown = []
    for number, record, _ in rows:
        worded = visibility.worded(record, threads)
        experts = [replace(e, state=states.get((number, e.user_id))) for e in worded.experts]
        shown.append(replace(worded, experts=experts))
    return shown
