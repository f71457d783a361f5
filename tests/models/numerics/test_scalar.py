import numpy as np

from askwho.models.numerics.scalar import decay, exp2, log2


def test_powers_and_logarithms_are_good_to_a_part_in_500():
    powers = np.linspace(-40, 40, 2001)
    assert np.allclose([exp2(power) for power in powers], np.exp2(powers), rtol=2e-3, atol=0)
    assert np.allclose([log2(2.0**power) for power in powers], powers, rtol=0, atol=2e-3)


def test_no_span_of_time_overflows():
    assert 0 <= decay(1e12, 0.02) == decay(-1e12, 0.02) < 1e-15
