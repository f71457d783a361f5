"""Decides, in one transaction, which waves go out and to whom."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from heapq import heappop, heappush

from askwho.models.invitations.allocation import Choice
from askwho.models.invitations.dormancy import allowed_silence
from askwho.models.invitations.eligibility import Eligibility, cancellation
from askwho.services.core.service import Context
from askwho.services.notifier.state import NotifierState
from askwho.shared.contracts.batches import Ranked
from askwho.shared.contracts.events import Question
from askwho.shared.contracts.rankings import Ranking
from askwho.shared.contracts.recommendations import Status
from askwho.shared.contracts.verdicts import Verdicts
from askwho.shared.state.threads import Thread
from askwho.shared.store import active_days, invitations, journal, routes
from askwho.shared.store.database import Connection
from askwho.shared.store.routes import Route
from askwho.shared.time_units import DAY, HOUR

_REVERSIBLE = ("closed", "answered")
"""The ends of a route from which it can resume."""


@dataclass(slots=True)
class Decision:
    """One wave of one question."""

    route: Route
    wave: int
    now: float
    horizon: int
    status: Status
    thread: Thread = field(default_factory=Thread)
    ranking: Ranking | None = None
    choices: list[Choice] = field(default_factory=list)
    verdicts: Verdicts | None = None


class RoutingTransaction:
    """Each step is given `now`, and a `horizon`: the last entry of the journal that it may see."""

    def __init__(
        self,
        context: Context,
        community: str,
        connection: Connection,
        state: NotifierState,
        question_ids: set[str],
    ) -> None:
        """`question_ids` are all those that will be admitted, or whose timers may fire."""
        self._context, self._settings, self._community = context, context.settings, community
        self._connection, self._state = connection, state
        self._schedule = context.settings.schedule
        self._entries = journal.entries_by_thread(connection, community, question_ids)
        self._routes = routes.load(connection, community, question_ids)
        self._stored = set(self._routes)
        self._changed: dict[str, Route] = {}
        self._invited: dict[str, set[str]] = {}
        self._silences: dict[int, float] = {}
        self._asking_times = self._recent_asking()
        self.decisions: list[Decision] = []

    def admit(self, ranked: Ranked, model: str, now: float, horizon: int) -> None:
        """Start a question's route, resume one that had ended, or update its ranking."""
        ranking = ranked.ranking
        if self._state.erased and max(self._state.erased.values()) > ranked.seq:
            ranking = ranking.without(self._state.erased_among(ranking.users))
        question_id = ranking.question_id
        route = self._routes.get(question_id)
        if route and ranked.seq <= route.seq:
            return
        if route and (route.due_at is not None or route.status == "paused"):
            route.seq, route.ranking = ranked.seq, ranking
            self._changed[question_id] = route
            return
        thread = self._thread(question_id, horizon)
        if thread.question is None and not thread.deleted:
            return  # Kafka has kept it from before the database was restored
        asked_at = thread.question.at if thread.question else now
        is_old = now - asked_at > self._settings.max_age
        if (route or ranked.edit) and (is_old or cancellation(thread, self._state.roster(horizon))):
            return
        if route:
            if self._reopens(route, thread):
                route.seq, route.ranking = ranked.seq, ranking
                self._start(route, thread, now, horizon)
            return
        route = Route(question_id, ranked.seq, asked_at, None, 0, None, model, ranking)
        self._routes[question_id] = self._changed[question_id] = route
        if is_old:
            self._end(route, now, horizon, "too_old")
        elif not self._count_against_asker(route, thread.asker):
            self._end(route, now, horizon, "asker_limit")
        else:
            self._start(route, thread, now, horizon)

    def resume(self, question_id: str, now: float) -> None:
        """Carry on with a route that a pause held back, unless its question is too old by now."""
        route = self._changed[question_id] = self._routes[question_id]
        route.status = None
        if now - route.asked_at <= self._settings.max_age:
            self._start(route, self._thread(question_id, journal.END), now, journal.END)

    def fire(self, before: float, horizon: int, now: float | None = None) -> None:
        """Send the waves that are due before a time. Without `now`, each at its own deadline."""
        timers = self._state.timers
        while timers and timers[0][0] < before and timers[0][1] in self._routes:
            due_at, question_id = heappop(timers)
            route, moment = self._routes[question_id], due_at if now is None else now
            self._changed[question_id] = route
            if moment - due_at > self._settings.max_age:
                self._end(route, moment, horizon, "too_old")
            else:
                self._send(route, self._thread(question_id, horizon), moment, horizon)

    def save_routes(self) -> None:
        new = [route for id_, route in self._changed.items() if id_ not in self._stored]
        old = [route for id_, route in self._changed.items() if id_ in self._stored]
        routes.save(self._connection, self._community, new, old)

    def _thread(self, question_id: str, horizon: int) -> Thread:
        return journal.fold(self._entries[question_id], horizon)

    def _recent_asking(self) -> defaultdict[str, list[float]]:
        fresh = [entries for id_, entries in self._entries.items() if id_ not in self._routes]
        asked = [entry for entries in fresh for entry in entries if type(entry.event) is Question]
        askers = {user for entry in asked if (user := getattr(entry.event, "user_id", None))}
        times = [entry.at for entry in asked] or [0]
        span = min(times) - HOUR, max(times) + HOUR
        shadow = self._state.modes.is_shadow
        return routes.asking_times(self._connection, self._community, askers, *span, shadow)

    def _count_against_asker(self, route: Route, asker: str | None) -> bool:
        if asker is None:
            return True
        times = self._asking_times[asker]
        if sum(abs(at - route.asked_at) < HOUR for at in times) >= self._settings.asker_limit:
            return False
        times.append(route.asked_at)
        route.asker = asker
        return True

    def _set_timer(self, route: Route, due_at: float) -> None:
        route.due_at = due_at
        heappush(self._state.timers, (due_at, route.question_id))

    def _reopens(self, route: Route, thread: Thread) -> bool:
        """Whether what ended a route has passed. One that found nobody needs a new audience."""
        if route.status == "routed" and self._ended_before_delivery(route):
            route.step -= 1
            return True
        if route.status != "no_candidates":
            return route.status in _REVERSIBLE
        before, now = self._thread(route.question_id, route.seq).question, thread.question
        if not before or not now or before.audience == now.audience or self._already_invited(route):
            return False
        route.step = 0
        return True

    def _ended_before_delivery(self, route: Route) -> bool:
        """Whether a close or an answer withdrew the whole of the last wave from the outbox."""
        made = invitations.to_questions(self._connection, self._community, [route.question_id])
        last = [invitation for invitation in made if invitation.wave == route.waves]
        told = self._already_invited(route)
        return bool(last) and all(i.cause in _REVERSIBLE and i.user_id not in told for i in last)

    def _start(self, route: Route, thread: Thread, now: float, horizon: int) -> None:
        self._changed[route.question_id] = route
        if self._settings.grace and route.asked_at + self._settings.grace > now:
            self._set_timer(route, route.asked_at + self._settings.grace)
        else:
            self._send(route, thread, now, horizon)

    def _end(self, route: Route, now: float, horizon: int, status: Status) -> None:
        """Record a wave that invites nobody, and set no timer for another."""
        route.waves, route.due_at, route.status = route.waves + 1, None, status
        self.decisions.append(Decision(route, route.waves, now, horizon, status))

    def _send(self, route: Route, thread: Thread, now: float, horizon: int) -> None:
        if route.step >= len(self._schedule):
            route.due_at = None  # the setting has fewer waves than when the timer was set
            return
        roster = self._state.roster(horizon)
        if status := cancellation(thread, roster) or self._held_back(route):
            self._end(route, now, horizon, status)
            return
        ranking = route.ranking or Ranking(route.question_id, [], b"", [])  # its cell is damaged
        wave, invited = self._schedule[route.step], self._already_invited(route)
        load = self._state.load(self._connection, now)
        rules = Eligibility(thread, roster, now, invited, load.unreachable)
        choices, verdicts = self._state.allocator(self._connection, now).choose(
            ranking, wave.size, rules, load.counted, partial(self._allowed_silence, int(now // DAY))
        )
        for choice in choices:
            load.counted[choice.user_id] += 1
            invited.add(choice.user_id)
        busy = "daily_limit" in verdicts.refusals.values()
        status = "routed" if choices else "all_busy" if busy else "no_candidates"
        route.waves, route.step = route.waves + 1, route.step + 1
        route.due_at, route.status = None, status
        self.decisions.append(
            Decision(route, route.waves, now, horizon, status, thread, ranking, choices, verdicts)
        )
        if route.step < len(self._schedule):
            self._set_timer(route, now + self._schedule[route.step].delay - wave.delay)

    def _allowed_silence(self, today: int) -> float:
        if today not in self._silences:
            limit = int(self._settings.dormant_after // DAY) + 2
            days = active_days.latest(self._connection, self._community, today, limit)
            self._silences[today] = allowed_silence(self._settings, today, days)
        return self._silences[today]

    def _held_back(self, route: Route) -> Status | None:
        """Whether the operator keeps this question from being routed."""
        mode = self._state.modes.effective
        if mode == "paused":
            return "paused"
        if route.step or mode != "live" or not self._settings.holdout:
            return None
        draw = self._context.database.digest("holdout", self._community, route.question_id)
        held_out = int.from_bytes(draw[:6]) < self._settings.holdout * 2**48
        route.arm = "holdout" if held_out else "invited"
        return "holdout" if held_out else None

    def _already_invited(self, route: Route) -> set[str]:
        question_id = route.question_id
        if question_id not in self._invited:
            states = invitations.counted_states(
                bool(self._settings.broker), self._state.modes.is_shadow
            )
            asked = [question_id] if route.waves else []
            self._invited[question_id] = {
                invitation.user_id
                for invitation in invitations.to_questions(self._connection, self._community, asked)
                if invitation.state in (*states, "refused")
            }
        return self._invited[question_id]
