"""Where gaze is lost for longer than the tracker's own pace explains: the gaps that end runs, and blinks."""

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import inlined
from gazerig.gaze.events.layout import LONGEST_PERIOD_US, TINY, Record, Rows, record_type

MIN_BLINK_US = 70_000
MAX_BLINK_US = 700_000
# Trackers catch stray samples through a half-closed lid. Losses this close together are one blink.
BLINK_FLICKER_US = 29_000
# Rows that are missing make a blink only beyond the usual step and this many of its mean deviations.
STEP_DEVIATIONS = 4
ROWS_TO_TELL_THE_STEP = 8  # more than a burst of stamps holds

WATCHING = record_type(
    ints="max_gap_us rows row_us tracked_us lost_rows loss_start_us loss_end_us blinks",
    floats="period_us usual_step_us step_deviation_us",
    flags="in_run has_had_gap loss_pending",
)


@inlined
def find_losses(
    state: Record,
    t_us: NDArray[np.int64],
    seen: NDArray[np.uint8],
    progress: Record,
    gap_rows: NDArray[np.int64],
    blinks: Rows,
) -> None:
    """Write the blinks that became final, and for each run that ended, the row that showed it."""
    rows, row_us, tracked_us, in_run = state.rows, state.row_us, state.tracked_us, state.in_run
    period_us, usual_step_us, deviation_us = state.period_us, state.usual_step_us, state.step_deviation_us
    lost_rows = state.lost_rows
    at_end, harmless_us = progress.flushed, -1 if progress.flushed else min(state.max_gap_us, MIN_BLINK_US)
    progress.ended_runs = state.blinks = 0
    even_step_us = -1  # a step from which there is nothing more to learn
    for row in range(len(t_us)):
        now_us = t_us[row]
        step_us = now_us - row_us
        if state.loss_pending and (at_end or tracked_us - state.loss_end_us > BLINK_FLICKER_US):
            _report_loss(state, blinks[state.blinks])

        if now_us - tracked_us > harmless_us and (in_run or state.has_had_gap):
            # The first step is all that is known of the period.
            lost_us = now_us - tracked_us - (period_us if rows > 1 else min(step_us, LONGEST_PERIOD_US))
            if in_run and (at_end or lost_us > state.max_gap_us):
                in_run, gap_rows[progress.ended_runs] = False, row
                progress.ended_runs += 1
                state.has_had_gap = True
            # A long time with few lost rows, or none, may be a slow or uneven tracker's own pace.
            beyond_pace_us = now_us - tracked_us - usual_step_us - STEP_DEVIATIONS * deviation_us
            lacks_rows = rows >= ROWS_TO_TELL_THE_STEP and beyond_pace_us > MIN_BLINK_US
            if seen[row] and lost_us > MIN_BLINK_US and (lost_rows * period_us > MIN_BLINK_US or lacks_rows):
                if not state.loss_pending:
                    state.loss_start_us = tracked_us
                state.loss_end_us, state.loss_pending = now_us, True

        if step_us != even_step_us and rows:
            weight = 1 / 16 if rows >= 16 else 1 / rows
            period_us += weight * (min(step_us, LONGEST_PERIOD_US) - period_us)
            # One long hole must not pass for the pace.
            most_us = 2 * usual_step_us + MIN_BLINK_US if rows > 1 else MAX_BLINK_US
            excess_us = (step_us if step_us < most_us else most_us) - usual_step_us
            usual_step_us += weight * excess_us
            if rows > 1:
                deviation_us += weight * (abs(excess_us) + TINY / 2 - deviation_us)
            is_even = deviation_us <= TINY and step_us == period_us == usual_step_us
            even_step_us = step_us if is_even else -1
        rows, row_us, lost_rows = rows + 1, now_us, lost_rows + 1
        if seen[row]:
            tracked_us, in_run, lost_rows = now_us, True, 0
    state.lost_rows = lost_rows
    state.rows, state.row_us, state.tracked_us, state.in_run = rows, row_us, tracked_us, in_run
    state.period_us, state.usual_step_us, state.step_deviation_us = period_us, usual_step_us, deviation_us


@inlined
def _report_loss(state: Record, blink: Record) -> None:
    state.loss_pending = False
    if state.loss_end_us - state.loss_start_us <= MAX_BLINK_US:
        blink.start_us, blink.end_us = state.loss_start_us, state.loss_end_us
        state.blinks += 1
