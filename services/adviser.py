"""Says who knows about something. It invites nobody, and changes no model."""

from collections import OrderedDict
from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING

from askwho.services.notifier.outlook import Outlook
from askwho.services.notifier.reasons import citations, reasons
from askwho.services.notifier.rules import Eligibility
from askwho.services.profiler import topical
from askwho.services.replica import Replica
from askwho.services.scorer.service import advance, open_ranker
from askwho.services.service import Context
from askwho.shared import text
from askwho.shared.events import Question
from askwho.shared.facts import Asked
from askwho.shared.queries import Advice, Query, Sentence, Word
from askwho.shared.rankings import Ranking
from askwho.shared.records import Expert
from askwho.shared.store import communities, journal, snapshots
from askwho.shared.threads import Thread

if TYPE_CHECKING:
    from askwho.models.interests import Interests
    from askwho.models.model import Ranker

Models = tuple["Interests", "Ranker"]

_KEPT_COMMUNITIES = 16
_RELOAD_EVENTS = 3000  # further behind than this, a newer snapshot is quicker than catching up
_QUIET_SECONDS = 86400


class Adviser:
    """One community's models and people, as they stand."""

    def __init__(self, context: Context, community: str, models: Models, outlook: Outlook) -> None:
        self.context, self.community = context, community
        self.interests, self.ranker = models
        self.roster = outlook.roster(journal.END)

    def advise(self, query: Query) -> Advice:
        with self.context.database.read() as connection:
            head = journal.head(connection, self.community)
        latest = max(head.at, head.clock)
        now = latest if self.context.settings.clock == "event" else self.context.now()
        title, body = query.title_and_body()
        document = self.interests.annotate(text.document(title, body, query.tags))
        # After a history that ended long ago, everyone would look gone.
        asked = Asked(
            min(now, latest + _QUIET_SECONDS), "", query.user_id, document, query.audience
        )
        ranking = _aged(self.ranker.ask(asked), now - asked.at)
        thread = Thread()
        thread.apply(Question(question_id="", title="", audience=query.audience), now)
        experts = self._experts(ranking, Eligibility(thread, self.roster, now, set()), query)
        weights = self.ranker.saliency(asked) if query.explain else []
        sentences = _shaded(list(filter(None, text.sentences(title, body))), weights)
        return Advice(self.community, self.context.settings.model, experts, sentences)

    def _experts(self, ranking: Ranking, rules: Eligibility, query: Query) -> list[Expert]:
        allowed = (n for n, user in enumerate(ranking.users) if not rules.refusal(user))
        places = list(islice(allowed, query.limit))
        cited = {question_id for place in places for question_id in citations(ranking, place)}
        with self.context.database.read() as connection:
            threads = journal.threads(connection, self.community, cited)
        return [
            Expert(
                ranking.users[place],
                round(ranking.evidence["chance"].item(place), 4),
                list(reasons(ranking, place, threads.__getitem__, not query.audience)),
            )
            for place in places
        ]


class Advisers:
    """Finds each community's adviser. Use it from one thread."""

    def __init__(self, context: Context, models: Callable[[str], Models] | None = None) -> None:
        """Without `models` to borrow from running services, it keeps copies of its own."""
        self._context = context
        self._models = models or self._copies
        self._outlooks: OrderedDict[str, Outlook] = OrderedDict()
        self._replicas: dict[str, tuple[Replica[Interests], Replica[Ranker]]] = {}

    def of(self, community: str) -> Adviser:
        with self._context.database.read() as connection:
            communities.require(connection, community)
            outlook = self._outlooks.pop(community, None) or Outlook(
                self._context, community, connection
            )
            outlook = self._outlooks[community] = outlook.refreshed(connection)
        if len(self._outlooks) > _KEPT_COMMUNITIES:
            self._replicas.pop(self._outlooks.popitem(last=False)[0], None)
        return Adviser(self._context, community, self._models(community), outlook)

    def _copies(self, community: str) -> Models:
        held = self._replicas.pop(community, None)
        with self._context.database.read() as connection:
            generation = communities.get(connection, community).generation
            reach = snapshots.reach(connection, community, "scorer", generation)
            head = journal.head(connection, community).seq
        if (
            not held
            or held[1].generation != generation
            or reach > held[1].position + _RELOAD_EVENTS
        ):
            held = (
                topical.open_interests(self._context, community, generation),
                open_ranker(self._context, community, generation),
            )
        interests, ranker = held
        topical.catch_up(interests, head)
        while updates := ranker.unread(head):
            advance(ranker, updates)
        self._replicas[community] = held
        return interests.model, ranker.model


def _aged(ranking: Ranking, seconds: float) -> Ranking:
    evidence = ranking.evidence.copy()
    evidence["idle"] += seconds
    return Ranking("", ranking.users, evidence.tobytes(), ranking.cited, ranking.tags)


def _shaded(sentences: list[list[str]], weights: list[list[float]]) -> list[Sentence]:
    top = max(map(sum, weights), default=0) or 1
    return [
        Sentence(
            round(sum(own) / top, 3),
            [Word(word, round(own[n], 3) if n < len(own) else 0) for n, word in enumerate(words)],
        )
        for words, own in zip(sentences, weights, strict=False)
    ]
