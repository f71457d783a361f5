"""What HER is told of a candidate: each feature's name and meaning, and the hand-set prior."""

from typing import NamedTuple

import numpy as np

from askwho.models.profiles.records import AT_MONTH, AT_YEAR, HALF_LIVES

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
        Feature("rates", 0.05, "their posts of each kind, at each half-life", len(HALF_LIVES)),
        Feature("since_post", 0.01, "days since their last post"),
        Feature("since_answer", 0.01, "days since their last answer"),
        Feature("since_first", 0.5, "days since their first post"),
        Feature("answers", 1, "answers ever"),
        Feature("gaps", 0.1, "share of answers that followed their previous one soon", 4),
        Feature(
            "pauses",
            0.05,
            "share of their pauses longer than this one, and of those about to end",
            2,
        ),
    ),
    "clock": (
        Feature("hours", 0.3, "their activity 2 hours back, now, and 1, 2, 4 and 8 hours on", 6),
        Feature("hours_soon", 0.3, "the same over the coming hours, the nearest counting most"),
        Feature("hours_such_days", 0.3, "that again, on workdays or weekends as today is"),
        Feature("weekdays", 0.5, "their activity on this weekday and on the next", 2),
        Feature("hours_lately", 0.05, "recent answers given at the coming times of day", 2),
        Feature("hours_asked", 0.05, "share of their answers to questions asked at this hour", 2),
        Feature("delays", 0.1, "share of answers within 20 and 90 minutes, 6 hours, a day", 4),
        Feature("now", 1, "the time of day on two axes, and whether it is a weekend", 3),
    ),
    "tags": (
        Feature("tag_sum", 0.05, "answers with these tags, by the month and by the year", 2),
        Feature("tag_lift", 0.1, "how many times likelier the tags are in their answers", 2),
        Feature("tag_extremes", 0.1, "that lift for their worst and their best tag", 2),
        Feature("tag_best", 0.1, "the closest of their latest answers, by tags"),
        Feature("tag_close", 0.02, "the sum of cubes of that closeness"),
        Feature("tag_lately", 0.02, "its sum over the last hours and over the last days", 2),
    ),
    "terms": (
        Feature("term_sum", 0.05, "answers to questions with these terms, by month and year", 2),
        Feature("term_lift", 0.1, "how many times likelier the terms are in those", 2),
        Feature("term_cover", 0.1, "the share of the question's terms that they have met"),
        Feature("said_sum", 0.05, "answers in which they used these terms"),
        Feature("said_lift", 0.1, "how many times likelier the terms are in those"),
        Feature("term_best", 0.05, "the closest of their latest answers, by terms"),
        Feature("term_close", 0.002, "the sum of cubes of that closeness"),
        Feature("term_lately", 0.01, "its sum over the last hours and over the last days", 2),
        Feature("both_close", 0.005, "the sum of products of closeness by tags and by terms"),
        Feature("declined", 0.1, "questions with these tags and terms that they declined"),
    ),
    "vectors": (Feature("taste", 0.01, "exp of their learned vector times the question's"),),
    "topics": (Feature("topic_overlap", 0.2, "of their LDA mix with the question's"),),
    "clusters": (Feature("cluster_overlap", 0.2, "of their cluster's centre with that mix"),),
    "asker": (
        Feature("helped_asker", 0.05, "answers to this asker, by the month and by the year", 2),
        Feature("helped_lately", 0.02, "the same over the last days"),
        Feature("new_askers", 0.2, "share of their answers that went to first questions"),
        Feature("peer_askers", 0.1, "share that went to people who answer too"),
    ),
    "quality": (
        Feature("accept_rate", 0.1, "share of their answers that were accepted"),
        Feature("vote_rate", 0.3, "votes an answer"),
        Feature("question_length", 5, "usual words in the questions that they answer"),
        Feature("answer_length", 5, "usual words in their answers"),
    ),
    "question": (
        Feature("length", 5, "its words"),
        Feature("tag_count", 1, "its tags"),
        Feature("rarity", 1, "the mean rarity of its tags and of its terms", 2),
        Feature("asker_questions", 1, "the asker's earlier questions"),
        Feature("asker_answers", 1, "the asker's answers"),
        Feature("asker_idle", 0.1, "days since the asker's last post"),
        Feature("crowd", 0.5, "all candidates' answers in the last hours and month", 2),
        Feature("crowd_taste", 0.1, "their mean tag lift, term lift and coming activity", 3),
    ),
}
FEATURES = tuple(feature for group in GROUPS.values() for feature in group)
ROW = np.dtype([(f.name, "f4", (f.width,) if f.width > 1 else ()) for f in FEATURES])
UNITS = np.array([f.unit for f in FEATURES for _ in range(f.width)], np.float32)
WIDTH = len(UNITS)


def weights(**named: float | tuple[float, ...]) -> np.ndarray[tuple[int], np.dtype[np.float32]]:
    """A linear term over stored features, from the log-odds that each doubling adds."""
    row = np.zeros(1, ROW)
    for name, weight in named.items():
        row[name] = weight
    return row.view(np.float32) / STEPS


_RATES = np.zeros(len(HALF_LIVES))
_RATES[[2, AT_MONTH, 14]] = 0.1, 0.15, 0.25
_PRESENCE = weights(
    rates=tuple(_RATES),
    since_post=-0.15,
    pauses=(-0.2, 0),
    hours_such_days=0.25,
    hours_asked=(0, 0.4),
)
_VOLUME = np.zeros(len(HALF_LIVES))
_VOLUME[AT_YEAR] = 0.2
AVAILABILITY = _PRESENCE + weights(rates=tuple(_VOLUME))
"""The part of the prior that doesn't depend on what the question is about."""
PRIOR = _PRESENCE + weights(
    tag_lift=(0, 0.25),
    term_lift=(0, 0.1),
    term_sum=(0, 0.15),
    term_best=0.15,
    said_sum=0.2,
    said_lift=0.4,
    taste=0.45,
    topic_overlap=0.8,
    helped_asker=(0, 0.05),
    declined=-0.4,
)
"""The hand-set score. The network learns a correction to it."""
