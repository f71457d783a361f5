"""The parts of Discourse's JSON that askwho reads. What isn't named here, such as an e-mail
address, is never decoded."""

from msgspec import UNSET, Struct, UnsetType

from askwho.services.connectors.core.building import NOBODY
from askwho.shared.contracts.events import Time

Audience = tuple[str, ...]

REGULAR = "regular"
_LIKE = 2
# A reply, and one in staff colours. 3 is a notice such as "closed", and 4 a whisper.
_ORDINARY_TYPES = (1, 2)


class Tag(Struct):
    name: str


class Action(Struct):
    id: int
    count: int = 0


class DiscoursePost(Struct, kw_only=True):
    id: int
    topic_id: int
    post_number: int
    post_type: int
    created_at: Time
    updated_at: Time | None = None
    user_id: int | None = None
    username: str | None = None
    cooked: str | None = None
    raw: str | None = None
    hidden: bool | None = None
    user_deleted: bool | None = None
    deleted_at: Time | None = None
    user_suspended: bool | None = None
    accepted_answer: bool | None = None
    action_code: str | None = None
    actions_summary: tuple[Action, ...] = ()
    # Only in webhooks.
    topic_title: str | None = None
    topic_archetype: str | None = None
    category_id: int | None = None

    @property
    def is_ordinary(self) -> bool:
        """Whether it is an ordinary post, for all who can read its topic."""
        return self.post_type in _ORDINARY_TYPES

    @property
    def is_removed(self) -> bool:
        return bool(self.user_deleted or self.deleted_at)

    @property
    def likes(self) -> int:
        return sum(action.count for action in self.actions_summary if action.id == _LIKE)


class PostStream(Struct):
    posts: list[DiscoursePost]
    stream: list[int] = []


class DiscourseTopic(Struct, kw_only=True):
    id: int
    title: str
    created_at: Time
    archetype: str
    category_id: int | None = None
    user_id: int | None = None
    tags: tuple[str | Tag, ...] | None = None
    visible: bool = True
    closed: bool = False
    archived: bool = False
    deleted_at: Time | None = None
    last_posted_at: Time | None = None

    @property
    def tag_names(self) -> tuple[str, ...]:
        return tuple(tag if isinstance(tag, str) else tag.name for tag in self.tags or ())

    @property
    def is_closed(self) -> bool:
        return self.closed or self.archived


class TopicView(DiscourseTopic, kw_only=True):
    """`/t/ID.json`."""

    post_stream: PostStream
    draft_sequence: int | UnsetType | None = UNSET

    @property
    def was_read_anonymously(self) -> bool:
        """Anyone who is logged in is given a number here."""
        return self.draft_sequence is None


class Permission(Struct):
    group_name: str


class Category(Struct):
    id: int
    read_restricted: bool = True
    group_permissions: tuple[Permission, ...] | None = None

    @property
    def audience(self) -> Audience:
        if not self.read_restricted:
            return ()
        return tuple(sorted(each.group_name for each in self.group_permissions or ())) or NOBODY


def is_robot(user_id: int | None) -> bool:
    """Discourse gives ids below zero to `system`, `discobot` and their kind."""
    return user_id is not None and user_id < 0
