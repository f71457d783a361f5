"""What is kept of a person. Times are days since 1970; people are numbered from 1."""

import math

import numpy as np

from askwho.models.lda import TOPICS
from askwho.models.profiles.lexicon import VECTOR
from askwho.models.profiles.tables import inlined, record

DAY = 86400.0
NEVER = -1e9
MONTH, YEAR = 30.0, 365.0
ANSWER_HALF_LIVES = np.array([0.02, 0.1, 0.5, 2.0, 7.0, MONTH, 120.0, YEAR])
COMMENT_HALF_LIVES = np.array([0.02, 0.25, 3.0, MONTH])
QUESTION_HALF_LIVES = np.array([1.0, 60.0])
VISIT_HALF_LIVES = np.array([7.0, 60.0])
AT_WEEK, AT_MONTH, AT_YEAR = 4, 5, 7

KEPT_ANSWERS = 32
KEPT_TAGS = 5
KEPT_TERMS = 24
MAX_TALLIES = 8192
CLOCK = 48

# Everyone has one of these, so it is small. Its sums are decayed to `day`.
PERSON = record(
    ("day", "f8"),
    ("first", "f8"),
    ("last_other", "f8"),  # their latest question or comment
    ("answering", "f4", len(ANSWER_HALF_LIVES)),
    ("commenting", "f4", len(COMMENT_HALF_LIVES)),
    ("asking", "f4", len(QUESTION_HALF_LIVES)),
    ("visiting", "f4", len(VISIT_HALF_LIVES)),  # posts after a pause
    ("questions", "i4"),
    ("helper", "i4"),  # their HELPER row; row 0 stays blank, for those who have none
    ("helped_by", "i4", 4),  # who last answered them
    ("known", "?"),  # false once forgotten
)

# Only those who answered or declined have one.
HELPER = record(
    ("answers", "i4"),
    ("accepted", "i4"),
    ("votes", "f4"),
    ("declines", "i4"),
    ("kept_start", "i8"),  # their block of ANSWER rows, the oldest first
    ("kept_size", "i4"),
    ("kept", "i4"),
    ("tally_start", "i8"),  # their hash table of TALLY rows
    ("tally_size", "i4"),
    ("tallied", "i4"),
    # Habits: sums over their posts, in which each new one fades the others a little.
    ("clock", "f4", CLOCK),  # by time of day
    ("week", "f4", 7),
    ("habit", "f4"),  # the weight of the answers in the sums below
    ("delays", "f4", 4),  # answers within 20 minutes, 90 minutes, 6 hours and a day
    ("new_askers", "f4"),
    ("asker_answers", "f4"),
    ("question_length", "f4"),
    ("answer_length", "f4"),
    ("cluster", "i4"),  # plus 1
    ("topics", "f4", TOPICS),
    ("vector", "f4", VECTOR),
    ("travel", "f4"),  # the vector's squared gradients so far
)

ANSWER = record(
    ("day", "f8"),
    ("answer", "u4"),  # a hash of its id
    ("tie", "u4"),  # the key that stands for the asker
    ("public", "?"),
    ("tag_length", "f4"),  # of the vectors of rarities
    ("term_length", "f4"),
    ("tags", "u4", KEPT_TAGS),  # like the two below, ended by 0 if not full
    ("terms", "u4", KEPT_TERMS),
    ("said", "u4", KEPT_TERMS),
)

# One person's dealings with one key. The sums are decayed to `day`.
TALLY = record(
    ("key", "u4"),
    ("day", "f4"),
    ("weight", "f4"),  # the two yearly sums together
    ("month", "f4"),  # answers to questions that had it
    ("year", "f4"),
    ("said", "f4"),  # answers that had it, by the year
    ("public", "i4"),  # answers to public questions that had it, not decayed
)


@inlined
def decay(days: float, half_life: float) -> float:
    """What is left after so long. A post dated in the future is as faint as an old one."""
    return math.exp(max(-abs(days) * (math.log(2) / half_life), -40.0))


@inlined
def tie_key(asker: int) -> int:
    """The key under which answers to one asker are tallied."""
    return (asker * 0x9E3779B1) & 0xFFFFFFFF


@inlined
def declined_key(key: int) -> int:
    """The key under which declined questions that had `key` are tallied."""
    return (key ^ 0x5BD1E995) | 1
