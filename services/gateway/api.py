"""The `/v1` endpoints."""

import asyncio
import codecs
import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from askwho.services.core.service import Context
from askwho.services.gateway.endpoints import Endpoint
from askwho.services.query import holdout, records
from askwho.services.query.mode import current_modes
from askwho.services.query.why_not import why_not
from askwho.services.runtime.interface import Runtime
from askwho.shared.contracts.events import CommunityId, Event, Id, decode_event
from askwho.shared.contracts.queries import Advice, Query, WhyNot
from askwho.shared.contracts.recommendations import Recommendation
from askwho.shared.errors import InvalidEventError
from askwho.shared.settings import Mode
from askwho.shared.store import communities
from askwho.shared.store.database import Connection

T = TypeVar("T")

MAX_REQUEST_EVENTS = 50_000


class Accepted(Struct):
    accepted: int


class InCommunity(Struct, kw_only=True):
    community: CommunityId | None = None


class RecommendationsQuery(InCommunity, kw_only=True):
    question_id: Id | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50


class WhyNotQuery(InCommunity, kw_only=True):
    question_id: Id
    user_id: Id


class CommunityMode(InCommunity, kw_only=True):
    mode: Mode


class Api:
    def __init__(self, context: Context, runtime: Runtime) -> None:
        self.context, self.runtime = context, runtime

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint(
                "POST", "/v1/events", self.post_events, Event | list[Event], Accepted, 202, raw=True
            ),
            Endpoint(
                "GET",
                "/v1/recommendations",
                self.recommendations,
                RecommendationsQuery,
                list[Recommendation],
            ),
            Endpoint("POST", "/v1/ask", self.ask, Query, Advice),
            Endpoint("GET", "/v1/why-not", self.why_not, WhyNotQuery, WhyNot),
            Endpoint("GET", "/v1/holdout", self.holdout, InCommunity, holdout.HoldoutReport),
            Endpoint("GET", "/v1/mode", self.mode, InCommunity, CommunityMode),
            Endpoint("PUT", "/v1/mode", self.set_mode, CommunityMode, CommunityMode),
        ]

    async def read(self, query: Callable[[Connection], T]) -> T:
        """Run a query off the event loop."""

        def connected() -> T:
            with self.context.database.read() as connection:
                return query(connection)

        return await asyncio.to_thread(connected)

    def community(self, given: InCommunity | Query) -> str:
        return given.community or self.context.settings.community

    async def post_events(self, body: bytes) -> Accepted:
        """Take an event, an array of them, or JSON Lines. If one is invalid, none is taken.

        The answer comes once they are durable. Sending them again is harmless.
        """
        events = _events(body, self.context.settings.community)
        await self.runtime.accept(events)
        return Accepted(len(events))

    async def recommendations(self, query: RecommendationsQuery) -> list[Recommendation]:
        """A question's recommendations, wave by wave; without a question, the latest."""
        community, question_id = self.community(query), query.question_id
        if question_id is None:
            return await self.read(lambda c: records.latest(c, community, query.limit))
        return await self.read(lambda c: records.of_question(c, community, question_id))

    async def ask(self, query: Query) -> Advice:
        """Who knows about this? Invites nobody."""
        return await self.runtime.query(self.community(query), lambda queries: queries.ask(query))

    async def why_not(self, query: WhyNotQuery) -> WhyNot:
        """Why someone was, or was not, invited to a question. `user_id` may also be a name."""
        community = self.community(query)
        return await self.read(lambda c: why_not(c, community, query.question_id, query.user_id))

    async def holdout(self, query: InCommunity) -> holdout.HoldoutReport:
        """Answer rate and time to the first answer, with and without invitations."""
        return await self.read(lambda c: holdout.report(self.context, c, self.community(query)))

    async def mode(self, query: InCommunity) -> CommunityMode:
        """Whether a community is live, in shadow mode or paused."""
        community = self.community(query)
        modes = await self.read(lambda c: current_modes(self.context, c, community))
        return CommunityMode(community=community, mode=modes.effective)

    async def set_mode(self, wanted: CommunityMode) -> CommunityMode:
        """Set a community's mode. The answer is the mode in effect, which a setting may cap."""
        settings, database = self.context.settings, self.context.database
        await asyncio.to_thread(
            communities.set_mode,
            database,
            self.community(wanted),
            wanted.mode,
            settings.max_communities,
        )
        return await self.mode(wanted)


class _Typed(Struct, gc=False):
    type: str


def _parts(body: bytes) -> Iterable[bytes]:
    """The JSON of each event, found cheaply even in a body of many tiny values."""
    try:
        if not body.startswith(b"["):
            return [bytes(msgspec.json.decode(body, type=Raw))]
        msgspec.json.decode(body, type=list[_Typed])
        return map(bytes, msgspec.json.decode(body, type=list[Raw]))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if body.startswith(b"[") or not body:
            raise InvalidEventError(f"not a JSON array of events: {error}") from None
        return (line[0] for line in re.finditer(rb"\S[^\n]*", body))


def _events(body: bytes, community: str) -> list[Event]:
    parts = list(islice(_parts(body.removeprefix(codecs.BOM_UTF8).strip()), MAX_REQUEST_EVENTS + 1))
    if len(parts) > MAX_REQUEST_EVENTS:
        raise InvalidEventError(f"a request may hold {MAX_REQUEST_EVENTS} events at most")
    events = []
    for number, part in enumerate(parts, 1):
        try:
            events.append(decode_event(part, community=community))
        except InvalidEventError as error:
            raise InvalidEventError(f"event {number}: {error}; none was taken") from None
    return events
