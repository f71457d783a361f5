"""The ledger of recommendations, numbered within each community, each with its verdicts."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, Select, bindparam, func, select

from askwho.shared.contracts.recommendations import StoredExpert, StoredReason, StoredRecommendation
from askwho.shared.contracts.verdicts import Verdicts
from askwho.shared.store import cells
from askwho.shared.store.database import contains, in_parts, insert
from askwho.shared.store.schema import invitations, leases, recommendations

decode_record = msgspec.json.Decoder(StoredRecommendation).decode
decode_verdicts = msgspec.msgpack.Decoder(Verdicts).decode

_r = recommendations.c
_RECORDS = select(_r.number, _r.record, _r.verdicts).where(_r.community == bindparam("community"))
_REWRITE = recommendations.update().where(
    _r.community == bindparam("of"), _r.number == bindparam("numbered")
)
_PAGE = 1000


class LedgerRow(NamedTuple):
    number: int
    record: StoredRecommendation
    verdicts: Verdicts | None


def add(connection: Connection, rows: list[LedgerRow]) -> None:
    columns = [
        {
            "community": row.record.community,
            "number": row.number,
            "question_id": row.record.question_id,
            "wave": row.record.wave,
            "at": row.record.created_at.timestamp(),
            "status": row.record.status,
            "shadow": row.record.shadow,
            **_encoded(row),
        }
        for row in rows
    ]
    insert(connection, recommendations, columns)


def numbered(connection: Connection, community: str, number: int) -> list[LedgerRow]:
    """The one with this number, unless it is damaged."""
    return _read(connection, community, _RECORDS.filter_by(number=number))


def of_question(connection: Connection, community: str, question_id: str) -> list[LedgerRow]:
    """A question's recommendations, wave by wave."""
    own = _RECORDS.filter_by(question_id=question_id).order_by(_r.wave)
    return _read(connection, community, own)


def latest(connection: Connection, community: str, limit: int) -> list[LedgerRow]:
    """A community's last few recommendations, the newest first."""
    return _read(connection, community, _RECORDS.order_by(_r.number.desc()).limit(limit))


def pages(
    connection: Connection, community: str, after: int = 0
) -> Iterator[tuple[int, list[LedgerRow]]]:
    """All after a number, some at a time, each time with the number that they reach."""
    last = last_number(connection, community)
    for start in range(after, last, _PAGE):
        page = _RECORDS.where(_r.number.between(start + 1, start + _PAGE)).order_by(_r.number)
        yield min(start + _PAGE, last), _read(connection, community, page)


def latest_questions(connection: Connection, community: str, limit: int) -> set[str]:
    """The questions of the last few recommendations."""
    newest = select(_r.question_id).filter_by(community=community).order_by(_r.number.desc())
    return set(connection.scalars(newest.limit(limit)))


def verdicts_since(
    connection: Connection, community: str, start: float
) -> Iterator[tuple[float, Verdicts]]:
    rows = connection.execute(
        select(_r.number, _r.at, _r.verdicts)
        .where(_r.community == community, _r.at >= start, _r.verdicts.is_not(None))
        .order_by(_r.at, _r.number)
    )
    for number, at, data in rows:
        if verdicts := _verdicts(data, community, number):
            yield at, verdicts


def last_number(connection: Connection, community: str) -> int:
    return connection.scalar(select(func.max(_r.number)).filter_by(community=community)) or 0


def with_records_unpublished(connection: Connection) -> set[str]:
    last = select(func.max(_r.number)).where(_r.community == leases.c.community).scalar_subquery()
    behind = select(leases.c.community).where(
        leases.c.service == "notifier", last > leases.c.published_through
    )
    return set(connection.scalars(behind))


def erase(connection: Connection, community: str, user_id: str) -> None:
    in_verdicts = contains(connection, _r.verdicts, msgspec.msgpack.encode(user_id))
    in_record = contains(connection, _r.record, msgspec.json.encode(user_id))
    rows = [
        LedgerRow(
            number, record.without({user_id}, "erased"), verdicts and verdicts.without(user_id)
        )
        for number, record, verdicts in _read(
            connection, community, _RECORDS.where(in_verdicts | in_record)
        )
    ]
    _rewrite(connection, community, rows)


def rewrite_experts(
    connection: Connection,
    community: str,
    user_ids: list[str],
    change: Callable[[StoredExpert], StoredExpert],
) -> None:
    """Change the experts of the records that invited any of these people."""
    for part in in_parts(user_ids):
        own = select(invitations.c.number).filter_by(community=community)
        records = _RECORDS.where(_r.number.in_(own.where(invitations.c.user_id.in_(part))))
        changed = [
            row._replace(record=replace(row.record, experts=experts))
            for row in _read(connection, community, records)
            if (experts := list(map(change, row.record.experts))) != row.record.experts
        ]
        _rewrite(connection, community, changed)


def rewrite_all(
    connection: Connection, community: str, change: Callable[[StoredReason], StoredReason]
) -> None:
    """Change every reason of a community."""
    for _, rows in pages(connection, community):
        changed = []
        for row in rows:
            experts = [replace(e, reasons=list(map(change, e.reasons))) for e in row.record.experts]
            changed.append(row._replace(record=replace(row.record, experts=experts)))
        _rewrite(connection, community, changed)


def _read(
    connection: Connection, community: str, query: Select[*tuple[Any, ...]]
) -> list[LedgerRow]:
    """Rows of `_RECORDS`, less any whose record is damaged or has been set aside."""
    return [
        LedgerRow(number, record, _verdicts(verdicts, community, number))
        for number, data, verdicts in connection.execute(query, {"community": community})
        if data
        and (
            record := cells.decode(decode_record, data, "recommendations.record", community, number)
        )
    ]


def _verdicts(data: bytes | None, community: str, number: int) -> Verdicts | None:
    if data is None:
        return None
    return cells.decode(decode_verdicts, data, "recommendations.verdicts", community, number)


def _rewrite(connection: Connection, community: str, rows: list[LedgerRow]) -> None:
    if rows:
        values = [{"of": community, "numbered": row.number, **_encoded(row)} for row in rows]
        connection.execute(_REWRITE, values)


def _encoded(row: LedgerRow) -> dict[str, bytes | None]:
    verdicts = msgspec.msgpack.encode(row.verdicts) if row.verdicts else None
    return {"record": msgspec.json.encode(row.record), "verdicts": verdicts}
