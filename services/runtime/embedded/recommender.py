"""askwho in the caller's own process, for notebooks and scripts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from askwho.models.rankers.registry import make_ranker
from askwho.services.core.service import Context
from askwho.services.query.service import QueryServiceCache
from askwho.services.query.why_not import why_not
from askwho.services.runtime.embedded.pipeline import Pipeline
from askwho.shared.contracts.batches import Outgoing
from askwho.shared.contracts.events import Event, checked
from askwho.shared.contracts.queries import Advice, WhyNot, parse_query
from askwho.shared.contracts.recommendations import Recommendation, decode_recommendation
from askwho.shared.settings import load_settings
from askwho.shared.store.database import Database

Events = Iterable[Event | Mapping[str, Any]]


class Recommender:
    """The same services that `askwho serve` runs, called directly. Use it from one thread.

    Keywords are settings, such as `model="tags"` or `clock="event"`. Without a `database`,
    nothing is stored. Failures raise `AskwhoError`.

    >>> with Recommender(model="tags") as recommender:
    ...     recommender.learn([
    ...         {"type": "question", "question_id": 1, "tags": ["kafka"]},
    ...         {"type": "answer", "question_id": 1, "answer_id": 2, "user_id": "bob"},
    ...     ])
    ...     recommender.ask("Why does it rebalance?", tags=["kafka"]).experts[0].user_id
    'bob'
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = load_settings(settings, {})
        make_ranker(self.settings.model, device=self.settings.device)  # refuses an unknown one now
        stored = "database" in settings
        database = Database.open(self.settings.database) if stored else Database.scratch()
        self._context = Context(self.settings, database, durable=stored, synchronous=True)
        self._delivered: list[Outgoing] = []
        self._pipeline = Pipeline(self._context, self._delivered.extend)
        self._queries = QueryServiceCache(self._context, self._pipeline.models)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._context.database:
            self._pipeline.close()

    def learn(self, events: Events) -> None:
        """Take history, in time order, inviting nobody."""
        self._submit(events, history=True)

    def route(self, events: Events = ()) -> list[Recommendation]:
        """Take events. Returns the recommendations that follow, and any waves that are due."""
        self._submit(events, history=False)
        records = [decode_recommendation(record) for _, record in self._delivered]
        self._delivered.clear()
        return records

    def ask(
        self,
        text: str = "",
        *,
        tags: Sequence[str] = (),
        limit: int = 5,
        explain: bool = False,
        community: str | None = None,
    ) -> Advice:
        """Who knows about this? Invites nobody."""
        query = parse_query(text=text, tags=tags, limit=limit, explain=explain)
        return self._queries.of(community or self.settings.community).ask(query)

    def why_not(self, question_id: str, user_id: str, community: str | None = None) -> WhyNot:
        """Why someone was, or was not, invited to a question."""
        with self._context.database.read() as connection:
            return why_not(connection, community or self.settings.community, question_id, user_id)

    def _submit(self, events: Events, history: bool) -> None:
        self._pipeline.submit((checked(e, self.settings.community) for e in events), history)
        self._pipeline.settle()
