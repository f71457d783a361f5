"""Reads a live Discourse as a source of history: its topics, its people and their groups."""

import logging
from collections.abc import Generator, Iterator
from datetime import UTC, datetime, timedelta

from askwho.services.connectors.core.note_cache import NoteCache
from askwho.services.connectors.core.read_stats import ReadStats
from askwho.services.connectors.core.usernames import digest
from askwho.services.connectors.discourse.cache import drop_forums_text, open_cache
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.crawl import Crawler
from askwho.services.connectors.discourse.downloads import compare_with_journal
from askwho.services.connectors.discourse.forum import Forum
from askwho.services.connectors.discourse.groups import learn_all_groups, learn_group, read_members
from askwho.services.connectors.discourse.history import TopicReader
from askwho.services.connectors.discourse.listing import can_list
from askwho.services.connectors.discourse.people import check_suspensions
from askwho.shared.contracts.events import Event
from askwho.shared.errors import AskwhoError
from askwho.shared.settings import Settings

log = logging.getLogger(__name__)


def read_forum(url: str, settings: Settings, notes: NoteCache, stats: ReadStats) -> Iterator[Event]:
    """A deployment is given only what it lacks, and the forum's caches then keep no text."""
    if "@" in url:
        raise AskwhoError("a forum's URL can't hold a login: use discourse_api_key")
    key, user = settings.discourse_api_key, settings.discourse_api_user
    if key and url.rstrip("/") != settings.discourse_url.rstrip("/"):
        log.warning("reading %s without the API key, which goes only to discourse_url", url)
        key = ""
    forum = Forum(url, key, user)
    lister = forum.keyed if forum.keyed and can_list(forum.keyed) else forum.visitor
    if forum.keyed and lister is forum.visitor:
        log.warning("the API key may not list topics, so only public ones are read")
    context = ForumContext(settings, notes, datetime.now(UTC), forum)
    history = TopicReader(context, stats)
    with open_cache(forum.url, user if lister is forum.keyed else None) as cache:
        crawler = Crawler(context, forum, lister, cache, stats)
        crawler.run()
        # In this order, a restriction is either found here or finds the topics by its webhook.
        history.note_places(crawler.downloads())
        crawler.apply_restrictions()
        posters = yield from _topics(context, crawler, history, stats)
    if notes.has_deployment:
        drop_forums_text(forum.url, user)
    yield from history.finish()
    yield from _renames(context, crawler.usernames)
    if forum.keyed:
        yield from _memberships(context, crawler.audiences.groups, posters)
        yield from _lifted_suspensions(context)


def _topics(
    context: ForumContext, crawler: Crawler, history: TopicReader, stats: ReadStats
) -> Generator[Event, None, set[int]]:
    """Returns the ids of the people who wrote the replies."""
    # A reply keeps its id when it is moved, so one that left a topic may stand in another.
    standing: set[int] = set()
    left_at: dict[int, datetime] = {}
    posters: set[int] = set()
    for download in crawler.downloads():
        standing.update(post.id for post in download.answers)
        posters.update(post.user_id for post in download.answers if post.user_id)
        left_at |= dict.fromkeys(download.deleted_posts, download.at + timedelta(milliseconds=1))
    for download in crawler.downloads():
        if not download.has_text and not download.is_gone:
            stats.up_to_date += 1
            continue
        if not download.is_gone:
            compare_with_journal(context, download)
        download.deleted_posts -= standing
        for post in download.answers:
            if post.id in left_at:
                download.restored_posts[post.id] = max(download.at, left_at[post.id])
        yield from history.downloaded_topic(download)
    return posters


def _renames(context: ForumContext, usernames: dict[int, str]) -> list[Event]:
    """A rename changes no topic, so the cache may hold the old username."""
    for user_id, username in usernames.items():
        known = context.usernames.of(str(user_id))
        if known and known.current != digest(username):
            context.emit(*context.usernames.record(str(user_id), username, context.now))
    context.notes.commit()
    return context.take_events()


def _memberships(context: ForumContext, readers: set[str], posters: set[int]) -> list[Event]:
    """The members of each group that may read a category, and of those that may come to."""
    context.now = datetime.now(UTC)
    custom = {learn_group(context, g) for g in learn_all_groups(context) if not g.automatic}
    for label in sorted(readers | custom):
        members = read_members(context, label)
        if members is not None and label in readers and not context.notes.has_deployment:
            # With no journal to compare with, any of the others may have been a member before.
            for user_id in sorted(posters - {member.id for member in members}):
                context.emit_user(user_id, remove_groups=[label])
    context.notes.commit()
    return context.take_events()


def _lifted_suspensions(context: ForumContext) -> list[Event]:
    """Lifting one changes no topic, so the crawl may not have shown it."""
    context.now = datetime.now(UTC)
    check_suspensions(context)
    context.notes.commit()
    return context.take_events()
