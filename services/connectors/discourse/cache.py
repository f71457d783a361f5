"""The crawl's cache: a SQLite file for each forum and reader, with a row for each topic.

Text can always be dropped from it. A topic without text is downloaded again when text is needed.
"""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from askwho.services.connectors.discourse.downloads import Download, without_text
from askwho.shared.errors import AskwhoError

log = logging.getLogger(__name__)

ALWAYS_STALE = b"recheck"
"""A fingerprint that matches no list, so that the next run downloads the topic again."""

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS topics (id INTEGER PRIMARY KEY, fingerprint BLOB, download BLOB);
CREATE TABLE IF NOT EXISTS absent (id INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS erased (digest BLOB PRIMARY KEY);
CREATE TABLE IF NOT EXISTS forum (url TEXT PRIMARY KEY);
"""
_FAILURES = (OSError, sqlite3.Error, msgspec.DecodeError)


class CrawlCache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def fingerprints(self) -> dict[int, bytes]:
        """Each topic's entry in the forum's lists when it was downloaded, in order of id."""
        return dict(self._database.execute("SELECT id, fingerprint FROM topics ORDER BY id"))

    def get(self, topic_id: int) -> Download | None:
        rows = self._database.execute("SELECT download FROM topics WHERE id = ?", (topic_id,))
        row = rows.fetchone()
        return msgspec.json.decode(row[0], type=Download) if row else None

    def put(self, download: Download, fingerprint: bytes) -> None:
        record = (download.topic.id, fingerprint, msgspec.json.encode(download))
        self._database.execute("INSERT OR REPLACE INTO topics VALUES (?, ?, ?)", record)

    def drop_text(self, download: Download) -> None:
        record = (msgspec.json.encode(without_text(download)), download.topic.id)
        self._database.execute("UPDATE topics SET download = ? WHERE id = ?", record)

    def drop_all_text(self) -> None:
        for topic_id in self.fingerprints():
            if (download := self.get(topic_id)) and download.has_text:
                self.drop_text(download)

    def drop_deleted(self, topic_id: int, post_id: int | None) -> None:
        """Drop the text of a topic, or of one of its posts."""
        download = self.get(topic_id)
        if download is None or not download.has_text:
            return
        if post_id is None:
            self.drop_text(download)
            return
        # The rest stays, since an import that is under way may have yet to load it.
        for post in download.topic.post_stream.posts:
            if post.id == post_id:
                post.cooked = post.raw = None
                self.put(download, ALWAYS_STALE)

    def url(self) -> str | None:
        """The forum's. A file of an earlier release doesn't say."""
        return next((url for (url,) in self._database.execute("SELECT url FROM forum")), None)

    def set_url(self, url: str) -> None:
        self._database.execute("INSERT OR IGNORE INTO forum VALUES (?)", (url,))

    def absent(self) -> set[int]:
        """The ids that were tried though no list had them, and weren't topics for this reader."""
        return {topic_id for (topic_id,) in self._database.execute("SELECT id FROM absent")}

    def add_absent(self, topic_id: int) -> None:
        self._database.execute("INSERT OR IGNORE INTO absent VALUES (?)", (topic_id,))

    def is_erased(self, user_id: int | None) -> bool:
        rows = self._database.execute("SELECT 1 FROM erased WHERE digest = ?", (_digest(user_id),))
        return bool(rows.fetchall())

    def erase(self, user_id: int) -> None:
        """Drop the text of each topic in which they wrote, and keep theirs out from now on."""
        self._database.execute("INSERT OR IGNORE INTO erased VALUES (?)", (_digest(user_id),))
        found = "SELECT id FROM topics WHERE instr(download, ?)"
        for (topic_id,) in self._database.execute(found, (b'"user_id":%d,' % user_id,)).fetchall():
            if download := self.get(topic_id):
                self.drop_text(download)


@contextmanager
def open_cache(url: str, reader: str | None) -> Iterator[CrawlCache]:
    path = _folder() / _file_name(url, reader)
    log.info("keeping track of %s in %s", url, path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        with _opened(path) as cache:
            cache.set_url(url)
            yield cache
    except _FAILURES as error:
        raise AskwhoError(f"can't use {path}: {error}; delete it or set XDG_CACHE_HOME") from None


def erase_from_local_caches(user_id: int) -> None:
    """Which forum they are from isn't known. For any other, this costs only a new download."""
    _change_local_caches(lambda cache, _: cache.erase(user_id))


def drop_from_local_caches(topic_id: int, post_id: int | None = None) -> None:
    """Drop a deleted topic's or post's text. In another forum's cache that costs one download."""
    _change_local_caches(lambda cache, _: cache.drop_deleted(topic_id, post_id))


def drop_forums_text(url: str, api_user: str) -> None:
    """Drop all text from the caches of a forum, whoever their reader is."""
    names = {_file_name(url, reader) for reader in (None, "system", api_user)}

    def drop(cache: CrawlCache, path: Path) -> None:
        if path.name in names or cache.url() == url:
            cache.drop_all_text()

    _change_local_caches(drop)


def _change_local_caches(change: Callable[[CrawlCache, Path], None]) -> None:
    try:
        paths = sorted(_folder().glob("discourse-*.sqlite"))
    except (OSError, RuntimeError):  # There is no home folder, and so no cache.
        return
    for path in paths:
        try:
            with _opened(path) as cache:
                change(cache, path)
        except _FAILURES as error:
            log.warning("can't remove text from %s: %s; delete that file", path, error)


def _file_name(url: str, reader: str | None) -> str:
    # Each reader sees a different forum: what one can't see would pass for deleted.
    return f"discourse-{hashlib.sha256(repr((url, reader)).encode()).hexdigest()[:16]}.sqlite"


@contextmanager
def _opened(path: Path) -> Iterator[CrawlCache]:
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(_SCHEMA)
        yield CrawlCache(database)
        # The log keeps old pages for as long as any process has the file open.
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "askwho"


def _digest(user_id: int | None) -> bytes:
    return hashlib.sha256(f"discourse user {user_id}".encode()).digest()[:16]
