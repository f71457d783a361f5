"""Questions with their recommendations. Only a public question's words are shown."""

from typing import Literal

from msgspec import Struct

from askwho.services.query import records
from askwho.shared.contracts.recommendations import Recommendation
from askwho.shared.errors import NotFoundError
from askwho.shared.state.threads import Thread
from askwho.shared.state.visibility import readable
from askwho.shared.store import journal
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
    answerers = sorted(thread.answerers - {thread.asker})
    if post := readable(thread):
        return Heading(question_id, "public", post.title or "", post.tags, answerers)
    if thread.question is None or thread.deleted:
        return Heading(question_id, "deleted", "", (), [])
    return Heading(question_id, "restricted", "", (), answerers)


def latest(connection: Connection, community: str) -> list[Routing]:
    """The last few recommendations, the newest first, each with its question."""
    found = records.latest(connection, community, LATEST)
    threads = journal.threads(connection, community, {record.question_id for record in found})
    return [Routing(heading(r.question_id, threads[r.question_id]), [r]) for r in found]


def routing(connection: Connection, community: str, question_id: str) -> Routing:
    """One question and all its waves. Raises `NotFoundError`."""
    found = records.of_question(connection, community, question_id)
    thread = journal.threads(connection, community, [question_id])[question_id]
    if not found and thread.question is None:
        raise NotFoundError(f"there is no question {question_id!r} in the community {community!r}")
    return Routing(heading(question_id, thread), found)
