"""Restores events that passed through a data frame, such as pandas', to the contract's types.

A column with gaps turns its integers and booleans into floats and its gaps into NaN, and times are
written as Unix milliseconds or without an offset. Each field is converted by its declared type.
"""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any, cast

from msgspec import inspect

from askwho.services.connectors.files.text_lists import list_literal, split_tags
from askwho.services.connectors.files.unix_time import parse_unix_time
from askwho.shared.contracts.events import IDS, TYPES, Event
from askwho.shared.errors import InvalidEventError

_MISSING = ("", "nan", "NaN", "NaT", "None", "<NA>")
_NUMBER = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]+)?")
_FLOAT_AS_TEXT = re.compile(r"([0-9]+)\.0")
_BOOLEANS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}
_MAX_EXACT_FLOAT = 2**53


def records_of(document: Any) -> list[Any] | None:
    """The events of a JSON document, in any `orient` of pandas that names columns; else None.

    >>> records_of({"type": {"0": "erase"}, "user_id": {"0": 7}})
    [{'type': 'erase', 'user_id': 7}]
    """
    match document:
        case list():
            records = document
        case {"type": str()}:
            records = [document]
        case {"columns": list(columns), "data": list(rows)}:
            records = [_record(columns, row) for row in rows]
        case {"data": list(records)}:
            pass
        case {"type": dict()} if all(isinstance(c, dict) for c in document.values()):
            index = dict.fromkeys(row for cells in document.values() for row in cells)
            records = [{name: cells.get(row) for name, cells in document.items()} for row in index]
        case {"type": list(types)} if all(
            isinstance(cells, list) and len(cells) == len(types) for cells in document.values()
        ):
            records = [_record(list(document), row) for row in zip(*document.values(), strict=True)]
        case dict() if all(isinstance(row, dict) for row in document.values()):
            records = list(document.values())
        case _:
            return None
    return records if any(isinstance(each, dict) and "type" in each for each in records) else None


def _record(columns: list[Any], row: Any) -> Any:
    if isinstance(row, (list, tuple)) and len(row) == len(columns):
        return dict(zip(map(str, columns), row, strict=True))
    return row


def with_contract_types(record: Any) -> Any:
    """A copy of `record` with its values converted. Raises `InvalidEventError` rather than guess.

    >>> with_contract_types({"type": "user", "user_id": 7.0, "bot": 1.0, "name": math.nan})
    {'type': 'user', 'user_id': '7', 'bot': True}
    """
    if not isinstance(record, dict):
        return record
    kind = str(record.get("type"))
    converters = _converters(kind) if kind in TYPES else {}
    fields = {}
    for name, value in record.items():
        if value is None or (isinstance(value, float) and math.isnan(value)):
            continue
        try:
            fields[name] = converters[name](value) if name in converters else value
        except ValueError as error:
            raise InvalidEventError(f"`{name}` {repr(value)[:50]} {error}") from None
    return fields


def float_id_in(event: Event) -> str | None:
    """A warning if an id is text that looks like a float, as `astype(str)` leaves it.

    Such an id is valid, and the same person may have it in live events, so it can't be changed.
    """
    for name in sorted(IDS):
        if match := _FLOAT_AS_TEXT.fullmatch(getattr(event, name, None) or ""):
            return (
                f'`{name}` "{match[0]}" is text, so it is not the id {match[1]}; '
                "if it should be, write it without the quotes or without the .0"
            )
    return None


def _text(value: Any) -> Any:
    if isinstance(value, float):
        if not value.is_integer():
            raise ValueError("isn't text or a whole number; save the column as text")
        if abs(value) >= _MAX_EXACT_FLOAT:
            raise ValueError("has lost digits as a float; load and save the column as text")
        value = int(value)
    return str(value) if type(value) is int else value


def _id(value: Any) -> Any:
    return None if value == "" else _text(value)


def _integer(value: Any) -> int | None:
    if value in _MISSING:
        return None
    if not _NUMBER.fullmatch(str(value)) or not float(value).is_integer():
        raise ValueError("isn't a whole number")
    return int(float(value))


def _boolean(value: Any) -> bool | None:
    if value in _MISSING:
        return None
    if (known := _BOOLEANS.get(str(value).lower())) is None:
        raise ValueError("isn't a boolean; write true or false")
    return known


def _time(value: Any) -> datetime | None:
    if value in _MISSING:
        return None
    text = f"{value:f}" if isinstance(value, float) else str(value)
    if _NUMBER.fullmatch(text):
        return parse_unix_time(text)
    try:
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        raise ValueError("isn't an ISO 8601 time; write it like 2024-01-31T09:30:00Z") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _tags(value: Any) -> Any:
    if isinstance(value, str):
        return None if value in _MISSING else split_tags(value)
    return _groups(value)


def _groups(value: Any) -> list[Any] | None:
    """Stricter than tags: a wrong guess here would show a question to the wrong people."""
    if value == "":
        return None
    items = list_literal(value) if isinstance(value, str) else value
    if not isinstance(items, list):
        raise ValueError('isn\'t a list; write it like ["a", "b"]')
    return [_text(item) for item in items]


def _converter(field: inspect.Field) -> Callable[[Any], Any]:
    if field.name in IDS:
        return _id
    match field.type.types[0] if isinstance(field.type, inspect.UnionType) else field.type:
        case inspect.BoolType():
            return _boolean
        case inspect.IntType():
            return _integer
        case inspect.DateTimeType():
            return _time
        case inspect.VarTupleType():
            return _tags if field.name in ("tags", "interests") else _groups
    return _text


@cache
def _converters(kind: str) -> dict[str, Callable[[Any], Any]]:
    struct = cast(inspect.StructType, inspect.type_info(TYPES[kind]))
    return {field.name: _converter(field) for field in struct.fields}
