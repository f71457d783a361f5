"""Tells which of Stack Exchange's tables a file holds, by its columns or its root element."""

from collections.abc import Collection

from askwho.services.connectors.stackexchange.tables import COLUMNS, UNUSED_TABLES

_LOOKUP_TABLES = "lookup tables"
_POST_MARKERS = {"PostTypeId", "ParentId", "AnswerId", "Title", "Body", "BodyMarkdown"}
_TAG_MARKERS = {"Tags", "Tag", "TagName", "TagId"}


def table_named(name: str) -> str | None:
    """The table with this name, in any letter case, whether askwho uses it or not."""
    for table in (*COLUMNS, *UNUSED_TABLES):
        if table.lower() == name.lower():
            return table
    return _LOOKUP_TABLES if name.lower().endswith(("types", "reasons", "states")) else None


def table_with(header: Collection[str]) -> str | None:
    """The table that has these columns, if any. One that isn't in `COLUMNS` is of no use.

    Raises `ValueError` if that is ambiguous.
    """
    columns = set(header)
    if unused := _unused_table_with(columns):
        return unused
    if "Audience" in columns or (columns & {"Type", "Community"} and _has_event_ids(columns)):
        # Read as posts, a restricted question would be public and a vote would be an answer.
        raise ValueError("only events have these columns; save askwho's own events as JSON Lines")
    if "VoteTypeId" in columns:
        return "votes"
    is_named_by_post_id = columns & _POST_MARKERS and not columns & {"Id", "CommentId"}
    if columns >= {"PostId", "UserId"} and not is_named_by_post_id:
        return "votes" if "BountyAmount" in columns else "comments"
    if columns & _TAG_MARKERS and (table := _tag_table_with(columns)):
        return table
    if columns & (_POST_MARKERS | _TAG_MARKERS):
        _check_post_ids(columns)
        return "posts"
    return "users" if "DisplayName" in columns else None


def _has_event_ids(columns: set[str]) -> bool:
    return bool(columns & {"QuestionId", "AnswerId", "UserId"}) and "Id" not in columns


def _unused_table_with(columns: set[str]) -> str | None:
    if {"Id", "Name"} <= columns <= {"Id", "Name", "Description", "PostTypeId"}:
        return _LOOKUP_TABLES
    if columns & {"PostTypeId", "ParentId", "Title"} and "PostId" not in columns:
        return None  # A query of Posts may join a column of any other table.
    for table, markers in UNUSED_TABLES.items():
        if any(columns.issuperset(marker.split()) for marker in markers):
            return table
    return None


def _tag_table_with(columns: set[str]) -> str | None:
    """`tags` if its rows name tags, `posttags` if they give questions tags; None for posts."""
    if columns & _POST_MARKERS:
        return None
    if "TagId" not in columns and columns & {"CreationDate", "PostCreationDate", "CreatedAt"}:
        return None
    if columns & {"PostId", "QuestionId"}:
        return "posttags"
    describes_tags = columns & {"TagId", "TagName", "Count", "ExcerptPostId", "WikiPostId"}
    return "tags" if describes_tags else "posttags"


def _check_post_ids(columns: set[str]) -> None:
    if columns >= {"Id", "PostId"}:
        raise ValueError(
            "rows with both Id and PostId may be posts or be about posts: for answers rename "
            "PostId to ParentId, for comments name the author UserId, or else remove one"
        )
    has_two_ids = "QuestionId" in columns and columns & {"Id", "AnswerId"}
    if has_two_ids and columns & {"Title", "Tags"} and not columns & {"PostTypeId", "ParentId"}:
        raise ValueError(
            "rows with QuestionId and a second id may be questions or answers: name each post's "
            "own id Id, and an answer's question ParentId, and remove QuestionId"
        )
