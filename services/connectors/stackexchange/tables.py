"""Stack Exchange's tables and columns, and the other names that exports give the columns."""

import re
from itertools import chain

from askwho.services.connectors.files.text_lists import split_tags

# A table's name, a line number, and the cells by column. An empty cell is absent.
Row = tuple[str, int, dict[str, str]]

# The columns that askwho reads, spelled as in the dumps.
COLUMNS = {
    "posts": (
        *("Id", "PostTypeId", "ParentId", "AcceptedAnswerId", "OwnerUserId", "Score"),
        *("CreationDate", "ClosedDate", "DeletionDate", "Title", "Body", "Tags"),
    ),
    "votes": ("Id", "PostId", "VoteTypeId", "CreationDate"),
    "comments": ("Id", "PostId", "UserId", "CreationDate"),
    "users": ("Id", "DisplayName"),
    "tags": ("Id", "TagName", "Count"),
    "posttags": ("PostId", "TagId", "Tags"),
}

# The other tables of the dumps and of Data Explorer, each with the columns that give it away.
# Several also have all the columns of a table above.
UNUSED_TABLES = {
    "PostHistory": ("PostHistoryTypeId",),
    "PostLinks": ("RelatedPostId", "LinkTypeId"),
    "Badges": ("TagBased", "UserId Name Date", "UserId Name Class"),
    "SuggestedEdits": ("ApprovalDate", "RejectionDate"),
    "ReviewTaskResults": ("ReviewTaskResultTypeId",),
    "ReviewTasks": ("ReviewTaskTypeId",),
    "SuggestedEditVotes": ("SuggestedEditId",),
    "PostFeedback": ("IsAnonymous PostId",),
    "PostNotices": ("PostNoticeTypeId",),
    "PostNoticeTypes": ("PostNoticeDurationId",),
    "PendingFlags": ("FlagTypeId",),
    "TagSynonyms": ("SourceTagName", "TargetTagName"),
    "CloseAsOffTopicReasonTypes": ("IsUniversal",),
    "revisions": ("RevisionGUID", "PostId Comment Text"),
}
_OTHER_POST_COLUMNS = (
    *("ViewCount", "OwnerDisplayName", "LastEditorUserId", "LastEditorDisplayName"),
    *("LastEditDate", "LastActivityDate", "AnswerCount", "CommentCount", "FavoriteCount"),
    *("CommunityOwnedDate", "ContentLicense"),
)
# What other exports call a column. These count only where the dump's own name is absent.
_ALIASES: dict[str, dict[str, tuple[str, ...]]] = {
    "posts": {
        "Id": ("PostId", "AnswerId", "QuestionId"),
        "ParentId": ("QuestionId", "ParentPostId"),
        "OwnerUserId": ("OwnerId", "AuthorId", "AuthorUserId", "UserId"),
        "CreationDate": ("PostCreationDate", "CreatedAt"),
        "ClosedDate": ("PostClosedDate", "ClosedAt"),
        "DeletionDate": ("DeletedDate", "DeletedAt"),
        "Body": ("BodyMarkdown", "Text", "Content"),
        "Tags": ("Tag", "TagName"),
    },
    "votes": {"Id": ("VoteId",), "CreationDate": ("CreatedAt",)},
    "comments": {"Id": ("CommentId",), "CreationDate": ("CreatedAt",)},
    "users": {"Id": ("UserId",)},
    "tags": {"Id": ("TagId",), "TagName": ("Tag",), "Count": ("ExcerptPostId", "WikiPostId")},
    "posttags": {"PostId": ("QuestionId", "Id"), "Tags": ("Tag", "TagName")},
}
_SPELLINGS = {
    name.lower(): name
    for name in chain(
        *COLUMNS.values(),
        *(marker.split() for markers in UNUSED_TABLES.values() for marker in markers),
        *(names for aliases in _ALIASES.values() for names in aliases.values()),
        _OTHER_POST_COLUMNS,
        ["Description", "BountyAmount", "Audience", "Type", "Community"],
    )
} | {"tagnames": "Tags", "taglist": "Tags"}
# `null` and `nan` are real tags, but Stack Exchange has none in capitals.
_NO_TAGS = ("", "NULL", "NA", "N/A", "NaN", "None", "<NA>", "\\N")
_NUMBERED_TAG = re.compile(r"tags?\d+")


def column_named(heading: str) -> str:
    """The dump's spelling of a heading, or "" for an unknown one.

    >>> column_named("owner_user_id"), column_named("tags/0"), column_named("Notes")
    ('OwnerUserId', 'Tag', '')
    """
    key = re.sub(r"[\W_]", "", heading).lower()
    return "Tag" if _NUMBERED_TAG.fullmatch(key) else _SPELLINGS.get(key, "")


def places_in(header: list[str], table: str) -> dict[str, list[int]]:
    """For each column of `table` that the header has, under any name: where it is."""
    places: dict[str, list[int]] = {}
    for column in COLUMNS[table]:
        taken = set(chain(*places.values()))
        for name in (column, *_ALIASES[table].get(column, ())):
            found = [n for n, each in enumerate(header) if each == name and n not in taken]
            if found and (column not in places or column == "Tags"):
                places.setdefault(column, []).extend(found)
    return places


def needs_renaming(heading: str, table: str) -> bool:
    """Whether `heading` stands for a column of `table`, and isn't the dump's spelling of it."""
    read = {*COLUMNS[table], *chain(*_ALIASES[table].values())}
    return heading not in COLUMNS[table] and column_named(heading) in read


def cell(values: list[str], header: list[str], column: str, places: list[int]) -> str:
    """A row's value for `column`. Tags from several cells are joined as `|a|b|`.

    Raises `ValueError` if cells of any other column disagree.
    """
    if column == "Tags":
        tags = [
            tag
            for place in places
            if values[place].strip() not in _NO_TAGS
            for tag in split_tags(values[place], at_spaces=header[place] == "Tags")
        ]
        return f"|{'|'.join(tags)}|" if tags else ""
    found = list(dict.fromkeys(values[place] for place in places if values[place]))
    if len(found) > 1:
        raise ValueError(
            f"two columns are named {column}, with {found[0][:50]!r} and {found[1][:50]!r}; "
            "remove or rename one"
        )
    return found[0] if found else ""
