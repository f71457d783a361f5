"""A whole deployment inside the test's process, on either runtime, with a clock that tests set."""

import asyncio
import json
import threading
from concurrent.futures import Future
from itertools import count

import msgspec
from sqlalchemy import select

from askwho.services.core.service import Context
from askwho.services.jobs.rebuild import rebuild
from askwho.services.query import records
from askwho.services.runtime.embedded.runtime import EmbeddedRuntime
from askwho.services.runtime.kafka.runtime import KafkaRuntime
from askwho.shared.contracts.events import parse_event
from askwho.shared.contracts.queries import Query
from askwho.shared.kafka.client import Client
from askwho.shared.settings import load_settings
from askwho.shared.store import communities, journal, leases, routes, schema
from askwho.shared.store.database import Database
from tests.support.forum import DAY, NOON, question
from tests.support.servers import eventually


class Deployment:
    """Each method returns once the services have done all that follows from it."""

    def __init__(self, **settings):
        self.now = NOON
        self.settings = load_settings(settings, {})
        self.database = Database.open(self.settings.database)
        self.context = Context(self.settings, self.database, lambda: self.now)
        self._markers = count()
        self.start()

    def start(self):
        started, self._ended = Future(), Future()

        async def serve():
            services = ["profiler", "scorer", "notifier"]
            runtime = (
                KafkaRuntime(self.context, services)
                if self.settings.broker
                else EmbeddedRuntime(self.context)
            )
            stop = asyncio.Event()
            started.set_result((runtime, stop, asyncio.get_running_loop()))
            await runtime.run(stop)

        def run():
            try:
                self._ended.set_result(asyncio.run(serve()))
            except BaseException as error:
                self._ended.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        self.runtime, self._stop, self._loop = started.result(60)
        self.until(lambda: self.runtime.ready)

    def stop(self):
        if not self._ended.done():
            self._loop.call_soon_threadsafe(self._stop.set)
        self._ended.result(60)

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        with self.database:
            self.stop()

    def accept(self, *events, community="default"):
        """This and `accept_history` don't wait for the services."""
        self._call(self.runtime.accept([parse_event(e, community=community) for e in events]))

    def send(self, *events, community="default"):
        # An old question gets its record at once, and after those of all that came before it.
        marker = question(f"marker-{next(self._markers)}", NOON - 9 * DAY, "marker")
        self.accept(*events, marker, community=community)
        self.until(lambda: self.records(marker["question_id"], community))

    def load(self, events):
        self.accept_history(events)
        self.send()

    def accept_history(self, events):
        if self.settings.broker:
            with Client(settings=self.settings) as client:
                client.publish(events, history=True)
        else:
            self._call(self.runtime.accept(list(map(parse_event, events)), history=True))

    def wait(self, seconds):
        self.now += seconds
        self.until(lambda: not self.read(routes.with_waves_due, self.now - 0.001))

    def rebuild(self):
        def mark():
            return self.read(leases.published_through, "default", "scorer")

        self.until(lambda: mark() == self.read(journal.head, "default").seq)
        before = self.read(communities.get, "default").generation
        assert rebuild(self.context, "default")
        self.until(lambda: self.read(communities.get, "default").generation > before)
        self.send()

    def route(self, event):
        """Send a question, and return its first record."""
        self.send(event)
        return self.records(event["question_id"])[0]

    def records(self, question_id, community="default"):
        return [
            json.loads(msgspec.json.encode(record))
            for record in self.read(records.of_question, community, question_id)
        ]

    def ask(self, text, **fields):
        query = Query(text=text, **fields)
        return self._call(self.runtime.query("default", lambda queries: queries.ask(query)))

    def read(self, query, *arguments):
        with self.database.read() as connection:
            return query(connection, *arguments)

    def everything_stored(self):
        """Every value of every table, as bytes."""
        with self.database.read() as connection:
            rows = [
                row
                for table in schema.metadata.sorted_tables
                for row in connection.execute(select(table))
            ]
        return b"\0".join(
            v if isinstance(v, bytes) else str(v).encode() for row in rows for v in row
        )

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(120)

    def until(self, check):
        eventually(
            lambda: check() or (self._ended.done() and self._ended.result()), 120, interval=0.02
        )
