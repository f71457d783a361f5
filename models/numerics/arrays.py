"""Structured numpy arrays: declaring, growing and serialising them, and top-k selection."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from askwho.models.numerics.jit import kernel

Records = NDArray[Any]
Row = Any
"""One element of `Records`. Compiled code reads its fields as attributes."""


def record(*fields: tuple[Any, ...]) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


def grown(array: Records, size: int) -> Records:
    """The array itself if it has `size` rows, or else a longer copy padded with zeros."""
    if size <= len(array):
        return array
    longer = np.zeros((size + size // 2, *array.shape[1:]), array.dtype)
    packed(longer)[: array.nbytes] = packed(array)
    return longer


def largest(values: Records, count: int) -> NDArray[np.intp]:
    """The indices of the largest values, in their original order."""
    return np.sort(np.argsort(-values, kind="stable")[:count])


def packed(array: Records) -> NDArray[np.uint8]:
    """A view of the array's bytes, which any format for arrays can hold."""
    return array.reshape(-1).view(np.uint8)


def unpacked(data: NDArray[np.uint8], dtype: np.dtype[np.void]) -> Records:
    return data.copy().view(dtype)


@kernel
def move_to_front(latest: NDArray[np.int32], person: int) -> None:
    """Put someone first in a list of distinct people, pushing the last one out if need be."""
    moving = person
    for index in range(len(latest)):
        latest[index], moving = moving, latest[index]
        if moving == person or moving == 0:
            break
