"""From two eyes' samples to one series of tracked points, split into runs at long gaps; and blinks."""

import math

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.gaze.events.layout import SAME_TIME_US, WRAP, Record, Rows, record_type

MIN_BLINK_US = 70_000
MAX_BLINK_US = 700_000
# Trackers catch stray samples through a half-closed lid. Losses this close together are one blink.
BLINK_FLICKER_US = 29_000
LONGEST_PERIOD_US = 100_000
# Rows that are missing make a blink only beyond the usual step and this many of its mean deviations.
STEP_DEVIATIONS = 4
ROWS_TO_TELL_THE_STEP = 4
DISPARITY_MEMORY_US = 300_000
LEAN_MEMORY_US = 1_000_000
# A spike lies this many times further from each neighbour than they lie from each other,
# and well outside the usual jitter.
SPIKE_RATIO = 2.5
MIN_SPIKE_DEG = 0.3
SPIKE_JITTERS = 4.0
# Added to running means, which would otherwise decay to subnormal numbers, and those are slow.
_TINY = 1e-30

GATHERING = record_type(
    ints="max_gap_us rows row_us tracked_us run run_first written group_size group_us group_pupils "
    "binocular_rows loss_start_us loss_end_us blinks",
    floats="period_us usual_step_us step_deviation_us "
    "group_x group_y group_pupil x_total y_total half_x half_y half_pupil lean jitter",
    flags="despike in_run loss_pending",
)


@kernel
def gather_points(
    states: Rows,
    views: Rows,
    t_us: NDArray[np.int64],
    eyes: NDArray[np.float32],
    count: int,
    ring: Rows,
    progresses: Rows,
    run_stops: NDArray[np.int64],
    blinks: Rows,
) -> int:
    """Take `count` samples, with `eyes` in the order of EYE_COLUMNS. Returns the number of blinks."""
    state, view, progress = states[0], views[0], progresses[0]
    left_x, left_y, left_pupil, right_x, right_y, right_pupil = (
        eyes[0], eyes[1], eyes[2], eyes[3], eyes[4], eyes[5],
    )  # fmt: skip
    deg_per_px_x, deg_per_px_y = 1 / view.px_per_deg_x, 1 / view.px_per_deg_y
    progress.ended_runs = state.blinks = 0
    for row in range(count + progress.flushed):
        at_end = row == count
        now_us = state.row_us if at_end else t_us[row]
        left = not at_end and _is_tracked(view, left_x[row], left_y[row])
        right = not at_end and _is_tracked(view, right_x[row], right_y[row])
        tracked = left or right
        if state.rows == 1:  # the first step is all that is known of the period
            state.period_us = min(now_us - state.row_us, LONGEST_PERIOD_US)
        lost_us = now_us - state.tracked_us - state.period_us
        run_ends = state.in_run and (at_end or lost_us > state.max_gap_us)

        if state.group_size and (run_ends or now_us - state.group_us >= SAME_TIME_US):
            newest = state.written
            _write_point(state, ring[newest & WRAP])
            if newest > state.run_first:
                if state.despike and newest > state.run_first + 1:
                    before, middle = ring[(newest - 2) & WRAP], ring[(newest - 1) & WRAP]
                    _remove_spike(state, before, middle, ring[newest & WRAP])
                _settle_point(state, ring[(newest - 1) & WRAP], progress)
        if run_ends:
            _settle_point(state, ring[(state.written - 1) & WRAP], progress)
            run_stops[progress.ended_runs] = state.run_first = state.written
            progress.ended_runs += 1
            state.run += 1
            state.in_run = False

        if state.loss_pending and (at_end or state.tracked_us - state.loss_end_us > BLINK_FLICKER_US):
            _report_loss(state, blinks[state.blinks])
        if at_end:
            break
        may_be_blink = lost_us > MIN_BLINK_US and state.written > 0 and _lacks_gaze(state, now_us)
        step_us = _count_row(state, now_us)
        if not tracked:
            continue
        if may_be_blink:
            if not state.loss_pending:
                state.loss_start_us = state.tracked_us
            state.loss_end_us, state.loss_pending = now_us, True

        if left and right:
            _learn_disparity(state, step_us, left_x[row] - right_x[row], left_y[row] - right_y[row])
        elif not state.binocular_rows:
            state.lean = 1.0 if left else -1.0
        x_px = _fuse(left, left_x[row], right, right_x[row], state.half_x) + state.lean * state.half_x
        y_px = _fuse(left, left_y[row], right, right_y[row], state.half_y) + state.lean * state.half_y
        if not state.group_size:
            state.group_us = now_us
        state.group_size += 1
        state.group_x += (x_px - view.centre_x_px) * deg_per_px_x
        state.group_y += (y_px - view.centre_y_px) * deg_per_px_y
        _add_pupil(state, left_pupil[row] if left else math.nan, right_pupil[row] if right else math.nan)
        state.tracked_us, state.in_run = now_us, True
    return state.blinks


