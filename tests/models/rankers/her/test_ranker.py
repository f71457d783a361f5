"""What HER does beyond the contract that every ranker keeps."""

from functools import cache
from random import Random

import numpy as np
import pytest
import torch
from msgspec.structs import replace

from askwho.models.rankers.her.paper import PaperHER
from askwho.models.rankers.her.ranker import HER
from askwho.shared.contracts.facts import Answered, Asked, Declined, Described, Removed, Withdrawn
from askwho.shared.store.snapshots import pack
from askwho.shared.text import document, sentences
from askwho.shared.time_units import DAY, HOUR
from tests.models import forum
from tests.models.forum import START, YEAR, answer

KAFKA = ("Why does my consumer rebalance?", "It leaves the group on each poll.", ["kafka"])
BREAD = ("How do I proof sourdough?", "The loaf is dense after baking.", ["bread"])
FORMS = {
    "everything": lambda title, body, tags: document(title, body, tags),
    "titles": lambda title, body, tags: document(title, None),
    "bodies": lambda title, body, tags: document(None, body),
    "tags": lambda title, body, tags: document(None, None, tags),
}


def thread(at, question_id, text, *user_ids):
    asked = Asked(at, question_id, f"asker of {question_id}", text)
    return [asked, *(answer(asked, user_id) for user_id in user_ids)]


def ask(ranker, at, text):
    return ranker.ask(Asked(at, "new", "someone new", text))


def probability_of(ranking, user_id):
    return ranking.evidence["probability"][ranking.users.index(user_id)]


def played(facts, model=HER, seed=0):
    ranker = model(seed, "cpu")
    ranker.apply(facts)
    return ranker


@cache
def trained():
    return played(forum.profiled(400)[0])


@pytest.mark.parametrize("gap", [60, HOUR, 5 * HOUR, DAY, 30 * DAY])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_after_one_answer_each_the_text_alone_decides_who_is_first(form, gap):
    kafka, bread = form(*KAFKA), form(*BREAD)
    ranker = played(thread(START, "1", kafka, "ann") + thread(START + gap, "2", bread, "bob"))
    now = START + gap + 120
    assert ask(ranker, now, kafka).users[0] == "ann"
    assert ask(ranker, now, bread).users[0] == "bob"


def test_one_shared_word_outweighs_shared_filler():
    ann = thread(START, "1", document("Consumer keeps rebalancing", None), "ann")
    bob = thread(START + HOUR, "2", document("How do I get this to rise?", None), "bob")
    asked = document("How do I get this consumer to commit?", None)
    assert ask(played(ann + bob), START + 2 * HOUR, asked).users[0] == "ann"


def test_a_specialist_comes_before_someone_busier_on_another_subject():
    kafka, bread = document(*KAFKA), document(*BREAD)
    facts = [f for n in range(2) for f in thread(START + n * DAY, f"k{n}", kafka, "ann")]
    facts += [f for n in range(12) for f in thread(START + DAY + n * HOUR, f"b{n}", bread, "bob")]
    assert ask(played(facts), START + DAY + 12 * HOUR, kafka).users[0] == "ann"


@pytest.mark.parametrize("pace", [HOUR, DAY])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_five_answers_this_month_beat_200_two_years_ago(form, pace):
    kafka, now = form(*KAFKA), START + 200 * pace + 2 * YEAR
    facts = [f for n in range(200) for f in thread(START + n * pace, f"a{n}", kafka, "ann")]
    facts += [f for n in range(5) for f in thread(now - (25 - 5 * n) * DAY, f"b{n}", kafka, "bob")]
    ranking = ask(played(facts), now, kafka)
    assert ranking.users[0] == "bob"
    assert probability_of(ranking, "bob") > 3 * probability_of(ranking, "ann")


def test_a_small_community_is_ranked_whole():
    facts = [Described(START, f"lurker{n}", ()) for n in range(60)]
    facts += [f for n in range(30) for f in thread(START + n, f"q{n}", document(*KAFKA))]
    ranker = played(facts)
    assert set(ask(ranker, START + DAY, document(*BREAD)).users) == set(ranker.people())


def test_a_decline_lowers_the_probability_for_that_subject_alone():
    kafka, bread = document(*KAFKA), document(*BREAD)
    ranker = played(
        thread(START, "1", kafka, "ann", "bob") + thread(START, "2", bread, "ann", "bob")
    )
    ranker.apply(thread(START + HOUR, "3", kafka))
    before = [probability_of(ask(ranker, START + DAY, text), "ann") for text in (kafka, bread)]
    ranker.apply([Declined(START + 2 * HOUR, "3", "ann")])
    after = [probability_of(ask(ranker, START + DAY, text), "ann") for text in (kafka, bread)]
    assert after[0] < 0.7 * before[0]
    assert after[1] == pytest.approx(before[1])


