"""Single-precision arithmetic for compiled inner loops: exponential decay and dot products."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.jit import kernel

f32: Any = np.float32
"""A cast that keeps a sum in single precision: numba widens it at any plain number."""
i64: Any = np.int64
"""A cast for arguments. For a literal or a narrower integer, numba would compile again."""
_MAX_POWER = f32(40)


@kernel
def bounded_exp(power: float) -> float:
    """`exp`, kept clear of infinity and of denormal numbers, which are slow."""
    return math.exp(min(max(f32(power), -_MAX_POWER), _MAX_POWER))


@kernel
def decay(days: float, half_life: float) -> float:
    """What is left of 1 after so long. A post dated in the future decays as an old one does."""
    return bounded_exp(-abs(f32(days)) * (f32(math.log(2)) / f32(half_life)))


@kernel
def dot(one: NDArray[np.float32], other: NDArray[np.float32]) -> float:
    total: float = f32(0)
    for axis in range(len(one)):
        total += one[axis] * other[axis]
    return total
