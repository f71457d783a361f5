"""Questions with their recommendations. Only a public question's words are shown."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from askwho.shared.contracts.recommendations import Recommendation, decode_recommendation
from askwho.shared.errors import NotFoundError
from askwho.shared.state.threads import Thread
from askwho.shared.store import journal, ledger
from askwho.shared.store.database import Connection

LATEST = 6


class Heading(Struct):
    """A question as it stands. `title` and `tags` are empty unless it is public."""

    question_id: str
    visibility: Literal["public", "restricted", "deleted"]
    title: str
    tags: tuple[str, ...]
    answerers: list[str]


class Routing(Struct):
    question: Heading
    recommendations: list[Recommendation]


def heading(question_id: str, thread: Thread) -> Heading:
    post, answerers = thread.question, sorted(thread.answerers - {thread.asker})
    if post is None or thread.deleted:
        return Heading(question_id, "deleted", "", (), [])
    if not thread.is_public:
        return Heading(question_id, "restricted", "", (), answerers)
    return Heading(question_id, "public", post.title or "", post.tags, answerers)


def latest(connection: Connection, community: str) -> list[Routing]:
    """The last few recommendations, the newest first, each with its question."""
    records = list(map(decode_recommendation, ledger.latest_records(connection, community, LATEST)))
    threads = _threads(connection, community, {record.question_id for record in records}, records)
    return [_routing(record.question_id, [record], threads) for record in records]


def routing(connection: Connection, community: str, question_id: str) -> Routing:
    """One question and all its waves. Raises `NotFoundError`."""
    stored = ledger.records_of(connection, community, question_id)
    records = [decode_recommendation(record) for record, _ in stored]
    threads = _threads(connection, community, {question_id}, records)
    if not records and threads[question_id].question is None:
        raise NotFoundError(f"there is no question {question_id!r} in the community {community!r}")
    return _routing(question_id, records, threads)


def _threads(
    connection: Connection, community: str, question_ids: set[str], records: list[Recommendation]
) -> dict[str, Thread]:
    reasons = (reason for record in records for e in record.experts for reason in e.reasons)
    cited = {reason.question_id for reason in reasons if reason.question_id}
    return journal.threads(connection, community, question_ids | cited)


def _routing(
    question_id: str, records: list[Recommendation], threads: dict[str, Thread]
) -> Routing:
    """A stored reason may name the title, or the tags, of a question that has since been hidden."""

    def shown(record: Recommendation) -> Recommendation:
        experts = []
        for expert in record.experts:
            reasons = [
                reason
                for reason in expert.reasons
                if reason.kind not in ("similar_answer", "shared_tags", "interests")
                or threads[reason.question_id or question_id].is_public
            ]
            experts.append(replace(expert, reasons=reasons))
        return replace(record, experts=experts)

    return Routing(heading(question_id, threads[question_id]), list(map(shown, records)))
