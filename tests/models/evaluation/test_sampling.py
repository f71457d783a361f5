from askwho.models.evaluation.sampling import NEGATIVES, samples
from askwho.models.evaluation.splits import TemporalSplit
from askwho.models.rankers.registry import make_ranker
from askwho.shared.contracts.facts import Described
from tests.models.forum import START, answer, question


def crowd(count):
    """300 people take turns to answer, and the last question goes to a stranger."""
    facts = [Described(START, "u0", ("staff",))]
    for number in range(count):
        asked = question(START + number, f"q{number}", "oven", f"u{(number + 7) % 300}")
        facts += [asked, answer(asked, f"u{number % 300}" if number < count - 1 else "stranger")]
    return TemporalSplit(facts)


def test_a_sample_is_the_answerer_among_a_hundred_others_and_never_a_stranger():
    *known, last = samples(crowd(400))
    for outcome, people in known:
        assert len(people) == NEGATIVES + 1
        assert outcome.answerers[0] in people
        assert outcome.question.user_id not in people
    assert len({list(people).index(outcome.answerers[0]) for outcome, people in known}) > 30
    assert "stranger" not in last.people


def test_just_the_sample_is_scored_and_groups_are_left_as_they_were():
    history, ranker = crowd(400), make_ranker("recent")
    sample = next(sample for sample in samples(history) if "u0" in sample.people)
    ranker.apply(history.facts[: sample.outcome.place])
    everyone = ranker.ask(sample.outcome.question).users
    ranked = sample.rank(ranker).users
    assert len(ranked) == 100
    assert set(ranked) < sample.people.keys()
    assert set(ranked) - set(everyone)
    assert ranker.ask(question(START, "private", "oven", audience=("staff",))).users == ["u0"]
