"""Downloads a live Discourse into a local copy, fetching only what changed since the last run."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cache
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct
from tqdm import tqdm

from askwho.services.connectors.core.building import NOBODY
from askwho.services.connectors.core.read_stats import ReadStats
from askwho.services.connectors.discourse.client import BadReplyError, DiscourseClient
from askwho.services.connectors.discourse.history import Download
from askwho.services.connectors.discourse.payloads import (
    REGULAR,
    Audience,
    Category,
    DiscourseTopic,
    PostStream,
    TopicView,
)
from askwho.shared.errors import AskwhoError

log = logging.getLogger(__name__)

_POSTS_A_REQUEST = 20
_UNLISTED = b""
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS topics (id INTEGER PRIMARY KEY, fingerprint BLOB, download BLOB);
"""


class _Listed(Struct):
    """A topic in a list. Any change here is a reason to fetch it again."""

    id: int
    category_id: int | None = None
    title: object = None
    tags: object = None
    bumped_at: object = None
    posts_count: object = None
    highest_post_number: object = None
    like_count: object = None
    has_accepted_answer: object = None
    visible: object = None
    closed: object = None
    archived: object = None


class _TopicList(Struct):
    topics: list[_Listed]
    more_topics_url: str | None = None


class _Page(Struct):
    topic_list: _TopicList


class _Site(Struct):
    categories: list[Category] = []


class _Posts(Struct):
    post_stream: PostStream


def crawl(client: DiscourseClient, stats: ReadStats) -> Iterator[Download]:
    """Bring the local copy up to date, then give every topic in it."""
    with _local_copy(client) as copy:
        _Crawler(client, copy, stats).run()
        for (data,) in copy.execute("SELECT download FROM topics ORDER BY id"):
            yield msgspec.json.decode(data, type=Download)