def test_deleting_and_restoring_an_answer_again_and_again_earns_nothing():
    kafka = document(*KAFKA)
    asked, first, second = thread(START, "1", kafka, "ann", "bob")
    ranker = played([*thread(START - DAY, "0", kafka, "ann", "bob"), asked, first, second])
    before = probability_of(ask(ranker, START + HOUR, kafka), "ann")
    withdrawn = Withdrawn(first.at, "1", "ann", first.answer_id, kafka.tags)
    ranker.apply([withdrawn, first] * 20)
    assert probability_of(ask(ranker, START + HOUR, kafka), "ann") == pytest.approx(
        before, abs=0.02
    )


@pytest.mark.parametrize("spoil", ["late", "removed"])
def test_late_and_removed_questions_teach_the_network_nothing(spoil):
    facts = []
    for fact in forum.threads(100):
        facts.append(replace(fact, late=True) if spoil == "late" and type(fact) is Asked else fact)
        if spoil == "removed" and type(fact) is Answered:
            facts.append(Removed(fact.at, fact.question_id))
    assert played(facts).learning().steps == 0
    assert played(forum.threads(100)).learning().steps > 0


@pytest.mark.parametrize("model", [HER, PaperHER])
def test_it_learns_a_rule_that_the_prior_lacks(model):
    """Regulars go to one person and newcomers to the other, whatever they ask."""
    random, facts = Random(0), []
    for n in range(1500):
        asker, answerer = random.choice([(f"new{n}", "greeter"), (f"regular{n % 150}", "sage")])
        asked = Asked(START + n * 1000, f"q{n}", asker, document(None, None, ["help"]))
        facts += [asked, answer(asked, answerer)]
    rankings = model(0, "cpu").apply(facts)
    right = [r.users[:1] == [fact.user_id] for r, fact in zip(rankings, facts[1::2], strict=True)]
    assert np.mean(right[-200:]) > 0.75


def test_probabilities_come_true_when_several_answer_and_some_are_strangers():
    habits, random, facts, truth = {"ann": 0.7, "bob": 0.4, "cy": 0.1}, Random(0), [], []
    for n in range(1500):
        people = [user_id for user_id, habit in habits.items() if random.random() < habit]
        truth.append(people)
        facts += thread(START + n * 5000, f"q{n}", document(*KAFKA), *people or [f"stranger{n}"])
    rankings = HER(0, "cpu").apply(facts)
    for user_id in habits:
        predicted = np.mean([probability_of(ranking, user_id) for ranking in rankings[-700:]])
        kept = np.mean([user_id in people for people in truth[-700:]])
        assert predicted == pytest.approx(kept, abs=0.04)


def test_the_state_is_the_same_to_the_bit_however_it_was_reached():
    facts, ranker = forum.profiled(400)[0], HER(0, "cpu")
    for index, fact in enumerate(facts):
        ranker.apply([fact])
        if type(fact) is Asked and index % 20 == 0:
            ranker.saliency(fact)
            torch.rand(1)
        if index % 500 == 250:
            ranker = forum.restored(HER(0, "cpu"), ranker.save())
    assert pack(ranker.save()) == pack(played(facts).save()) == pack(trained().save())


def test_a_small_community_takes_little_room():
    assert len(pack(played(forum.profiled(100)[0]).save())) < 2e6


def test_saliency_falls_on_the_word_that_matters():
    title, body = "why is oven3 here", "Any hint is welcome. " * 12 + "word " * 20
    asked = Asked(START + 400 * HOUR, "new", None, document(title, body))
    weights = trained().saliency(asked)
    assert [len(row) for row in weights] == [len(words) for words in sentences(title, body)[:10]]
    assert weights[0][2] == 1
    assert sorted(value for row in weights for value in row)[-2] < 0.5


def test_saliency_works_before_any_training():
    ranker = played(
        thread(START, "1", document(*KAFKA), "ann") + thread(START, "2", document(*BREAD), "bob")
    )
    (weights,) = ranker.saliency(
        Asked(START + HOUR, "new", None, document("my slow consumer", None))
    )
    assert weights[0] == 0 < weights[1] + 0.1 < weights[2] == 1


def test_saliency_is_flat_without_people_and_empty_without_words():
    assert HER().saliency(Asked(START, "q", None, document("two words", None))) == [[0, 0]]
    assert trained().saliency(Asked(START, "q", None, document(None, None, ["oven"]))) == []
