"""Takes a person out of the journal, keeping every entry's number."""

from typing import NamedTuple

from msgspec.structs import replace

from askwho.services.profiler.fact_extractor import FactExtractor
from askwho.services.profiler.journal_writer import deletion_of
from askwho.shared.contracts.events import Answer, Event, Question
from askwho.shared.contracts.facts import Answered, Asked, Commented, Fact
from askwho.shared.state.threads import Thread
from askwho.shared.store import deleted_text, journal
from askwho.shared.store.database import Connection


class Erased(NamedTuple):
    facts: list[Fact]
    """What follows for everyone else."""
    question_ids: set[str]
    answer_ids: set[str]


def erase_entries(connection: Connection, community: str, user_id: str, at: float) -> Erased:
    """Blank a person's entries, and their traces in other people's.

    A post that is someone else's by now, as when accounts are merged, only loses the id.
    """
    own = journal.entries_of_user(connection, community, user_id)
    blanks = {entry.seq: journal.event_columns(None, entry.question_id) for entry in own}
    erased = Erased([], set(), set())
    question_ids = sorted({entry.question_id for entry in own if entry.question_id})
    for question_id, entries in journal.entries_by_thread(
        connection, community, question_ids
    ).items():
        extractor = FactExtractor(question_id, journal.fold(entries))
        for seq, _, event, _, _ in entries:
            if not isinstance(event, Question | Answer):
                continue
            # An edit needn't name its author, so the post decides whose text it is.
            if _owner(extractor.thread, event) == user_id:
                blanks[seq] = journal.event_columns(deletion_of(event), question_id)
                if isinstance(event, Answer):
                    erased.answer_ids.add(event.answer_id)
                else:
                    erased.question_ids.add(question_id)
            elif event.user_id == user_id:
                blanks[seq] = journal.event_columns(_anonymous(event), question_id)
        extractor.thread.deleted |= question_id in erased.question_ids
        for answer_id in erased.answer_ids & extractor.thread.answers.keys():
            del extractor.thread.answers[answer_id]
        erased.facts.extend(extractor.changes(at))
    journal.rewrite(connection, community, blanks)

    def scrub(facts: list[Fact]) -> list[Fact]:
        return _scrubbed(facts, user_id, erased.question_ids)

    journal.rewrite_facts(
        connection, community, scrub, naming=user_id, in_threads=erased.question_ids
    )
    deleted_text.remove(connection, community, erased.question_ids)
    return erased._replace(facts=scrub(erased.facts))


def _owner(thread: Thread, version: Question | Answer) -> str | None:
    post = thread.post(version)
    if post is None and isinstance(version, Answer):
        post = thread.deleted_answers.get(version.answer_id)
    return post.user_id if post else version.user_id


def _anonymous(version: Question | Answer) -> Event | None:
    """None for an edit that named nothing but the author."""
    if isinstance(version, Question) and not (version.has_text or version.audience or version.url):
        return None
    return replace(version, user_id=None)


def _scrubbed(facts: list[Fact], user_id: str, asked: set[str]) -> list[Fact]:
    kept: list[Fact] = []
    for fact in facts:
        theirs = getattr(fact, "question_id", None) in asked
        if getattr(fact, "user_id", None) == user_id or (theirs and isinstance(fact, Asked)):
            continue
        if isinstance(fact, Answered | Commented) and fact.asker == user_id:
            fact = replace(fact, asker=None)
        # An `Answered` stays, so that the `Withdrawn` that follows has something to take back.
        kept.append(deleted_text.without_text(fact) if theirs else fact)
    return kept
