import numpy as np
import pytest

from askwho.models.features.catalogue import FEATURES, STEPS, WIDTH, weights
from askwho.models.profiles.lexicon import VECTOR
from askwho.models.profiles.meanings import Meanings
from askwho.models.rankers.her.slates import Slates
from askwho.shared.contracts.facts import Asked, Described, Withdrawn
from askwho.shared.text import document
from askwho.shared.time_units import DAY
from benchmarks import her_speed
from tests.models import forum
from tests.models.forum import START, answer

KAFKA = document("Consumer rebalances", None, ["kafka"])


def slates_after(facts):
    slates = Slates()
    for fact in facts:
        slates.apply(fact)
    return slates


def value(slates, question, user_id, name):
    """A feature of one candidate, read back from its byte."""
    slate = slates.featurise(question).slate
    row = slate.features[slate.numbers.tolist().index(slates.profiles.number(user_id))]
    unit = next(feature.unit for feature in FEATURES if feature.name == name)
    return unit * (2 ** float(row[:WIDTH] @ weights(**{name: 1})) - 1)


def test_features_hold_the_values_that_they_name():
    asked = Asked(START, "1", "dan", KAFKA)
    slates = slates_after([asked, answer(asked, "ann", START)])
    later = Asked(START + 30 * DAY, "2", "dan", KAFKA)
    year = 0.5 ** (30 / 365)
    expected = {"since_post": 30, "tag_sum": year, "answered_asker": year}
    for name, right in {**expected, "asker_questions": 1, "length": 2}.items():
        assert value(slates, later, "ann", name) == pytest.approx(right, rel=2 / STEPS)


def test_pauses_and_hours_follow_a_persons_rhythm():
    facts = []
    for day in range(0, 80, 2):
        asked = Asked(START + day * DAY, str(day), None, KAFKA)
        facts += [asked, answer(asked, "ann", asked.at + 60)]
    slates, last = slates_after(facts), facts[-2].at

    def after(days, name):
        return value(slates, Asked(last + days * DAY, "new", None, KAFKA), "ann", name)

    assert after(1, "longer_pauses") > 0.9 > 0.1 > after(4, "longer_pauses")
    assert after(1.9, "pause_ending") > 5 * after(0.5, "pause_ending")
    assert after(2, "asked_this_hour") > 0.8 > 0.1 > after(2.5, "asked_this_hour")


def test_every_feature_is_measured():
    facts = forum.profiled(400)[0]
    asked, slates = [fact for fact in facts if type(fact) is Asked], Slates()
    bags = [slates.profiles.lexicon.bag(each.document) for each in asked]
    slates.profiles.meanings = Meanings().refitted(bags, seed=0)
    slates.apply(Described(START, "decliner", ()))
    slates.profiles.add_decline(slates.profiles.number("decliner"), START, bags[0])
    most = np.zeros(WIDTH)
    for fact in [*facts, Asked(START, "words of answers", None, document("try turning", None))]:
        if type(fact) is Asked:
            most = np.vstack((most, slates.featurise(fact).slate.features[:, :WIDTH])).max(0)
        slates.apply(fact)
    columns = np.repeat([feature.name for feature in FEATURES], [f.width for f in FEATURES])
    assert columns[most == 0].tolist() == []


def test_a_withdrawn_answer_leaves_no_affinity():
    other, asked = Asked(START, "0", None, document("Bread", None)), Asked(START, "1", "dan", KAFKA)
    answered = answer(asked, "ann", START + DAY)
    slates = slates_after([other, answer(other, "ann"), asked, answered])
    later = Asked(START + 2 * DAY, "2", "dan", KAFKA)
    names = ("tag_sum", "tag_closest", "term_sum", "term_closest", "answered_asker")
    assert all(value(slates, later, "ann", name) for name in names)
    slates.apply(Withdrawn(answered.at, "1", "ann", answered.answer_id, KAFKA.tags))
    assert not any(value(slates, later, "ann", name) for name in names)


def test_the_speed_benchmark_has_the_rankers_sizes():
    assert (her_speed.WIDTH, her_speed.VECTOR) == (WIDTH, VECTOR)
