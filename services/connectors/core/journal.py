"""What a connector may ask about the events that a deployment has stored."""

from datetime import datetime
from typing import Protocol

from askwho.shared.state.roster import Member
from askwho.shared.state.threads import Thread


class Journal(Protocol):
    """`JournalView` in the store explains each method. On Kafka it lags what was accepted."""

    def thread(self, question_id: str) -> Thread: ...

    def version(self, question_id: str, answer_id: str | None = None) -> datetime | None: ...

    def question_of(self, answer_id: str) -> str | None: ...

    def posts_of(self, user_id: str) -> list[tuple[str, str | None]]: ...

    def questions_under(self, url: str) -> list[str]: ...

    def member(self, user_id: str) -> Member: ...

    def members_of(self, group: str) -> set[str]: ...

    def is_erased(self, user_id: str) -> bool: ...


class EmptyJournal:
    """For commands that read a source without a deployment, such as `convert`."""

    def thread(self, question_id: str) -> Thread:
        return Thread()

    def version(self, question_id: str, answer_id: str | None = None) -> datetime | None:
        return None

    def question_of(self, answer_id: str) -> str | None:
        return None

    def posts_of(self, user_id: str) -> list[tuple[str, str | None]]:
        return []

    def questions_under(self, url: str) -> list[str]:
        return []

    def member(self, user_id: str) -> Member:
        return Member()

    def members_of(self, group: str) -> set[str]:
        return set()

    def is_erased(self, user_id: str) -> bool:
        return False
