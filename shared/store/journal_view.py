"""Read-only queries on the journal, with which connectors compare a forum with what is stored."""

from datetime import datetime

from sqlalchemy import select

from askwho.shared.contracts.events import Answer, Question, User
from askwho.shared.state.roster import Member
from askwho.shared.state.threads import Thread
from askwho.shared.store import journal, people, tombstones
from askwho.shared.store.database import Database, contains
from askwho.shared.store.schema import journal as table


class JournalView:
    """One community's journal. Each call blocks. It caches, so make one for each piece of work."""

    def __init__(self, database: Database, community: str) -> None:
        self._database = database
        self._community = community
        self._question_id: str | None = None
        self._thread = Thread()
        self._versions: dict[str | None, datetime] = {}
        self._erased: dict[bytes, int] | None = None
        self._everyone: dict[str, Member] | None = None

    def thread(self, question_id: str) -> Thread:
        """A thread as it stands. One of which nothing is known is empty."""
        if question_id != self._question_id:
            with self._database.read() as connection:
                found = journal.entries_by_thread(connection, self._community, [question_id])
            self._question_id, self._versions = question_id, {}
            self._thread = journal.fold(found[question_id])
            for entry in found[question_id]:
                if isinstance(post := entry.event, Question | Answer) and post.updated_at:
                    answer_id = post.answer_id if isinstance(post, Answer) else None
                    known = self._versions.get(answer_id, post.updated_at)
                    self._versions[answer_id] = max(known, post.updated_at)
        return self._thread

    def version(self, question_id: str, answer_id: str | None = None) -> datetime | None:
        """The latest `updated_at` of a question, or of one of its answers."""
        self.thread(question_id)
        return self._versions.get(answer_id)

    def question_of(self, answer_id: str) -> str | None:
        with self._database.read() as connection:
            return journal.by_answer(connection, self._community, [answer_id])[0].get(answer_id)

    def posts_of(self, user_id: str) -> list[tuple[str, str | None]]:
        """The question's and answer's id of each post that was ever someone's, the latest first."""
        posts = (
            select(table.c.question_id, table.c.answer_id)
            .filter_by(community=self._community, user_id=user_id)
            .where(table.c.type.in_(journal.POSTS))
            .order_by(table.c.seq.desc())
        )
        with self._database.read() as connection:
            return list(dict.fromkeys((row[0], row[1]) for row in connection.execute(posts)))

    def questions_under(self, url: str) -> list[str]:
        """The ids of the questions whose `url` starts with this one. It reads every row."""
        with self._database.read() as connection:
            found = (
                select(table.c.question_id)
                .filter_by(community=self._community, type="question")
                .where(contains(connection, table.c.event, f'"url":"{url}'.encode()))
            )
            return list(connection.scalars(found.distinct()))

    def member(self, user_id: str) -> Member:
        with self._database.read() as connection:
            return people.roster(connection, self._community, [user_id])[user_id]

    def members_of(self, group: str) -> set[str]:
        if self._everyone is None:
            with self._database.read() as connection:
                entries = people.user_entries(connection, self._community)
            roster = people.fold(entries)
            user_ids = {entry.event.user_id for entry in entries if isinstance(entry.event, User)}
            self._everyone = {user_id: roster[user_id] for user_id in user_ids}
        return {user_id for user_id, member in self._everyone.items() if group in member.groups}

    def is_erased(self, user_id: str) -> bool:
        if self._erased is None:
            with self._database.read() as connection:
                self._erased = tombstones.since(connection, self._community)
        return self._database.person(self._community, user_id) in self._erased
