"""What a community's latest public questions are about, and who answers them.

Models hold hashes of words, never words. Their topics are spelled from these questions alone, read
anew each time, so a word of a restricted, deleted or erased question can't be shown.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import Struct
from sqlalchemy import Connection, select

from askwho.services.monitoring import recent
from askwho.shared import text
from askwho.shared.facts import Asked
from askwho.shared.store import journal
from askwho.shared.store.schema import journal as table
from askwho.shared.threads import Post

if TYPE_CHECKING:
    from askwho.models.interests import Description

QUESTIONS = 1000
BODIES = 200
"""Bodies cost most to read, so only so many add their words to those of titles and tags."""
TERMS, WORDS = 30, 8
"""Of a topic's heaviest terms, this many are looked up and at most this many shown."""
THIN_QUESTIONS = 3
"""A subject is listed as thin once it has this many questions."""
EXPERT_ANSWERS = 2
"""An expert has answered this many of a subject's questions, and can be invited."""
_THIN_SHOWN = 50
_CLUSTER_TOPICS = 3


class Sample(NamedTuple):
    """One public question."""

    post: Post
    topic: int | None
    answerers: set[str]


class Topic(Struct):
    """`words` are the heaviest first. `share` is of the community's text, or of a mix."""

    number: int
    share: float
    words: list[str]


class Cluster(Struct):
    """People who answer alike. `members` are a few of the most active."""

    number: int
    size: int
    topics: list[Topic]
    members: list[str]


class ThinSubject(Struct):
    """A tag or, for questions that have none, a topic."""

    subject: str
    questions: int
    unanswered: int
    expert: str | None


class Subjects(Struct):
    """`questions` is how many public questions the words and the thin subjects come from."""

    questions: int
    topics: list[Topic]
    clusters: list[Cluster]
    thin: list[ThinSubject]


def sample(connection: Connection, community: str) -> list[Sample]:
    """The latest public questions as they stand, the newest first."""
    reach = journal.head(connection, community).seq - recent.ENTRIES
    rows = connection.execute(
        select(table.c.facts)
        .where(table.c.community == community, table.c.seq > reach, table.c.type == "question")
        .order_by(table.c.seq.desc())
        .limit(QUESTIONS)
    )
    topics: dict[str, int | None] = {}
    for fact in (f for packed in rows.scalars() if packed for f in journal.decode_facts(packed)):
        if isinstance(fact, Asked):
            mix = fact.document.topics
            topics.setdefault(fact.question_id, int(mix.argmax()) if len(mix) else None)
    return [
        Sample(thread.question, topics[question_id], thread.answerers - {thread.asker})
        for question_id, thread in journal.threads(connection, community, topics).items()
        if thread.question and thread.is_public
    ]


def spelled(description: "Description", samples: list[Sample]) -> list[Topic]:
    """Every topic with its words, in the order of their numbers."""
    words: set[str] = set()
    for place, (post, _, _) in enumerate(samples):
        body = post.body if place < BODIES else None
        words.update(text.normal_tags(post.tags), *text.sentences(post.title, body))
    known = {text.term(word): word for word in words}
    return [
        Topic(number, share, [known[term] for term, _ in terms if term in known][:WORDS])
        for number, share, terms in description.topics
    ]


def leading(mix: list[float], topics: list[Topic], count: int) -> list[Topic]:
    """The largest parts of a mix, leaving out those under a twentieth."""
    best = np.argsort(mix)[::-1][:count].tolist()
    return [Topic(n, mix[n], topics[n].words) for n in best if mix[n] >= 0.05]


def clusters(
    description: "Description", topics: list[Topic], members: dict[int, list[str]]
) -> list[Cluster]:
    """The largest first."""
    return [
        Cluster(number, size, leading(centre, topics, _CLUSTER_TOPICS), members.get(number, []))
        for number, size, centre in sorted(description.clusters, key=lambda c: -c.size)
    ]


def answer_counts(samples: Iterable[Sample]) -> Counter[str]:
    return Counter(user_id for each in samples for user_id in sorted(each.answerers))


def thin(
    connection: Connection, community: str, samples: list[Sample], topics: list[Topic]
) -> list[ThinSubject]:
    """The subjects that have one expert or none, the most asked about first."""
    by_subject: defaultdict[str, list[Sample]] = defaultdict(list)
    for each in samples:
        words = topics[each.topic].words if each.topic is not None and topics else []
        for subject in text.normal_tags(each.post.tags) or filter(None, [" · ".join(words[:3])]):
            by_subject[subject].append(each)
    roster, found = recent.roster(connection, community, answer_counts(samples)), []
    for subject, own in by_subject.items():
        experts = [
            user_id
            for user_id, answers in answer_counts(own).items()
            if answers >= EXPERT_ANSWERS
            and not ((member := roster[user_id]).bot or member.suspended or member.opted_out)
        ]
        if len(own) >= THIN_QUESTIONS and len(experts) <= 1:
            unanswered = sum(not each.answerers for each in own)
            found.append(ThinSubject(subject, len(own), unanswered, next(iter(experts), None)))
    return sorted(found, key=lambda subject: (-subject.questions, subject.subject))[:_THIN_SHOWN]
