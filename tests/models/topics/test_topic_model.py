from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from askwho.models.topics import topic_model as topic_model_module
from askwho.models.topics.topic_model import TopicModel
from askwho.shared.contracts.facts import Answered, Asked, Document, Merged, Profiled, Withdrawn
from askwho.shared.store.snapshots import pack
from askwho.shared.text import document, term
from tests.models import forum
from tests.models.forum import START, SUBJECTS, about, annotated

THREADS = 400


@pytest.fixture
def interests():
    return forum.restored(TopicModel(), forum.profiled(THREADS)[1].save())


def overlap(one, other):
    return float(np.minimum(one, other).sum())


def mix(interests, subject, seed=0):
    return interests.annotate(about(subject, seed)).topics


def test_questions_on_one_subject_share_topics_and_others_do_not(interests):
    mixes = [np.mean([mix(interests, s, seed) for seed in range(20)], axis=0) for s in SUBJECTS]
    for subject, usual in zip(SUBJECTS, mixes, strict=True):
        fresh = mix(interests, subject, 99)
        assert fresh.sum() == pytest.approx(1)
        assert max(mixes, key=lambda other: overlap(fresh, other)) is usual
    assert overlap(mixes[0], mixes[1]) < 0.2


def test_a_topic_is_described_by_its_subjects_terms(interests):
    topics = interests.describe(terms=3).topics
    terms = {term("kiln"), *(term(f"kiln{n}") for n in range(12))}
    assert {found for found, _ in topics[mix(interests, "kiln").argmax()].terms} <= terms
    assert sum(topic.share for topic in topics) == pytest.approx(1)


def test_late_words_are_learned_while_topics_keep_their_numbers(interests):
    before = mix(interests, "oven")
    assert mix(interests, "drone").std() == pytest.approx(0, abs=1e-6)
    interests.apply(forum.threads(250, (*SUBJECTS, "drone"), first=THREADS))
    heaviest = interests.describe(terms=5).topics[mix(interests, "drone").argmax()].terms
    assert term("drone") in dict(heaviest)
    assert overlap(before, mix(interests, "oven")) > 0.5


def test_batches_snapshots_and_its_own_output_change_no_bit():
    expected = forum.profiled(THREADS)[0]
    facts = [fact for fact in expected if not isinstance(fact, Profiled | Merged)]
    random, interests, output = Random(0), TopicModel(), []
    while facts:
        size = random.choice([1, 5, 60])
        output += annotated(interests, facts[:size])
        interests.annotate(about("harp"))
        facts, interests = facts[size:], forum.restored(TopicModel(), interests.save())
    assert output == expected


def test_its_facts_tell_each_persons_mix_and_cluster(interests):
    told = {}
    for fact in forum.profiled(THREADS)[0]:
        if isinstance(fact, Profiled):
            told[fact.user_id] = (np.frombuffer(fact.packed_topics, "f4").tolist(), fact.cluster)
        elif isinstance(fact, Merged):
            told = {u: (m, fact.into if c == fact.cluster else c) for u, (m, c) in told.items()}
    assert told == {user: interests.person(user) for user in interests.people()}
    assert sum(cluster.size for cluster in interests.describe().clusters) == len(told)
    assert len({told[f"{subject}-expert"][1] for subject in SUBJECTS}) > len(SUBJECTS) / 2


def test_a_person_moves_to_the_cluster_of_what_they_now_answer(interests):
    assert interests.person("oven-expert").cluster != interests.person("harp-expert").cluster
    for number in range(40):
        interests.apply([forum.answer(forum.question(START, f"h{number}", "harp"), "oven-expert")])
    assert interests.person("oven-expert").cluster == interests.person("harp-expert").cluster


def test_a_withdrawn_answer_leaves_the_mix(interests):
    answers = [forum.answer(forum.question(START, s, s), "newcomer") for s in ("oven", "harp")]
    oven, harp = (Withdrawn(a.at, a.question_id, a.user_id, a.answer_id, ()) for a in answers)
    interests.apply([*answers, harp])
    assert interests.person("newcomer").mix == mix(interests, "oven", "oven").tolist()
    assert interests.apply([oven]) == [[oven, Profiled(oven.at, "newcomer", b"", -1)]]
    assert interests.person("newcomer") is None


def test_forgetting_leaves_no_id(interests):
    assert forum.holds(interests.save(), "oven-expert")
    interests.forget("oven-expert")
    assert not forum.holds(interests.save(), "oven-expert")


def test_the_longest_silent_person_is_let_go(interests, monkeypatch):
    people = list(interests.people())
    monkeypatch.setattr(topic_model_module, "MOST_PEOPLE", len(people))
    interests.apply([forum.answer(forum.question(START, "q", "oven"), "newcomer")])
    assert list(interests.people()) == [*people[1:], "newcomer"]


def test_a_small_community_is_small(interests):
    assert len(pack(interests.save())) < 1 << 20


@pytest.mark.parametrize(
    ("text", "has_topics"),
    [
        (lambda _: Document(), False),
        (lambda _: document("always the same", None), False),
        (lambda n: document(None, None, [SUBJECTS[n % 8]]), True),
    ],
    ids=["no text", "one text", "tags alone"],
)
def test_poor_text_gives_topics_or_none_but_no_error(text, has_topics):
    facts = []
    for number in range(200):
        asked = Asked(START, f"q{number}", None, text(number))
        facts += [asked, forum.answer(asked, "only-one")]
    last = [fact for fact in annotated(TopicModel(), facts) if isinstance(fact, Answered)][-1]
    assert bool(last.question.packed_topics) == has_topics


def test_an_edit_is_annotated_but_teaches_nothing(interests):
    before = interests.save()["topics"]["seen"]
    [[edit]] = interests.apply([replace(forum.question(START, "q1", "oven"), edit=True)])
    assert edit.document.packed_topics
    assert interests.save()["topics"]["seen"] == before
