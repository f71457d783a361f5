"""The tables. Times are seconds since 1970. A change here needs a migration."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)
from sqlalchemy.types import TypeEngine

VERSION = "2"

metadata = MetaData()

_Type = type[TypeEngine[Any]]


def _key(name: str, kind: _Type = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: _Type) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _partial(name: str, condition: str, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=text(condition), postgresql_where=text(condition))


# The key of the hashes that stand for events and for erased people.
secrets = Table("secrets", metadata, _key("name"), _required("value", LargeBinary))

communities = Table(
    "communities",
    metadata,
    _key("community"),
    Column("mode", Text),
    # The generation of models in use, and how much of the journal its rebuild had sorted.
    _required("generation", Integer),
    _required("rebuilt_through", BigInteger),
    # Posts since then that came long after their time, and when the last of them did.
    _required("late_posts", BigInteger),
    _required("late_at", Double),
    # Rises when the outbox changes someone's load, so that the notifier reads the loads again.
    _required("load_version", BigInteger),
)

journal = Table(
    "journal",
    metadata,
    _key("community"),
    _key("seq", BigInteger),
    _required("key", LargeBinary),  # the same for an event and its repeats
    _required("type", Text),
    _required("at", Double),
    _required("clock", Double),  # the latest time that the events so far vouch for
    _required("history", Boolean),
    Column("question_id", Text),
    Column("answer_id", Text),  # of answers, and of votes that don't know their question yet
    Column("user_id", Text),
    Column("event", LargeBinary),  # JSON; null once erased
    Column("facts", LargeBinary),  # the profiler's output, as MessagePack
    _required("received_at", Double),  # when askwho first got the event
    Index("journal_key", "community", "key", unique=True),
    Index("journal_thread", "community", "question_id"),
    _partial("journal_answer", "answer_id IS NOT NULL", "community", "answer_id"),
    _partial("journal_user", "user_id IS NOT NULL", "community", "user_id"),
    _partial("journal_roster", "type = 'user'", "community", "seq"),
)

# The UTC days on which a community had an answer. Long gaps are time that askwho didn't see.
active_days = Table(
    "active_days",
    metadata,
    _key("community"),
    _key("day", Integer),
    _required("received_at", Double),  # of the day's first answer to arrive
    _required("history", Boolean),
)

# Edits that came before their question, and are not in the journal yet.
early_edits = Table(
    "early_edits",
    metadata,
    _key("community"),
    _key("question_id"),
    _key("updated_at", Double),
    Column("user_id", Text),
    Column("due_at", Double),  # when it counts as the question itself, if ever
    _required("arrival", LargeBinary),  # MessagePack
)

# Events of a community whose profiler can't be loaded, in order.
waiting_events = Table(
    "waiting_events",
    metadata,
    _key("community"),
    _key("number", BigInteger),
    _required("batch", LargeBinary),  # MessagePack
)

tombstones = Table(
    "tombstones",
    metadata,
    _key("community"),
    _key("digest", LargeBinary),
    _required("seq", BigInteger),
    _required("erased_at", Double),
)

# One row for each question that reached the notifier.
routes = Table(
    "routes",
    metadata,
    _key("community"),
    _key("question_id"),
    _required("seq", BigInteger),
    _required("asked_at", Double),
    Column("asker", Text),  # set if the question counts against the asker's limit
    _required("waves", Integer),  # how many records it has
    Column("due_at", Double),  # of the next wave, if there is one
    _required("model", Text),
    Column("ranking", LargeBinary),  # MessagePack, kept until the last wave
    Column("arm", Text),  # "invited" or "holdout", while a holdout runs
    _required("step", Integer),  # how many waves of the schedule have gone out
    Column("status", Text),  # of its last record
    _partial("routes_paused", "status = 'paused'", "community", "asked_at"),
    Index("routes_asked", "community", "asked_at"),
    _partial("routes_due", "due_at IS NOT NULL", "due_at"),
)

recommendations = Table(
    "recommendations",
    metadata,
    _key("community"),
    _key("number", BigInteger),
    _required("question_id", Text),
    _required("wave", Integer),
    _required("at", Double),
    _required("status", Text),
    _required("shadow", Boolean),
    _required("record", LargeBinary),  # JSON, with references in place of posts' text
    Column("verdicts", LargeBinary),  # MessagePack: who was weighed, and why not chosen
    Index("recommendations_question", "community", "question_id", "wave", unique=True),
    Index("recommendations_at", "community", "at"),
)

invitations = Table(
    "invitations",
    metadata,
    _key("community"),
    _key("question_id"),
    _key("user_id"),
    _key("wave", Integer),
    _required("number", BigInteger),  # of its recommendation
    _required("at", Double),
    _required("state", Text),
    Column("cause", Text),  # why a message was not delivered
    Column("delivered_at", Double),
    Index("invitations_at", "community", "at"),
    _partial("invitations_queued", "state = 'queued'", "community", "number"),
)

# Deliveries other than Kafka's that are still to be made.
outbox = Table(
    "outbox",
    metadata,
    _key("community"),
    _key("number", BigInteger),
    _key("channel"),
    _key("recipient"),  # empty where one message covers the whole recommendation
    _required("attempts", Integer),
    _required("queued_at", Double),
    _required("due_at", Double),
    Index("outbox_due", "channel", "due_at"),
)

dead_letters = Table(
    "dead_letters",
    metadata,
    _key("origin"),
    _required("cause", Text),
    _required("payload", LargeBinary),
    _required("at", Double),
    _required("history", Boolean),
    Column("mentions", LargeBinary),  # MessagePack: the ids in the message before it was cut
)

# What sources remember between requests, such as which categories are public.
notes = Table("notes", metadata, _key("community"), _key("key"), _required("value", LargeBinary))

leases = Table(
    "leases",
    metadata,
    _key("community"),
    _key("service"),
    _required("epoch", BigInteger),
    _required("published_through", BigInteger),
)

# Rankings on which a community's notifier failed, kept for another try.
parked = Table(
    "parked", metadata, _key("community"), _key("last", BigInteger), _required("batch", LargeBinary)
)

# What each running process last said of itself, for the console.
workers = Table(
    "workers", metadata, _key("worker"), _required("at", Double), _required("report", LargeBinary)
)

snapshots = Table(
    "snapshots",
    metadata,
    _key("community"),
    _key("service"),
    _key("generation", Integer),
    _key("through", BigInteger),
    _key("part", Integer),
    _required("parts", Integer),  # a snapshot counts once all are there
    _required("data", LargeBinary),
)
