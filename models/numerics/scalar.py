"""Arithmetic in float32 for inner loops. Powers and logarithms are good to a part in 500."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from askwho.models.numerics.jit import in_place

F: Any = np.float32
"""Keeps a sum in single precision: numba widens it at any plain number."""
whole: Any = np.int64
"""Given a literal or a narrower integer, numba would compile the function called again."""
LOG2_E = F(np.log2(np.e))


@in_place
def exp2(power: float) -> float:
    power = min(max(F(power), F(-60)), F(60))
    whole = np.floor(power)
    part = power - whole
    scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    value: float = scale * (F(1) + part * (F(0.6958) + part * (F(0.2251) + part * F(0.0791))))
    return value


@in_place
def log2(value: float) -> float:
    """Of a positive value."""
    bits = F(value).view(np.int32)
    part = F(np.int32(bits & 0x7FFFFF)) * F(2.0**-23)
    bend = part * (F(1) - part) * (F(0.4229) - F(0.1564) * part)
    power: float = F(np.int32(bits - 0x3F800000)) * F(2.0**-23) + bend
    return power


@in_place
def fade(days: float, half_life: float) -> float:
    """What is left after so long. A post dated in the future is as faint as an old one."""
    return exp2(-abs(F(days)) / F(half_life))


@in_place
def dot(one: NDArray[np.float32], other: NDArray[np.float32]) -> float:
    total: float = F(0)
    for axis in range(len(one)):
        total += one[axis] * other[axis]
    return total


@in_place
def lowest_bit(bits: int) -> tuple[np.uint64, int]:
    """The place of the lowest bit that is set, and the bits without it."""
    return np.uint64(trailing_zeros(bits)), bits & (bits - 1)  # type: ignore[call-arg]
