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

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import SQLAlchemyError

from askwho.models.invitations.eligibility import Eligibility
from askwho.models.rankers.simple.counts import Recent
from askwho.models.rankers.simple.decayed_counts import DecayedCounts
from askwho.services.core.service import Context
from askwho.services.core.tasks import pause
from askwho.shared import metrics
from askwho.shared.contracts.events import Question
from askwho.shared.contracts.facts import Answered, Asked, Withdrawn
from askwho.shared.state.roster import Roster
from askwho.shared.state.threads import Thread
from askwho.shared.store import recent
from askwho.shared.store.schema import communities, invitations, recommendations, routes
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
    helpers = {fact.user_id for _, fact in facts if isinstance(fact, Answered)}
    settings = deque(recent.user_entries(connection, community, helpers))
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
            while settings and settings[0][0] < seq:
                baseline.roster.apply(settings.popleft()[1])
            choices[fact.question_id] = baseline.invite(fact, route.at, len(route.invited))
    return [
        Outcome(routed[id_].at, bool(routed[id_].invited & helped), bool(chosen & helped))
        for id_, chosen in choices.items()
        if (helped := answerers[id_])
    ]


def is_simulated(community: str, in_demo: bool) -> bool:
    return in_demo or community == "simulated"


def measure(context: Context, in_demo: bool) -> None:
    """Set the metrics from the communities that were routed last. Simulated ones stay apart."""
    judged: dict[str, list[Outcome]] = {"real": [], "simulated": []}
    with context.database.read() as connection:
        for community in _routed_last(connection):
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
        await pause(stop, min(max(200 * (time.monotonic() - started), 5), 600))


def _routed(connection: Connection, community: str) -> dict[str, _Routed]:
    latest = (
        select(recommendations.c.question_id)
        .filter_by(community=community)
        .order_by(recommendations.c.number.desc())
        .limit(RECOMMENDATIONS)
    )
    question_ids = set(connection.scalars(latest))
    reach = recent.reach(connection, community)
    places = select(routes.c.question_id, routes.c.seq).where(
        routes.c.community == community, routes.c.question_id.in_(question_ids)
    )
    seqs = {id_: seq for id_, seq in connection.execute(places) if seq > reach}
    sent = select(invitations.c.question_id, invitations.c.user_id, invitations.c.at).where(
        invitations.c.community == community, invitations.c.question_id.in_(seqs)
    )
    routed: dict[str, _Routed] = {}
    for id_, user_id, at in sorted(connection.execute(sent), key=lambda row: row.at):
        routed.setdefault(id_, _Routed(seqs[id_], at, set())).invited.add(user_id)
    return routed


def _routed_last(connection: Connection) -> list[str]:
    community = communities.c.community
    own = invitations.c.community == community
    last = select(func.max(invitations.c.at)).where(own).scalar_subquery()
    routed = select(community).where(last.is_not(None)).order_by(last.desc())
    return list(connection.scalars(routed.limit(METRIC_COMMUNITIES)))
