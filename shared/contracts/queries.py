"""Questions that are put to askwho directly, and its answers."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from askwho.shared.contracts.events import MAX_EVENT_BYTES, Groups, Id, Labels
from askwho.shared.contracts.rankings import DEPTH
from askwho.shared.contracts.recommendations import Expert, InvitationState
from askwho.shared.errors import AskwhoError

_Text = Annotated[str, Meta(max_length=MAX_EVENT_BYTES)]


class Query(Struct, frozen=True, kw_only=True):
    """Who knows about this? Give `text`, whose first line is the title, or `title` and `body`."""

    text: _Text | None = None
    title: _Text | None = None
    body: _Text | None = None
    tags: Labels = ()
    community: Id | None = None
    user_id: Id | None = None
    audience: Groups = ()
    limit: Annotated[int, Meta(ge=1, le=DEPTH)] = 5
    explain: bool = False

    def __post_init__(self) -> None:
        if not any(
            part and part.strip() for part in (self.text, self.title, self.body, *self.tags)
        ):
            raise ValueError("a query needs one of `text`, `title`, `body` and `tags`")

    def title_and_body(self) -> tuple[str, str]:
        first, _, rest = (self.text or "").strip().partition("\n")
        if self.title:
            return self.title, self.body or self.text or ""
        return first, f"{rest}\n\n{self.body}".strip() if self.body else rest


def parse_query(**fields: object) -> Query:
    """Raises `AskwhoError`, naming the cause."""
    try:
        return msgspec.convert(fields, Query)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise AskwhoError(str(error)) from None


class Word(Struct, frozen=True):
    word: str
    weight: float


class Sentence(Struct, frozen=True):
    """Weights run from 0 to 1: how much the ranking would change with this sentence or word."""

    weight: float
    words: list[Word]


class Advice(Struct, frozen=True):
    """The experts, the best first. `saliency` is filled for a query with `explain`."""

    community: str
    model: str
    experts: list[Expert]
    saliency: list[Sentence]


class WaveVerdict(Struct, frozen=True):
    """What became of one person in one wave. `rank` and `score` are null if they weren't ranked.

    `state` is that of their invitation, if they were chosen.
    """

    wave: int
    verdict: str
    text: str
    rank: int | None = None
    score: float | None = None
    state: InvitationState | None = None


class WhyNot(Struct, frozen=True):
    """Why someone was, or was not, invited to a question."""

    community: str
    question_id: str
    user_id: str
    invited: bool
    text: str
    waves: list[WaveVerdict]
