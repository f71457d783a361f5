"""Arithmetic in float32 for inner loops. Powers and logarithms are good to a part in 500."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from askwho.models.numerics.jit import kernel

f32: Any = np.float32
"""Keeps a sum in single precision: numba widens it at any plain number."""
i64: Any = np.int64
"""Given a literal or a narrower integer, numba would compile the function called again."""
LOG2_E = f32(np.log2(np.e))


@kernel
def exp2(power: float) -> float:
    power = min(max(f32(power), f32(-60)), f32(60))
    floor = np.floor(power)
    part = power - floor
    scale = np.int32((np.int32(floor) + 127) << 23).view(np.float32)
    value: float = scale * (
        f32(1) + part * (f32(0.6958) + part * (f32(0.2251) + part * f32(0.0791)))
    )
    return value


@kernel
def log2(value: float) -> float:
    """Of a positive value."""
    bits = f32(value).view(np.int32)
    part = f32(np.int32(bits & 0x7FFFFF)) * f32(2.0**-23)
    hessian = part * (f32(1) - part) * (f32(0.4229) - f32(0.1564) * part)
    power: float = f32(np.int32(bits - 0x3F800000)) * f32(2.0**-23) + hessian
    return power


@kernel
def decay(days: float, half_life: float) -> float:
    """What is left after so long. A post dated in the future is as faint as an old one."""
    return exp2(-abs(f32(days)) / f32(half_life))


@kernel
def dot(one: NDArray[np.float32], other: NDArray[np.float32]) -> float:
    total: float = f32(0)
    for axis in range(len(one)):
        total += one[axis] * other[axis]
    return total


@kernel
def lowest_bit(bits: int) -> tuple[np.uint64, int]:
    """The index of the lowest bit that is set, and the bits without it."""
    return np.uint64(trailing_zeros(bits)), bits & (bits - 1)  # type: ignore[call-arg]
