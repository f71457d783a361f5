"""Parses a Unix time, telling seconds from milli-, micro- and nanoseconds by its size."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

_EPOCH = datetime.fromtimestamp(0, UTC)
# From 1979 to 2286. That is narrower than a factor of 1,000, so at most one unit fits.
_MIN_SECONDS, _MAX_SECONDS = 3 * 10**8, 10**10


def parse_unix_time(digits: str) -> datetime:
    """The time that a decimal number stands for. Raises `ValueError` if no unit fits.

    >>> parse_unix_time("1704189600") == parse_unix_time("1704189600000.0")
    True
    """
    for per_second in (1, 10**3, 10**6, 10**9):
        seconds = Decimal(digits) / per_second
        if _MIN_SECONDS <= seconds < _MAX_SECONDS:
            return _EPOCH + timedelta(microseconds=round(seconds * 10**6))
    raise ValueError("is a number of no clear unit; write it like 2024-01-31T09:30:00Z")
