"""The parts of Discourse's JSON that askwho reads. What isn't named here is never decoded."""

from msgspec import UNSET, Struct, UnsetType

from askwho.shared.contracts.events import Time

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
    def is_shown(self) -> bool:
        """Whether all who can read its topic can read its text."""
        return self.is_ordinary and not self.hidden and not self.is_removed

    @property
    def is_answer(self) -> bool:
        """Any reply can be marked as the solution, so each of a person's is an answer."""
        return self.post_number > 1 and self.is_shown and not is_robot(self.user_id)

    @property
    def version(self) -> Time:
        return self.updated_at or self.created_at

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
    unchecked_tags: tuple[str, ...] = ()
    """Not Discourse's: tags that were taken out of `tags`, since they may be staff-only."""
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
    def first_post(self) -> DiscoursePost | None:
        return next((post for post in self.post_stream.posts if post.post_number == 1), None)

    @property
    def is_gone(self) -> bool:
        """Staff can still open a topic that was deleted or made a private message."""
        return self.archetype != REGULAR or self.deleted_at is not None

    @property
    def was_read_anonymously(self) -> bool:
        """Anyone who is logged in is given a number here."""
        return self.draft_sequence is None


class Permission(Struct):
    group_name: str
    group_id: int | None = None


class Category(Struct):
    """Only staff are given `group_permissions`."""

    id: int
    read_restricted: bool = True
    group_permissions: tuple[Permission, ...] | None = None
    topic_count: int | None = None
    subcategory_list: tuple["Category", ...] | None = None


class Group(Struct):
    name: str
    id: int | None = None
    automatic: bool = False


class DiscourseUser(Struct):
    """`email` is read only to recognise a merge, and is never stored."""

    id: int
    username: str | None = None
    email: str | None = None
    groups: tuple[Group, ...] | None = None
    suspended_till: Time | None = None
    silenced_till: Time | None = None
    last_seen_at: Time | UnsetType | None = UNSET

    def was_seen_after(self, at: Time) -> bool:
        """If so, this record was written after that time. Nothing else in it tells its age."""
        return bool(self.last_seen_at and self.last_seen_at > at)


class GroupUser(Struct):
    """One membership. Joining the group again makes another, with a higher id."""

    user_id: int
    group_id: int | None = None
    id: int | None = None
    created_at: Time | None = None


class Like(Struct):
    post: DiscoursePost
    user: DiscourseUser


class DiscoursePayload(Struct):
    """A webhook's body has one of these. A new topic's two webhooks may be joined in one."""

    topic: DiscourseTopic | None = None
    post: DiscoursePost | None = None
    solved: DiscoursePost | None = None
    like: Like | None = None
    user: DiscourseUser | None = None
    group: Group | None = None
    group_user: GroupUser | None = None
    category: Category | None = None


def is_robot(user_id: int | None) -> bool:
    """Discourse gives ids below zero to `system`, `discobot` and their kind."""
    return user_id is not None and user_id < 0
