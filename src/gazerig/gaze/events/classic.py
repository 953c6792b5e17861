"""I-VT and I-DT, after Salvucci and Goldberg (2000), as streams. A long gap ends a fixation in both."""

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import kernel
from gazerig.gaze.events.layout import ADD, CLOSE, WRAP, Record, Rows, record_type

_IVT = record_type(ints="cursor run_first spans", floats="velocity_deg_s", flags="fixating")
_IDT = record_type(
    ints="first cursor min_duration_us spans", floats="dispersion_deg left right top bottom", flags="fixating"
)


class VelocityThreshold:
    """I-VT: two successive points belong to a fixation if the speed between them is under the threshold."""

    def __init__(self, velocity_deg_s: float) -> None:
        self._state = np.zeros(1, _IVT)
        self._state["velocity_deg_s"] = velocity_deg_s

    def mark(self, ring: Rows, progress: Rows, run_stops: NDArray[np.int64], spans: Rows) -> int:
        return _mark_slow(self._state, ring, progress, run_stops, spans)


class DispersionThreshold:
    """I-DT: a window of the least duration grows for as long as its width plus height stays small."""

    def __init__(self, dispersion_deg: float, min_duration_us: int) -> None:
        self._state = np.zeros(1, _IDT)
        self._state["dispersion_deg"], self._state["min_duration_us"] = dispersion_deg, min_duration_us

    def mark(self, ring: Rows, progress: Rows, run_stops: NDArray[np.int64], spans: Rows) -> int:
        return _mark_compact(self._state, ring, progress, run_stops, spans)


@kernel
def _mark_slow(states: Rows, ring: Rows, progresses: Rows, run_stops: NDArray[np.int64], spans: Rows) -> int:
    state, progress = states[0], progresses[0]
    state.spans = 0
    for run in range(progress.ended_runs + 1):
        ended = run < progress.ended_runs
        stop = run_stops[run] if ended else progress.points
        for index in range(max(state.cursor, state.run_first + 1), stop):
            before, point = ring[(index - 1) & WRAP], ring[index & WRAP]
            limit_deg = state.velocity_deg_s * (point.t_us - before.t_us) / 1e6
            if (point.x - before.x) ** 2 + (point.y - before.y) ** 2 < limit_deg**2:
                _add(state, spans[state.spans], index if state.fixating else index - 1, index)
            else:
                _close(state, spans[state.spans])
        state.cursor = stop
        if ended:
            _close(state, spans[state.spans])
            state.run_first = stop
    return state.spans


@kernel
def _mark_compact(
    states: Rows, ring: Rows, progresses: Rows, run_stops: NDArray[np.int64], spans: Rows
) -> int:
    state, progress = states[0], progresses[0]
    state.spans = 0
    for run in range(progress.ended_runs + 1):
        ended = run < progress.ended_runs
        stop = run_stops[run] if ended else progress.points
        for index in range(state.cursor, stop):
            point = ring[index & WRAP]
            if index == state.first or not _widen(state, point):
                # The window starts again: here after a fixation, or else at the earliest point that fits.
                earliest = index if state.fixating else state.first
                _close(state, spans[state.spans])
                state.left = state.right = point.x
                state.top = state.bottom = point.y
                state.first = index
                while state.first > earliest and _widen(state, ring[(state.first - 1) & WRAP]):
                    state.first -= 1
            if state.fixating:
                _add(state, spans[state.spans], index, index)
            elif point.t_us - ring[state.first & WRAP].t_us >= state.min_duration_us:
                _add(state, spans[state.spans], state.first, index)
        state.cursor = stop
        if ended:
            _close(state, spans[state.spans])
            state.first = stop
    return state.spans


@kernel
def _widen(state: Record, point: Record) -> bool:
    """Take the point into the window's bounds, unless it would spread them too far."""
    left, right = min(state.left, point.x), max(state.right, point.x)
    top, bottom = min(state.top, point.y), max(state.bottom, point.y)
    if (right - left) + (bottom - top) > state.dispersion_deg:
        return False
    state.left, state.right, state.top, state.bottom = left, right, top, bottom
    return True


@kernel
def _add(state: Record, span: Record, first: int, last: int) -> None:
    span.verdict, span.first, span.last = ADD, first, last
    state.spans += 1
    state.fixating = True


@kernel
def _close(state: Record, span: Record) -> None:
    if state.fixating:
        span.verdict = CLOSE
        state.spans += 1
        state.fixating = False
