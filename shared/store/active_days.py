"""The UTC days on which each community had an answer, and how the first of each came."""

from sqlalchemy import Connection, select

from askwho.shared.state.versions import Receipt
from askwho.shared.store.database import insert_new
from askwho.shared.store.schema import active_days
from askwho.shared.time_units import DAY

_c = active_days.c


def add(connection: Connection, community: str, answers: list[tuple[float, Receipt]]) -> None:
    """An imported answer that is undated, or dated ahead, shows nothing of the days before it."""
    days = {
        int(at // DAY): Receipt(receipt.at, receipt.history and at < receipt.at)
        for at, receipt in reversed(answers)
    }
    rows = [
        {"community": community, "day": day, "received_at": at, "history": history}
        for day, (at, history) in days.items()
    ]
    insert_new(connection, active_days, rows)


def latest(connection: Connection, community: str, today: int, limit: int) -> dict[int, Receipt]:
    """The last few up to a day, the latest first."""
    found = select(_c.day, _c.received_at, _c.history).where(
        _c.community == community, _c.day <= today
    )
    rows = connection.execute(found.order_by(_c.day.desc()).limit(limit))
    return {day: Receipt(at, history) for day, at, history in rows}
