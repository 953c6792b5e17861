"""How much gaze there is, how fast it came, and how much of it is lost."""

from dataclasses import dataclass

import numpy as np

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
