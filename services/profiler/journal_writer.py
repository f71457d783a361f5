"""Prepares the journal's next entries: drops repeats, numbers the rest, extracts their facts."""

from collections import OrderedDict
from datetime import UTC, datetime
from math import inf, nextafter

from msgspec.structs import replace

from askwho.services.core.service import Context
from askwho.services.profiler import clock
from askwho.services.profiler.fact_extractor import FactExtractor
from askwho.services.profiler.identity import identity
from askwho.services.profiler.journal_changes import JournalChanges, NewEntry
from askwho.shared import metrics
from askwho.shared.contracts.batches import Arrival
from askwho.shared.contracts.events import Answer, Delete, Event, Question, User, Vote, seconds
from askwho.shared.contracts.facts import Asked, Described, Fact, Forgotten, Withdrawn
from askwho.shared.state.threads import Post, Thread
from askwho.shared.state.versions import Receipt, Version
from askwho.shared.store import journal, people, tombstones
from askwho.shared.store.database import Connection
from askwho.shared.store.deleted_text import cleaned_event
from askwho.shared.store.journal import Entry, Head

_KEPT_THREADS = 1000


class JournalWriter:
    """Only the holder of the profiler's lease may use it, and must store what it prepares."""

    def __init__(self, context: Context, community: str, connection: Connection) -> None:
        self._context = context
        self._community = community
        head = journal.head(connection, community)
        posts = journal.last_posts(connection, community, head.seq, clock.POSTS)
        self.clock = clock.EventClock(head, posts, context.settings.max_age)
        self.roster = people.roster(connection, community)
        self._erased = set(tombstones.since(connection, community))
        self._extractors: OrderedDict[str, FactExtractor] = OrderedDict()
        self._changes = JournalChanges()

    def prepare(
        self, connection: Connection, arrivals: list[Arrival], history: bool
    ) -> JournalChanges:
        changes = self._changes = JournalChanges()
        new = self._without_repeats(connection, arrivals, history)
        events = [arrival.event for arrival in new.values()]
        answer_ids = {e.answer_id for e in events if isinstance(e, Answer | Vote | Delete)}
        homes, votes = journal.by_answer(connection, self._community, set(filter(None, answer_ids)))
        self._load_threads(connection, {*homes.values(), *map(_question_of, events)})
        for key, arrival in new.items():
            event, receipt = arrival.event, self._receipt(arrival, history)
            question_id = _question_of(event)
            if isinstance(event, Answer | Vote | Delete) and event.answer_id:
                question_id = homes.get(event.answer_id, question_id)
            if question_id is None:
                self._add_outside_threads(key, event, receipt)
                if isinstance(event, Vote):
                    seq, at, _ = self.clock.head
                    votes[event.answer_id].append(Entry(seq, at, event, receipt, None))
            elif isinstance(event, Answer):
                for vote in votes.pop(event.answer_id, ()):
                    self._extractors[question_id].thread.apply(vote.event, vote.at, vote.receipt)
                    changes.found_votes[vote.seq] = {"question_id": question_id, "answer_id": None}
                homes[event.answer_id] = self._add_answer(key, event, receipt, question_id)
            else:
                self._add(key, event, receipt, question_id)
        for question_id in changes.blanked:  # read again once their text is gone
            del self._extractors[question_id]
        while len(self._extractors) > _KEPT_THREADS:
            self._extractors.popitem(last=False)
        return changes

    def is_erased(self, user_id: str | None) -> bool:
        return bool(self._erased and user_id and self._person(user_id) in self._erased)

    def advance(self, stated: datetime | None, receipt: Receipt, is_post: bool = False) -> Head:
        """The next place in the journal. On the wall clock, no time is later than its receipt."""
        at, head = stated.timestamp() if stated else receipt.at, self.clock.head
        if self._context.settings.clock == "wall":
            at = min(at, receipt.at)
        elif not (stated or is_post) and self.clock.has_started:
            at = head.clock  # its receipt would be far ahead, and fire every timer
        return self.clock.advance(at, is_post)

    def _receipt(self, arrival: Arrival, history: bool) -> Receipt:
        """On the events' clock, a time that leaps ahead of it is in the future of its receipt."""
        at, event = arrival.received_at, arrival.event
        if self._context.settings.clock == "event" and not isinstance(event, Question | Answer):
            stated = seconds(event.created_at)
            if self.clock.is_leap(stated):
                at = min(at, nextafter(stated, -inf))
        return Receipt(at, history)

    def _person(self, user_id: str) -> bytes:
        return self._context.database.person(self._community, user_id)

    def _without_repeats(
        self, connection: Connection, arrivals: list[Arrival], history: bool
    ) -> dict[bytes, Arrival]:
        digest = self._context.database.digest
        keyed: dict[bytes, Arrival] = {}
        erased = 0
        for arrival in arrivals:
            event = arrival.event
            is_post = isinstance(event, Question | Answer)
            if is_post or not self.is_erased(getattr(event, "user_id", None)):
                keyed.setdefault(digest(*identity(arrival, history)), arrival)
            else:
                erased += 1
        known = journal.known_keys(connection, self._community, list(keyed))
        repeats = [arrival for key, arrival in keyed.items() if key in known]
        keyed = {key: arrival for key, arrival in keyed.items() if key not in known}
        if not history:
            keyed |= self._imported_before_live(connection, repeats)
        for cause, count in (("erased", erased), ("repeat", len(arrivals) - len(keyed) - erased)):
            if count:
                metrics.IGNORED_EVENTS.labels(cause).inc(count)
        return keyed

    def _imported_before_live(
        self, connection: Connection, repeats: list[Arrival]
    ) -> dict[bytes, Arrival]:
        """The repeats that are kept: open questions that so far have come only as history."""
        oldest = self._now() - self._context.settings.max_age
        young = {
            event.question_id: arrival
            for arrival in repeats
            if isinstance(event := arrival.event, Question)
            and (event.created_at is None or seconds(event.created_at) >= oldest)
        }
        self._load_threads(connection, set(young))
        return {
            self._context.database.digest("live", question_id): arrival
            for question_id, arrival in young.items()
            if _is_open(thread := self._extractors[question_id].thread) and not thread.asked_live
        }

    def _now(self) -> float:
        return (
            self._context.now() if self._context.settings.clock == "wall" else self.clock.head.clock
        )

    def _load_threads(self, connection: Connection, question_ids: set[str | None]) -> None:
        wanted = [question_id for question_id in question_ids if question_id]
        missing = [question_id for question_id in wanted if question_id not in self._extractors]
        for question_id, thread in journal.threads(connection, self._community, missing).items():
            self._extractors[question_id] = FactExtractor(question_id, thread)
        for question_id in wanted:
            self._extractors.move_to_end(question_id)

    def _add_outside_threads(self, key: bytes, event: Event, receipt: Receipt) -> None:
        place = self.advance(event.created_at, receipt)
        facts = self._describe(event, receipt, place.at) if isinstance(event, User) else []
        self._changes.entries.append(NewEntry(place, key, event, receipt, None, facts))

    def _add(
        self, key: bytes, event: Event, receipt: Receipt, question_id: str, is_move: bool = False
    ) -> None:
        extractor, stated = self._extractors[question_id], event.created_at
        thread = extractor.thread
        if isinstance(event, Question | Answer):
            post = thread.post(event)
            if post and event.updated_at:
                stated = event.updated_at
            if self.is_erased(event.user_id):
                # Another's post by now, if it stands: the erasure would have deleted their own.
                event = (
                    replace(event, user_id=None) if post and post.user_id else deletion_of(event)
                )
        place = self.advance(stated, receipt, isinstance(event, Question | Answer))
        was_blank, was_live, was_public = thread.is_blank, thread.asked_live, thread.is_public
        extracted = extractor.extract(event, place.at, receipt, place.is_late)
        facts = [f for f in extracted if not self._of_bot(f)]
        if was_public and self._context.durable:
            self._changes.hidden_answers += [
                f for f in facts if type(f) is Withdrawn and not (f.edit and thread.is_public)
            ]
        if not receipt.history and _may_need_routing(event, was_live) and _is_open(thread):
            facts += [] if any(type(f) is Asked for f in facts) else extractor.ask_again(place.at)
        if was_blank or thread.is_blank or isinstance(event, Delete) or thread.deleted_answers:
            # A replay stores nothing, and its notifier may not have reached the deletion yet.
            loses_text = isinstance(event, Delete) or cleaned_event(event, thread) != event
            if self._context.durable and (loses_text or thread.is_blank != was_blank):
                self._changes.blanked.add(question_id)
        entry = NewEntry(place, key, event, receipt, question_id, facts, is_move)
        self._changes.entries.append(entry)

    def _add_answer(self, key: bytes, event: Answer, receipt: Receipt, home: str) -> str:
        """Returns the answer's thread. Its latest version says which that is."""
        thread = self._extractors[home].thread
        post = thread.answers.get(event.answer_id)
        is_latest = post and event.updated_at and _is_latest(event.updated_at, receipt, post)
        if event.question_id == home or not post or not is_latest or self.is_erased(event.user_id):
            self._add(key, event, receipt, home)
            return home
        community, answer_id, target = self._community, event.answer_id, event.question_id
        steps: list[Delete | Vote] = [
            Delete(community=community, question_id=home, answer_id=answer_id)
        ]
        if answer_id in self._extractors[target].thread.deleted_answers:  # it has been there before
            steps.append(replace(steps[0], question_id=target, deleted=False))
        steps += [
            Vote(
                community=community,
                question_id=target,
                answer_id=answer_id,
                vote_id=id_,
                value=value,
            )
            for id_, value in thread.votes_on(answer_id).items()
        ]
        for number, step in enumerate(steps):
            step_key = self._context.database.digest(journal.MOVED, key, str(number))
            self._add(step_key, step, receipt, step.question_id or home, is_move=True)
        whole = replace(
            event,
            user_id=event.user_id or post.user_id,
            body=post.body if event.body is None else event.body,
            created_at=datetime.fromtimestamp(post.at, UTC),
        )
        self._add(key, whole, receipt, target)
        return target

    def _describe(self, event: User, receipt: Receipt, at: float) -> list[Fact]:
        before = self.roster[event.user_id]
        self.roster.apply(event, receipt)
        after = self.roster[event.user_id]
        if after.bot:
            return [] if before.bot else [Forgotten(at, self._person(event.user_id))]
        if after.groups != before.groups or (before.bot and after.groups):
            return [Described(at, event.user_id, after.groups)]
        return []

    def _of_bot(self, fact: Fact) -> bool:
        user_id = getattr(fact, "user_id", None)
        return user_id is not None and self.roster[user_id].bot and not isinstance(fact, Asked)


def deletion_of(post: Question | Answer) -> Delete:
    """What takes the place of an erased person's post. It keeps later edits out as well."""
    return Delete(
        community=post.community,
        created_at=post.created_at,
        question_id=post.question_id,
        answer_id=post.answer_id if isinstance(post, Answer) else None,
    )


def _may_need_routing(event: Event, was_live: bool) -> bool:
    """Whether a live event may start a question's route, or resume one that had ended."""
    if isinstance(event, Question):
        return not was_live
    return isinstance(event, Delete) or getattr(event, "closed", None) is False


def _is_open(thread: Thread) -> bool:
    if thread.question is None or thread.deleted or thread.closed:
        return False
    return not thread.answerers - {thread.asker}


def _is_latest(updated_at: datetime, receipt: Receipt, post: Post) -> bool:
    return Version.of(updated_at, receipt).is_likely_after(post.latest)


def _question_of(event: Event) -> str | None:
    return getattr(event, "question_id", None)
