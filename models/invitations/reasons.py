"""Puts a ranker's evidence into words, checking each citation against the thread as it stands."""

import math
from collections.abc import Callable, Iterator

from askwho.shared.contracts.rankings import Ranking
from askwho.shared.contracts.recommendations import Reason
from askwho.shared.state.threads import Thread
from askwho.shared.text import shortened
from askwho.shared.time_units import DAY, HOUR, MINUTE

_TITLE_LENGTH = 120
_SPANS = (("day", DAY), ("hour", HOUR), ("minute", MINUTE))


def citations(ranking: Ranking, place: int) -> list[str]:
    """The questions whose threads `reasons` will ask for."""
    return [ranking.cited[n] for n in ranking.evidence["similar"][place].tolist() if n >= 0]


def reasons(
    ranking: Ranking, place: int, thread_of: Callable[[str], Thread], public: bool
) -> Iterator[Reason]:
    """What speaks for the person at `place`. Only a `public` question's tags are named."""
    _, answers, accepted, idle, shared_tags, _ = ranking.evidence.item(place)
    for question_id in citations(ranking, place):
        thread = thread_of(question_id)
        if thread.question and thread.is_public and ranking.users[place] in thread.answerers:
            title = shortened(thread.question.title or "", _TITLE_LENGTH)
            text = f"Answered “{title}”" if title else "Answered a similar question"
            yield Reason("similar_answer", text, question_id)
    if public and shared_tags:
        tags = [tag for bit, tag in enumerate(ranking.tags) if shared_tags >> bit & 1]
        yield Reason("shared_tags", f"Has answered questions tagged {', '.join(tags[:5])}")
    if math.isfinite(idle):
        record = f"; {_count(answers, 'answer')}" if answers else ""
        record += f", {accepted} accepted" if answers and accepted else ""
        yield Reason("recent_activity", f"Last posted {_span(idle)} before this question{record}")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _span(seconds: float) -> str:
    for unit, length in _SPANS:
        if seconds >= length:
            return _count(int(seconds // length), unit)
    return "just"
