"""The hit rate, on cases worked by hand. Ann answers most, then Bob; Pat alone knows Postgres."""

import pytest

from askwho.services.monitoring import hit_rate
from askwho.shared import metrics
from tests.support.forum import MINUTE, NOON, answer, event, names, question, record_of, regulars

LATER = NOON + MINUTE


@pytest.fixture
def forum(embedded):
    deployment = embedded(model="tags", per_question=1)
    deployment.load(regulars(NOON))
    return deployment


def hits(deployment, daily_limit=3):
    found = deployment.read(hit_rate.outcomes, "default", daily_limit)
    return [(outcome.invited, outcome.baseline) for outcome in found]


def test_only_routed_questions_that_a_helper_answered_are_judged(embedded, database_url):
    forum = embedded(model="tags", per_question=1, database=database_url)
    forum.load(regulars(NOON))
    for id_, tag in {
        "a": "postgres",
        "b": "postgres",
        "c": "kafka",
        "d": "kafka",
        "e": "kafka",
    }.items():
        forum.route(question(id_, NOON, tag))
    answerers = {"a": "pat", "b": "ann", "c": "fay", "d": "asker-d"}
    forum.send(*(answer(id_, LATER, user_id, answer_id=id_) for id_, user_id in answerers.items()))
    assert hits(forum) == [(True, False), (False, True), (False, False)]
    hit_rate.measure(forum.context, in_demo=False)
    assert metrics.REGISTRY.get_sample_value("askwho_judged_questions", {"data": "real"}) == 3
    forum.send(event("delete", LATER, question_id="a", answer_id="a"))
    assert hits(forum) == [(False, True), (False, False)]


def test_the_baseline_knows_nothing_that_came_after_the_question(forum):
    forum.route(question("q", NOON))
    forum.load([answer("q", LATER, "zed"), *record_of("zed", 60, NOON + 61 * MINUTE, every=MINUTE)])
    forum.send(event("user", LATER, user_id="ann", opted_out=True))
    assert hits(forum) == [(False, False)]
    forum.send(answer("q", LATER, "ann"))
    assert hits(forum) == [(True, True)]


def test_the_baseline_keeps_to_the_daily_limit(forum):
    for id_ in "abc":
        forum.route(question(id_, NOON, "postgres"))
    forum.send(*(answer(id_, LATER, "bob") for id_ in "abc"))
    assert [baseline for _, baseline in hits(forum, daily_limit=1)] == [False, True, False]
    assert [baseline for _, baseline in hits(forum, daily_limit=2)] == [False, False, True]


def test_the_baseline_passes_over_those_who_may_not_be_invited(forum):
    forum.send(event("user", NOON, user_id="bob", opted_out=True))
    assert names(forum.route(question("q", NOON, user_id="ann"))) == ["cho"]
    forum.send(answer("q", LATER, "cho"))
    assert hits(forum) == [(True, True)]


def test_a_simulations_figures_are_never_the_real_metric(forum):
    def gauge(ranking, data):
        labels = {"ranking": ranking, "data": data}
        return metrics.REGISTRY.get_sample_value("askwho_hit_rate_ratio", labels)

    forum.route(question("q", NOON, "postgres"))
    forum.send(answer("q", LATER, "pat"))
    hit_rate.measure(forum.context, in_demo=False)
    assert (gauge("invited", "real"), gauge("baseline", "real")) == (1, 0)
    hit_rate.measure(forum.context, in_demo=True)
    assert (gauge("invited", "real"), gauge("invited", "simulated")) == (None, 1)
