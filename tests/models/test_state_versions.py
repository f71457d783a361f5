"""A snapshot is loaded whenever its `state_version` matches, so a new shape needs a new version."""

import json

import numpy as np
import pytest

from askwho.models.features import catalogue
from askwho.models.numerics.arrays import record
from askwho.models.rankers.her import calibration
from askwho.models.rankers.simple.clock import Clock
from tests.models.state_shapes import COMMAND, MODELS, RECORD, new, shape, unversioned_change

RECORDED = json.loads(RECORD.read_text())


def problem_of(name):
    model = new(name)
    return unversioned_change(name, RECORDED[name], model.state_version, shape(model))


@pytest.mark.parametrize("name", MODELS)
def test_the_state_has_the_shape_recorded_for_its_version(name):
    model = new(name)
    assert "state_version" in vars(type(model)), f"give `{name}` a `state_version` of its own"
    version = RECORDED.get(name, {}).get("version")
    assert model.state_version == version, f"record the shape of `{name}` with `{COMMAND}`"
    if problem := problem_of(name):
        pytest.fail(problem, pytrace=False)


@pytest.mark.parametrize(
    "change",
    [{"new": 1}, {"now": "noon"}, {"now": np.zeros(2)}, {"latest": [0.0] * 3}],
    ids=["a key", "a type", "an array", "a length"],
)
def test_a_change_deep_in_a_state_is_noticed(monkeypatch, change):
    save = Clock.save
    monkeypatch.setattr(Clock, "save", lambda clock: save(clock) | change)
    assert f"+ /clock/{next(iter(change))}" in problem_of("recent")


def test_a_change_to_a_packed_record_or_to_the_features_is_noticed(monkeypatch):
    fields = [(name, calibration._FORECAST[name]) for name in calibration._FORECAST.names]
    monkeypatch.setattr(calibration, "_FORECAST", record(*fields[::-1]))
    monkeypatch.setattr(catalogue, "FEATURES", catalogue.FEATURES[::-1])
    problem = problem_of("her")
    assert "+ record of" in problem
    assert "+ feature 00" in problem
    assert "Raise its class's `state_version`" in problem
