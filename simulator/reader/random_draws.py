"""Random numbers for word control, which draws about ten for each word.

Their state is two fields of the caller's record. Handing a `Generator` from kernel to kernel costs more in
reference counting than the draws themselves.
"""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from gazerig.core.kernels import kernel
from gazerig.simulator.eye.anatomy import noise

DRAW_FIELDS = [("draws_key", "i8"), ("draws_count", "i8")]

_QUANTILES = 2048
_NORMAL = np.array([NormalDist().inv_cdf((rank + 0.5) / _QUANTILES) for rank in range(_QUANTILES)])


@kernel
def uniform(draws: Any) -> float:
    draws.draws_count += 1
    return (noise(draws.draws_key, draws.draws_count) + 1) / 2


@kernel
def normal(draws: Any) -> float:
    """Standard, in 2,048 equally likely steps that reach 3.5 SDs."""
    return _NORMAL[min(int(uniform(draws) * _QUANTILES), _QUANTILES - 1)]


@kernel
def gamma(mean: float, shape: float, draws: Any) -> float:
    """By Wilson and Hilferty's cube of a normal value, which is close for shapes of 10 to infinity."""
    variance = 1 / (9 * shape)
    root = 1 - variance + math.sqrt(variance) * normal(draws)
    return mean * root * root * root
