"""Parses CSV cells: ids, numbers and dates, as databases and spreadsheets format them.

Each function raises `ValueError` with a message for the user rather than guess.
"""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal

from askwho.services.connectors.files.unix_time import parse_unix_time
from askwho.shared.time_units import DAY

DateOrder = Literal["dmy", "mdy"]

_ZERO_FRACTION = re.compile(r"(-?\d+)[.,]0{1,2}")
_THOUSANDS = re.compile(r"-?\d{1,3}(?:[,\s'’]\d{3})+|-?\d{1,3}(?:\.\d{3}){2,}")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:e[-+]?\d{1,2})?", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"\D*(\d\d?)([-/. ]) ?(\d\d?)\2 ?\d{2,4}(?![\d:])")
# dateutil reads UTC+3 as POSIX does, three hours behind; people mean ahead.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT)(?=[-+])")
_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?")
_UNIX = re.compile(r"(?:\d{9,10}|\d{12,13}|\d{15,19})(?:\.\d+)?")


def identifier(text: str) -> str:
    """An id as it was before a spreadsheet took it for a number.

    >>> identifier("12.0"), identifier("1,234"), identifier("ann")
    ('12', '1234', 'ann')
    """
    if text.isdecimal():
        return text if text.isascii() else str(int(text))
    if match := _ZERO_FRACTION.fullmatch(text):
        return match[1]
    if _THOUSANDS.fullmatch(text):
        return re.sub(r"[^-\d]", "", text)
    if text.startswith("#") or (_NUMBER.fullmatch(text) and not text[1:].isdecimal()):
        raise ValueError("isn't a whole number in full; format the column as text")
    return text


def whole_number(text: str) -> str:
    """A score. Unlike an id, it may have an exponent."""
    if "e" in text.lower() and _NUMBER.fullmatch(text):
        text = str(round(float(text.replace(",", ".")), 6))
    try:
        return str(int(identifier(text.replace("−", "-"))))
    except ValueError:
        raise ValueError("isn't a whole number") from None


def possible_orders(text: str) -> set[DateOrder] | None:
    """The orders in which a date like 01/02/2024 can be read; None if it has no such form."""
    match = _DAY_AND_MONTH.match(text)
    if not match or int(match[1]) == int(match[3]):
        return None
    if match[2] == "." or int(match[1]) > 12:
        return {"dmy"}
    return {"mdy"} if int(match[3]) > 12 else {"dmy", "mdy"}


def iso_date(text: str, order: DateOrder | None) -> str:
    """A date in ISO 8601.

    >>> iso_date("1/2/2024 3:04 PM", "dmy"), iso_date("45323.5", None)
    ('2024-02-01T15:04:00', '2024-02-01T12:00:00+00:00')
    """
    if _SERIAL.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * DAY)
        return (datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=seconds)).isoformat()
    if _UNIX.fullmatch(text):
        return parse_unix_time(text).isoformat()
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return _free_form_date(text, order).isoformat()
    return text


def _free_form_date(text: str, order: DateOrder | None) -> datetime:
    from dateutil.parser import parse

    if (orders := possible_orders(text)) and order not in orders:
        raise ValueError(f"doesn't fit the order of the other dates, {order}")
    text = _ZONE_BEFORE_OFFSET.sub("", text[:100])
    day_first = order == "dmy" and bool(orders)
    try:
        # What the text lacks comes from `default`, so two parses agree only on a full date.
        first, second = (
            parse(text, default=datetime(n, n, n), dayfirst=day_first, tzinfos=_offset)  # noqa: DTZ001
            for n in (4, 8)
        )
        if first == second:
            return first
    except (ValueError, ArithmeticError):
        pass
    raise ValueError("isn't a whole date; write it like 2024-01-31 09:30:00")


def _offset(zone: str | None, offset: int | None) -> int | None:
    if zone and offset is None:
        raise ValueError("a zone's short name has several meanings")
    return offset
