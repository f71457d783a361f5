import pytest

from askwho.models.numerics.scalar import decay


def test_a_half_life_leaves_half():
    assert decay(60.0, 30.0) == pytest.approx(0.25)


def test_no_span_of_time_overflows():
    assert 0 <= decay(1e12, 0.02) == decay(-1e12, 0.02) < 1e-15
