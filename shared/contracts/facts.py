"""What the profiler makes of events, and all that the models ever see.

Events repeat, arrive in any order and contradict each other. Facts don't: each happens once, an
answer comes after its question, and whatever stops being true is taken back by another fact.
Times are seconds since 1970. They may run backwards, by years, since late events still count.
"""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray


class Document(Struct, array_like=True, frozen=True):
    """A post's text as numbers. It holds no words, so neither does any model."""

    packed_terms: bytes = b""
    packed_lengths: bytes = b""
    title_length: int = 0
    """How many of the terms are the title's. The title is the first sentence."""
    tags: tuple[str, ...] = ()
    packed_topics: bytes = b""

    @property
    def terms(self) -> NDArray[np.uint32]:
        """A hash of each word, in reading order."""
        return np.frombuffer(self.packed_terms, np.uint32)

    @property
    def lengths(self) -> NDArray[np.uint16]:
        """The number of terms in each sentence."""
        return np.frombuffer(self.packed_lengths, np.uint16)

    @property
    def topics(self) -> NDArray[np.float32]:
        """The LDA topic mix, summing to 1. Empty until the community has topics."""
        return np.frombuffer(self.packed_topics, np.float32)


class BaseFact(Struct, array_like=True, frozen=True, tag=True):
    at: float


class Asked(BaseFact, frozen=True):
    """A question to rank."""

    question_id: str
    user_id: str | None
    document: Document
    audience: tuple[str, ...] = ()
    """If not empty, only members of these groups are candidates."""
    edit: bool = False
    """The question was ranked before and has changed: rank it again, and count nothing."""
    late: bool = False
    """Later events came first, so its features would hold its future: no training example."""


class Answered(BaseFact, frozen=True):
    """Someone other than the asker answered."""

    question_id: str
    user_id: str
    answer_id: str
    asker: str | None
    asked_at: float
    question: Document
    answer: Document
    public: bool = True
    """Whether the question may be cited as a reason."""
    edit: bool = False
    """It follows a `Withdrawn` with `edit`: take the new text and tags, and count nothing again."""


class Withdrawn(BaseFact, frozen=True):
    """Takes back the `Answered` fact of time `at`. An edit is this and a new `Answered`."""

    question_id: str
    user_id: str
    answer_id: str
    tags: tuple[str, ...]
    edit: bool = False
    """The answer still stands, and an `Answered` with `edit` follows: take back only the text."""


class Commented(BaseFact, frozen=True):
    """Someone posted in a thread without it being help: a comment, or any further reply."""

    question_id: str
    user_id: str
    asker: str | None


class Judged(BaseFact, frozen=True):
    """An answer by `user_id` gained, or with negative numbers lost, an accept or votes."""

    question_id: str
    user_id: str
    answer_id: str
    accepts: int
    votes: int


class Declined(BaseFact, frozen=True):
    """Someone said that this question is not for them."""

    question_id: str
    user_id: str


class Removed(BaseFact, frozen=True):
    """A question was deleted. Its answers have been withdrawn."""

    question_id: str


class Described(BaseFact, frozen=True):
    """All the groups that a person now belongs to."""

    user_id: str
    groups: tuple[str, ...]


class Profiled(BaseFact, frozen=True):
    """A person's topic mix (float32, summing to 1) and cluster (-1 for none), after an answer."""

    user_id: str
    packed_topics: bytes
    cluster: int


class Merged(BaseFact, frozen=True):
    """The members of one cluster now belong to another. Cluster numbers are never reused."""

    cluster: int
    into: int


class Forgotten(BaseFact, frozen=True):
    """Drop all that is known of a person, id included: they were erased, or are a bot.

    The fact is stored, so it names them by a keyed hash. Whoever drives a model finds the match
    among the model's `people()` and calls its `forget()`; models never receive this fact.
    """

    digest: bytes


Fact = (
    Asked
    | Answered
    | Withdrawn
    | Commented
    | Judged
    | Declined
    | Removed
    | Described
    | Profiled
    | Merged
    | Forgotten
)
