"""Converts Stack Exchange's tables to events, joining them in a temporary SQLite database.

A dump holds final values. Each event is dated when it could first have been known, so that an
evaluation doesn't see the future.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from askwho.services.connectors.core.building import ACCEPT_DELAY, SCORE_DELAY, build, known_by
from askwho.services.connectors.core.read_stats import ReadStats
from askwho.services.connectors.files.text_lists import split_tags
from askwho.services.connectors.stackexchange import post_parts
from askwho.services.connectors.stackexchange.tables import Row
from askwho.shared.contracts.events import Event, type_of
from askwho.shared.errors import InvalidEventError

# Votes and comments name only a post, which may be in a later file, so they are stored first.
SCHEMA = f"""{post_parts.SCHEMA}
CREATE TABLE posts (
    id TEXT PRIMARY KEY, question TEXT, at REAL, owner TEXT, score INT, accepted TEXT
) WITHOUT ROWID;
CREATE TABLE votes (id TEXT, post TEXT, kind TEXT, at REAL, place TEXT);
CREATE TABLE comments (id TEXT, post TEXT, user TEXT, at REAL, place TEXT);
CREATE TABLE endings (post TEXT, kind TEXT, PRIMARY KEY (post, kind)) WITHOUT ROWID;
CREATE TABLE users (id TEXT PRIMARY KEY, name TEXT) WITHOUT ROWID;
"""

_QUESTION, _ANSWER = "1", "2"
_ACCEPT = "1"
_VOTE_VALUES = {"2": 1, "3": -1}
# What exports write for a question, where the column can't be empty.
_NO_PARENT = ("", "0", "-1")
_DAY = timedelta(days=1)

_VOTES = """
SELECT place, votes.id, kind, max(votes.at, posts.at), question, post
FROM votes LEFT JOIN posts ON posts.id = post
"""
_COMMENTS = """
SELECT place, comments.id, user, comments.at, question
FROM comments LEFT JOIN posts ON posts.id = post
"""
_UNDATED_ACCEPTS = f"""
SELECT asked.id, asked.accepted, answer.at FROM posts AS asked
LEFT JOIN posts AS answer ON answer.id = asked.accepted AND answer.question = asked.id
WHERE asked.accepted != ''
AND asked.accepted NOT IN (SELECT post FROM votes WHERE kind = '{_ACCEPT}')
"""
_FILL_POST = """
UPDATE posts SET owner = iif(owner = '', ?2, owner), score = iif(score, score, ?3),
accepted = iif(accepted = '', ?4, accepted) WHERE id = ?1
"""
_SCORES = "SELECT id, question, at, score FROM posts WHERE score"
_NAMES = """
SELECT owner, name, min(at) FROM posts CROSS JOIN users ON users.id = owner
WHERE question != posts.id AND name NOT NULL GROUP BY owner
"""


class Dump:
    """One site's tables, in any number of files, in any order."""

    def __init__(self, database: sqlite3.Connection, community: str, stats: ReadStats) -> None:
        self._database = database
        self._execute = database.execute
        self._community = community
        self._stats = stats
        self._has_votes = False
        self._parts = post_parts.PostParts(database, community, stats)

    def read(self, name: str, rows: Iterable[Row]) -> Iterator[Event]:
        """The posts of one file. What needs the other tables is kept for `finish`."""
        stores = {
            "votes": self._store_vote,
            "comments": self._store_comment,
            "tags": self._parts.add_tag_name,
            "posttags": self._parts.add_post_tags,
        }
        for table, line, row in rows:
            try:
                if table == "posts":
                    yield from self._post(row)
                elif table == "users":
                    self._store_user(row)
                else:
                    stores[table](row, f"{name}, line {line}")
            except KeyError as error:
                self._stats.bad(f"{name}, line {line}", f"the row has no {error.args[0]}")
            except (ValueError, OverflowError, InvalidEventError) as error:
                self._stats.bad(f"{name}, line {line}", error)

    def finish(self) -> Iterator[Event]:
        """The votes, accepts, comments and names of all the files read."""
        self._parts.finish()
        yield from self._votes()
        yield from self._comments()
        yield from self._undated_accepts()
        if not self._has_votes:
            yield from self._scores()
        for user_id, name, at in self._execute(_NAMES):
            yield build("user", self._community, _datetime(at), user_id=user_id, name=name)
        # The database stays open for `completed`, and the sort needs the memory of its cache.
        self._database.executescript("PRAGMA cache_size = -2048; PRAGMA shrink_memory")

    def completed(self, events: Iterator[Event]) -> Iterator[Event]:
        """`events`, with the tags and text that other rows gave each post. Call after `finish`."""
        return self._parts.completed(events)

    def _post(self, row: dict[str, str]) -> list[Event]:
        post_id, at, parent = row["Id"], _date(row, "CreationDate"), _optional_id(row, "ParentId")
        kind = row.get("PostTypeId") or (
            _QUESTION if parent in _NO_PARENT or parent == post_id else _ANSWER
        )
        owner, body = _human_id(row, "OwnerUserId"), row.get("Body")
        if kind == _ANSWER and not parent:
            raise KeyError("ParentId")
        ids = {"question_id": parent if kind == _ANSWER else post_id}
        score, accepted = 0, ""
        if kind == _ANSWER:
            ids["answer_id"], score = post_id, _score(row)
            post = build("answer", self._community, at, user_id=owner, body=body, **ids)
        elif kind == _QUESTION:
            tags = split_tags(row["Tags"]) if "Tags" in row else None
            text = {"title": row.get("Title"), "body": body, "tags": tags}
            if "DeletionDate" in row and not any(text.values()):
                # Another file, or an earlier import, may have the question with its text.
                return self._leave_out("deleted posts") + self._new(
                    post_id, self._endings(row, ids)
                )
            post = build("question", self._community, at, user_id=owner, **text, **ids)
            accepted = _optional_id(row, "AcceptedAnswerId")
        elif kind.isdecimal():
            return self._leave_out("tag wikis and other posts")
        else:
            raise ValueError(f"PostTypeId {kind[:50]!r} isn't a number")
        endings = self._endings(row, ids) if "ClosedDate" in row or "DeletionDate" in row else []
        record = (post_id, ids["question_id"], at.timestamp(), owner or "", score, accepted)
        if self._store_post(record):
            return [post, *self._new(post_id, endings)] if endings else [post]
        self._parts.add_repeat(post_id, post)
        return self._leave_out("repeated posts") + self._new(post_id, endings)

    def _endings(self, row: dict[str, str], ids: dict[str, str]) -> list[Event]:
        """The events that close and delete the post."""
        events = []
        if "ClosedDate" in row and "answer_id" not in ids:
            events.append(build("close", self._community, _date(row, "ClosedDate"), **ids))
        if "DeletionDate" in row:
            events.append(build("delete", self._community, _date(row, "DeletionDate"), **ids))
        return events

    def _new(self, post_id: str, endings: list[Event]) -> list[Event]:
        """Those that no earlier row of the post gave."""
        insert = "INSERT OR IGNORE INTO endings VALUES (?, ?)"
        return [end for end in endings if self._execute(insert, (post_id, type_of(end))).rowcount]

    def _store_post(self, record: tuple[Any, ...]) -> bool:
        if self._execute("INSERT OR IGNORE INTO posts VALUES (?, ?, ?, ?, ?, ?)", record).rowcount:
            return True
        (at,) = self._execute("SELECT at FROM posts WHERE id = ?", record[:1]).fetchone()
        # Exports of one post may differ in their seconds, but not by more.
        if abs(at - record[2]) >= 60:
            raise ValueError(f"another post has the Id {record[0]}; read one site at a time")
        self._execute(_FILL_POST, (record[0], *record[3:]))
        return False

    def _store_vote(self, row: dict[str, str], place: str) -> None:
        kind = row["VoteTypeId"]
        self._has_votes |= kind in _VOTE_VALUES
        if kind != _ACCEPT and kind not in _VOTE_VALUES:
            self._leave_out("bounties and other votes")
            return
        at = _date(row, "CreationDate")
        if not (at.hour or at.minute or at.second):
            at += _DAY  # Only the day is published, so the vote is known at its end.
        record = (row["Id"], row["PostId"], kind, at.timestamp(), place)
        self._execute("INSERT INTO votes VALUES (?, ?, ?, ?, ?)", record)

    def _store_comment(self, row: dict[str, str], place: str) -> None:
        at = _date(row, "CreationDate").timestamp()
        record = (row["Id"], row["PostId"], _human_id(row, "UserId"), at, place)
        self._execute("INSERT INTO comments VALUES (?, ?, ?, ?, ?)", record)

    def _store_user(self, row: dict[str, str]) -> None:
        record = (row["Id"], row.get("DisplayName", "")[:256] or None)
        self._execute("INSERT OR IGNORE INTO users VALUES (?, ?)", record)

    def _votes(self) -> Iterator[Event]:
        for place, vote_id, kind, at, question_id, post in self._execute(_VOTES):
            ids = {"question_id": question_id, "answer_id": post}
            if question_id is None:
                self._leave_out("votes on absent posts")
            elif question_id == post:
                self._leave_out("votes on questions")
            elif kind == _ACCEPT:
                yield from self._event_or_bad_row(place, "accept", at, ids)
            else:
                vote = {"vote_id": vote_id, "value": _VOTE_VALUES[kind]}
                yield from self._event_or_bad_row(place, "vote", at, ids | vote)

    def _comments(self) -> Iterator[Event]:
        for place, comment_id, user_id, at, question_id in self._execute(_COMMENTS):
            if question_id is None:
                self._leave_out("comments on absent posts")
            elif user_id is None:
                self._leave_out("comments without an author")
            else:
                fields = {"comment_id": comment_id, "question_id": question_id, "user_id": user_id}
                yield from self._event_or_bad_row(place, "comment", at, fields)

    def _undated_accepts(self) -> Iterator[Event]:
        for question_id, answer_id, answered_at in self._execute(_UNDATED_ACCEPTS):
            if answered_at is None:
                self._leave_out("accepts of absent answers")
                continue
            at = known_by(_datetime(answered_at), ACCEPT_DELAY)
            yield build("accept", self._community, at, question_id=question_id, answer_id=answer_id)

    def _scores(self) -> Iterator[Event]:
        for answer_id, question_id, answered_at, score in self._execute(_SCORES):
            at = known_by(_datetime(answered_at), SCORE_DELAY).timestamp()
            fields = {"question_id": question_id, "answer_id": answer_id, "value": score}
            vote_id = f"score-{answer_id}"
            yield from self._event_or_bad_row(
                f"post {answer_id}", "vote", at, fields | {"vote_id": vote_id}
            )

    def _event_or_bad_row(
        self, place: str, kind: str, at: float, fields: dict[str, Any]
    ) -> list[Event]:
        try:
            return [build(kind, self._community, _datetime(at), **fields)]
        except (ValueError, InvalidEventError) as error:
            self._stats.bad(place, error)
            return []

    def _leave_out(self, reason: str) -> list[Event]:
        self._stats.left_out[reason] += 1
        return []


def _date(row: dict[str, str], column: str) -> datetime:
    try:
        moment = datetime.fromisoformat(row[column])
    except ValueError:
        raise ValueError(f"{column} {row[column][:50]!r} isn't an ISO 8601 date") from None
    return moment if moment.tzinfo else datetime.combine(moment, moment.time(), UTC)


def _datetime(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def _score(row: dict[str, str]) -> int:
    try:
        return int(row.get("Score") or 0)
    except ValueError:
        raise ValueError(f"Score {row['Score'][:50]!r} isn't a whole number") from None


def _optional_id(row: dict[str, str], column: str) -> str:
    """pandas writes the ids of a column with gaps as floats, also in XML."""
    return row.get(column, "").removesuffix(".0")


def _human_id(row: dict[str, str], column: str) -> str | None:
    """Ids below zero belong to the site's own bots."""
    user_id = _optional_id(row, column)
    return user_id if user_id and user_id[0] != "-" else None
