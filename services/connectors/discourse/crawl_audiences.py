"""Who may read each category, as one crawl finds it. A crawl is long, so it can ask again."""

from collections.abc import Iterable

from askwho.services.connectors.discourse.categories import readers
from askwho.services.connectors.discourse.client import BadReplyError
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.forum import Forum
from askwho.services.connectors.discourse.notes import CATEGORIES, CategoryNote
from askwho.shared.contracts.events import NOBODY
from askwho.shared.state.threads import Audience


class CrawlAudiences:
    def __init__(self, context: ForumContext, forum: Forum, key_first: bool) -> None:
        self._context = context
        self._forum = forum
        self._key_first = key_first
        self.categories = forum.categories(key_first) or {}
        """Those that the forum listed when the crawl began."""
        self._listed = self.categories
        self._audiences: dict[int | None, Audience] = {}
        self.changed: set[int | None] = set()
        """The categories whose readers have changed during the crawl."""

    @property
    def groups(self) -> set[str]:
        """The labels of the groups that may read the restricted categories."""
        return {label for each in self._audiences.values() for label in each}.difference(NOBODY)

    def of(self, category_id: int | None) -> Audience:
        if category_id not in self._audiences:
            self._audiences[category_id] = self._look_up(category_id)
        return self._audiences[category_id]

    def ask_again(self, category_ids: Iterable[int | None]) -> None:
        before = {category_id: self.of(category_id) for category_id in category_ids}
        if before and (listed := self._forum.categories(self._key_first)) is not None:
            self._listed = listed
        for category_id, audience in before.items():
            del self._audiences[category_id]
            if self.of(category_id) != audience:
                self.changed.add(category_id)

    def _look_up(self, category_id: int | None) -> Audience:
        category = self._listed.get(category_id or 0)
        if category is None and self._forum.keyed is None and category_id not in self.categories:
            return ()  # It was read without logging in.
        if category_id and (category is None or category.read_restricted):
            try:
                category = self._forum.category(category_id, key_first=category is not None)
            except BadReplyError:
                category = None
        audience = readers(self._context, category, is_current=True) if category else None
        self._context.notes.commit()  # A group's label, before a webhook can give it another.
        if audience is None:  # A webhook may have named the groups that the key isn't shown.
            note = self._context.notes.get(f"{CATEGORIES}{category_id}", CategoryNote)
            audience = (note and note.audience) or NOBODY
        return audience
