"""Adds to each post the fields that other rows hold: a table of tags, or a second row of the post.

Those rows may come before or after the post, so they are joined to it as the sorted events go out.
"""

import sqlite3
from collections.abc import Iterator

import msgspec

from askwho.services.connectors.core.read_stats import ReadStats, counted
from askwho.services.connectors.files.text_lists import split_tags
from askwho.shared.contracts.events import Answer, Event, Question, checked
from askwho.shared.errors import InvalidEventError

SCHEMA = """
CREATE TABLE parts (post TEXT, field TEXT, value TEXT, UNIQUE (post, field, value));
CREATE TABLE tag_names (id TEXT, name TEXT, UNIQUE (id, name));
CREATE TABLE tag_links (post TEXT, tag TEXT, place TEXT);
"""

_LINK_TAGS = """
INSERT OR IGNORE INTO parts SELECT post, 'tags', name
FROM tag_links CROSS JOIN tag_names ON id = tag ORDER BY tag_links.rowid
"""
_UNNAMED_TAGS = """
SELECT min(rowid), place, tag, count(*) FROM tag_links WHERE tag NOT IN (SELECT id FROM tag_names)
"""
_NAMES_REPEAT = "SELECT count(*) > min(count(DISTINCT id), count(DISTINCT name)) FROM tag_names"
_NAMES_AS_TAGS = "INSERT OR IGNORE INTO parts SELECT id, 'tags', name FROM tag_names ORDER BY rowid"
_TAGS_WITHOUT_QUESTION = """
SELECT count(*) FROM parts WHERE field = 'tags'
AND NOT EXISTS (SELECT 1 FROM posts WHERE id = post AND question = id)
"""


class PostParts:
    """Works in the database of a `Dump`, whose table of posts it reads."""

    def __init__(self, database: sqlite3.Connection, community: str, stats: ReadStats) -> None:
        self._execute = database.execute
        self._community = community
        self._stats = stats
        self._has_tag_counts = False
        self._first_tag_name = ""

    def add_repeat(self, post_id: str, post: Event) -> None:
        """Keep the fields of a post that was read before, in case its first row lacks them."""
        for field in ("user_id", "title", "body"):
            if value := getattr(post, field, None):
                self._add(post_id, field, value)
        for tag in getattr(post, "tags", None) or ():
            self._add(post_id, "tags", tag)

    def add_post_tags(self, row: dict[str, str], place: str) -> None:
        """Keep a row that gives a question's tags, by name or by id."""
        if "Tags" in row:
            for tag in split_tags(row["Tags"]):
                self._add(row["PostId"], "tags", tag)
        elif "TagId" in row:
            record = (row["PostId"], row["TagId"], place)
            self._execute("INSERT INTO tag_links VALUES (?, ?, ?)", record)

    def add_tag_name(self, row: dict[str, str], place: str) -> None:
        """Keep a row of the dump's Tags table, which names a tag and no question."""
        self._has_tag_counts |= "Count" in row
        if "Id" in row and "TagName" in row:
            self._first_tag_name = self._first_tag_name or f"{place}: Id {row['Id'][:50]!r}"
            self._execute(
                "INSERT OR IGNORE INTO tag_names VALUES (?, ?)", (row["Id"], row["TagName"])
            )

    def finish(self) -> None:
        """Resolve tags given by id, once every file is read."""
        has_links = self._one("SELECT EXISTS (SELECT 1 FROM tag_links)")
        if has_links:
            self._execute(_LINK_TAGS)
            _, place, tag_id, count = self._execute(_UNNAMED_TAGS).fetchone()
            if count:
                cause = f"TagId {tag_id[:50]!r} has no name ({counted(count, 'such row')})"
                self._stats.bad(place, f"{cause}; add the Tags table, with Id and TagName")
        elif self._first_tag_name and not self._has_tag_counts:
            # `Id,TagName` alone is a list of tags, or of questions' tags. Only the second repeats.
            if self._one(_NAMES_REPEAT):
                self._execute(_NAMES_AS_TAGS)
            else:
                fix = "rename the column to PostId, or leave the file out"
                self._stats.bad(self._first_tag_name, f"it may be a question's or a tag's; {fix}")
        self._stats.left_out["tags of absent questions"] += self._one(_TAGS_WITHOUT_QUESTION)

    def completed(self, events: Iterator[Event]) -> Iterator[Event]:
        """`events`, with each post's missing fields and further tags filled in."""
        has_parts = self._one("SELECT EXISTS (SELECT 1 FROM parts)")
        return map(self._completed, events) if has_parts else events

    def _completed(self, event: Event) -> Event:
        if not isinstance(event, (Question, Answer)) or event.community != self._community:
            return event
        post_id = event.answer_id if isinstance(event, Answer) else event.question_id
        parts = self._execute(
            "SELECT field, value FROM parts CROSS JOIN posts ON id = post "
            "WHERE post = ? AND question = ? ORDER BY parts.rowid",
            (post_id, event.question_id),
        ).fetchall()
        if not parts:
            return event
        fields = msgspec.to_builtins(event)
        for field, value in parts:
            if field != "tags":
                fields.setdefault(field, value)
            elif value not in (tags := fields.get("tags", ())):
                fields["tags"] = (*tags, value)
        try:
            return checked(fields)
        except InvalidEventError as error:
            self._stats.bad(f"the further tags or text of post {post_id}", error)
            return event

    def _add(self, post_id: str, field: str, value: str) -> None:
        self._execute("INSERT OR IGNORE INTO parts VALUES (?, ?, ?)", (post_id, field, value))

    def _one(self, query: str) -> int:
        return int(self._execute(query).fetchone()[0])
