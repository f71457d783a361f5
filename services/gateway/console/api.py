"""The `/v1/console` endpoints."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, TypeVarTuple

from msgspec import Meta, Struct

from askwho.services.gateway.api import Api, InCommunity
from askwho.services.gateway.console import live, people, quality, questions, subjects
from askwho.services.gateway.endpoints import Endpoint
from askwho.services.monitoring.hit_rate import is_simulated
from askwho.services.notifier.recheck import rules_time
from askwho.services.query.mode import current_modes
from askwho.services.query.service import QueryService
from askwho.shared.contracts.events import Id
from askwho.shared.store import communities, invitations
from askwho.shared.store import people as stored_people
from askwho.shared.store.database import Connection

if TYPE_CHECKING:
    from askwho.models.topics.topic_model import PersonTopics, TopicsAndClusters

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

_PLACED_PEOPLE = 500
_SHOWN_MEMBERS = 4
_SHOWN_TOPICS = 6


class Nothing(Struct):
    pass


class CommunityChoice(Struct):
    name: str
    simulated: bool


class Deployment(Struct):
    """`community` and `daily_limit` are the defaults."""

    communities: list[CommunityChoice]
    community: str
    model: str
    clock: str
    daily_limit: int
    on_kafka: bool
    demo: bool


class QuestionQuery(InCommunity, kw_only=True):
    question_id: Id


class PersonQuery(InCommunity, kw_only=True):
    user_id: Id


class Search(InCommunity, kw_only=True):
    search: Annotated[str, Meta(max_length=256, pattern=r"^[^\x00]*$")] = ""


class NamesQuery(InCommunity, kw_only=True):
    user_ids: Annotated[list[Id], Meta(max_length=5000)]


class ConsoleApi:
    def __init__(self, api: Api, in_demo: bool) -> None:
        self._api, self._settings, self._in_demo = api, api.context.settings, in_demo

    def endpoints(self) -> list[Endpoint]:
        def get(name: str, handle: Callable[[Any], Any], takes: type, gives: Any) -> Endpoint:
            return Endpoint("GET", f"/v1/console/{name}", handle, takes, gives)

        return [
            get("deployment", self.get_deployment, Nothing, Deployment),
            get("live", self.get_live, Nothing, live.Live),
            get("latest", self.get_latest, InCommunity, list[questions.Routing]),
            get("question", self.get_question, QuestionQuery, questions.Routing),
            get("people", self.get_people, Search, people.Directory),
            get("person", self.get_person, PersonQuery, people.PersonRecord),
            get("profile", self.get_profile, PersonQuery, people.Profile),
            get("subjects", self.get_subjects, InCommunity, subjects.Subjects),
            get("quality", self.get_quality, InCommunity, quality.Quality),
            Endpoint("POST", "/v1/console/names", self.get_names, NamesQuery, list[str | None]),
        ]

    async def get_deployment(self, _: Nothing) -> Deployment:
        """The communities, and the settings that the console needs."""
        names, settings = await self._api.read(communities.names), self._settings
        return Deployment(
            [CommunityChoice(name, is_simulated(name, self._in_demo)) for name in names],
            settings.community,
            settings.model,
            settings.clock,
            settings.daily_limit,
            bool(settings.broker),
            self._in_demo,
        )

    async def get_live(self, _: Nothing) -> live.Live:
        """Rates, lag, latency and dead letters of all processes and communities."""
        return await self._api.read(lambda connection: live.live(connection, time.time()))

    async def get_latest(self, query: InCommunity) -> list[questions.Routing]:
        """The latest recommendations, each with its question."""
        return await self._read(query, questions.latest)

    async def get_question(self, query: QuestionQuery) -> questions.Routing:
        """A question and its recommendations."""
        return await self._read(query, questions.routing, query.question_id)

    async def get_names(self, query: NamesQuery) -> list[str | None]:
        """The name of each of these people, if they have one."""
        roster = await self._read(query, stored_people.roster, set(query.user_ids))
        return [roster[user_id].name for user_id in query.user_ids]

    async def get_people(self, query: Search) -> people.Directory:
        """Those who have answered most lately, or those whose id or name holds `search`."""
        view = await self._read(query, self._load_view)
        return await self._read(query, people.directory, view, query.search.strip())

    async def get_person(self, query: PersonQuery) -> people.PersonRecord:
        """Someone's activity, invitations and settings."""
        view = await self._read(query, self._load_view)
        return await self._read(query, people.record, view, query.user_id)

    async def get_profile(self, query: PersonQuery) -> people.Profile:
        """Someone's topics and cluster."""

        def look(queries: QueryService) -> tuple["TopicsAndClusters", "PersonTopics | None"]:
            topic_model = queries.topic_model
            return topic_model.describe(subjects.TERMS), topic_model.person(query.user_id)

        description, person = await self._api.runtime.query(self._api.community(query), look)
        if person is None:
            return people.Profile([], None)
        topics = await self._read(
            query, lambda c, name: subjects.named_topics(description, subjects.sample(c, name))
        )
        clusters = subjects.clusters(description, topics, {})
        cluster = next((each for each in clusters if each.number == person.cluster), None)
        return people.Profile(subjects.leading(person.mix, topics, _SHOWN_TOPICS), cluster)

    async def get_subjects(self, query: InCommunity) -> subjects.Subjects:
        """Topics and clusters with their words, and the subjects that have one expert or none."""
        samples = await self._read(query, subjects.sample)
        active = subjects.answer_counts(samples).most_common(_PLACED_PEOPLE)

        def look(queries: QueryService) -> tuple["TopicsAndClusters", dict[int, list[str]]]:
            members: defaultdict[int, list[str]] = defaultdict(list)
            for user_id, _ in active:
                person = queries.topic_model.person(user_id)
                if person and len(members[person.cluster]) < _SHOWN_MEMBERS:
                    members[person.cluster].append(user_id)
            return queries.topic_model.describe(subjects.TERMS), members

        description, members = await self._api.runtime.query(self._api.community(query), look)

        def gather(connection: Connection, community: str) -> subjects.Subjects:
            topics = subjects.named_topics(description, samples)
            return subjects.Subjects(
                len(samples),
                subjects.in_use(topics),
                subjects.clusters(description, topics, members),
                subjects.thin(connection, community, samples, topics),
            )

        return await self._read(query, gather)

    async def get_quality(self, query: InCommunity) -> quality.Quality:
        """The rolling hit rate beside the recent-activity baseline's, and the load per person."""
        view = await self._read(query, self._load_view)
        return await self._read(query, quality.quality, view, self._settings.daily_limit)

    async def _read(
        self, query: InCommunity, read: Callable[[Connection, str, *Ts], T], *arguments: *Ts
    ) -> T:
        """Run a query of one community, which must exist."""
        community = self._api.community(query)

        def found(connection: Connection) -> T:
            communities.require(connection, community)
            return read(connection, community, *arguments)

        return await self._api.read(found)

    def _load_view(self, connection: Connection, community: str) -> people.LoadView:
        context = self._api.context
        now = max(rules_time(context, connection, community), 0)
        if current_modes(context, connection, community).is_shadow:
            return people.LoadView(now, ("shadow",))
        return people.LoadView(now, invitations.counted_states(bool(self._settings.broker)))
