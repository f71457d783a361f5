import pytest

from askwho.models.evaluation.baselines.registry import FITTED, make_any_ranker
from askwho.shared.contracts.facts import Asked, Document
from tests.models import forum
from tests.models.forum import START, SUBJECTS


@pytest.mark.parametrize("name", FITTED)
def test_learns_who_answers_what_once_and_then_stands_still(name):
    ranker = make_any_ranker(name)
    assert not any(ranking.users for ranking in ranker.apply(forum.threads(200)))
    ranker.fit()
    questions = [forum.question(START, "new", subject) for subject in SUBJECTS]
    before = [ranker.ask(asked).users for asked in questions]
    found = [f"{s}-expert" in users[:2] for s, users in zip(SUBJECTS, before, strict=True)]
    assert sum(found) >= 6
    ranker.apply(forum.threads(5, ["vase"], first=200))
    assert [ranker.ask(asked).users for asked in questions] == before
    ranker.forget("oven-expert")
    assert len(ranker.ask(Asked(START, "empty", "harp-expert", Document())).users) == 14


@pytest.mark.parametrize("name", ["mf", "logistic-regression", "svm", "naive-bayes", "jaccard"])
@pytest.mark.parametrize("count", [0, 1, 2])
def test_fits_on_next_to_nothing(name, count):
    ranker = make_any_ranker(name)
    ranker.apply(forum.threads(count))
    ranker.fit()
    assert len(ranker.ask(forum.question(START, "new", "oven")).users) == count
