import numpy as np
import pytest

from askwho.models.rankers.papers import domain_training
from askwho.models.rankers.papers.domains import Domains
from askwho.models.rankers.simple.archive import terms_of
from askwho.shared.contracts.facts import Asked, Judged
from askwho.shared.text import document
from tests.models import forum
from tests.models.forum import START, SUBJECTS


def keywords(text):
    return Asked(START, "query", None, document(text, None))


@pytest.fixture
def ranker():
    domains = Domains()
    domains.apply(forum.threads(320))
    return domains


def test_a_few_keywords_find_the_expert(ranker):
    for subject in SUBJECTS:
        assert ranker.ask(keywords(f"{subject}3 {subject}7")).users[0] == f"{subject}-expert"


def test_answers_voted_down_do_not_count(ranker):
    questions = [forum.question(START, f"new{number}", "oven") for number in range(150)]
    answers = [forum.answer(asked, "loudmouth") for asked in questions]
    ranker.apply(answers)
    assert ranker.ask(keywords("oven3 oven7")).users[0] == "loudmouth"
    ranker.apply([Judged(START, a.question_id, a.user_id, a.answer_id, 0, -1) for a in answers])
    assert ranker.ask(keywords("oven3 oven7")).users[0] == "oven-expert"


def test_the_silhouette_finds_a_domain_for_each_subject():
    questions = [terms_of(forum.about(SUBJECTS[n % 8], n)) for n in range(400)]
    assert len(domain_training.learn(questions, [], seed=0)["centres"]) == len(SUBJECTS)


def test_the_factors_give_back_the_votes():
    votes = [(serial, 100 + serial % 3, 2.0) for serial in range(60)]
    learned = domain_training.learn([], votes, seed=0)
    predicted = learned["question_factors"] @ learned["person_factors"].T
    assert predicted == pytest.approx(2 * np.eye(3)[np.arange(60) % 3], abs=0.2)
