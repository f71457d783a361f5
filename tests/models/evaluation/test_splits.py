from askwho.models.evaluation.splits import TemporalSplit
from tests.models import forum


def test_an_edited_answer_stays_the_first():
    facts = forum.threads(60)
    asked = forum.question(facts[-1].at, "last", "oven")
    thread = [asked, forum.answer(asked, "ann")]
    facts += [*thread, forum.answer(asked, "bob"), *forum.edit(thread, "last", asked.at)]
    assert TemporalSplit(facts).answered[-1].answerers == ["ann", "bob"]
