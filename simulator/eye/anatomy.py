"""One participant's eye as its kernels see it, and the randomness that they share."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import kernel
from gazerig.core.screen import Screen
from gazerig.simulator.eye.movements import SaccadeTiming
from gazerig.simulator.traits import ReaderTraits

DRIFT_X, DRIFT_Y, PUPIL, BOW, DISPARITY, MICRO_WAIT, MICRO_SIZE, MICRO_AIM = range(8)
"""Added to the anatomy's `key`, each gives a sequence of its own."""


def anatomy_of(traits: ReaderTraits, screen: Screen, key: int) -> NDArray[Any]:
    """An array of one record, which numba takes in far faster than a named tuple."""
    values = SaccadeTiming.of(traits, screen)._asdict() | {
        "saturation_deg": traits.saccade_saturation_deg,
        "drift_deg2_s": traits.drift_arcmin2_s / 60**2,
        "microsaccades_per_s": traits.microsaccades_per_s,
        "pupil_mm": traits.pupil_mm,
        "pupil_response": traits.pupil_response,
    }
    return np.array([(key, *values.values())], [("key", "i8"), *((name, "f8") for name in values)])


@kernel
def smooth_noise(key: int, knot: int, knots: int) -> float:
    """Eases between values of unit variance that lie `knots` apart."""
    index, share, key = knot // knots, knot % knots / knots, key + 8 * knots
    before, eased = noise(key, index), share * share * (3 - 2 * share)
    return math.sqrt(3) * (before + (noise(key, index + 1) - before) * eased)


@kernel
def noise(key: int, index: int) -> float:
    """Uniform from -1 to 1: number `index` of the SplitMix64 sequence that starts at `key`."""
    bits = np.uint64(key) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(bits)) / 2.0**63
