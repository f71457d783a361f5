"""The tables and columns that askwho reads, spelled as in the dumps."""

from collections.abc import Collection

# A table's name, a line number, and the cells by column. An empty cell is absent.
Row = tuple[str, int, dict[str, str]]

COLUMNS = {
    "posts": (
        *("Id", "PostTypeId", "ParentId", "AcceptedAnswerId", "OwnerUserId", "Score"),
        *("CreationDate", "ClosedDate", "DeletionDate", "Title", "Body", "Tags"),
    ),
    "votes": ("Id", "PostId", "VoteTypeId", "CreationDate"),
    "comments": ("Id", "PostId", "UserId", "CreationDate"),
    "users": ("Id", "DisplayName"),
}


def table_with(columns: Collection[str]) -> str | None:
    """The table that a header belongs to, if any."""
    if "VoteTypeId" in columns:
        return "votes"
    if any(name in columns for name in ("PostTypeId", "ParentId", "Title", "Body", "Tags")):
        return "posts"
    if "PostId" in columns and "UserId" in columns:
        return "comments"
    return "users" if "DisplayName" in columns else None
