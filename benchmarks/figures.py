"""What the benchmarks share: their input, their clock and the form of a result."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

ASKWHO = str(Path(sys.executable).with_name("askwho"))


class Figure(NamedTuple):
    """One measurement beside its baseline, in the same unit."""

    what: str
    unit: str
    value: float
    baseline: str = ""
    baseline_value: float = 0

    def cells(self) -> list[str]:
        compared = [
            f"{self.baseline}: {self.baseline_value:,.4g}",
            f"{self.value / (self.baseline_value or 1):.2f}×",
        ]
        return [
            self.what,
            f"{self.value:,.4g} {self.unit}",
            *(compared if self.baseline else ("", "")),
        ]


@dataclass
class Bench:
    """One community's history as a file of events in time order, and a folder to work in."""

    file: Path
    folder: Path

    @cached_property
    def lines(self) -> list[bytes]:
        return self.file.read_bytes().splitlines()

    @cached_property
    def events(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.lines]

    @cached_property
    def imported(self) -> tuple[Path, float]:
        """A database that holds the history, and the seconds that importing took."""
        database = self.folder / "imported.db"
        return database, timed(ASKWHO, "import", self.file, "--database", database)


def timed(*command: object) -> float:
    """The seconds that a whole process takes."""
    started = time.perf_counter()
    subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    return time.perf_counter() - started


def resident_megabytes(pid: int | None = None) -> float:
    pages = int(Path(f"/proc/{pid or os.getpid()}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6
