from collections import Counter
from math import inf
from random import Random

import pytest

from askwho.models.rankers.registry import make_ranker
from askwho.shared.contracts.facts import Asked, Withdrawn
from askwho.shared.text import document
from askwho.shared.time_units import DAY
from tests.models.forum import START, YEAR, answer, question


def by_definition(answers, asked, half_life, by_tag):
    """Everyone's scores, from every answer."""
    overall, shares = Counter(), Counter()
    weights = {fact: 2 ** ((fact.at - asked.at) / half_life) for fact in answers}
    for fact, weight in weights.items():
        overall[fact.user_id] += weight
    for tag in asked.document.tags if by_tag else ():
        tagged = [fact for fact in answers if tag in fact.question.tags]
        total = sum(weights[fact] for fact in tagged)
        for fact in tagged:
            shares[fact.user_id] += weights[fact] / total
    return {user: (shares[user], overall[user]) for user in overall}


@pytest.mark.parametrize(
    ("name", "half_life"), [("popular", inf), ("recent", 14 * DAY), ("tags", 90 * DAY)]
)
def test_the_ranking_is_that_of_the_definition(name, half_life):
    random, ranker, answers = Random(0), make_ranker(name), []
    for number in range(500):
        tags = random.sample("abcdefgh", 2)
        asked = Asked(START + number * DAY, f"q{number}", None, document(None, None, tags))
        answers.append(answer(asked, f"u{int(random.expovariate(1 / 50))}"))
        ranker.apply([asked, answers[-1]])
        if number % 10 == 0:
            a = answers.pop(random.randrange(len(answers)))
            ranker.apply([Withdrawn(a.at, a.question_id, a.user_id, a.answer_id, a.question.tags)])
    scores = by_definition(answers, asked, half_life, by_tag=name == "tags")
    assert len(scores) > 100
    ranked = [scores[user] for user in ranker.ask(asked).users]
    assert ranked == sorted(scores.values(), reverse=True)[:100]


def test_a_community_that_wakes_after_years_prefers_its_new_people():
    ranker = make_ranker("recent")
    for number in range(60):
        at, user_id = (START, "veteran") if number < 50 else (START + 5 * YEAR, "newcomer")
        asked = question(at + number, f"q{number}", "oven")
        ranker.apply([asked, answer(asked, user_id)])
    assert ranker.ask(asked).users == ["newcomer", "veteran"]
