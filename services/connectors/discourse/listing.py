"""Lists a forum's topics through `/latest.json`, also where that refuses pages past the 2,000th."""

from collections.abc import Generator, Iterable, Iterator
from datetime import UTC, datetime
from itertools import count

import msgspec
from msgspec import Struct

from askwho.services.connectors.discourse.client import DiscourseClient, Query
from askwho.services.connectors.discourse.payloads import DiscourseUser, Tag
from askwho.shared.errors import AskwhoError


class _Poster(Struct):
    user_id: int | None = None


class ListedTopic(Struct):
    """A topic in a list. A change in any field but the last two is a reason to fetch it again."""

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
    created_at: datetime | msgspec.UnsetType = msgspec.UNSET
    posters: list[_Poster] | msgspec.UnsetType = msgspec.UNSET

    @property
    def tag_names(self) -> list[str]:
        try:
            tags = msgspec.convert(self.tags or (), tuple[str | Tag, ...])
        except msgspec.ValidationError:
            return []
        return [tag if isinstance(tag, str) else tag.name for tag in tags]


class _TopicList(Struct):
    topics: list[ListedTopic]
    more_topics_url: str | None = None


class _Page(Struct):
    topic_list: _TopicList
    users: list[DiscourseUser] = []


def can_list(client: DiscourseClient) -> bool:
    return client.get("/latest.json", _Page, [("page", "0")]) is not None


class Listing:
    def __init__(self, client: DiscourseClient) -> None:
        self.is_complete = True
        """False if some list had a middle that no page reaches."""
        self.usernames: dict[int, str] = {}
        self._client = client

    def topics(self, category_ids: Iterable[int]) -> Iterator[ListedTopic]:
        """Every topic that a list shows. One may come twice."""
        seen: set[int | None] = set()
        is_whole = yield from self._list([], seen)
        # The main list lacks the categories that are muted by default.
        rest = [i for i in category_ids if not is_whole or i not in seen]
        self.is_complete = is_whole or bool(rest)
        for category_id in rest:
            self.is_complete &= yield from self._list([("category", str(category_id))], seen)

    def _list(
        self, scope: Query, categories: set[int | None]
    ) -> Generator[ListedTopic, None, bool]:
        """Returns whether that was all of the list."""
        # Oldest first, so that topics which arrive meanwhile don't shift the pages.
        oldest: set[int] = set()
        for topic in self._pages([*scope, ("ascending", "true")], is_required=not scope):
            if topic is None:
                break
            oldest.add(topic.id)
            categories.add(topic.category_id)
            yield topic
        else:
            return True
        # The rest is read from the other end. `before` starts a list that many days ago.
        days = 0
        while True:
            window, reached = [("before", str(days))] if days else [], days
            for topic in self._pages([*scope, ("ascending", "false"), *window]):
                if topic is None:
                    break
                if topic.id in oldest:
                    return True
                if topic.created_at and topic.created_at.tzinfo:
                    reached = (datetime.now(UTC) - topic.created_at).days
                categories.add(topic.category_id)
                yield topic
            if reached <= days:
                return False
            days = reached

    def _pages(self, query: Query, is_required: bool = False) -> Iterator[ListedTopic | None]:
        """A list's topics by their time of creation, and then None if a later page was refused."""
        seen: set[int] = set()
        for number in count():
            paged = [("order", "created"), *query, ("page", str(number))]
            page = self._client.get("/latest.json", _Page, paged)
            if page is None and is_required and not number:
                raise AskwhoError(
                    f"{self._client.url} refuses to list its topics: check the URL and, for a "
                    "forum that needs a login, discourse_url and discourse_api_key"
                )
            if page is None:
                yield from [None] if number else []
                return
            self.usernames |= {user.id: user.username for user in page.users if user.username}
            fresh = [topic for topic in page.topic_list.topics if topic.id not in seen]
            seen.update(topic.id for topic in fresh)
            yield from fresh
            if not fresh or not page.topic_list.more_topics_url:
                return
