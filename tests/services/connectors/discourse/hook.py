"""Delivers Discourse's webhooks to a journal, without HTTP."""

import msgspec

from askwho.services.connectors.core.note_cache import NoteCache
from askwho.services.connectors.discourse import rechecks
from askwho.services.connectors.discourse.context import ForumContext
from askwho.services.connectors.discourse.forum import Forum
from askwho.services.connectors.discourse.payloads import DiscoursePayload
from askwho.services.connectors.discourse.tags import TagVisibility
from askwho.services.connectors.discourse.webhooks import translate
from askwho.shared.settings import Settings
from askwho.shared.time_units import HOUR
from tests.services.connectors import fixtures
from tests.services.connectors.discourse.mock_forum import GROUPS
from tests.services.connectors.fixtures import convert, topic


def post(number, user_id, topic_id=7, **fields):
    extra = {"topic_title": f"Topic {topic_id}", "topic_archetype": "regular", "category_id": 4}
    return fixtures.post(number, user_id, topic_id, **extra | fields)


def category(*groups, category_id=4):
    names = groups or ["everyone"]
    permissions = [{"group_name": name, "group_id": GROUPS.get(name, 0)} for name in names]
    return {"id": category_id, "read_restricted": bool(groups), "group_permissions": permissions}


class Hook:
    def __init__(self, store, forum=None, key="", public=(4,)):
        self.store, self.mock = store, forum
        self.given = {"discourse_url": forum.url if forum else "", "discourse_api_key": key}
        public = () if forum else public
        self.settings = Settings(
            discourse_secret="s", discourse_public_categories=public, **self.given
        )
        self.forum = forum and Forum(forum.url, key, "system", retries=False)
        self.tags = forum and TagVisibility(self.forum, lifetime=60)

    def send(self, name, /, **body):
        payload = msgspec.convert(body, DiscoursePayload)
        return self._run(lambda context: translate(context, name, payload))

    def ask(self, topic_id=7, category_id=4, **fields):
        """A new topic by user 1, on the forum too if there is one."""
        first = post(1, 1, topic_id, category_id=category_id)
        if self.mock:
            first["created_at"] = self.store.now.isoformat()  # A late one would be looked up.
            self.mock.add(first, category_id=category_id, **fields)
        self.send(
            "post_created", post=first, topic=topic(topic_id, category_id=category_id, **fields)
        )
        return self

    def reply(self, number, user_id, topic_id=7, **fields):
        reply = post(number, user_id, topic_id, **fields)
        if self.mock:
            self.mock.add(*self.mock.posts(topic_id), reply)
        self.send("post_created", post=reply)
        return reply

    def recheck(self, after=HOUR):
        """Run what is due a while later. Returns the rechecks that remain."""
        self.store.wait(after)
        for key in self._pending():
            self._run(lambda context, key=key: rechecks.run(context, key))
        return list(self._pending())

    def import_forum(self):
        self.mock.requests.clear()
        events, stats = convert([self.mock.url], self.given, notes=self.store.notes)
        self.store.accept(events, history=True)
        return stats

    def audience(self, topic_id=7):
        return self.store.thread(topic_id).question.audience

    @property
    def thread(self):
        return self.store.thread()

    def _pending(self):
        return rechecks.pending(NoteCache(self.store.notes, "default"))

    def _run(self, work):
        notes = NoteCache(self.store.notes, "default")
        context = ForumContext(self.settings, notes, self.store.now, self.forum, self.tags)
        work(context)
        self.store.accept(context.events)
        notes.commit()
        return context.events
