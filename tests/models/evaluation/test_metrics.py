from random import Random

import ir_measures
import numpy as np
import pytest
from ir_measures import AP, RR, R, Success, nDCG

from askwho.models.evaluation import metrics


@pytest.mark.parametrize("k", [2, 10])
def test_measures_agree_with_trec_eval(k):
    random, people = Random(k), [f"u{number}" for number in range(120)]
    rankings = [random.sample(people[:110], random.choice([1, 5, 100])) for _ in range(300)]
    relevant = [set(random.sample(ranking[:9] + people[-4:], 3)) for ranking in rankings]
    run = {str(q): {u: -float(n) for n, u in enumerate(users)} for q, users in enumerate(rankings)}
    truth = {str(q): dict.fromkeys(users, 1) for q, users in enumerate(relevant)}
    theirs = {"mrr": RR, f"ndcg@{k}": nDCG @ k, f"map@{k}": AP @ k, f"recall@{k}": R @ k}
    theirs |= {f"hit@{n}": Success @ n for n in (1, 3, k, 100)}
    ours = metrics.per_question(rankings, relevant, k)
    assert ours.keys() == theirs.keys()
    for name, measure in theirs.items():
        found = ir_measures.pytrec_eval.iter_calc([measure], truth, run)
        values = {int(row.query_id): row.value for row in found}
        assert ours[name] == pytest.approx([values[q] for q in range(300)])


def test_the_interval_is_about_two_standard_errors_each_way():
    values = np.arange(400) % 2 * 1.0
    estimate = metrics.estimates({"hit": values})["hit"]
    assert estimate.mean == 0.5
    assert (estimate.low, estimate.high) == pytest.approx((0.451, 0.549), abs=0.008)


def test_gini_is_half_the_mean_difference_over_the_mean():
    loads = np.array([0, 1, 1, 4, 9])
    expected = np.abs(loads[:, None] - loads).mean() / loads.mean() / 2
    assert metrics.gini(loads.tolist()) == pytest.approx(expected)
    assert metrics.gini([0, 0]) == 0


def test_calibration_error_weighs_each_bin_by_its_size():
    bins = metrics.reliability([0.25] * 4 + [1.0], [True, False, False, False, False])
    assert metrics.calibration_error(bins) == pytest.approx(1 / 5)
    assert metrics.calibration_error(metrics.reliability([], [])) == 0
