"""The events for a topic or a post. Files, the API and webhooks all come through here, so they
give the same ids: a question's is its topic's, an answer's its post's, a person's their user's."""

from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from askwho.services.connectors.core.building import build, cleaned
from askwho.services.connectors.discourse.payloads import Audience, DiscoursePost, DiscourseTopic
from askwho.shared.contracts.events import Event, seconds

TOPIC_NOTES = "discourse/topic/"


class TopicNote(Struct):
    """A topic as of its question's latest version. `hidden` is unlisted or deleted."""

    category_id: int | None
    audience: Audience
    hidden: bool
    version: datetime | None

    def is_newer_than(self, version: datetime | None) -> bool:
        return seconds(self.version) > seconds(version)


def version_after(now: datetime, *known: datetime | None) -> datetime:
    """A version that beats those known, even if the forum's clock is ahead of ours."""
    return max([now, *(at + timedelta(milliseconds=1) for at in known if at)])


class Translation:
    def __init__(self, community: str, forum_url: str = "") -> None:
        self.community = community
        self._forum_url = forum_url.rstrip("/")

    def event(self, kind: str, at: datetime | None, **fields: Any) -> Event:
        return build(kind, self.community, at, **fields)

    def question(
        self,
        topic: DiscourseTopic | None,
        post: DiscoursePost | None,
        audience: Audience,
        version: datetime | None,
    ) -> Event:
        """A question, from its topic (title and tags), its first post (text), or both."""
        fields: dict[str, Any] = {}
        if topic:
            fields |= {"at": topic.created_at, "question_id": topic.id, "user_id": topic.user_id}
            fields |= {"title": cleaned(topic.title), "tags": topic.tag_names}
        if post:
            fields |= {"at": post.created_at, "question_id": post.topic_id, "user_id": post.user_id}
            fields["body"] = _text(post)
            fields.setdefault("title", cleaned(post.topic_title))
        if self._forum_url:
            fields["url"] = f"{self._forum_url}/t/{fields['question_id']}"
        return self.event("question", audience=audience, updated_at=version, **fields)

    def answer(self, post: DiscoursePost) -> Event:
        """Any reply can be marked as the solution, so each is an answer."""
        fields = {"user_id": post.user_id, "body": _text(post), "updated_at": post.updated_at}
        return self.event("answer", post.created_at, **fields, **_ids(post))

    def author(self, post: DiscoursePost) -> list[Event]:
        if post.user_id is None or not post.username:
            return []
        return [self.event("user", post.created_at, user_id=post.user_id, name=post.username)]

    def accept(self, post: DiscoursePost, at: datetime, accepted: bool) -> Event:
        return self.event("accept", at, accepted=accepted, **_ids(post))

    def like(self, post: DiscoursePost, number: int, at: datetime) -> Event:
        """The API only counts likes and a webhook tells of one; by number, none counts twice."""
        return self.event("vote", at, vote_id=f"{post.id}-like-{number}", value=1, **_ids(post))


def _ids(post: DiscoursePost) -> dict[str, int]:
    return {"question_id": post.topic_id, "answer_id": post.id}


def _text(post: DiscoursePost) -> str | None:
    return cleaned(post.cooked or post.raw)
