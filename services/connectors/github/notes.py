"""The notes that the GitHub connector keeps. A new field needs a default, for older notes."""

from datetime import datetime

from msgspec import Struct

from askwho.shared.state.threads import Audience

DISCUSSIONS = "github/discussion/"
REPOSITORIES = "github/repository/"
NAMES = "github/repositories-named/"
"""By a full name, the ids of the repositories that have had it, the latest last."""


class DiscussionNote(Struct):
    """`deliveries` orders those of one second."""

    repository_id: int
    deliveries: int = 0
    labels: tuple[str, ...] = ()
    updated_at: datetime | None = None
    is_deleted: bool = False


class RepositoryNote(Struct):
    audience: Audience
    changed_at: datetime
    updated_at: datetime | None = None
    name: str = ""
    """Its full name, which is also that of its readers' group."""
    urls: dict[str, str] = {}
    """Each URL that it has had, and its full name then."""
