"""Downloads a live Discourse into the crawl's cache, fetching only what has changed."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace
from tqdm import tqdm

from askwho.services.connectors.core.building import is_wider
from askwho.services.connectors.core.read_stats import ReadStats
from askwho.services.connectors.discourse.cache import ALWAYS_STALE, CrawlCache
from askwho.services.connectors.discourse.client import BadReplyError, DiscourseClient, ForumError
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.crawl_audiences import CrawlAudiences
from askwho.services.connectors.discourse.downloads import (
    Download,
    compare_with_journal,
    compare_with_previous,
    gone,
    without_text,
)
from askwho.services.connectors.discourse.forum import Forum
from askwho.services.connectors.discourse.history import is_listed, reason_to_leave_out
from askwho.services.connectors.discourse.listing import ListedTopic, Listing
from askwho.services.connectors.discourse.notes import TOPICS, TopicNote
from askwho.services.connectors.discourse.payloads import REGULAR, PostStream, TopicView
from askwho.services.connectors.discourse.tags import TagVisibility
from askwho.shared.contracts.events import NOBODY, seconds
from askwho.shared.state.threads import Audience

log = logging.getLogger(__name__)

_UNLISTED = b""
# An edit of any post but the last leaves no mark in the lists, so old downloads are renewed.
_RENEW_AFTER = timedelta(days=30)
_RENEWALS_A_RUN = 1000


class Crawler:
    """`lister` is the reader whose lists say which topics there are."""

    def __init__(
        self,
        context: ForumContext,
        forum: Forum,
        lister: DiscourseClient,
        crawl_cache: CrawlCache,
        stats: ReadStats,
    ) -> None:
        self._context = context
        self._forum = forum
        self._is_visitor = lister is forum.visitor
        self._listing = Listing(lister)
        self._cache = crawl_cache
        self._stats = stats
        self._tags = TagVisibility(forum)
        self.audiences = CrawlAudiences(context, forum, key_first=not self._is_visitor)
        self._categories = self.audiences.categories
        self._is_open = self._is_visitor or forum.is_open()
        self._fingerprints: dict[int, bytes] = {}
        self._posters: dict[int, set[int | None]] = {}
        self._listed_in: dict[int, int | None] = {}
        self._unsaved: dict[int, Download] = {}
        self._fetched: dict[int, bytes] = {}

    @property
    def usernames(self) -> dict[int, str]:
        """Those that the lists show. They are newer than the cache's."""
        return self._listing.usernames

    def downloads(self) -> Iterator[Download]:
        """Every topic in the cache, in order of id."""
        for topic_id in self._cache.fingerprints():
            if download := self._get(topic_id):
                yield download

    def run(self) -> None:
        known = self._cache.fingerprints()
        try:
            self._list()
        except ForumError:
            # What was listed is saved all the same, so that the next run has less to do.
            self._refresh_all(self._stale(self._fingerprints, known))
            raise
        # One that left the lists was deleted, hidden or moved, or slipped between two pages.
        # One that only webhooks told of may have gone while askwho wasn't listening.
        noted = self._context.notes.find(TOPICS, TopicNote)
        public = [int(topic_id) for topic_id, note in noted.items() if not note.audience]
        wanted = dict.fromkeys([*known, *public], _UNLISTED) | self._fingerprints
        self._refresh_all(self._stale(wanted, known))
        self._try_unlisted_ids()
        # An erasure meanwhile has dropped all the text of the topics in which that person wrote.
        emptied = {each.topic.id for each in self.downloads() if not each.has_text}
        self._refresh_all({i: mark for i, mark in self._fetched.items() if i in emptied})

    def apply_restrictions(self) -> None:
        """Correct the downloads from categories that have lost readers since the crawl began."""
        places = {each.topic.id: each.topic.category_id for each in self.downloads()}
        self.audiences.ask_again(set(places.values()))
        for topic_id, category_id in places.items():
            if category_id in self.audiences.changed and (download := self._get(topic_id)):
                audience = self.audiences.of(category_id)
                if is_wider(download.audience, audience):
                    self._save(replace(download, audience=audience), ALWAYS_STALE)

    def _list(self) -> None:
        topics = self._listing.topics(self._categories)
        for topic in tqdm(topics, desc="Listing", unit="topic", disable=None, leave=False):
            self._listed_in[topic.id] = topic.category_id
            self._posters[topic.id] = {poster.user_id for poster in topic.posters or ()}
            self._fingerprints[topic.id] = self._fingerprint(topic)

    def _fingerprint(self, topic: ListedTopic) -> bytes:
        audience, names = self.audiences.of(topic.category_id), topic.tag_names
        topic = replace(topic, created_at=msgspec.UNSET, posters=msgspec.UNSET)
        if not self._is_visitor and (shown := self._visible(topic.id, names, audience)) != names:
            topic.tags = shown
        return hashlib.sha256(msgspec.json.encode((topic, audience))).digest()[:16]

    def _visible(self, topic_id: int, tags: list[str], audience: Audience) -> list[str]:
        verdicts = self._tags.check(topic_id, tags, is_public=self._is_open and not audience)
        return [tag for tag in tags if verdicts.get(tag)]

    def _stale(self, wanted: dict[int, bytes], known: dict[int, bytes]) -> dict[int, bytes]:
        stale, old = {}, []
        for topic_id, fingerprint in wanted.items():
            download = self._cache.get(topic_id) if known.get(topic_id) == fingerprint else None
            if download is None or not self._suffices(download):
                stale[topic_id] = fingerprint
            elif download.at < self._context.now - _RENEW_AFTER and not download.is_gone:
                old.append((download.at, topic_id))
        return stale | {topic_id: wanted[topic_id] for _, topic_id in sorted(old)[:_RENEWALS_A_RUN]}

    def _suffices(self, download: Download) -> bool:
        """Whether a download that the lists show no change to needn't be made again."""
        context, topic = self._context, download.topic
        thread = context.journal.thread(str(topic.id))
        note = context.notes.get(f"{TOPICS}{topic.id}", TopicNote)
        audience = download.audience if is_listed(topic) else NOBODY
        if note and note.audience != audience and seconds(note.version) > seconds(download.at):
            return download.is_gone and note.audience != ()  # Webhooks have said otherwise since.
        authors = {post.user_id for post in topic.post_stream.posts}
        if not download.is_gone and not self._posters.get(topic.id, set()) <= authors | {None}:
            return False  # A post has a new owner.
        if download.is_gone or thread.deleted or reason_to_leave_out(topic):
            return True
        if seconds(context.journal.version(str(topic.id))) < seconds(download.at):
            return download.has_text and thread.question is None
        bare = Download(topic, audience, download.at, has_text=download.has_text)
        is_closed_unseen = topic.is_closed and not thread.closed
        return not (compare_with_journal(context, bare) or bare.has_changes or is_closed_unseen)

    def _refresh_all(self, stale: dict[int, bytes]) -> None:
        for topic_id in tqdm(stale, desc="Downloading", unit="topic", disable=None, leave=False):
            if self._refresh(topic_id, stale[topic_id]) is None:
                self._stats.left_out["topics that couldn't be opened"] += 1

    def _try_unlisted_ids(self) -> None:
        """Find by id what no list shows: topics with a muted tag, or past the last page."""
        known = self._cache.fingerprints()
        found = Counter(self._listed_in.values())
        unlisted = (self._cache.get(i) for i in known.keys() - self._listed_in.keys())
        found.update(each.topic.category_id for each in unlisted if each and not each.is_gone)
        missing = Counter({i: (c.topic_count or 0) - found[i] for i, c in self._categories.items()})
        tried = self._cache.absent().union(known, self._listed_in)
        ids = (i for i in range(max(self._listed_in, default=0), 0, -1) if i not in tried)
        for topic_id in tqdm(ids, desc="Searching", unit="id", disable=None, leave=False):
            if self._listing.is_complete and not +missing:
                return
            if download := self._refresh(topic_id, _UNLISTED):
                missing[download.topic.category_id or 0] -= 1
            else:
                self._cache.add_absent(topic_id)

    def _refresh(self, topic_id: int, fingerprint: bytes) -> Download | None:
        now, before = datetime.now(UTC), self._cache.get(topic_id)
        try:
            download = self._fetch(topic_id, now)
        except BadReplyError as error:
            self._stats.bad(f"topic {topic_id}", error)
            return before
        if download is None:
            before = before or self._placeholder(topic_id, now)
            if before is None:
                return None
            # If it is listed all the same, it is tried again next time.
            download, fingerprint = gone(before, now), _UNLISTED
        elif before:
            compare_with_previous(download, before)
        if fingerprint == _UNLISTED and download.topic.visible and not download.is_gone:
            fingerprint = ALWAYS_STALE  # No list will tell when it changes.
        if not download.is_gone:
            self._fetched[topic_id] = fingerprint
        self._save(download, fingerprint)
        return download

    def _get(self, topic_id: int) -> Download | None:
        return self._unsaved.get(topic_id) or self._cache.get(topic_id)

    def _save(self, download: Download, fingerprint: bytes) -> None:
        topic_id = download.topic.id
        authors = {post.user_id for post in download.topic.post_stream.posts}
        if any(self._cache.is_erased(each) or self._context.is_erased(each) for each in authors):
            self._unsaved[topic_id] = download
        self._cache.put(
            without_text(download) if topic_id in self._unsaved else download, fingerprint
        )

    def _placeholder(self, topic_id: int, now: datetime) -> Download | None:
        """Stands for a topic that the deployment knows of and the cache doesn't."""
        if self._context.notes.get(f"{TOPICS}{topic_id}", TopicNote) is None:
            return None
        topic = TopicView(
            id=topic_id, title="", created_at=now, archetype=REGULAR, post_stream=PostStream([])
        )
        return Download(topic, NOBODY, now)

    def _fetch(self, topic_id: int, now: datetime) -> Download | None:
        is_restricted = topic_id in self._listed_in and self.audiences.of(self._listed_in[topic_id])
        key_first = bool(is_restricted) or not self._is_open
        found = self._forum.topic(topic_id, key_first)
        if found is None or found.topic.is_gone:
            return None
        topic, stream = found.topic, found.topic.post_stream
        given = {post.id for post in stream.posts}
        rest = [post_id for post_id in stream.stream if post_id not in given]
        if (more := self._forum.posts(topic_id, rest, key_first=not found.is_public)) is None:
            return None
        posts = {post.id: post for post in (*stream.posts, *more)}
        stream.posts = sorted(posts.values(), key=lambda post: post.post_number)
        for post in stream.posts:
            if not post.is_ordinary:
                post.cooked = post.raw = None
        if found.is_public:
            return Download(topic, (), now)
        audience = self.audiences.of(topic.category_id)
        if not audience and self._is_open and self._forum.hides(topic_id):
            self.audiences.ask_again([topic.category_id])
            audience = self.audiences.of(topic.category_id)
            if not audience:
                return Download(replace(topic, tags=None), NOBODY, now, follows_category=False)
        topic.tags = tuple(self._visible(topic_id, list(topic.tag_names), audience))
        return Download(topic, audience, now)
