"""The records that the steps of detection hand to each other.

A *point* is one tracked gaze position, in degrees from the centre of the screen as if it were flat and near
the line of sight. Points are numbered from the start of the stretch, and point `i` lies at `ring[i & WRAP]`.
A *run* is a series of points with no long gap.
"""

from typing import Any

import numpy as np

Record = Any  # one row of a structured array, whose fields kernels reach as attributes
Rows = Any  # a structured array of such rows


def record_type(*, ints: str = "", floats: str = "", flags: str = "") -> np.dtype[np.void]:
    """A structured type from field names, which are separated by spaces."""
    kinds = (ints, np.int64), (floats, np.float64), (flags, np.bool_)
    return np.dtype([(name, kind) for names, kind in kinds for name in names.split()], align=True)


# Samples closer in time than this are averaged into one point. So the ring holds over 3 s beyond the
# batch in hand, whatever the stamps are, and no step looks back further than that.
SAME_TIME_US = 400
BATCH = 8192
RING_SIZE = 16_384
WRAP = RING_SIZE - 1
LONGEST_PERIOD_US = 100_000
# Added to running means, which would otherwise decay to subnormal numbers, and those are slow.
TINY = 1e-30

# x_before and y_before are the sums over all earlier points, which give any window's mean in two look-ups.
POINT = record_type(ints="t_us run", floats="x y x_before y_before pupil")

# The adaptive method works on pieces of runs. At either end of one lies the stretch's own border, a long
# gap, a cut, or only a seam. A piece carries what was measured around it; lags and window count points.
BORDER, GAP, CUT, SEAM = range(4)
PIECE = record_type(
    ints="first last end_us opening ending window lag slow_lag",
    floats="period_us noise_deg slow_noise_deg",
    flags="after_gap",
)

# A method's verdicts, in order. ADD gives the points first..last to the fixation in progress. CLOSE ends
# that fixation; SPLIT ends it too, and says that no saccade follows.
SPAN = record_type(ints="verdict first last")
ADD, CLOSE, SPLIT = range(3)

# How far the points have come. The first `ended_runs` entries of `run_stops` are one past the last point of
# each run that the latest batch ended; `flushed` says that the stretch's end did so, and no gap.
PROGRESS = record_type(ints="points ended_runs", flags="flushed")

VIEW = record_type(
    floats="centre_x_px centre_y_px px_per_deg_x px_per_deg_y reach_x_px reach_y_px",
)
