"""A made-up forum, in which each subject has its own words, tag and experts."""

from functools import cache
from itertools import chain
from random import Random

from msgspec.structs import replace

from askwho.models.topics.topic_model import TopicModel
from askwho.shared.contracts.facts import Answered, Asked, Commented, Judged, Withdrawn
from askwho.shared.store.snapshots import pack, unpack
from askwho.shared.text import document
from askwho.shared.time_units import DAY, HOUR

SUBJECTS = ("oven", "bike", "tent", "harp", "kiln", "loom", "sail", "lens")
TWIN_TAGS = "plumless", "buckeroo"
"""Two tags with the same `term`."""
START = 1.6e9
YEAR = 365 * DAY


def about(subject, seed=0, tags=True):
    random = Random(seed)
    title, body = (" ".join(f"{subject}{n}" for n in random.sample(range(12), 5)) for _ in "12")
    return document(f"how {title}", f"the {body}", [subject] if tags else [])


def question(at, question_id, subject, asker="asker", **fields):
    return Asked(at, question_id, asker, about(subject, question_id), **fields)


def answer(asked, user_id, at=None):
    return Answered(
        at=asked.at + 60 if at is None else at,
        question_id=asked.question_id,
        user_id=user_id,
        answer_id=f"{asked.question_id}/{len(user_id)}{user_id[-1]}",
        asker=asked.user_id,
        asked_at=asked.at,
        question=asked.document,
        answer=document(None, "try turning it"),
        public=not asked.audience,
    )


def withdrawal(fact, edit=False):
    ids = fact.question_id, fact.user_id, fact.answer_id
    return Withdrawn(fact.at, *ids, fact.question.tags, edit)


def edit(facts, question_id, at, text=None):
    """What the fact extractor gives when one of these questions is edited, maybe to a new text."""
    thread = [fact for fact in facts if getattr(fact, "question_id", None) == question_id]
    answers = [fact for fact in thread if isinstance(fact, Answered)]
    judged = [replace(fact, at=at) for fact in thread if isinstance(fact, Judged)]
    return [
        *(replace(fact, accepts=-fact.accepts, votes=-fact.votes) for fact in judged),
        *(withdrawal(fact, edit=True) for fact in answers),
        replace(thread[0], at=at, document=text or thread[0].document, edit=True),
        *(replace(fact, question=text or fact.question, edit=True) for fact in answers),
        *judged,
    ]


def threads(count, subjects=SUBJECTS, first=0):
    """Each subject's `-expert` answers most of its questions, and its `-novice` the rest."""
    random, facts = Random(first), []
    for number in range(first, first + count):
        subject = random.choice(subjects)
        asker = random.choice([f"visitor{random.randrange(40)}", f"{subject}-novice", None])
        asked = question(START + number * HOUR, f"q{number}", subject, asker)
        expert = asker == f"{subject}-novice" or random.random() < 0.7
        answered = answer(asked, f"{subject}-{'expert' if expert else 'novice'}")
        facts += [asked, answered, Commented(asked.at + 90, asked.question_id, "chatter", asker)]
        if expert:
            ids = answered.question_id, answered.user_id, answered.answer_id
            facts.append(Judged(asked.at + 120, *ids, accepts=1, votes=2))
    return facts


def annotated(topic_model, facts):
    return list(chain.from_iterable(topic_model.apply(facts)))


@cache
def profiled(count):
    """The facts of so many threads as a scorer gets them, and the model that annotated them."""
    topic_model = TopicModel()
    return annotated(topic_model, threads(count)), topic_model


def retagged(facts, tag):
    """The facts with one tag in place of `oven`."""

    def swap(post):
        return replace(post, tags=tuple(tag if old == "oven" else old for old in post.tags))

    fields = {Asked: "document", Answered: "question"}
    return [
        replace(fact, **{name: swap(getattr(fact, name))})
        if (name := fields.get(type(fact)))
        else fact
        for fact in facts
    ]


def restored(model, state):
    """The new model, having loaded the state by way of a stored snapshot."""
    model.load(unpack(pack(state)))
    return model


def holds(state, text):
    """Whether the text is anywhere in the state, as stored."""
    return text.encode() in pack(state)
