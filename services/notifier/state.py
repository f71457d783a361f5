"""The notifier's in-memory cache for one community. All of it can be read again from SQL."""

from collections import Counter, deque
from heapq import heapify

from askwho.models.invitations.allocation import Allocator
from askwho.models.invitations.prices import MEMORY_DAYS
from askwho.services.core.service import Context
from askwho.shared.contracts.events import User
from askwho.shared.state.roster import Roster
from askwho.shared.store import invitations, ledger, people, routes, tombstones
from askwho.shared.store.database import Connection
from askwho.shared.time_units import DAY


class NotifierState:
    """People's settings and loads, prices, timers and tombstones."""

    def __init__(self, context: Context, community: str, connection: Connection) -> None:
        self._context, self._community = context, community
        context.database.read_key(connection)
        self.erased = tombstones.since(connection, community)
        self.timers = routes.timers(connection, community)
        heapify(self.timers)
        self.last_number = ledger.last_number(connection, community)
        self._roster = Roster()
        self._roster_read = 0
        self._roster_ahead: deque[tuple[int, User]] = deque()
        self._loads: dict[int, Counter[str]] = {}
        self._shadow = False
        self._allocator: Allocator | None = None

    def refreshed(self, connection: Connection) -> "NotifierState":
        """This, up to date with the journal; or a new one, if someone has been erased."""
        last_erasure = max(self.erased.values(), default=0)
        if tombstones.since(connection, self._community, last_erasure):
            return NotifierState(self._context, self._community, connection).refreshed(connection)
        if entries := people.user_entries(connection, self._community, self._roster_read):
            self._roster_ahead += entries
            self._roster_read = entries[-1][0]
        self._loads = dict(list(self._loads.items())[-2:])
        return self

    def roster(self, through: int) -> Roster:
        """Everyone's settings, as of an entry no earlier than any asked for before."""
        while self._roster_ahead and self._roster_ahead[0][0] <= through:
            self._roster.apply(self._roster_ahead.popleft()[1])
        return self._roster

    def load(self, connection: Connection, now: float, shadow: bool) -> Counter[str]:
        """Each person's invitations on the UTC day of `now`. Count new ones into it.

        Those that nobody received count in shadow mode alone.
        """
        if shadow != self._shadow:
            self._loads, self._shadow = {}, shadow
        day = int(now // DAY)
        if day not in self._loads:
            span = day * DAY, (day + 1) * DAY
            self._loads[day] = invitations.loads(connection, self._community, *span, shadow)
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
