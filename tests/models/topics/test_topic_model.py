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
def topic_model():
    return forum.restored(TopicModel(), forum.profiled(THREADS)[1].save())


def overlap(one, other):
    return float(np.minimum(one, other).sum())


def mix(topic_model, subject, seed=0):
    return topic_model.annotate(about(subject, seed)).topics


def test_questions_on_one_subject_share_topics_and_others_do_not(topic_model):
    mixes = [np.mean([mix(topic_model, s, seed) for seed in range(20)], axis=0) for s in SUBJECTS]
    for subject, usual in zip(SUBJECTS, mixes, strict=True):
        fresh = mix(topic_model, subject, 99)
        assert fresh.sum() == pytest.approx(1)
        assert max(mixes, key=lambda other: overlap(fresh, other)) is usual
    assert overlap(mixes[0], mixes[1]) < 0.2


def test_a_topic_is_described_by_its_subjects_terms(topic_model):
    topics = topic_model.describe(terms=3).topics
    terms = {term("kiln"), *(term(f"kiln{n}") for n in range(12))}
    assert {found for found, _ in topics[mix(topic_model, "kiln").argmax()].terms} <= terms
    assert sum(topic.share for topic in topics) == pytest.approx(1)


def test_late_words_are_learned_while_topics_keep_their_numbers(topic_model):
    before = mix(topic_model, "oven")
    assert mix(topic_model, "drone").std() == pytest.approx(0, abs=1e-6)
    topic_model.apply(forum.threads(250, (*SUBJECTS, "drone"), first=THREADS))
    heaviest = topic_model.describe(terms=5).topics[mix(topic_model, "drone").argmax()].terms
    assert term("drone") in dict(heaviest)
    assert overlap(before, mix(topic_model, "oven")) > 0.5


def test_batches_snapshots_and_its_own_output_change_no_bit():
    expected = forum.profiled(THREADS)[0]
    facts = [fact for fact in expected if not isinstance(fact, Profiled | Merged)]
    random, topic_model, output = Random(0), TopicModel(), []
    while facts:
        size = random.choice([1, 5, 60])
        output += annotated(topic_model, facts[:size])
        topic_model.annotate(about("harp"))
        facts, topic_model = facts[size:], forum.restored(TopicModel(), topic_model.save())
    assert output == expected


def test_its_facts_tell_each_persons_mix_and_cluster(topic_model):
    told = {}
    for fact in forum.profiled(THREADS)[0]:
        if isinstance(fact, Profiled):
            told[fact.user_id] = (np.frombuffer(fact.packed_topics, "f4").tolist(), fact.cluster)
        elif isinstance(fact, Merged):
            told = {u: (m, fact.into if c == fact.cluster else c) for u, (m, c) in told.items()}
    assert told == {user: topic_model.person(user) for user in topic_model.people()}
    assert sum(cluster.size for cluster in topic_model.describe().clusters) == len(told)
    assert len({told[f"{subject}-expert"][1] for subject in SUBJECTS}) > len(SUBJECTS) / 2


def test_a_person_moves_to_the_cluster_of_what_they_now_answer(topic_model):
    assert topic_model.person("oven-expert").cluster != topic_model.person("harp-expert").cluster
    for number in range(40):
        topic_model.apply(
            [forum.answer(forum.question(START, f"h{number}", "harp"), "oven-expert")]
        )
    assert topic_model.person("oven-expert").cluster == topic_model.person("harp-expert").cluster


def test_a_withdrawn_answer_leaves_the_mix(topic_model):
    answers = [forum.answer(forum.question(START, s, s), "newcomer") for s in ("oven", "harp")]
    oven, harp = (Withdrawn(a.at, a.question_id, a.user_id, a.answer_id, ()) for a in answers)
    topic_model.apply([*answers, harp])
    assert topic_model.person("newcomer").mix == mix(topic_model, "oven", "oven").tolist()
    assert topic_model.apply([oven]) == [[oven, Profiled(oven.at, "newcomer", b"", -1)]]
    assert topic_model.person("newcomer") is None


def test_edits_that_change_nothing_leave_the_state_as_it_was(topic_model):
    asked = forum.question(START, "edited", "oven")
    thread = [asked, forum.answer(asked, "newcomer"), forum.answer(asked, "oven-expert")]
    topic_model.apply([*thread, forum.answer(asked, "latecomer")])
    before = pack(topic_model.save())
    edits = forum.edit(thread, "edited", START) * 10
    assert len(annotated(topic_model, edits)) == len(edits)
    assert pack(topic_model.save()) == before


def test_an_edit_replaces_its_part_of_a_persons_mix(topic_model):
    asked = forum.question(START, "edited", "oven")
    thread = [asked, forum.answer(asked, "newcomer")]
    topic_model.apply(thread + forum.edit(thread, "edited", START, about("harp")))
    assert topic_model.person("newcomer").mix == mix(topic_model, "harp").tolist()


def test_forgetting_leaves_no_id(topic_model):
    assert forum.holds(topic_model.save(), "oven-expert")
    topic_model.forget("oven-expert")
    assert not forum.holds(topic_model.save(), "oven-expert")


def test_a_tag_is_known_by_its_term_alone():
    one, other = TopicModel(), TopicModel()
    for model, tag in zip((one, other), forum.TWIN_TAGS, strict=True):
        model.apply(forum.retagged(forum.threads(100), tag))
        assert not forum.holds(model.save(), tag)
    assert pack(one.save()) == pack(other.save())


def test_the_longest_silent_person_is_evicted(topic_model, monkeypatch):
    people = list(topic_model.people())
    monkeypatch.setattr(topic_model_module, "MAX_PEOPLE", len(people))
    topic_model.apply([forum.answer(forum.question(START, "q", "oven"), "newcomer")])
    assert list(topic_model.people()) == [*people[1:], "newcomer"]


def test_a_small_community_is_small(topic_model):
    assert len(pack(topic_model.save())) < 1 << 20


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


def test_questions_of_one_common_word_get_a_topic_for_each():
    posts, topic_model = [document(f"tune {word}", None) for word in SUBJECTS[:3]], TopicModel()
    topic_model.apply([Asked(START, f"q{n}", None, posts[n % 3]) for n in range(150)])
    mixes = [topic_model.annotate(post).topics for post in posts]
    assert min(mix.max() for mix in mixes) > 0.3
    assert len({mix.argmax() for mix in mixes}) == 3


def test_an_edit_is_annotated_but_teaches_nothing(topic_model):
    before = topic_model.save()["topics"]["seen"]
    [[edit]] = topic_model.apply([replace(forum.question(START, "q1", "oven"), edit=True)])
    assert edit.document.packed_topics
    assert topic_model.save()["topics"]["seen"] == before
