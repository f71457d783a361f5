"""Looks up topics, categories, people and groups on a Discourse.

It asks as a visitor first and with the API key second. What a visitor gets is public and has no
staff-only tags, needs no scope, and doesn't count against the limit that all admin keys share.
"""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from msgspec import Raw, Struct

from askwho.services.connectors.discourse.client import DiscourseClient, ForumError, Query
from askwho.services.connectors.discourse.payloads import (
    Category,
    DiscoursePost,
    DiscourseUser,
    Group,
    PostStream,
    TopicView,
)

T = TypeVar("T")

_POSTS_A_REQUEST = 20
_MEMBERS_A_REQUEST = 1000


class FoundTopic(NamedTuple):
    topic: TopicView
    is_public: bool


class _CategoryView(Struct):
    category: Category


class _CategoryList(Struct):
    categories: list[Category] = []


class _CategoryPage(Struct):
    category_list: _CategoryList


class _Posts(Struct):
    post_stream: PostStream


class _UserView(Struct):
    user: DiscourseUser


class _Groups(Struct):
    groups: list[Group] = []


class _Count(Struct):
    total: int | None = None


class _Members(Struct):
    members: list[DiscourseUser]
    meta: _Count | None = None


class Forum:
    """A look-up gives None if the forum refuses it, and raises `ForumError` if it can't say."""

    def __init__(self, url: str, key: str = "", user: str = "", *, retries: bool = True) -> None:
        self.visitor = DiscourseClient(url, retries=retries)
        self.keyed = DiscourseClient(url, key, user, retries=retries) if key else None
        self.url = self.visitor.url
        self._clients = [self.visitor, self.keyed] if self.keyed else [self.visitor]

    def set_deadline(self, deadline: float) -> None:
        """Make no request after this time on the monotonic clock."""
        for client in self._clients:
            client.deadline = deadline

    def topic(self, topic_id: int, key_first: bool = False) -> FoundTopic | None:
        """A topic with its first 20 posts. `key_first` saves a request for a restricted one."""
        topic, client = self._get(f"/t/{topic_id}.json", TopicView, key_first=key_first)
        return FoundTopic(topic, client is self.visitor) if topic else None

    def is_open(self) -> bool:
        """Whether a visitor may read it without logging in."""
        return self.visitor.get("/site.json", Raw) is not None

    def hides(self, topic_id: int) -> bool:
        """Whether it lets visitors in, and refuses them this topic."""
        return self.is_open() and self.visitor.get(f"/t/{topic_id}.json", Raw) is None

    def posts(
        self, topic_id: int, post_ids: Sequence[int], key_first: bool = False
    ) -> list[DiscoursePost] | None:
        """Those of these posts that are in the topic."""
        posts: list[DiscoursePost] = []
        for start in range(0, len(post_ids), _POSTS_A_REQUEST):
            query = [("post_ids[]", str(i)) for i in post_ids[start : start + _POSTS_A_REQUEST]]
            more, _ = self._get(f"/t/{topic_id}/posts.json", _Posts, query, key_first)
            if more is None:
                return None
            posts += more.post_stream.posts
        return posts

    def category(self, category_id: int, key_first: bool = False) -> Category | None:
        """None if askwho may see the forum's other categories, but not this one."""
        view, _ = self._get(f"/c/{category_id}/show.json", _CategoryView, key_first=key_first)
        if view:
            return view.category
        if (listed := self.categories()) is None:
            raise ForumError(f"{self.url} shows askwho no category: check discourse_api_key")
        return listed.get(category_id)

    def categories(self, key_first: bool = False) -> dict[int, Category] | None:
        """The categories that one of the readers sees, without their groups."""
        for client in self._clients[:: -1 if key_first else 1]:
            listed = client.get("/site.json", _CategoryList)
            if listed is None:
                query = [("include_subcategories", "true")]
                page = client.get("/categories.json", _CategoryPage, query)
                listed = page.category_list if page else None
            if listed is not None:
                tops = listed.categories
                return {c.id: c for top in tops for c in (top, *(top.subcategory_list or ()))}
        return None

    def user(self, user_id: int, username: str | None) -> DiscourseUser | None:
        """A person's record. It takes the key, since a visitor isn't shown all of their groups."""
        if self.keyed is None:
            return None
        user = self.keyed.get(f"/admin/users/{user_id}.json", DiscourseUser)
        if user is None and username:
            view = self.keyed.get(f"/u/{quote(username, safe='')}.json", _UserView)
            user = view.user if view else None
        # The username may be someone else's by now.
        return user if user and user.id == user_id else None

    def groups(self) -> list[Group]:
        found: dict[int | None, Group] = {}
        for number in count():
            page, _ = self._get("/groups.json", _Groups, [("page", str(number))], key_first=True)
            if page is None and not number:
                page, _ = self._get("/site.json", _Groups, key_first=True)
                return page.groups if page else []
            fresh = {g.id: g for g in page.groups if g.id not in found} if page else {}
            if not fresh:
                break
            found |= fresh
        return list(found.values())

    def members(self, group: str) -> list[DiscourseUser] | None:
        """All of a group's members, or None: a part would pass for people having left."""
        path = f"/groups/{quote(group, safe='')}/members.json"
        found: dict[int, DiscourseUser] = {}
        while True:
            query = [("limit", str(_MEMBERS_A_REQUEST)), ("offset", str(len(found)))]
            page, _ = self._get(path, _Members, query, key_first=True)
            if page is None:
                return None
            fresh = {member.id: member for member in page.members if member.id not in found}
            found |= fresh
            total = page.meta.total if page.meta else None
            if not fresh or (total is not None and len(found) >= total):
                return list(found.values())

    def _get(
        self, path: str, kind: type[T], query: Query = (), key_first: bool = False
    ) -> tuple[T | None, DiscourseClient | None]:
        failure = None
        for client in self._clients[:: -1 if key_first else 1]:
            try:
                if (reply := client.get(path, kind, query)) is not None:
                    return reply, client
            except ForumError as error:
                failure = failure or error
        if failure:
            raise failure
        return None, None
