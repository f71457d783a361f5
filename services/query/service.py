"""Answers `ask`: ranks people for a text, without inviting anyone or changing a model."""

from collections import OrderedDict
from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING

from askwho.models.invitations.eligibility import Eligibility
from askwho.models.invitations.reasons import reasons
from askwho.services.core.checkpoints import CheckpointedModel
from askwho.services.core.service import Context
from askwho.services.notifier.state import NotifierState
from askwho.services.profiler.annotation import TopicAnnotator
from askwho.services.scorer.service import advance, open_ranker
from askwho.shared import text
from askwho.shared.contracts.events import Question
from askwho.shared.contracts.facts import Asked
from askwho.shared.contracts.queries import Advice, Query, Sentence, Word
from askwho.shared.contracts.rankings import Ranking
from askwho.shared.contracts.recommendations import Expert, StoredExpert
from askwho.shared.state import visibility
from askwho.shared.state.threads import Thread
from askwho.shared.store import communities, journal, snapshots
from askwho.shared.time_units import DAY

if TYPE_CHECKING:
    from askwho.models.rankers.interface import Ranker
    from askwho.models.topics.topic_model import TopicModel

Models = tuple["TopicModel", "Ranker"]

_KEPT_COMMUNITIES = 16
_RELOAD_EVENTS = 3000  # further behind than this, a newer snapshot is quicker than catching up
_QUIET_SECONDS = DAY


class QueryService:
    """One community's models and people, as they stand."""

    def __init__(
        self, context: Context, community: str, models: Models, state: NotifierState
    ) -> None:
        self.context, self.community = context, community
        self.topic_model, self.ranker = models
        self.roster = state.roster(journal.END)

    def ask(self, query: Query) -> Advice:
        with self.context.database.read() as connection:
            head = journal.head(connection, self.community)
        latest = max(head.at, head.clock)
        now = latest if self.context.settings.clock == "event" else self.context.now()
        title, body = query.title_and_body()
        document = self.topic_model.annotate(text.document(title, body, query.tags))
        # After a history that ended long ago, everyone would look gone.
        asked = Asked(
            min(now, latest + _QUIET_SECONDS), "", query.user_id, document, query.audience
        )
        ranking = _with_added_idle_time(self.ranker.ask(asked), now - asked.at)
        thread = Thread()
        thread.apply(
            Question(question_id="", title="", tags=query.tags, audience=query.audience), now
        )
        experts = self._experts(ranking, Eligibility(thread, self.roster, now, set()), query)
        weights = self.ranker.saliency(asked) if query.explain else []
        sentences = _with_saliency(list(filter(None, text.sentences(title, body))), weights)
        return Advice(self.community, self.context.settings.model, experts, sentences)

    def _experts(self, ranking: Ranking, rules: Eligibility, query: Query) -> list[Expert]:
        allowed = (n for n, user in enumerate(ranking.users) if not rules.refusal(user))
        places = list(islice(allowed, query.limit))
        experts = [
            StoredExpert(
                ranking.users[place],
                round(ranking.evidence["probability"].item(place), 4),
                list(reasons(ranking, place, not query.audience)),
            )
            for place in places
        ]
        with self.context.database.read() as connection:
            threads = journal.threads(connection, self.community, visibility.cited_by(experts))
        return [visibility.worded_expert(expert, rules.thread, threads) for expert in experts]


class QueryServiceCache:
    """Keeps the query services of the communities asked about last. Use it from one thread."""

    def __init__(self, context: Context, models: Callable[[str], Models] | None = None) -> None:
        """Without `models` to borrow from running services, it keeps copies of its own."""
        self._context = context
        self._models = models or self._copies
        self._states: OrderedDict[str, NotifierState] = OrderedDict()
        self._copies_held: dict[str, tuple[TopicAnnotator, CheckpointedModel[Ranker]]] = {}

    def of(self, community: str) -> QueryService:
        with self._context.database.read() as connection:
            communities.require(connection, community)
            state = self._states.pop(community, None) or NotifierState(
                self._context, community, connection
            )
            state = self._states[community] = state.refreshed(connection)
        if len(self._states) > _KEPT_COMMUNITIES:
            self._copies_held.pop(self._states.popitem(last=False)[0], None)
        return QueryService(self._context, community, self._models(community), state)

    def _copies(self, community: str) -> Models:
        held = self._copies_held.pop(community, None)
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
                TopicAnnotator(self._context, community, generation),
                open_ranker(self._context, community, generation),
            )
        topic_model, ranker = held
        topic_model.catch_up(head)
        while updates := ranker.unread(head):
            advance(ranker, updates)
        self._copies_held[community] = held
        return topic_model.model, ranker.model


def _with_added_idle_time(ranking: Ranking, seconds: float) -> Ranking:
    evidence = ranking.evidence.copy()
    evidence["idle"] += seconds
    return Ranking("", ranking.users, evidence.tobytes(), ranking.cited, ranking.tags)


def _with_saliency(sentences: list[list[str]], weights: list[list[float]]) -> list[Sentence]:
    top = max(map(sum, weights), default=0) or 1
    return [
        Sentence(
            round(sum(own) / top, 3),
            [Word(word, round(own[n], 3) if n < len(own) else 0) for n, word in enumerate(words)],
        )
        for words, own in zip(sentences, weights, strict=False)
    ]
