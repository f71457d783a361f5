"""Prepares the journal's next entries: drops repeats, numbers the rest, extracts their facts."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import msgspec

from askwho.services.core.service import Context
from askwho.services.profiler.fact_extractor import FactExtractor
from askwho.shared import metrics
from askwho.shared.contracts.batches import Update
from askwho.shared.contracts.events import (
    Answer,
    Comment,
    Decline,
    Delete,
    Event,
    Question,
    User,
    Vote,
    encode_event,
    seconds,
    type_of,
)
from askwho.shared.contracts.facts import Asked, Described, Fact, Forgotten
from askwho.shared.store import journal, people, tombstones
from askwho.shared.store.database import Connection
from askwho.shared.store.journal import Entry, Head

_KEPT_THREADS = 1000
_LATE_SECONDS = 600


@dataclass(slots=True)
class NewEntry:
    """An entry that is not in the journal yet."""

    place: Head
    key: bytes
    event: Event | None
    question_id: str | None
    facts: list[Fact]

    def row(self, community: str, history: bool) -> dict[str, Any]:
        return {
            "community": community,
            "seq": self.place.seq,
            "at": self.place.at,
            "clock": self.place.clock,
            "key": self.key,
            "history": history,
            "facts": journal.encode_facts(self.facts),
            **journal.event_columns(self.event, self.question_id),
        }

    def update(self, history: bool) -> Update:
        return Update(self.place.seq, max(self.place.at, self.place.clock), history, self.facts)


class JournalWriter:
    """Only the holder of the profiler's lease may use it, and must store what it prepares."""

    def __init__(self, context: Context, community: str, connection: Connection) -> None:
        self._context = context
        self._community = community
        self.head = journal.head(connection, community)
        self._roster = people.roster(connection, community)
        self._erased = set(tombstones.since(connection, community))
        self._extractors: OrderedDict[str, FactExtractor] = OrderedDict()

    def prepare(
        self, connection: Connection, events: list[Event]
    ) -> tuple[list[NewEntry], dict[int, dict[str, Any]]]:
        """The new entries, and changes to those of votes that have now found their answer."""
        fresh = self._without_repeats(connection, events)
        answer_ids = {e.answer_id for e in fresh.values() if isinstance(e, Answer | Vote)}
        questions, waiting = journal.by_answer(connection, self._community, answer_ids)
        self._load_threads(connection, {*questions.values(), *map(_question_of, fresh.values())})
        entries, found = [], {}
        for key, event in fresh.items():
            question_id = _question_of(event)
            if isinstance(event, Answer | Vote):
                question_id = questions.get(event.answer_id, question_id)
            if isinstance(event, Answer) and question_id:
                questions[event.answer_id] = question_id
                for seq, at, vote in waiting.pop(event.answer_id, ()):
                    self._extractors[question_id].thread.apply(vote, at)
                    found[seq] = {"question_id": question_id, "answer_id": None}
            entry = self._entry(key, event, question_id)
            if isinstance(event, Vote) and question_id is None:
                waiting[event.answer_id].append(Entry(entry.place.seq, entry.place.at, event))
            entries.append(entry)
        while len(self._extractors) > _KEPT_THREADS:
            self._extractors.popitem(last=False)
        return entries, found

    def is_erased(self, user_id: str | None) -> bool:
        return bool(self._erased and user_id and self._person(user_id) in self._erased)

    def advance(self, at: float, is_post: bool = False) -> Head:
        """The next place in the journal, for an event of time `at`."""
        seq, before, clock = self.head
        if self._context.settings.clock == "wall":
            at = min(at, self._context.now())
        # A stray timestamp must not make later questions too old: a leap counts if a post follows.
        leaps = at - clock > self._context.settings.max_age
        confirmed = at if not leaps else min(at, before) if is_post else clock
        self.head = Head(seq + 1, at, max(clock, confirmed))
        return self.head

    def _person(self, user_id: str) -> bytes:
        return self._context.database.person(self._community, user_id)

    def _without_repeats(self, connection: Connection, events: list[Event]) -> dict[bytes, Event]:
        keyed: dict[bytes, Event] = {}
        erased = 0
        for event in events:
            key = self._context.database.digest(*_identity(event))
            if not self.is_erased(getattr(event, "user_id", None)):
                keyed.setdefault(key, event)
            elif deletion := deletion_of(event):
                keyed.setdefault(key, deletion)
            else:
                erased += 1
        for key in journal.known_keys(connection, self._community, list(keyed)):
            del keyed[key]
        for cause, count in (("erased", erased), ("repeat", len(events) - len(keyed) - erased)):
            if count:
                metrics.IGNORED_EVENTS.labels(cause).inc(count)
        return keyed

    def _load_threads(self, connection: Connection, question_ids: set[str | None]) -> None:
        wanted = [question_id for question_id in question_ids if question_id]
        missing = [question_id for question_id in wanted if question_id not in self._extractors]
        for question_id, thread in journal.threads(connection, self._community, missing).items():
            self._extractors[question_id] = FactExtractor(question_id, thread)
        for question_id in wanted:
            self._extractors.move_to_end(question_id)

    def _entry(self, key: bytes, event: Event, question_id: str | None) -> NewEntry:
        at = seconds(event.created_at)
        if question_id is None:
            place = self.advance(at)
            facts = self._describe(event, place.at) if isinstance(event, User) else []
            return NewEntry(place, key, event, None, facts)
        extractor = self._extractors[question_id]
        if isinstance(event, Question | Answer):
            if event.updated_at and extractor.thread.knows(event):
                at = seconds(event.updated_at)
            if extractor.thread.has_lost(event):
                event = _emptied(event)
        place = self.advance(at, isinstance(event, Question | Answer))
        facts = extractor.extract(event, place.at, late=place.at < place.clock - _LATE_SECONDS)
        return NewEntry(place, key, event, question_id, [f for f in facts if not self._of_bot(f)])

    def _describe(self, event: User, at: float) -> list[Fact]:
        before = self._roster[event.user_id]
        self._roster.apply(event)
        after = self._roster[event.user_id]
        if after.bot:
            return [] if before.bot else [Forgotten(at, self._person(event.user_id))]
        if after.groups != before.groups or (before.bot and after.groups):
            return [Described(at, event.user_id, after.groups)]
        return []

    def _of_bot(self, fact: Fact) -> bool:
        user_id = getattr(fact, "user_id", None)
        return user_id is not None and self._roster[user_id].bot and not isinstance(fact, Asked)


def deletion_of(event: Event) -> Delete | None:
    """What takes the place of an erased person's post. It keeps later edits out as well."""
    if not isinstance(event, Question | Answer):
        return None
    return Delete(
        community=event.community,
        created_at=event.created_at,
        question_id=event.question_id,
        answer_id=event.answer_id if isinstance(event, Answer) else None,
    )


def _emptied(post: Question | Answer) -> Question | Answer:
    """A version of a deleted post, whose author may have been erased, without its text."""
    if isinstance(post, Answer):
        return msgspec.structs.replace(post, user_id=None, body=None)
    return Question(
        community=post.community, created_at=post.created_at, question_id=post.question_id, title=""
    )


def _question_of(event: Event) -> str | None:
    return getattr(event, "question_id", None)


def _identity(event: Event) -> tuple[str | bytes, ...]:
    """What an event has in common with its repeats. Stored keys depend on this: never change it."""
    match event:
        case Question():
            return "question", event.question_id, repr(seconds(event.updated_at))
        case Answer():
            return "answer", event.answer_id, repr(seconds(event.updated_at))
        case Comment():
            return "comment", event.comment_id
        case Decline():
            return "decline", event.question_id, event.user_id
    return type_of(event), encode_event(event)
