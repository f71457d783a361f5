"""Counts the events read from a source and the rows skipped, and logs each bad row."""

import logging
from collections import Counter
from dataclasses import dataclass, field

from askwho.shared.errors import AskwhoError

log = logging.getLogger(__name__)

# A file that is wrong throughout would otherwise bury the summary.
MAX_BAD_ROWS_SHOWN = 100


class UnrecognisedError(AskwhoError):
    """A file isn't of a kind that askwho reads. Inside a folder, that is one bad row."""


@dataclass
class ReadStats:
    """Events by type, rows left out on purpose by reason, and rows that couldn't be read."""

    events: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)
    up_to_date: int = 0
    """A forum's topics that the deployment already has as they are."""
    bad_rows: int = 0
    first_bad_row: str = ""

    def bad(self, place: str, cause: object) -> None:
        """Report a row that couldn't be read. `place` names its file and line."""
        message = one_line(f"{place}: {cause}")
        self.bad_rows += 1
        self.first_bad_row = self.first_bad_row or message
        if self.bad_rows <= MAX_BAD_ROWS_SHOWN:
            log.warning("%s", message)
        elif self.bad_rows == MAX_BAD_ROWS_SHOWN + 1:
            log.warning("further bad rows are counted and not shown")

    def summary(self) -> str:
        """One line for the user."""
        kinds = f" ({_listed(self.events)})" if self.events else ""
        parts = [f"Read {counted(self.events.total(), 'event')}{kinds}."]
        if self.up_to_date:
            parts.append(f"Found no change in {counted(self.up_to_date, 'topic')}.")
        if omissions := self.omissions():
            parts.append(f"Left out {omissions}.")
        if self.bad_rows:
            parts.append(f"Skipped {counted(self.bad_rows, 'bad row')}.")
        return " ".join(parts)

    def omissions(self) -> str:
        return _listed(self.left_out)

    def check(self) -> None:
        """Raise `AskwhoError` if any row was bad."""
        if self.bad_rows:
            raise AskwhoError(
                f"{counted(self.bad_rows, 'bad row')} skipped (--skip-bad allows that); "
                f"the first: {self.first_bad_row}"
            )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def one_line(message: str) -> str:
    """A message that quotes a file, made safe for a terminal or a log."""
    return "".join(letter if letter.isprintable() else " " for letter in message[:1000])


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name}: {number:,}" for name, number in (+counts).most_common())
