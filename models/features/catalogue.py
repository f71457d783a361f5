"""The name, unit and meaning of each of HER's features, and the hand-set linear prior on them.

To add a feature, list it in `GROUPS`, set its field of the row in extraction.py or a module that
it calls, and raise the `state_version` of `HER` and `PaperHER`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from askwho.models.profiles.records import ANSWERING, MONTH, RATES, VISITING, YEAR

STEPS = 16
"""A feature is stored in a byte, as `STEPS * log2(1 + value / unit)`."""


class Feature(NamedTuple):
    name: str
    unit: float
    """Differences well below this don't matter."""
    meaning: str
    width: int = 1


GROUPS: dict[str, tuple[Feature, ...]] = {
    "activity": (
        Feature("rates", 0.05, "their posts of each kind, at each half-life", len(RATES)),
        Feature("since_post", 0.01, "days since their last post"),
        Feature("since_first", 0.5, "days since their first post"),
        Feature("gaps", 0.1, "share of answers an hour, 6 hours, a day, 4 days after the last", 4),
        Feature("longer_pauses", 0.05, "share of their pauses that were longer than this one"),
        Feature("pause_ending", 0.05, "share of those that were only a little longer"),
    ),
    "clock": (
        Feature("hours", 0.3, "their activity in the last 2 hours of the day, and the next 12", 6),
        Feature("hours_soon", 0.3, "the same over the coming hours, the nearest counting most"),
        Feature("hours_such_days", 0.3, "that again, on workdays or at weekends as today is"),
        Feature("asked_this_hour", 0.05, "share of answers to questions asked at this time of day"),
        Feature("asked_these_hours", 0.05, "the same, give or take 3 hours"),
        Feature("delays", 0.1, "share of answers within 20 and 90 minutes, 6 hours and a day", 4),
    ),
    "tags": (
        Feature("tag_sum", 0.05, "answers under these tags, by the year"),
        Feature("tag_lift", 0.1, "how many times likelier the tags are in their answers"),
        Feature("tag_weakest", 0.1, "that lift for the tag that suits them least"),
        Feature("tag_strongest", 0.1, "that lift for the tag that suits them most"),
        Feature("tag_closest", 0.1, "the cosine, by tags, of the closest question they answered"),
    ),
    "terms": (
        Feature("term_sum", 0.05, "answers to questions with these terms, by the year"),
        Feature("term_lift", 0.1, "how many times likelier the terms are in those"),
        Feature("said_sum", 0.05, "answers in which they used these terms"),
        Feature("said_lift", 0.1, "how many times likelier the terms are in those"),
        Feature("term_closest", 0.05, "the cosine, by terms, of the closest question answered"),
        Feature("term_close", 0.002, "the sum of cubes of those cosines"),
        Feature("early_match", 0.02, "the closest by tags or terms, while the community is new"),
        Feature("declined", 0.1, "questions with these tags and terms that they declined"),
    ),
    "meanings": (
        Feature("leaning", 0.01, "exp of their learned leaning times the question's meaning"),
    ),
    "vectors": (Feature("vector_match", 0.01, "exp of their learned vector times the question's"),),
    "quirks": (Feature("quirks", 0.01, "exp of their weights for its tags, form and time"),),
    "topics": (Feature("topic_overlap", 0.2, "between their LDA mix and the question's"),),
    "clusters": (Feature("cluster_overlap", 0.2, "between their cluster's centre and that mix"),),
    "asker": (
        Feature("answered_asker", 0.05, "answers to this asker, by the year"),
        Feature("answered_asker_lately", 0.02, "how recent the last of those is"),
        Feature("new_askers", 0.2, "share of their answers that went to first questions"),
        Feature("peer_askers", 0.1, "share that went to people who answer too"),
    ),
    "quality": (
        Feature("accept_rate", 0.1, "share of their answers that were accepted"),
        Feature("vote_rate", 0.3, "votes an answer"),
        Feature("answer_length", 5, "words in a usual answer"),
    ),
    "question": (
        Feature("length", 5, "its words"),
        Feature("tag_count", 1, "its tags"),
        Feature("asker_questions", 1, "the asker's earlier questions"),
        Feature("asker_answers", 1, "the asker's answers"),
        Feature("asker_idle", 0.1, "days since the asker's last post"),
        Feature("crowd_tag_lift", 0.1, "the candidates' mean tag lift, weighted by activity"),
        Feature("crowd_term_lift", 0.1, "their mean term lift"),
    ),
}
FEATURES = tuple(feature for group in GROUPS.values() for feature in group)
ROW = np.dtype([(f.name, "f4", (f.width,) if f.width > 1 else ()) for f in FEATURES])
UNITS = np.array([f.unit for f in FEATURES for _ in range(f.width)], np.float32)
WIDTH = len(UNITS)


def weights(**named: float | Sequence[float]) -> NDArray[np.float32]:
    """A linear term over stored features, from the log-odds that each doubling adds."""
    row = np.zeros(1, ROW)
    for name, weight in named.items():
        row[name] = weight
    return np.asarray(row.view(np.float32) / STEPS)


def _rates(by_kind_and_half_life: dict[tuple[int, float], float]) -> list[float]:
    return [by_kind_and_half_life.get(rate, 0.0) for rate in RATES]


_PRESENCE = weights(
    rates=_rates({(ANSWERING, 0.5): 0.1, (ANSWERING, MONTH): 0.2, (VISITING, 7): 0.25}),
    since_post=-0.12,
    longer_pauses=-0.2,  # someone who comes seldom is not penalised for being away
    hours_such_days=0.25,
    asked_these_hours=0.35,
)
AVAILABILITY = _PRESENCE + weights(rates=_rates({(ANSWERING, YEAR): 0.15}))
"""A hand-set score that ignores what the question is about."""
EXPECTED = _PRESENCE + weights(
    tag_lift=0.2,
    term_lift=0.1,
    term_sum=0.05,
    term_closest=0.05,
    said_sum=0.2,
    said_lift=0.25,
    early_match=0.6,  # a first few answers say what people know, and not when they come
    declined=-0.4,
    vector_match=0.25,
    leaning=0.3,
    topic_overlap=0.7,
    answered_asker=0.05,
)
"""The prior without the quirks, which learn its residual."""
PRIOR = EXPECTED + weights(quirks=0.25)
"""The hand-set score. The network learns a correction to it."""
