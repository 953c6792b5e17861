"""Reading measures for words or areas, in one pass over the fixations. docs/reference/measures.md defines each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import kernel
from gazerig.gaze.line_moves import Floats, Ints
from gazerig.gaze.words import NONE

_TIMES = ("first_fixation_ms", "gaze_ms", "go_past_ms", "second_pass_ms", "total_ms", "pupil_ms")
_COUNTS = ("fixation_count", "first_pass_fixations", "visits", "regressions_in", "regressions_out")
TOTALS = np.dtype(
    [(name, "f8") for name in (*_TIMES, "pupil_sum", "first_x_px")]
    + [(name, "i8") for name in (*_COUNTS, "first_pass_last")]
    + [("passed_over", "?"), ("first_pass_regression", "?")],
    align=True,
)


def add_up(
    units: Ints, duration_ms: Floats, x_px: Floats, pupil: Floats, spans: Ints, lines: Ints
) -> NDArray[Any]:
    """A row of `TOTALS` for each unit.

    Parameters
    ----------
    units : (fixations,)
        The row of the word or area that each fixation is on, or `NONE`. Rows are in reading order.
    spans : (trials, 2)
        The first and end fixation of each trial, which are in order of time.
    lines : (units,)
        A number for each unit's line, rising through all trials. A unit is passed over when a later one
        on its line is fixated first, or when it is first reached from any later one.
    """
    totals = np.zeros(len(lines), TOTALS)
    _add_up(totals, units, duration_ms, x_px, pupil, spans, lines)
    return totals


@kernel
def _add_up(
    totals: Any, units: Ints, duration_ms: Floats, x_px: Floats, pupil: Floats, spans: Ints, lines: Ints
) -> None:
    furthest_on_line = np.full(lines[-1] + 1 if len(lines) else 0, NONE)
    # Units whose go-past time is running. Each is earlier in the text than the one beneath it.
    waiting, began_ms = np.empty(len(lines), np.int64), np.empty(len(lines))
    for first, end in spans:
        current = last = NONE
        elapsed_ms, depth = 0.0, 0
        for index in range(first, end):
            unit, duration = units[index], duration_ms[index]
            starts_visit, current = unit != current, unit
            if unit == NONE:
                continue
            row = totals[unit]
            while depth and waiting[depth - 1] < unit:
                depth -= 1
                totals[waiting[depth]].go_past_ms = elapsed_ms - began_ms[depth]
            if unit < last:
                row.regressions_in += 1
                totals[last].regressions_out += 1
                totals[last].first_pass_regression |= totals[last].visits == 1
            if row.fixation_count == 0:
                row.first_fixation_ms, row.first_x_px = duration, x_px[index]
                row.passed_over = max(last, furthest_on_line[lines[unit]]) > unit
                waiting[depth], began_ms[depth] = unit, elapsed_ms
                depth += 1
            row.visits += starts_visit
            row.fixation_count += 1
            row.total_ms += duration
            if row.visits == 1:
                row.gaze_ms += duration
                row.first_pass_fixations += 1
                row.first_pass_last = index
            elif row.visits == 2:
                row.second_pass_ms += duration
            if not np.isnan(pupil[index]):
                row.pupil_sum += pupil[index] * duration
                row.pupil_ms += duration
            furthest_on_line[lines[unit]] = max(furthest_on_line[lines[unit]], unit)
            elapsed_ms, last = elapsed_ms + duration, unit
        for level in range(depth):
            totals[waiting[level]].go_past_ms = elapsed_ms - began_ms[level]
