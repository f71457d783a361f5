"""What may be shown to whom. All text of posts that leaves askwho is worded here.

The ledger and the outbox hold only references. They are worded from the threads as they stand at
the moment of showing or sending, so a restriction or a deletion holds everywhere at once.
"""

from collections.abc import Iterable, Mapping

from askwho.shared import text
from askwho.shared.contracts.recommendations import (
    Expert,
    Reason,
    Recommendation,
    StoredExpert,
    StoredReason,
    StoredRecommendation,
)
from askwho.shared.state.roster import Member
from askwho.shared.state.threads import Post, Thread

ANYONE = Member()
"""The reader of a topic, a webhook, a chat room or the API: someone in no group."""

_TITLE_LENGTH = 120
_NAMED_TAGS = 5


def readable(thread: Thread, reader: Member = ANYONE) -> Post | None:
    """The question, if this reader may see it."""
    question = thread.question
    return (
        question if question and not thread.deleted and reader.may_see(question.audience) else None
    )


def cited_by(experts: Iterable[StoredExpert]) -> set[str]:
    reasons = (reason for expert in experts for reason in expert.reasons)
    return {reason.question_id for reason in reasons if reason.question_id}


def threads_needed(records: Iterable[StoredRecommendation]) -> set[str]:
    """The ids of the threads that `worded` reads."""
    return {id_ for record in records for id_ in (record.question_id, *cited_by(record.experts))}


def worded(record: StoredRecommendation, threads: Mapping[str, Thread]) -> Recommendation:
    """The record as anyone may read it."""
    own = threads[record.question_id]
    return Recommendation(
        record.recommendation_id,
        record.community,
        record.question_id,
        record.wave,
        record.created_at,
        record.status,
        record.model,
        [worded_expert(expert, own, threads) for expert in record.experts],
        record.shadow,
    )


def worded_expert(expert: StoredExpert, own: Thread, threads: Mapping[str, Thread]) -> Expert:
    """Someone chosen for the question of `own`, with those reasons that are true and public."""
    reasons = [
        Reason(reason.kind, words, reason.question_id)
        for reason in expert.reasons
        if (words := _words(reason, expert.user_id, own, threads))
    ]
    return Expert(expert.user_id, expert.score, reasons)


def _words(
    reason: StoredReason, user_id: str, own: Thread, threads: Mapping[str, Thread]
) -> str | None:
    if reason.question_id:
        cited = threads[reason.question_id]
        if not (post := readable(cited)) or user_id not in cited.answerers:
            return None
        title = text.shortened(post.title or "", _TITLE_LENGTH)
        return f"Answered “{title}”" if title else "Answered a similar question"
    if reason.kind == "shared_tags":
        tags = text.normal_tags(post.tags) if (post := readable(own)) else ()
        shared = [tag for tag in tags if text.term(tag) in reason.tag_terms][:_NAMED_TAGS]
        return f"Has answered questions tagged {', '.join(shared)}" if shared else None
    if reason.kind == "interests" and not readable(own):
        return "Declared an interest in this subject"
    return reason.text