@inlined
def _is_tracked(view: Record, x_px: float, y_px: float) -> bool:
    """False for NaN, infinities, and places where no eye can point."""
    return (abs(x_px - view.centre_x_px) < view.reach_x_px) & (abs(y_px - view.centre_y_px) < view.reach_y_px)


@inlined
def _lacks_gaze(state: Record, now_us: int) -> bool:
    """Whether a long time without a tracked sample was loss, and not a slow or uneven tracker's own pace."""
    if state.row_us > state.tracked_us:
        return True
    longest_usual_us = state.usual_step_us + STEP_DEVIATIONS * state.step_deviation_us
    return state.rows >= ROWS_TO_TELL_THE_STEP and now_us - state.row_us > longest_usual_us + MIN_BLINK_US


@inlined
def _count_row(state: Record, now_us: int) -> int:
    """Follow the sampling period, and return the time since the previous row."""
    step_us = min(now_us - state.row_us, LONGEST_PERIOD_US) if state.rows else 0
    weight = 1 / 16 if state.rows >= 16 else 1 / max(state.rows, 1)
    state.period_us += weight * (step_us - state.period_us)
    if state.rows:
        # One long hole must not pass for the pace.
        most_us = 2 * state.usual_step_us + MIN_BLINK_US if state.rows > 1 else MAX_BLINK_US
        excess_us = min(now_us - state.row_us, most_us) - state.usual_step_us
        state.usual_step_us += weight * excess_us
        if state.rows > 1:
            state.step_deviation_us += weight * (abs(excess_us) + _TINY - state.step_deviation_us)
    state.rows += 1
    state.row_us = now_us
    return step_us


@inlined
def _learn_disparity(state: Record, step_us: int, across_px: float, down_px: float) -> None:
    """Follow half the offset between the eyes, so that either can stand in for their mean.

    If the stretch began with one eye, the offset was unknown and gaze leant to that eye. The lean fades
    slowly, where dropping it would look like a saccade.
    """
    state.binocular_rows += 1
    weight = step_us * (1 / DISPARITY_MEMORY_US)
    if weight * state.binocular_rows < 1:  # A plain mean, until there is a memory's worth.
        weight = 1 / state.binocular_rows
    state.half_x += weight * (0.5 * across_px + _TINY - state.half_x)
    state.half_y += weight * (0.5 * down_px + _TINY - state.half_y)
    if state.lean:
        state.lean = math.copysign(max(abs(state.lean) - step_us / LEAN_MEMORY_US, 0.0), state.lean)


@kernel
def _fuse(has_left: bool, left: float, has_right: bool, right: float, half_offset: float) -> float:
    if has_left and has_right:
        return 0.5 * left + 0.5 * right
    return left - half_offset if has_left else right + half_offset


@inlined
def _add_pupil(state: Record, left: float, right: float) -> None:
    has_left, has_right = 0 < left < math.inf, 0 < right < math.inf
    if has_left and has_right:
        weight = 1 / 16 if state.half_pupil else 1.0
        state.half_pupil += weight * (0.5 * (left - right) + _TINY - state.half_pupil)
    if has_left or has_right:
        state.group_pupil += _fuse(has_left, left, has_right, right, state.half_pupil)
        state.group_pupils += 1


@inlined
def _write_point(state: Record, point: Record) -> None:
    """Turn the samples that share a time into a point."""
    point.t_us, point.run = state.group_us, state.run
    point.x, point.y = state.group_x, state.group_y
    point.pupil = state.group_pupil if state.group_pupils else math.nan
    if state.group_size > 1:
        point.x /= state.group_size
        point.y /= state.group_size
        point.pupil /= state.group_pupils
    state.group_x = state.group_y = state.group_pupil = 0.0
    state.group_size = state.group_pupils = 0
    state.written += 1


@inlined
def _remove_spike(state: Record, before: Record, point: Record, after: Record) -> None:
    out = (point.x - before.x) ** 2 + (point.y - before.y) ** 2
    back = (point.x - after.x) ** 2 + (point.y - after.y) ** 2
    across = (after.x - before.x) ** 2 + (after.y - before.y) ** 2
    if min(out, back) > max(SPIKE_RATIO**2 * across, SPIKE_JITTERS**2 * state.jitter, MIN_SPIKE_DEG**2):
        point.x, point.y = 0.5 * (before.x + after.x), 0.5 * (before.y + after.y)
    # The shortest side of the triangle is blind to one spike and to one jump.
    state.jitter += (min(out, back, across) + _TINY - state.jitter) / 16


@kernel
def _settle_point(state: Record, point: Record, progress: Record) -> None:
    """Hand on a point that will no longer change."""
    point.x_before, point.y_before = state.x_total, state.y_total
    state.x_total += point.x
    state.y_total += point.y
    progress.points += 1


@inlined
def _report_loss(state: Record, blink: Record) -> None:
    state.loss_pending = False
    if state.loss_end_us - state.loss_start_us <= MAX_BLINK_US:
        blink.start_us, blink.end_us = state.loss_start_us, state.loss_end_us
        state.blinks += 1
