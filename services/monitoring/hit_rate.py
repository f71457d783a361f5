"""How often an invited person answered, beside how often a simple rule's choice would have.

The rule is the `recent` ranker: whoever has answered most in the last weeks. It is replayed as of
each question, and may invite as many people as askwho did, under the same rules and daily limits.
"""

import asyncio
import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from askwho.models.invitations.eligibility import Eligibility
from askwho.models.rankers.simple.counts import Recent
from askwho.models.rankers.simple.decayed_counts import DecayedCounts
from askwho.services.core.service import Context
from askwho.services.core.tasks import sleep_unless_stopped
from askwho.shared import metrics
from askwho.shared.contracts.events import Question
from askwho.shared.contracts.facts import Answered, Asked, Withdrawn
from askwho.shared.contracts.recommendations import UNDELIVERED
from askwho.shared.state.roster import Roster
from askwho.shared.state.threads import Thread
from askwho.shared.store import invitations, ledger, people, recent, routes
from askwho.shared.store.database import Connection, SQLAlchemyError
from askwho.shared.time_units import DAY

log = logging.getLogger(__name__)

RECOMMENDATIONS = 1000
"""The questions of this many of the latest recommendations are judged."""
ROLLING = 200
"""The hit rate is that of this many of the latest answered questions."""
WARM_UP_ENTRIES = 10_000
"""How much of the journal before those questions the rule learns from."""
METRIC_COMMUNITIES = 20
_FIRST_FEW = 200


class Outcome(NamedTuple):
    """Whether those invited to an answered question, and the rule's choice, held an answerer."""

    at: float
    invited: bool
    baseline: bool


class _Routed(NamedTuple):
    seq: int
    at: float
    invited: set[str]


class _Baseline:
    """Invites the most active people who may be invited, first come first served."""

    def __init__(self, daily_limit: int) -> None:
        self.activity, self.roster = DecayedCounts(Recent.half_life), Roster()
        self._daily_limit = daily_limit
        self._loads: defaultdict[float, Counter[str]] = defaultdict(Counter)
        self._spent: defaultdict[float, set[str]] = defaultdict(set)

    def invite(self, asked: Asked, at: float, count: int) -> set[str]:
        thread = Thread()
        question = Question(
            question_id="", title="", user_id=asked.user_id, audience=asked.audience
        )
        thread.apply(question, asked.at)
        rules = Eligibility(thread, self.roster, at, set())
        load, spent = self._loads[at // DAY], self._spent[at // DAY]
        chosen: set[str] = set()
        for user_id in self._by_activity():
            if user_id in spent or rules.refusal(user_id):
                continue
            own_limit = self.roster[user_id].daily_limit
            if load[user_id] >= (self._daily_limit if own_limit is None else own_limit):
                spent.add(user_id)
                continue
            load[user_id] += 1
            chosen.add(user_id)
            if len(chosen) == count:
                break
        return chosen

    def _by_activity(self) -> Iterator[str]:
        """Everyone, though nearly always the first few are enough."""
        yield from self.activity.leaders(_FIRST_FEW)
        yield from self.activity.leaders(len(self.activity))[_FIRST_FEW:]


def outcomes(connection: Connection, community: str, daily_limit: int) -> list[Outcome]:
    """The latest questions to which someone was invited and that have an answer, oldest first."""
    routed = _routed(connection, community)
    if not routed:
        return []
    start = min(route.seq for route in routed.values()) - WARM_UP_ENTRIES
    facts = recent.facts(connection, community, start)
    recent_answerers = {fact.user_id for _, fact in facts if isinstance(fact, Answered)}
    settings = deque(people.user_entries_of(connection, community, recent_answerers))
    baseline, choices = _Baseline(daily_limit), {}
    answerers: defaultdict[str, set[str]] = defaultdict(set)
    for seq, fact in facts:
        if isinstance(fact, Answered):
            baseline.activity.add(fact.user_id, fact.at)
            answerers[fact.question_id].add(fact.user_id)
        elif isinstance(fact, Withdrawn):
            baseline.activity.withdraw(fact.user_id, fact.at)
            answerers[fact.question_id].discard(fact.user_id)
        elif isinstance(fact, Asked) and not fact.edit and (route := routed.get(fact.question_id)):
            while settings and settings[0].seq < seq:
                people.fold([settings.popleft()], into=baseline.roster)
            choices[fact.question_id] = baseline.invite(fact, route.at, len(route.invited))
    return [
        Outcome(routed[id_].at, bool(routed[id_].invited & answered), bool(chosen & answered))
        for id_, chosen in choices.items()
        if (answered := answerers[id_])
    ]


def is_simulated(community: str, in_demo: bool) -> bool:
    return in_demo or community == "simulated"


def measure(context: Context, in_demo: bool) -> None:
    """Set the metrics from the communities that were routed last. Simulated ones stay apart."""
    judged: dict[str, list[Outcome]] = {"real": [], "simulated": []}
    with context.database.read() as connection:
        for community in invitations.latest_communities(connection, METRIC_COMMUNITIES):
            found = outcomes(connection, community, context.settings.daily_limit)
            judged["simulated" if is_simulated(community, in_demo) else "real"] += found[-ROLLING:]
    for data, found in judged.items():
        metrics.JUDGED.labels(data).set(len(found))
        for ranking in ("invited", "baseline"):
            if found:
                hits = sum(getattr(outcome, ranking) for outcome in found)
                metrics.HIT_RATE.labels(ranking, data).set(hits / len(found))
            else:
                metrics.HIT_RATE.remove(ranking, data)


async def keep_measuring(context: Context, in_demo: bool, stop: asyncio.Event) -> None:
    while not stop.is_set():
        started = time.monotonic()
        try:
            await asyncio.to_thread(measure, context, in_demo)
        except SQLAlchemyError:
            pass  # the services report an outage
        except Exception:  # no figure is worth stopping the stream for
            log.exception("the hit rate could not be measured")
        # Embedded, this competes with the stream, so it gets one part in 200 of the time.
        await sleep_unless_stopped(stop, min(max(200 * (time.monotonic() - started), 5), 600))


def _routed(connection: Connection, community: str) -> dict[str, _Routed]:
    question_ids = ledger.latest_questions(connection, community, RECOMMENDATIONS)
    start = recent.start(connection, community)
    found = routes.load(connection, community, question_ids)
    seqs = {id_: route.seq for id_, route in found.items() if route.seq > start}
    routed: dict[str, _Routed] = {}
    for each in invitations.to_questions(connection, community, seqs):
        if each.state in UNDELIVERED:
            continue
        first = _Routed(seqs[each.question_id], each.at, set())
        routed.setdefault(each.question_id, first).invited.add(each.user_id)
    return routed
