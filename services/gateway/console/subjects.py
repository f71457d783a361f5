"""What a community's latest public questions are about, and who answers them.

Models hold hashes of words, never words. Their topics are spelled from these questions alone, read
anew each time, so a word of a restricted, deleted or erased question can't be shown.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import Struct

from askwho.shared import text
from askwho.shared.contracts.facts import Answered, Asked, Document, Withdrawn
from askwho.shared.state.threads import Post
from askwho.shared.state.visibility import readable
from askwho.shared.store import journal, people, recent
from askwho.shared.store.database import Connection

if TYPE_CHECKING:
    from askwho.models.topics.topic_model import TopicsAndClusters

QUESTIONS = 1000
BODIES = 200
"""Bodies cost most to read, so only so many add their words to those of titles and tags."""
TERMS, WORDS = 30, 8
"""Of a topic's heaviest terms, this many are looked up and at most this many shown."""
THIN_QUESTIONS = 3
"""A subject is listed as thin once it has this many questions."""
EXPERT_ANSWERS = 2
"""An expert has lately answered this many of a subject's questions, and can be invited."""
_THIN_SHOWN = 30
_CLUSTER_TOPICS = 3
_LEAST_SHARE = 0.005

Subject = str | int
"""A tag or, for questions that have none, the number of a topic."""


class PublicQuestion(NamedTuple):
    """One public question."""

    post: Post
    topic: int | None
    answerers: set[str]


class NamedTopic(Struct):
    """`words` are the heaviest first. `share` is of the community's text, or of a mix."""

    number: int
    share: float
    words: list[str]


class NamedCluster(Struct):
    """People who answer alike. `members` are a few of the most active."""

    number: int
    size: int
    topics: list[NamedTopic]
    members: list[str]


class ThinSubject(Struct):
    """`subject` is a tag, or the first words of a topic."""

    subject: str
    questions: int
    unanswered: int
    expert: str | None


class Subjects(Struct):
    """`questions` is how many public questions the words and the thin subjects come from."""

    questions: int
    topics: list[NamedTopic]
    clusters: list[NamedCluster]
    thin: list[ThinSubject]


def sample(connection: Connection, community: str) -> list[PublicQuestion]:
    """The latest public questions as they stand, the newest first."""
    topics: dict[str, int | None] = {}
    for fact in recent.question_facts(connection, community, QUESTIONS):
        if isinstance(fact, Asked):
            topics.setdefault(fact.question_id, _main_topic(fact.document))
    return [
        PublicQuestion(post, topics[question_id], thread.answerers - {thread.asker})
        for question_id, thread in journal.threads(connection, community, topics).items()
        if (post := readable(thread))
    ]


def named_topics(
    description: "TopicsAndClusters", samples: list[PublicQuestion]
) -> list[NamedTopic]:
    """Every topic with its words, in the order of their numbers."""
    words: set[str] = set()
    for place, (post, _, _) in enumerate(samples):
        body = post.body if place < BODIES else None
        words.update(text.normal_tags(post.tags), *text.sentences(post.title, body))
    known = {text.term(word): word for word in words}
    return [
        NamedTopic(number, share, [known[term] for term, _ in terms if term in known][:WORDS])
        for number, share, terms in description.topics
    ]


def in_use(topics: list[NamedTopic]) -> list[NamedTopic]:
    """The largest first. A small community leaves some topics with nothing but noise."""
    used = (topic for topic in topics if topic.words and topic.share >= _LEAST_SHARE)
    return sorted(used, key=lambda topic: -topic.share)


def leading(mix: list[float], topics: list[NamedTopic], count: int) -> list[NamedTopic]:
    """The largest parts of a mix, leaving out those under a twentieth."""
    best = np.argsort(mix)[::-1][:count].tolist()
    return [NamedTopic(n, mix[n], topics[n].words) for n in best if mix[n] >= 0.05]


def clusters(
    description: "TopicsAndClusters", topics: list[NamedTopic], members: dict[int, list[str]]
) -> list[NamedCluster]:
    """The largest first."""
    return [
        NamedCluster(
            number, size, leading(centre, topics, _CLUSTER_TOPICS), members.get(number, [])
        )
        for number, size, centre in sorted(description.clusters, key=lambda c: -c.size)
    ]


def answer_counts(samples: Iterable[PublicQuestion]) -> Counter[str]:
    return Counter(user_id for each in samples for user_id in sorted(each.answerers))


def thin(
    connection: Connection, community: str, samples: list[PublicQuestion], topics: list[NamedTopic]
) -> list[ThinSubject]:
    """The subjects of these questions that have one expert or none, the most asked about first."""
    asked: defaultdict[Subject, list[PublicQuestion]] = defaultdict(list)
    for each in samples:
        for subject in _subjects(text.normal_tags(each.post.tags), each.topic):
            asked[subject].append(each)
    experts, found = _experts(connection, community), []
    for subject, own in asked.items():
        name = subject if isinstance(subject, str) else " · ".join(_words(topics, subject)[:3])
        if name and len(own) >= THIN_QUESTIONS and len(experts[subject]) <= 1:
            unanswered = sum(not each.answerers for each in own)
            found.append(
                ThinSubject(name, len(own), unanswered, min(experts[subject], default=None))
            )
    return sorted(found, key=lambda subject: (-subject.questions, subject.subject))[:_THIN_SHOWN]


def _experts(connection: Connection, community: str) -> defaultdict[Subject, list[str]]:
    standing: dict[tuple[str, str], Document] = {}
    for _, fact in recent.facts(connection, community, recent.start(connection, community)):
        if isinstance(fact, Answered):
            standing[fact.question_id, fact.user_id] = fact.question
        elif isinstance(fact, Withdrawn):
            standing.pop((fact.question_id, fact.user_id), None)
    answers = Counter(
        (subject, user_id)
        for (_, user_id), question in standing.items()
        for subject in _subjects(question.tags, None if question.tags else _main_topic(question))
    )
    experienced = [pair for pair, count in answers.items() if count >= EXPERT_ANSWERS]
    roster = people.roster(connection, community, {user_id for _, user_id in experienced})
    experts = defaultdict(list)
    for subject, user_id in experienced:
        if not ((member := roster[user_id]).bot or member.suspended or member.opted_out):
            experts[subject].append(user_id)
    return experts


def _subjects(tags: tuple[str, ...], topic: int | None) -> tuple[Subject, ...]:
    return tags if tags or topic is None else (topic,)


def _main_topic(question: Document) -> int | None:
    return int(question.topics.argmax()) if question.packed_topics else None


def _words(topics: list[NamedTopic], number: int) -> list[str]:
    return topics[number].words if topics else []  # a rebuild may have left no topics
