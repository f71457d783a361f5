"""A community's mode, under the ceiling that the `mode` setting puts on it."""

from typing import NamedTuple

from askwho.shared.settings import Mode

_STRICTEST_FIRST: tuple[Mode, ...] = ("paused", "shadow", "live")


class Modes(NamedTuple):
    """The stricter of the two holds.

    >>> Modes("live", "shadow").effective
    'shadow'
    """

    own: Mode | None
    """What `askwho mode` has stored for the community."""
    ceiling: Mode

    @property
    def effective(self) -> Mode:
        return strictest(self.own or "live", self.ceiling)

    @property
    def is_shadow(self) -> bool:
        """Whether no record may be published, not even one that says `paused`."""
        return "shadow" in self


def strictest(*modes: Mode) -> Mode:
    return min(modes, key=_STRICTEST_FIRST.index)
