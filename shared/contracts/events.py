"""The events that askwho takes in, and their limits."""

import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta, Struct

from askwho.shared.errors import InvalidEventError
from askwho.shared.time_units import DAY

DEFAULT_COMMUNITY = "default"
MAX_EVENT_BYTES = 512 * 1024
MAX_YEARS_AHEAD = 10
NOBODY = ("(nobody)",)
"""The audience of a question that no one may see."""

Id = Annotated[str, Meta(min_length=1, max_length=256, pattern=r"^[^\x00]*$")]
# Shorter, so that with two ids it always fits a row of a PostgreSQL index.
CommunityId = Annotated[str, Meta(min_length=1, max_length=128, pattern=r"^[^\x00]*$")]
Label = Annotated[str, Meta(max_length=256)]
Labels = Annotated[tuple[Label, ...], Meta(max_length=100)]
Groups = Annotated[tuple[Label, ...], Meta(max_length=1000)]
Time = Annotated[datetime, Meta(tz=True)]


class BaseEvent(
    Struct, tag_field="type", tag=str.lower, kw_only=True, omit_defaults=True, frozen=True
):
    """What every event may have. `created_at` defaults to the time of receipt."""

    community: CommunityId = DEFAULT_COMMUNITY
    created_at: Time | None = None


class Question(BaseEvent, kw_only=True, frozen=True):
    """A question or, with a later `updated_at`, an edit of the fields that it names."""

    question_id: Id
    user_id: Id | None = None
    title: Annotated[str, Meta(max_length=2000)] | None = None
    body: str | None = None
    tags: Labels | None = None
    hidden_tags: Labels | None = None
    """Tags that count in ranking, and are never shown."""
    audience: Groups | None = None
    url: Annotated[str, Meta(max_length=4000)] | None = None
    updated_at: Time | None = None

    def __post_init__(self) -> None:
        edits_more = self.updated_at and (self.url is not None or self.user_id)
        if not (self.has_text or self.audience is not None or edits_more):
            raise ValueError("a question needs one of `title`, `body`, `tags` and `audience`")

    @property
    def has_text(self) -> bool:
        return not (self.title is None and self.body is None and self.tags is None)

    @property
    def is_edit(self) -> bool:
        """Whether `updated_at` is later than the creation. Some producers stamp every row."""
        return seconds(self.updated_at) - seconds(self.created_at) >= 1


class Answer(BaseEvent, kw_only=True, frozen=True):
    """An answer or, with a later `updated_at`, an edit of the fields that it names."""

    answer_id: Id
    question_id: Id
    user_id: Id | None = None
    body: str | None = None
    updated_at: Time | None = None


class Comment(BaseEvent, kw_only=True, frozen=True):
    """Someone took part in a thread without answering."""

    comment_id: Id
    question_id: Id
    user_id: Id


class Accept(BaseEvent, kw_only=True, frozen=True):
    """An answer was marked as the solution; `accepted: false` takes that back."""

    question_id: Id
    answer_id: Id
    accepted: bool = True


class Vote(BaseEvent, kw_only=True, frozen=True):
    """A vote on an answer. A later vote with the same id replaces it."""

    vote_id: Id
    answer_id: Id
    value: Annotated[int, Meta(ge=-1_000_000, le=1_000_000)]
    question_id: Id | None = None


class Close(BaseEvent, kw_only=True, frozen=True):
    """A question was closed; `closed: false` reopens it."""

    question_id: Id
    closed: bool = True


class Delete(BaseEvent, kw_only=True, frozen=True):
    """A question and its answers are gone for good or, with `answer_id`, that answer alone.

    `deleted: false` takes back the deletion of an answer, though not of its text.
    """

    question_id: Id
    answer_id: Id | None = None
    deleted: bool = True

    def __post_init__(self) -> None:
        if not self.deleted and self.answer_id is None:
            raise ValueError("`deleted: false` needs an `answer_id`: a question can't be restored")


class Accounts(Struct, omit_defaults=True, frozen=True):
    """Where to reach someone. An empty text clears an account."""

    discourse: Label | None = None
    github: Label | None = None
    slack: Label | None = None
    email: Label | None = None


class User(BaseEvent, kw_only=True, frozen=True):
    """Changes the settings of one person, only in the fields that it names."""

    user_id: Id
    name: Label | None = None
    accounts: Accounts | None = None
    groups: Groups | None = None
    add_groups: Groups | None = None
    remove_groups: Groups | None = None
    interests: Labels | None = None
    bot: bool | None = None
    suspended: bool | None = None
    opted_out: bool | None = None
    away_until: Time | None = None
    daily_limit: Annotated[int, Meta(ge=0, le=1_000_000)] | None = None


