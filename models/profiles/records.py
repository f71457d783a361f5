"""The record types of a person's profile. Times are days since 1970; people are numbered from 1.

A tally is one person's decayed count of answers under one key: a tag, a term or an asker.
"""

import numpy as np

from askwho.models.numerics.arrays import record
from askwho.models.numerics.hash_table import LARGE
from askwho.models.numerics.jit import inlined
from askwho.models.profiles.lexicon import VECTOR
from askwho.models.profiles.meanings import AXES
from askwho.models.topics.mixes import TOPICS

NEVER = -1e9
MONTH, YEAR = 30.0, 365.0

# Each person's posts are summed by kind, at these half-lives.
ANSWERING, COMMENTING, ASKING, VISITING = range(4)
_HALF_LIVES = {
    ANSWERING: (0.02, 0.1, 0.5, 2.0, 7.0, MONTH, 120.0, YEAR),
    COMMENTING: (0.02, 0.25, 3.0, MONTH),  # in other people's threads
    ASKING: (1.0, 60.0),  # questions, and comments on their own
    VISITING: (7.0, 60.0),  # any post that ends a pause
}
RATES = [(kind, days) for kind, half_lives in _HALF_LIVES.items() for days in half_lives]
KINDS, HALF_LIVES = (np.array(column) for column in zip(*RATES, strict=True))
AT_WEEK, AT_MONTH, AT_YEAR = (RATES.index((ANSWERING, d)) for d in (7, MONTH, YEAR))
AT_COMMENTS = RATES.index((COMMENTING, 3.0))

KEPT_ANSWERS = 32  # one for each bit of a tally's `kept`
KEPT_TAGS = 6
KEPT_TERMS = 24
KEPT_SAID = 16
MAX_TALLIES = LARGE
CLOCK = 48
QUIRKS = 128
PAUSES = 2 ** (np.arange(32) / 2 - 7)
"""In days: from 11 minutes to a year."""

# Everyone has one of these, so it is small.
PERSON = record(
    ("day", "f8"),  # to which `rates` are decayed
    ("first", "f8"),
    ("last_other", "f8"),  # their latest question or comment
    ("rates", "f4", len(RATES)),
    ("questions", "i4"),
    ("answerer", "i4"),  # their ANSWERER row; row 0 stays blank, for those who have none
    ("answered_by", "i4", 4),  # who last answered them
    ("known", "?"),  # false once forgotten
)

_LEARNED = (
    # Habits are sums over their posts, in which each new one decays the others a little.
    ("workday_clock", "f4", CLOCK),  # posts by time of day
    ("weekend_clock", "f4", CLOCK),
    ("asked_clock", "f4", CLOCK),  # answers by the time of day of their question
    ("habit_weight", "f4"),  # the weight of the answers in the sums below
    ("delays", "f4", 4),  # answers soon after the question
    ("pauses", "f4", len(PAUSES)),  # answers that came more than so long after their previous one
    ("new_askers", "f4"),
    ("peer_askers", "f4"),
    ("answer_length", "f4"),  # log2 of its words
    ("cluster", "i4"),  # plus 1
    ("topics", "f4", TOPICS),
    ("vector", "f4", VECTOR),
    ("grad_sq_sum", "f4"),  # the vector's squared gradients so far
    ("leaning", "f4", AXES),  # like `vector`, but for the question's co-occurrence embedding
    ("leaning_grad_sq_sum", "f4"),  # its squared gradients so far
    ("quirks", "f4", (QUIRKS, 2)),  # each a weight, and its squared gradients so far
)
LEARNED_FROM_ANSWERS = [field[0] for field in _LEARNED]
"""One answer can't be taken out of these, so they are cleared when the last is withdrawn."""

# Only those who answered or declined have one.
ANSWERER = record(
    ("answers", "i4"),
    ("accepted", "i4"),
    ("votes", "f4"),
    ("declines", "i4"),
    ("last_answer", "f8"),
    ("last_dropped", "f8"),  # the latest of their answers that is not kept
    ("kept_start", "i8"),  # their block of ANSWER rows, in no order
    ("kept_size", "i4"),
    ("kept", "i4"),
    ("tally_start", "i8"),  # their hash table of TALLY rows
    ("tally_size", "i4"),
    ("tallied", "i4"),
    *_LEARNED,
)

ANSWER = record(
    ("day", "f8"),
    ("tag_scale", "f4"),  # 1 over the length of the vector of IDFs, or 0 if it is empty
    ("term_scale", "f4"),
    ("question", "u4"),  # a hash of its id
    ("public", "?"),
    ("answer", "u4"),  # a hash of its id
    ("asker_key", "u4"),  # the key that stands for the asker
    ("tags", "u4", KEPT_TAGS),  # like the two below, padded with 0
    ("terms", "u4", KEPT_TERMS),
    ("said", "u4", KEPT_SAID),
)

# A question being ranked.
QUESTION = record(
    ("day", "f8"),
    ("hash", "u4"),  # of its id
    ("asker", "i8"),
    ("tags", "i8"),
    ("length", "i8"),  # in words
    ("before", "i8"),  # questions that the lexicon counts
)

# One person's answers under one key. The sums halve in a year, and are as of `day`.
TALLY = record(
    ("key", "u4"),
    ("day", "f4"),
    ("weight", "f4"),  # the two sums together
    ("asked", "f4"),  # answers to questions that had it
    ("said", "f4"),  # answers that had it
    ("public", "i4"),  # answers to public questions that had it, not decayed
    ("kept", "u4"),  # a bit for each kept answer whose question had it
)


@inlined
def is_weekend(day: float) -> bool:
    return (int(np.floor(day)) + 3) % 7 >= 5  # 1970 began on a Thursday


@inlined
def asker_key(asker: int) -> int:
    """The key under which answers to one asker are tallied."""
    return (asker * 0x9E3779B1) & 0xFFFFFFFF


@inlined
def declined_key(key: int) -> int:
    """The key under which declined questions that had `key` are tallied."""
    return ((key ^ 0x5BD1E995) + 1) & 0xFFFFFFFF
