"""Brings contents of an older schema version up to date, after a migration or a restore."""

import re
import time
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, func, select

from askwho.shared import text
from askwho.shared.contracts.events import MAX_EVENT_BYTES, NOBODY, Question, encode_event
from askwho.shared.contracts.recommendations import StoredReason
from askwho.shared.state.versions import Receipt
from askwho.shared.store import (
    active_days,
    communities,
    dead_letters,
    deleted_text,
    journal,
    ledger,
    schema,
)
from askwho.shared.store.database import contains

_TAGS = re.compile(r"^Has answered questions tagged ")


def row_from_version_1(table: str, row: dict[str, Any]) -> dict[str, Any]:
    """An export's row, as the migration would have left it."""
    if table == "invitations":
        return row | {"number": 0, "state": "shadow" if row.pop("shadow") else "delivered"}
    added: dict[str, dict[str, Any]] = {
        "journal": {"received_at": time.time()},
        "communities": {"load_version": 0},
        "routes": {"step": 0},
        "dead_letters": {"history": False},
    }
    return row | added.get(table, {})


def from_version_1(connection: Connection) -> None:
    _fill_ledger(connection)
    _fill_dead_letters(connection)
    for community in communities.names(connection):
        ledger.rewrite_all(connection, community, _without_quotes)
        _fill_active_days(connection, community)
        _remove_deleted_text(connection, community)


def _fill_active_days(connection: Connection, community: str) -> None:
    answers = select(*schema.journal.c["at", "received_at", "history"])
    rows = connection.execute(answers.filter_by(community=community, type="answer"))
    active_days.add(connection, community, [(at, Receipt(*receipt)) for at, *receipt in rows])


def _remove_deleted_text(connection: Connection, community: str) -> None:
    c = schema.journal.c
    for_nobody = contains(connection, c.event, msgspec.json.encode(NOBODY))
    rows = connection.execute(
        journal.ENTRY_COLUMNS.where((c.type == "delete") | for_nobody), {"community": community}
    )
    entries = journal.read_entries(connection, community, rows.all())
    # A withdrawal used to clear the body alone.
    withdrawals = {
        seq: {"event": encode_event(replace(event, title="", tags=()))}
        for seq, _, event, _, _ in entries
        if isinstance(event, Question) and event.body == "" and event.title is None
    }
    journal.rewrite(connection, community, withdrawals)
    deleted_text.remove(connection, community, {e.question_id for e in entries if e.question_id})
    deleted_text.remove_from_erasures(connection, community)


def _fill_ledger(connection: Connection) -> None:
    invitations, routes = schema.invitations, schema.routes
    i, r, o, t = invitations.c, schema.recommendations.c, schema.outbox.c, routes.c
    own = select(r.number).where(
        r.community == i.community, r.question_id == i.question_id, r.wave == i.wave
    )
    connection.execute(invitations.update().values(number=func.coalesce(own.scalar_subquery(), 0)))
    waits = select(o.number).where(
        o.community == i.community,
        o.number == i.number,
        (o.recipient == "") | (o.recipient == i.user_id),
    )
    connection.execute(invitations.update().where(waits.exists()).values(state="queued"))
    connection.execute(invitations.update().filter_by(state="delivered").values(delivered_at=i.at))
    records = select(func.count()).where(r.community == t.community, r.question_id == t.question_id)
    waves = records.where(r.verdicts.is_not(None)).scalar_subquery()
    # A paused route had dropped its ranking, so only an edit or a reopening can resume one.
    status = records.with_only_columns(r.status).where(r.wave == t.waves, r.status != "paused")
    connection.execute(routes.update().values(step=waves, status=status.scalar_subquery()))


def _fill_dead_letters(connection: Connection) -> None:
    letters = schema.dead_letters
    for origin in connection.scalars(select(letters.c.origin)).all():
        payload = connection.execute(
            select(letters.c.payload).filter_by(origin=origin)
        ).scalar_one()
        mentions = dead_letters.Mentions.find(payload, is_cut=len(payload) >= MAX_EVENT_BYTES)
        packed = msgspec.msgpack.encode(mentions)
        connection.execute(letters.update().filter_by(origin=origin).values(mentions=packed))


def _without_quotes(reason: StoredReason) -> StoredReason:
    if reason.kind == "shared_tags":
        named = _TAGS.sub("", reason.text)
        return StoredReason(reason.kind, tag_terms=tuple(map(text.term, named.split(", "))))
    return replace(reason, text="") if reason.question_id else reason
