"""A real journal and notes, without the services that rank, for connectors to run against."""

import time
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from askwho.services.core.batching import batched
from askwho.services.core.service import Context
from askwho.services.profiler.service import Profiler
from askwho.shared.settings import Settings
from askwho.shared.store import schema
from askwho.shared.store.database import Database
from askwho.shared.store.notes import Notes


class Stored:
    """Its clock is the real one, plus what `wait` has added."""

    def __init__(self, path):
        self.database = Database.open(f"sqlite:///{path}")
        self.notes = Notes(self.database)
        self.events = []
        self._ahead = 0
        context = Context(Settings(), self.database, lambda: time.time() + self._ahead)
        self._profiler = Profiler(context, "default", lambda _: None)

    @property
    def now(self):
        return datetime.now(UTC) + timedelta(seconds=self._ahead)

    def wait(self, seconds):
        self._ahead += seconds

    def accept(self, events, history=False):
        self.events += events
        for batch in batched(events, self._profiler.context.now, history):
            self._profiler.handle(batch)

    def thread(self, question_id=7):
        return self.notes.journal("default").thread(str(question_id))

    def member(self, user_id):
        return self.notes.journal("default").member(str(user_id))

    def everything(self):
        with self.database.read() as connection:
            tables = (schema.journal, schema.notes)
            return repr([connection.execute(select(table)).all() for table in tables])
