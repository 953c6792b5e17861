"""From samples to one series of tracked points, split into runs at long gaps; and blinks.

Each step is a short loop over the batch, with its running values in local variables, which is faster than
one loop that does it all.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.gaze.events.eyes import Eyes, find_eyes, fuse_eyes
from gazerig.gaze.events.layout import BATCH, SAME_TIME_US, TINY, WRAP, Record, Rows, record_type
from gazerig.gaze.events.losses import find_losses

# A spike lies this many times further from each neighbour than they lie from each other,
# and well outside the usual jitter.
SPIKE_RATIO = 2.5
MIN_SPIKE_DEG = 0.3
SPIKE_JITTERS = 4.0

# The group is the samples that share the newest point's time. It sums them in place, until it is `written`.
GATHERING = record_type(
    ints="run run_first written group_size group_pupils", floats="x_total y_total jitter", flags="despike"
)


@kernel
def gather_points(
    states: Rows,
    fusings: Rows,
    watchings: Rows,
    views: Rows,
    t_us: NDArray[np.int64],
    eyes: Eyes,
    first_row: int,
    seen: NDArray[np.uint8],
    gaze: Rows,
    ring: Rows,
    progresses: Rows,
    run_stops: NDArray[np.int64],
    blinks: Rows,
) -> int:
    """Take a batch of samples from `first_row`. `seen` and `gaze` are room to work in. Returns the number of blinks."""
    state, progress = states[0], progresses[0]
    batch = slice(first_row, first_row + BATCH)
    t_us = t_us[batch]
    eyes = eyes[0][batch], eyes[1][batch], eyes[2][batch], eyes[3][batch], eyes[4][batch], eyes[5][batch]
    find_eyes(views[0], eyes, seen)
    fuse_eyes(fusings[0], views[0], t_us, eyes, seen, gaze)
    find_losses(watchings[0], t_us, seen, progress, run_stops, blinks)
    start = 0
    for run in range(progress.ended_runs + 1):
        ended = run < progress.ended_runs
        stop = run_stops[run] if ended else len(t_us)
        _write_points(state, t_us[start:stop], seen[start:stop], gaze[start:stop], ring, ended)
        _settle_points(state, ring, progress, ended)
        if ended:
            start, state.run = stop, state.run + 1
            run_stops[run] = state.run_first = state.written  # from a row to a point
    return watchings[0].blinks


@inlined
def _write_points(
    state: Record, t_us: NDArray[np.int64], seen: NDArray[np.uint8], gaze: Rows, ring: Rows, ended: bool
) -> None:
    """Turn each group of samples that share a time into a point."""
    written, size, pupils, run = state.written, state.group_size, state.group_pupils, state.run
    point = ring[written & WRAP]
    for row in range(len(t_us)):
        if size and t_us[row] - point.t_us >= SAME_TIME_US:
            _average(point, size, pupils)
            written, size = written + 1, 0
            point = ring[written & WRAP]
        if not seen[row]:
            continue
        x, y, pupil = gaze[row].x, gaze[row].y, gaze[row].pupil
        if not size:
            point.t_us, point.run, point.x, point.y, point.pupil = t_us[row], run, x, y, pupil
            pupils = 0
        else:
            point.x, point.y = point.x + x, point.y + y
            if not math.isnan(pupil):
                point.pupil = point.pupil + pupil if pupils else pupil
        size, pupils = size + 1, pupils + (not math.isnan(pupil))
    if size and ended:
        _average(point, size, pupils)
        written, size = written + 1, 0
    state.written, state.group_size, state.group_pupils = written, size, pupils


@inlined
def _average(point: Record, size: int, pupils: int) -> None:
    if size > 1:
        point.x, point.y, point.pupil = point.x / size, point.y / size, point.pupil / pupils


@inlined
def _settle_points(state: Record, ring: Rows, progress: Record, ended: bool) -> None:
    """Remove spikes, and hand on the points that will no longer change: all but the newest of a run that goes on."""
    x_total, y_total, jitter = state.x_total, state.y_total, state.jitter
    first, last = state.run_first if state.despike else state.written, state.written - 1
    for index in range(progress.points, last + ended):
        before, point, after = ring[(index - 1) & WRAP], ring[index & WRAP], ring[(index + 1) & WRAP]
        x, y = point.x, point.y
        if first < index < last:
            out, back = (x - before.x) ** 2 + (y - before.y) ** 2, (x - after.x) ** 2 + (y - after.y) ** 2
            across, nearest = (after.x - before.x) ** 2 + (after.y - before.y) ** 2, min(out, back)
            if nearest > max(SPIKE_RATIO**2 * across, SPIKE_JITTERS**2 * jitter, MIN_SPIKE_DEG**2):
                point.x, point.y = x, y = 0.5 * (before.x + after.x), 0.5 * (before.y + after.y)
            # The shortest side of the triangle is blind to one spike and to one jump.
            jitter += (min(nearest, across) + TINY - jitter) / 16
        point.x_before, point.y_before = x_total, y_total
        x_total, y_total = x_total + x, y_total + y
    progress.points = max(progress.points, last + ended)
    state.x_total, state.y_total, state.jitter = x_total, y_total, jitter
