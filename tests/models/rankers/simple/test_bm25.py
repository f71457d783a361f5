from askwho.models.rankers.simple import archive
from askwho.models.rankers.simple.bm25 import BM25
from askwho.shared.contracts.facts import Asked
from askwho.shared.text import document
from tests.models.forum import START, answer


def asked(title):
    return Asked(START, title, None, document(title, None))


def trained(**titles):
    ranker = BM25()
    ranker.apply([answer(asked(title), user_id) for user_id, title in titles.items()])
    return ranker


def test_a_rare_word_outweighs_a_common_one():
    ranker = trained(ann="red oven", bob="red bike", cy="old kiln")
    assert ranker.ask(asked("red kiln")).users[0] == "cy"


def test_a_short_question_outweighs_a_long_one():
    ranker = trained(ann="my very old red oven", bob="oven", cy="kiln")
    assert ranker.ask(asked("oven")).users == ["bob", "ann", "cy"]


def test_the_oldest_question_makes_way(monkeypatch):
    monkeypatch.setattr(archive, "CAPACITY", 2)
    ranker = trained(ann="oven", bob="bike", cy="kiln")
    assert [question_id for question_id, *_ in ranker.save()["solved"]] == ["bike", "kiln"]
