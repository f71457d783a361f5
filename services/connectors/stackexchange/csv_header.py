"""Finds a CSV file's header: its line, its delimiter, its table and where each column is."""

import csv
import logging
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from askwho.services.connectors.core.read_stats import UnrecognisedError, one_line
from askwho.services.connectors.stackexchange.recognition import table_with
from askwho.services.connectors.stackexchange.tables import (
    COLUMNS,
    column_named,
    places_in,
)

log = logging.getLogger(__name__)

_MAX_LINES_ABOVE_HEADER = 30
_REQUIRED = {
    "posts": ("Id", "CreationDate"),
    "votes": ("Id", "PostId", "VoteTypeId", "CreationDate"),
    "comments": ("Id", "CreationDate"),
    "users": ("Id",),
    "tags": (),
    "posttags": ("PostId",),
}


class Header(NamedTuple):
    line: int
    delimiter: str
    table: str
    columns: list[str]
    """Each heading in the dump's spelling, or "" if it is unknown."""
    places: dict[str, list[int]]
    """The indexes of the cells of each column that is read. Empty for a table of no use."""


def find_header(name: str, lines: Iterator[str]) -> Header:
    """Consume `lines` up to the first that has a known table's columns."""
    for number, line in enumerate(islice(lines, _MAX_LINES_ABOVE_HEADER), 1):
        for delimiter in ",;\t|":
            headings = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            try:
                if found := _table_and_places(name, headings):
                    return Header(number, delimiter, *found)
            except ValueError as error:
                raise UnrecognisedError(one_line(f"{name}, line {number}: {error}")) from None
    raise UnrecognisedError(
        f"{name} isn't an event file, a dump, a Discourse topic, or CSV with a dump's columns "
        "(Id, CreationDate, and Title or ParentId)"
    )


def has_header(start: bytes) -> bool:
    """Whether a file's first lines hold a header with a post's `CreationDate`."""
    lines = start.decode(errors="replace").splitlines()[:_MAX_LINES_ABOVE_HEADER]
    headings = (h for line in lines if "{" not in line for h in re.split(r"[,;\t|]", line))
    return any(column_named(heading) == "CreationDate" for heading in headings)


def _table_and_places(
    name: str, headings: list[str]
) -> tuple[str, list[str], dict[str, list[int]]] | None:
    columns = list(map(column_named, headings))
    if len(set(columns) - {""}) < 2 or not (table := table_with(columns)):
        return None
    file_name = re.sub(r"[\W_]", "", PurePath(name).name).lower()
    if table == "comments" and "comment" not in file_name and "Score" not in columns:
        # With columns left out, these tables look like comments. Only the file's name differs.
        table = "PostHistory" if "posthistory" in file_name else table
        table = "votes" if "vote" in file_name else table
    if table not in COLUMNS or (table == "tags" and not {"Id", "TagId"} & set(columns)):
        return table, columns, {}
    places = places_in(columns, table)
    for column in _REQUIRED[table]:
        if column not in places:
            raise ValueError(f"no {column} column")
    if table == "posts":
        if "answer" in file_name and not places.keys() & {"ParentId", "Title", "Tags"}:
            raise ValueError("no ParentId column, so these answers would be read as questions")
        _warn_of_ignored_columns(name, headings, columns, places)
    return table, columns, places


def _warn_of_ignored_columns(
    name: str, headings: list[str], columns: list[str], places: dict[str, list[int]]
) -> None:
    """An unknown column matters if it may be, under another name, one that the posts lack."""
    wanted = ["OwnerUserId", "Body"]
    if "Title" in places or "ParentId" not in places:
        wanted += ["Title", "Tags"]
    if "Title" not in places and "Tags" not in places:
        wanted += ["ParentId"]
    missing = [column for column in wanted if column not in places]
    unknown = [text for text, known in zip(headings, columns, strict=True) if text and not known]
    if "AnswerId" in columns and columns[places["Id"][0]] != "AnswerId":
        log.warning("%s", one_line(f"{name}: AnswerId is ignored; give each answer its own row"))
    if missing and unknown:
        message = (
            f"{name} has no column {' or '.join(missing)}. If one of the ignored columns holds "
            f"that, rename it: {', '.join(unknown)}"
        )
        log.warning("%s", one_line(message))
