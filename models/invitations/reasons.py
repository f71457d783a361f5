"""Turns a ranker's evidence into reasons, which refer to posts without quoting them."""

import math
from collections.abc import Iterator

from askwho.shared.contracts.rankings import Ranking
from askwho.shared.contracts.recommendations import StoredReason
from askwho.shared.text import term
from askwho.shared.time_units import DAY, HOUR, MINUTE

_SPANS = (("day", DAY), ("hour", HOUR), ("minute", MINUTE))


def reasons(ranking: Ranking, place: int, public: bool) -> Iterator[StoredReason]:
    """What speaks for the person at `place`. Only a `public` question's tags are referred to."""
    _, answers, accepted, idle, shared_tags, _ = ranking.evidence.item(place)
    for cited in ranking.evidence["similar"][place].tolist():
        if cited >= 0:
            yield StoredReason("similar_answer", question_id=ranking.cited[cited])
    if public and shared_tags:
        terms = (term(tag) for bit, tag in enumerate(ranking.tags) if shared_tags >> bit & 1)
        yield StoredReason("shared_tags", tag_terms=tuple(terms))
    if math.isfinite(idle):
        record = f"; {_count(answers, 'answer')}" if answers else ""
        record += f", {accepted} accepted" if answers and accepted else ""
        yield StoredReason(
            "recent_activity", f"Last posted {_span(idle)} before this question{record}"
        )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _span(seconds: float) -> str:
    for unit, length in _SPANS:
        if seconds >= length:
            return _count(int(seconds // length), unit)
    return "just"
