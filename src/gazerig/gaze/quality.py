"""How much gaze there is, how fast it came, and how much of it is lost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.core.cadence import cadence_of
from gazerig.core.samples import Samples

Span = tuple[int, int]

# A shorter hole cannot hide another screen, so its place is not kept.
LONG_HOLE_US = 50_000
# Clocks and stated rates are off by less than this share.
_RATE_TOLERANCE = 0.01


@dataclass
class Tally:
    """Counts that add up over trials and participants.

    Attributes
    ----------
    samples, lost : int
        Those that arrived, and those of them in which neither eye is valid.
    missing : int
        Those that were due and never arrived.
    """

    samples: int = 0
    lost: int = 0
    missing: int = 0
    duration_us: int = 0
    longest_gap_us: int = 0
    periods: int = 0
    periods_us: int = 0

    def add(self, block: Samples) -> None:
        """Take samples that were due from the first of them to the last."""
        if len(block):
            vars(self).update(vars(self + SampleRun.of(block.t_us, int(np.count_nonzero(block.lost))).tally))

    def __add__(self, other: "Tally") -> "Tally":
        sums = {name: value + getattr(other, name) for name, value in vars(self).items()}
        return Tally(**sums | {"longest_gap_us": max(self.longest_gap_us, other.longest_gap_us)})

    @property
    def rate_hz(self) -> float | None:
        """At which samples came while they came, by their stamps; None if there are too few."""
        return 1e6 * self.periods / self.periods_us if self.periods_us else None

    @property
    def lost_fraction(self) -> float | None:
        """The share of the samples due that never arrived or have no valid eye; None if none was due."""
        due = self.samples + self.missing
        return (self.lost + self.missing) / due if due else None


class SampleRun(NamedTuple):
    """What is kept of samples that follow each other.

    Attributes
    ----------
    long_holes : list of (start_us, end_us, missing)
    longest_other_us : int
        The longest step that is none of these.
    """

    first_us: int
    last_us: int
    tally: Tally
    longest_usual_us: float
    long_holes: list[tuple[int, int, int]]
    longest_other_us: int

    @classmethod
    def of(cls, t_us: NDArray[np.int64], lost: int) -> "SampleRun":
        steps_us = np.diff(t_us).clip(0)
        longest_usual_us, holes, missing = cadence_of(steps_us)
        duration_us, missed = int(steps_us.sum()), int(missing.sum())
        longest_us = int(steps_us.max(initial=0))
        periods = len(steps_us) + missed if duration_us else 0
        tally = Tally(len(t_us), lost, missed, duration_us, longest_us, periods, duration_us)
        is_long = steps_us[holes] >= LONG_HOLE_US
        holes = holes[is_long]
        long_holes = zip(
            t_us[holes].tolist(), t_us[holes + 1].tolist(), missing[is_long].tolist(), strict=True
        )
        if len(holes):
            steps_us[holes] = 0
            longest_us = int(steps_us.max())
        return cls(int(t_us[0]), int(t_us[-1]), tally, longest_usual_us, list(long_holes), longest_us)

    def unbroken_spans(self, breaks_us: Sequence[int] | None = None) -> list[Span]:
        """From the first sample to the last, without the long holes that hold a break; by default, any."""
        edges_us = [self.first_us]
        for start_us, end_us, _ in self.long_holes:
            if breaks_us is None or any(start_us < t_us <= end_us for t_us in breaks_us):
                edges_us += [start_us, end_us]
        edges_us.append(self.last_us)
        return list(zip(edges_us[::2], edges_us[1::2], strict=True))


def tally_within(
    spans: Sequence[Span],
    runs: Sequence[SampleRun],
    usual_rate_hz: float | None,
    known_rate_hz: float | None = None,
) -> Tally:
    """Of a time in which samples were due, such as a stimulus's time on display.

    Parameters
    ----------
    spans, runs
        That time, and the samples from it, both in order and on one clock.
    usual_rate_hz
        The tracker's rate at other times, for where too few samples came to tell.
    known_rate_hz
        The rate at which the tracker is known to have sampled, whatever arrived.
    """
    total = sum((run.tally for run in runs), Tally())
    duration_us = sum(end_us - start_us for start_us, end_us in spans)
    has_own_rate = total.samples > 5 or not usual_rate_hz
    rate_hz = (total.rate_hz if has_own_rate else None) or usual_rate_hz or 0.0
    longest_usual_us = max((run.longest_usual_us for run in runs if has_own_rate), default=0.0)
    longest_usual_us = max(longest_usual_us, 1.5e6 / rate_hz if rate_hz else math.inf)
    missing, longest_us = total.missing, max((run.longest_other_us for run in runs), default=0)

    ends_us = [-math.inf, *(run.last_us for run in runs)]
    gaps = list(zip(ends_us, [*(run.first_us for run in runs), math.inf], strict=True))
    for start_us, end_us, lacking in (hole for run in runs for hole in run.long_holes):
        if _overlaps_us(spans, start_us, end_us) == [end_us - start_us]:
            longest_us = max(longest_us, end_us - start_us)
        else:  # only a part of it counts
            missing -= lacking
            gaps.append((start_us, end_us))
    for after_us, before_us in gaps:
        for gap_us in _overlaps_us(spans, after_us, before_us):
            longest_us = max(longest_us, gap_us)
            if gap_us > longest_usual_us:
                missing += round(gap_us * rate_hz / 1e6 - 0.5)

    if known_rate_hz or not has_own_rate:
        due = round(duration_us * (known_rate_hz or rate_hz) / 1e6)
        if abs(due - total.samples - missing) > max(len(spans), _RATE_TOLERANCE * due):
            missing = max(due - total.samples, 0)
    if not total.samples and duration_us:
        missing = max(missing, 1)
    return replace(total, missing=missing, duration_us=duration_us, longest_gap_us=longest_us)


def _overlaps_us(spans: Sequence[Span], from_us: float, until_us: float) -> list[int]:
    lengths_us = (min(end_us, until_us) - max(start_us, from_us) for start_us, end_us in spans)
    return [int(length_us) for length_us in lengths_us if length_us > 0]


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
    whole.sort(axis=2)  # eight times as quick as np.median
    return whole[..., (size - 1) // 2 : size // 2 + 1].mean(axis=2).T.astype(float) / 0.6745
