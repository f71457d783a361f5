"""Tells the tags that everyone may see from those that Discourse shows only to some groups.

Webhooks and an admin's key are given both kinds, unmarked.
"""

import logging
import time
from collections.abc import Iterable

from msgspec import Struct

from askwho.services.connectors.discourse.client import ForumError
from askwho.services.connectors.discourse.forum import Forum
from askwho.services.connectors.discourse.payloads import DiscourseTopic, Tag, TopicView

log = logging.getLogger(__name__)

# By name in older releases, and by id in newer ones.
_EVERYONE = {"everyone", "0"}


class _TagGroup(Struct):
    permissions: dict[str, object]
    tag_names: tuple[str, ...] = ()
    tags: tuple[str | Tag, ...] = ()

    @property
    def names(self) -> set[str]:
        return {*self.tag_names, *(tag if isinstance(tag, str) else tag.name for tag in self.tags)}


class _TagGroups(Struct):
    tag_groups: list[_TagGroup]


class _ListedTag(Struct):
    id: object = None
    name: str | None = None
    text: str | None = None


class _TagList(Struct):
    tags: list[_ListedTag] = []


class _Extras(Struct):
    tag_groups: list[_TagList] = []
    categories: list[_TagList] = []


class _TagIndex(_TagList):
    extras: _Extras | None = None


class TagVisibility:
    """Verdicts are kept in memory, and checked again after `lifetime` seconds."""

    def __init__(self, forum: Forum, lifetime: float = float("inf")) -> None:
        self._forum = forum
        self._lifetime = lifetime
        self._verdicts: dict[str, tuple[bool, float]] = {}
        self._hidden: set[str] | None = None
        self._listed_at: float | None = None

    def check(self, topic_id: int, tags: Iterable[str], is_public: bool) -> dict[str, bool]:
        """Whether each of a topic's tags is visible. One that can't be told is left out."""
        tags = tuple(tags)
        try:
            if self._unchecked(tags) and not self._is_fresh(self._listed_at):
                self._read_lists()
            if self._hidden is not None:
                self._record({tag: tag not in self._hidden for tag in self._unchecked(tags)})
            elif is_public and self._unchecked(tags):
                self._read_topic(topic_id, tags)
        except ForumError as error:
            log.warning("can't check the tags of topic %d: %s", topic_id, error)
        return self._known(tags)

    def learn_from(self, topic: DiscourseTopic) -> None:
        """Take the tags of a topic that was read as a visitor."""
        self._record(dict.fromkeys(topic.tag_names, True))

    def _read_topic(self, topic_id: int, tags: tuple[str, ...]) -> None:
        """The list of tags lacks those that are new. A visitor's view of the topic doesn't."""
        if topic := self._forum.visitor.get(f"/t/{topic_id}.json", TopicView):
            self._record({tag: tag in topic.tag_names for tag in self._unchecked(tags)})

    def _read_lists(self) -> None:
        keyed, self._hidden = self._forum.keyed, None
        if keyed and (reply := keyed.get("/tag_groups.json", _TagGroups)):
            limited = [g for g in reply.tag_groups if g.permissions.keys().isdisjoint(_EVERYONE)]
            self._hidden = {name for group in limited for name in group.names}
        elif index := self._forum.visitor.get("/tags.json", _TagIndex):
            extras = index.extras or _Extras()
            tags = [
                t for each in (index, *extras.tag_groups, *extras.categories) for t in each.tags
            ]
            self._verdicts = {}
            self._record({tag.name or tag.text or str(tag.id): True for tag in tags})
        self._listed_at = time.monotonic()

    def _record(self, verdicts: dict[str, bool]) -> None:
        self._verdicts |= {tag: (shown, time.monotonic()) for tag, shown in verdicts.items()}

    def _known(self, tags: tuple[str, ...]) -> dict[str, bool]:
        return {tag: self._verdicts[tag][0] for tag in tags if tag in self._verdicts}

    def _unchecked(self, tags: tuple[str, ...]) -> list[str]:
        return [tag for tag in tags if not self._is_fresh(self._verdicts.get(tag, (0, None))[1])]

    def _is_fresh(self, checked_at: float | None) -> bool:
        return checked_at is not None and time.monotonic() - checked_at < self._lifetime