@contextmanager
def _local_copy(client: DiscourseClient) -> Iterator[sqlite3.Connection]:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "askwho"
    # Each reader sees a different forum: what one can't see would pass for deleted.
    reader = hashlib.sha256(repr((client.url, client.user)).encode()).hexdigest()[:16]
    path = folder / f"discourse-{reader}.sqlite"
    log.info("keeping a copy of %s in %s", client.url, path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        with closing(sqlite3.connect(path, isolation_level=None)) as copy:
            copy.executescript(_SCHEMA)
            yield copy
    except (OSError, sqlite3.Error, msgspec.DecodeError) as error:
        raise AskwhoError(f"can't use {path}: {error}; delete it or set XDG_CACHE_HOME") from None


class _Crawler:
    def __init__(self, client: DiscourseClient, copy: sqlite3.Connection, stats: ReadStats) -> None:
        self._client = client
        self._copy = copy
        self._stats = stats
        self._categories = {
            c.id: c for c in (client.get("/site.json", _Site) or _Site()).categories
        }
        self._audience = cache(self._look_up_audience)

    def run(self) -> None:
        known = dict(self._copy.execute("SELECT id, fingerprint FROM topics"))
        listed = self._list_all()
        # One that left the lists was deleted, hidden or moved, or slipped between two pages.
        wanted = dict.fromkeys(known, _UNLISTED) | listed
        stale = [topic_id for topic_id, mark in wanted.items() if known.get(topic_id) != mark]
        for topic_id in tqdm(stale, desc="Downloading", unit="topic", disable=None, leave=False):
            try:
                self._refresh(topic_id, wanted[topic_id])
            except BadReplyError as error:
                self._stats.bad(f"topic {topic_id}", error)

    def _list_all(self) -> dict[int, bytes]:
        fingerprints: dict[int, bytes] = {}
        seen: set[int | None] = set()
        with tqdm(desc="Listing", unit="topic", disable=None, leave=False) as bar:
            # The main list lacks the categories that are muted by default.
            for category_id in (None, *self._categories):
                for topic in self._list(category_id) if category_id not in seen else ():
                    seen.add(topic.category_id)
                    state = msgspec.json.encode((topic, self._audience(topic.category_id)))
                    fingerprints[topic.id] = hashlib.sha256(state).digest()[:16]
                    bar.update()
        return fingerprints

    def _list(self, category_id: int | None) -> Iterator[_Listed]:
        # Oldest first, so that topics which arrive meanwhile don't shift the pages.
        query = [("order", "created"), ("ascending", "true")]
        query += [("category", str(category_id))] if category_id else []
        seen: set[int] = set()
        for number in count():
            page = self._client.get("/latest.json", _Page, [*query, ("page", str(number))])
            if page is None and (category_id or number):
                return
            if page is None:
                raise AskwhoError(
                    f"{self._client.url} refuses to list its topics: check the URL and, for a "
                    "forum that needs a login, discourse_url and discourse_api_key"
                )
            fresh = [topic for topic in page.topic_list.topics if topic.id not in seen]
            seen.update(topic.id for topic in fresh)
            yield from fresh
            if not fresh or not page.topic_list.more_topics_url:
                return

    def _look_up_audience(self, category_id: int | None) -> Audience:
        category = self._categories.get(category_id or 0)
        if category is None and self._client.user is None:
            return ()  # It was read without logging in.
        if category_id and (category is None or category.read_restricted):
            category = self._client.category(category_id)
        return category.audience if category else NOBODY

    def _refresh(self, topic_id: int, fingerprint: bytes) -> None:
        now = datetime.now(UTC)
        row = self._copy.execute("SELECT download FROM topics WHERE id = ?", (topic_id,)).fetchone()
        before = msgspec.json.decode(row[0], type=Download) if row else None
        topic = self._fetch(topic_id)
        if topic:
            download = Download(topic, self._audience(topic.category_id), now)
            download = _with_changes(download, before) if before else download
        elif before:
            download = Download(_without_text(before.topic), NOBODY, now, is_gone=True)
        else:
            self._stats.left_out["topics that couldn't be opened"] += 1
            return
        if topic is None:
            fingerprint = _UNLISTED  # If it is listed all the same, it is tried again next time.
        elif fingerprint == _UNLISTED and topic.visible:
            fingerprint = b"recheck"  # No list will tell when it changes.
        record = (topic_id, fingerprint, msgspec.json.encode(download))
        self._copy.execute("INSERT OR REPLACE INTO topics VALUES (?, ?, ?)", record)

    def _fetch(self, topic_id: int) -> TopicView | None:
        topic = self._client.get(f"/t/{topic_id}.json", TopicView)
        if topic is None or topic.archetype != REGULAR or topic.deleted_at:
            return None
        posts = {post.id: post for post in topic.post_stream.posts}
        missing = [post_id for post_id in topic.post_stream.stream if post_id not in posts]
        for start in range(0, len(missing), _POSTS_A_REQUEST):
            query = [("post_ids[]", str(i)) for i in missing[start : start + _POSTS_A_REQUEST]]
            more = self._client.get(f"/t/{topic_id}/posts.json", _Posts, query)
            if more is None:
                return None
            posts |= {post.id: post for post in more.post_stream.posts}
        topic.post_stream.posts = sorted(posts.values(), key=lambda post: post.post_number)
        for post in topic.post_stream.posts:
            if not post.is_ordinary:
                post.cooked = post.raw = None
        return topic


def _with_changes(download: Download, before: Download) -> Download:
    stream = download.topic.post_stream
    posts = {post.id: post for post in stream.posts}
    deleted, rejudged = set(before.deleted_posts), set(before.rejudged_posts)
    for old in before.topic.post_stream.posts:
        if old.post_number == 1 or not old.is_ordinary:
            continue
        new = posts.get(old.id)
        if (not new.is_ordinary or new.is_removed) if new else old.id not in stream.stream:
            deleted.add(old.id)
        elif new and bool(new.accepted_answer) != bool(old.accepted_answer):
            rejudged.add(old.id)
    download.deleted_posts, download.rejudged_posts = frozenset(deleted), frozenset(rejudged)
    return download


def _without_text(topic: DiscourseTopic) -> TopicView:
    return TopicView(
        id=topic.id,
        title="",
        created_at=topic.created_at,
        archetype=topic.archetype,
        post_stream=PostStream([]),
    )
