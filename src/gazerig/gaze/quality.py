"""How much gaze there is, how fast it came, and how much of it is lost."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gazerig.core.samples import Samples


@dataclass
class Tally:
    """Adds up blocks of samples, each from one unbroken run of the clock."""

    samples: int = 0
    lost: int = 0
    duration_us: int = 0
    _steady_steps: int = 0
    _steady_us: int = 0

    def add(self, block: Samples) -> None:
        self.samples += len(block)
        self.lost += int(np.count_nonzero(block.lost))
        steps_us = np.diff(block.t_us)
        if not len(forward_us := steps_us[steps_us > 0]):
            return
        self.duration_us += int(forward_us.sum())
        # The mean step, since stamps that are rounded or repeated bias the median; gaps are left out.
        usual_us = np.quantile(forward_us[:: 1 + len(forward_us) // 5000 * 2], 0.75, method="lower")
        steady_us = steps_us[(steps_us >= 0) & (steps_us <= 1.75 * usual_us)]
        self._steady_steps += len(steady_us)
        self._steady_us += int(steady_us.sum())

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    @property
    def rate_hz(self) -> float | None:
        """Measured from the stamps; None if there are too few."""
        return 1e6 * self._steady_steps / self._steady_us if self._steady_us else None

    @property
    def lost_fraction(self) -> float | None:
        """The share of samples in which neither eye is valid; None if there are none."""
        return self.lost / self.samples if self.samples else None


def precision_px(block: Samples) -> NDArray[np.float64]:
    """The root mean square step between samples, across and down, in each 200 ms window: shape (windows, 2).

    Its median over windows is the precision of Hooge et al. (2018). Saccades must not count, and in reading
    most windows hold one, so here each window's own steps are summed up by their median, scaled as for
    Gaussian noise.
    """
    if len(block) < 4 or block.t_us[-1] == block.t_us[0]:
        return np.empty((0, 2))
    size = min(len(block) - 1, max(3, round(200_000 * (len(block) - 1) / (block.t_us[-1] - block.t_us[0]))))
    steps = np.abs(np.diff(np.stack(block.gaze_px())))
    windows = steps[:, : steps.shape[1] // size * size].reshape(2, -1, size)
    whole = windows[:, ~np.isnan(windows[0].sum(axis=1))]
    return np.median(whole, axis=2).T.astype(float) / 0.6745 if whole.size else np.empty((0, 2))
