"""The notifier's in-memory cache for one community. All of it can be read again from SQL."""

from collections import Counter, deque
from heapq import heapify
from typing import NamedTuple

from askwho.models.invitations.allocation import Allocator
from askwho.models.invitations.prices import MEMORY_DAYS
from askwho.services.core.service import Context
from askwho.shared.state.modes import Modes
from askwho.shared.state.roster import Roster
from askwho.shared.store import communities, invitations, ledger, people, routes, tombstones
from askwho.shared.store.database import Connection
from askwho.shared.store.journal import Entry
from askwho.shared.time_units import DAY


class DayLoad(NamedTuple):
    """Each person's invitations on one UTC day."""

    counted: Counter[str]
    unreachable: set[str]
    """Those whose messages were refused as often as people may be invited."""


class NotifierState:
    """The mode, people's settings and loads, prices, timers and tombstones."""

    def __init__(self, context: Context, community: str, connection: Connection) -> None:
        self._context, self._community = context, community
        context.database.read_key(connection)
        self.erased = tombstones.since(connection, community)
        self.timers = routes.timers(connection, community)
        heapify(self.timers)
        self.last_number = ledger.last_number(connection, community)
        self.modes = Modes(None, context.settings.mode)
        self._roster = Roster()
        self._roster_read = 0
        self._roster_ahead: deque[Entry] = deque()
        self._loads: dict[int, DayLoad] = {}
        self._load_version = 0
        self._allocator: Allocator | None = None

    def refreshed(self, connection: Connection) -> "NotifierState":
        """This, up to date with the database; or a new one, if someone has been erased."""
        last_erasure = max(self.erased.values(), default=0)
        if tombstones.since(connection, self._community, last_erasure):
            return NotifierState(self._context, self._community, connection).refreshed(connection)
        if entries := people.user_entries(connection, self._community, self._roster_read):
            self._roster_ahead += entries
            self._roster_read = entries[-1].seq
        stored = communities.get(connection, self._community)
        is_current = (stored.mode, stored.load_version) == (self.modes.own, self._load_version)
        self._loads = dict(list(self._loads.items())[-2:]) if is_current else {}
        self.modes, self._load_version = self.modes._replace(own=stored.mode), stored.load_version
        return self

    def roster(self, through: int) -> Roster:
        """Everyone's settings, as of an entry no earlier than any asked for before."""
        while self._roster_ahead and self._roster_ahead[0].seq <= through:
            people.fold([self._roster_ahead.popleft()], into=self._roster)
        return self._roster

    def load(self, connection: Connection, now: float) -> DayLoad:
        """That of the day of `now`. Count new invitations into it."""
        day, settings = int(now // DAY), self._context.settings
        if day not in self._loads:
            span = day * DAY, (day + 1) * DAY
            states = invitations.counted_states(bool(settings.broker), self.modes.is_shadow)
            delay = settings.max_age if settings.channels and settings.clock == "wall" else 0
            refused = invitations.loads(connection, self._community, ["refused"], *span)
            self._loads[day] = DayLoad(
                invitations.loads(connection, self._community, states, *span, delay),
                {user for user, count in refused.items() if count >= settings.daily_limit},
            )
        return self._loads[day]

    def allocator(self, connection: Connection, now: float) -> Allocator:
        if self._allocator is None:
            start = (now // DAY - MEMORY_DAYS) * DAY
            settings = self._context.settings
            gone = self.erased_among(list(settings.fallback))
            fallback = [user for user in dict.fromkeys(settings.fallback) if user not in gone]
            self._allocator = Allocator(settings, fallback)
            for at, verdicts in ledger.verdicts_since(connection, self._community, start):
                self._allocator.record(at, verdicts)
        return self._allocator

    def erased_among(self, user_ids: list[str]) -> set[str]:
        person = self._context.database.person
        return {user for user in user_ids if person(self._community, user) in self.erased}
