"""How long someone may be silent before they are dormant. Time that askwho didn't see is free."""

from askwho.shared.settings import Settings
from askwho.shared.state.versions import Receipt
from askwho.shared.time_units import DAY

_SHORTEST_GAP_DAYS = 2
_GAP_SHARE = 0.25
"""A stretch with no answer at all is a gap once it is this share of `dormant_after`."""


def allowed_silence(settings: Settings, today: int, active_days: dict[int, Receipt]) -> float:
    """`dormant_after`, plus the unseen gaps within it. `active_days` go back from `today`.

    >>> allowed_silence(Settings(), 300, {100: Receipt(history=True)}) / DAY
    380.0
    """
    needed = settings.dormant_after / DAY
    seen = unseen = 0
    later = today
    for day, receipt in active_days.items():
        is_gap = later - day > max(_GAP_SHARE * needed, _SHORTEST_GAP_DAYS)
        if is_gap and not _spanned(settings, receipt, later, active_days.get(later)):
            unseen += later - day
        elif (seen := seen + later - day) >= needed:
            break
        later = day
    return settings.dormant_after + unseen * DAY


def _spanned(settings: Settings, before: Receipt, end: int, after: Receipt | None) -> bool:
    """Whether one history runs across a gap, and so shows that nobody answered in it."""
    if after is None:
        return False
    if before.history or after.history:
        return before == after
    return settings.clock == "event" or after.at - (end + 1) * DAY > settings.max_age