class Decline(BaseEvent, kw_only=True, frozen=True):
    """Someone doesn't want to answer this question."""

    question_id: Id
    user_id: Id


class Erase(BaseEvent, kw_only=True, frozen=True):
    """Forget a person and all that they wrote, for good."""

    user_id: Id


Event = Question | Answer | Comment | Accept | Vote | Close | Delete | User | Decline | Erase
TYPES: dict[str, type[Event]] = {kind.__name__.lower(): kind for kind in get_args(Event)}

IDS = frozenset({"community", "question_id", "answer_id", "comment_id", "vote_id", "user_id"})

# Unknown fields are ignored, but ignoring one of these, misspelled, would leak or lose something.
_CRITICAL_FIELDS = {
    "question": ("audience",),
    "user": ("opted_out", "suspended", "away_until", "daily_limit", "remove_groups"),
    "delete": ("answer_id",),
}
_NEAR_MISS = 0.85


def decode_event(
    data: bytes, default_type: str | None = None, community: str = DEFAULT_COMMUNITY
) -> Event:
    """Read one event from JSON. Raises `InvalidEventError`, naming the cause.

    >>> decode_event(b'{"question_id": 42, "title": "Why?"}', "question").question_id
    '42'
    """
    if len(data) > MAX_EVENT_BYTES:
        raise InvalidEventError(f"the event has {len(data)} bytes; the limit is {MAX_EVENT_BYTES}")
    try:
        fields = msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidEventError(f"not UTF-8 JSON: {error}") from None
    return parse_event(fields, default_type, community)


def parse_event(
    fields: Any, default_type: str | None = None, community: str = DEFAULT_COMMUNITY
) -> Event:
    """Validate one event given as plain values. Raises `InvalidEventError`, naming the cause."""
    if not isinstance(fields, dict):
        raise InvalidEventError("an event must be a JSON object")
    given = {
        name: str(value) if name in IDS and type(value) is int else value
        for name, value in fields.items()
        if value is not None
    }
    given.setdefault("community", community)
    kind = given.setdefault("type", default_type)
    if not isinstance(kind, str) or kind not in TYPES:
        raise InvalidEventError(f"`type` must be one of {', '.join(TYPES)}")
    if kind in _CRITICAL_FIELDS:
        _refuse_near_misses(kind, tuple(given))
    try:
        event = msgspec.convert(given, TYPES[kind])
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidEventError(str(error)[:300]) from None
    for name in ("created_at", "updated_at"):
        if name in given and not -8.5e9 < getattr(event, name, _EPOCH).timestamp() < _horizon():
            raise InvalidEventError(
                f"`{name}` must lie between the year 1700 and {MAX_YEARS_AHEAD} years from now"
            )
    if isinstance(event, User) and event.away_until:
        # "Away for ever" is often written as a time that has no UTC equivalent.
        return msgspec.structs.replace(event, away_until=min(max(event.away_until, _EPOCH), _NEVER))
    return event


@lru_cache(maxsize=256)
def _refuse_near_misses(kind: str, names: tuple[str, ...]) -> None:
    unknown = [n for n in names if isinstance(n, str) and n not in TYPES[kind].__struct_fields__]
    for wanted in _CRITICAL_FIELDS[kind]:
        for name in () if wanted in names else unknown:
            one, other = (re.sub(r"[\W_]", "", each[:40]).casefold() for each in (name, wanted))
            if SequenceMatcher(None, one, other).ratio() >= _NEAR_MISS:
                raise InvalidEventError(f"{name[:40]!r} is not a field: did you mean `{wanted}`?")


def checked(event: Event | Mapping[str, Any], community: str = DEFAULT_COMMUNITY) -> Event:
    """An event that a program built, held to the rules of one from the wire."""
    try:
        return decode_event(msgspec.json.encode(event), community=community)
    except (TypeError, ValueError) as error:
        raise InvalidEventError(f"not JSON: {error}") from None


def encode_event(event: Event) -> bytes:
    """Write one event as JSON."""
    return msgspec.json.encode(event)


def type_of(event: Event) -> str:
    """The event's `type` on the wire."""
    return str(event.__struct_config__.tag)


def stamped(event: Event, now: float) -> Event:
    """The event, with `now` as its `created_at` if it came without one."""
    if event.created_at:
        return event
    return msgspec.structs.replace(event, created_at=datetime.fromtimestamp(now, UTC))


def seconds(moment: datetime | None) -> float:
    """Seconds since 1970. An absent time comes before every other."""
    return moment.timestamp() if moment else float("-inf")


_EPOCH = datetime.fromtimestamp(0, UTC)
_NEVER = datetime(9999, 1, 1, tzinfo=UTC)


def _horizon() -> float:
    return time.time() + MAX_YEARS_AHEAD * 365.25 * DAY
