"""Builds the events for a topic or a post.

Files, the API and webhooks all come through here, so they give the same ids: a question's is its
topic's, an answer's its post's, and a person's their user's.
"""

from datetime import datetime
from typing import Any

from askwho.services.connectors.core.building import build, cleaned
from askwho.services.connectors.discourse.payloads import DiscoursePost, DiscourseTopic
from askwho.shared.contracts.events import Event
from askwho.shared.state.threads import Audience


class Translation:
    def __init__(self, community: str, forum_url: str = "") -> None:
        self.community = community
        self.topics_url = forum_url and forum_url.rstrip("/") + "/t/"

    def event(self, kind: str, at: datetime | None, **fields: Any) -> Event:
        return build(kind, self.community, at, **fields)

    def question(
        self,
        topic: DiscourseTopic | None,
        post: DiscoursePost | None,
        audience: Audience,
        version: datetime,
    ) -> Event:
        """A question, from its topic (title and tags), its first post (text), or both."""
        fields: dict[str, Any] = {}
        if topic:
            fields |= {"at": topic.created_at, "question_id": topic.id, "user_id": topic.user_id}
            fields |= {"title": cleaned(topic.title), "tags": topic.tag_names}
            fields["hidden_tags"] = topic.unchecked_tags or None
        if post:
            fields |= {"at": post.created_at, "question_id": post.topic_id, "user_id": post.user_id}
            fields["body"] = text_of(post)
            fields.setdefault("title", cleaned(post.topic_title))
        if self.topics_url:
            fields["url"] = f"{self.topics_url}{fields['question_id']}"
        return self.event("question", audience=audience, updated_at=version, **fields)

    def answer(self, post: DiscoursePost, version: datetime | None = None) -> Event:
        fields = {"user_id": post.user_id, "body": text_of(post), **_ids(post)}
        return self.event(
            "answer", post.created_at, updated_at=version or post.updated_at, **fields
        )

    def deletion(self, topic_id: int | str, post_id: int, at: datetime) -> Event:
        return self.event("delete", at, question_id=topic_id, answer_id=post_id)

    def recovery(self, post: DiscoursePost, at: datetime) -> Event:
        return self.event("delete", at, deleted=False, **_ids(post))

    def accept(self, post: DiscoursePost, at: datetime, accepted: bool) -> Event:
        return self.event("accept", at, accepted=accepted, **_ids(post))

    def like(self, post: DiscoursePost, number: int, at: datetime, stands: bool = True) -> Event:
        """The API only counts likes and a webhook tells of one; by number, none counts twice."""
        vote = {"vote_id": f"{post.id}-like-{number}", "value": int(stands)}
        return self.event("vote", at, **vote, **_ids(post))

    def close(self, topic: DiscourseTopic, at: datetime, closed: bool) -> Event:
        return self.event("close", at, question_id=topic.id, closed=closed)


def text_of(post: DiscoursePost) -> str | None:
    return cleaned(post.cooked or post.raw)


def _ids(post: DiscoursePost) -> dict[str, int]:
    return {"question_id": post.topic_id, "answer_id": post.id}
