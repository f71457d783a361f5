"""The events' clock: the latest time that a community's events vouch for, despite stray dates."""

from collections import deque
from collections.abc import Iterable

from askwho.shared.store.journal import LATE_SECONDS, Head

POSTS = 64
"""A leap can be taken back for so many posts."""


class EventClock:
    """A leap of over `leap` seconds counts once a post follows it.

    It is taken back if more posts then carry on from the time before it than from the time after.

    >>> clock = EventClock(Head(), [], leap=10_000)
    >>> times = [0, 1, 900_000, 900_001, 2, 3, 4]
    >>> [clock.advance(at, is_post=True).clock for at in times][1:]
    [0, 1, 900000, 900000, 900000, 4]
    """

    def __init__(self, head: Head, last_posts: Iterable[Head], leap: float) -> None:
        self.head = head
        self._leap = max(leap, LATE_SECONDS)
        self._posts = deque(last_posts, maxlen=POSTS)

    @property
    def has_started(self) -> bool:
        return self.head.clock > Head().clock

    def is_leap(self, at: float) -> bool:
        """Whether the clock has started, and a time lies over `leap` seconds ahead of it."""
        return self.has_started and self.head.clock < at - self._leap

    def advance(self, at: float, is_post: bool = False) -> Head:
        """The next place in the journal, for an event of time `at`."""
        seq, before, clock = self.head
        if at - clock <= self._leap:
            is_back = is_post and at < clock - self._leap and self._outnumbers_leap(at)
            clock = at if is_back else max(clock, at)
        elif is_post:
            clock = max(clock, min(at, before))
        self.head = Head(seq + 1, at, clock)
        if is_post:
            self._posts.append(self.head)
        return self.head

    def _outnumbers_leap(self, at: float) -> bool:
        balance = 1
        for post in reversed(self._posts):
            if post.at > at + self._leap:
                balance -= 1
            elif post.clock <= at + LATE_SECONDS:  # from before the leap
                return balance > 0
            else:
                balance += 1
        return False
