"""The least, the most and the n-th of finite values, for kernels. numpy's own take seconds to compile."""

import math

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import kernel


@kernel
def extent(values: NDArray[np.float64]) -> tuple[float, float]:
    """The least and the most."""
    least, most = math.inf, -math.inf
    for index in range(len(values)):
        least, most = min(least, values[index]), max(most, values[index])
    return least, most


@kernel
def select(values: NDArray[np.float64], rank: int) -> float:
    """What sorting would put at `rank`, by Hoare's method. It reorders `values`."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while pivot < values[right]:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < rank:
            low = left
        if rank < left:
            high = right
    return values[rank]
