"""The adaptive method, first step: measure the noise, and cut runs into pieces wherever gaze may have moved.

The *step* at a place is the distance between the mean of a window before it and the mean of one after it.
Each clear peak of the step is a cut. A false cut does little harm: `adaptive` joins pieces that are alike.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.gaze.events.layout import BORDER, CUT, GAP, RING_SIZE, SEAM, WRAP, Record, Rows, record_type

# Noise is the median of a few probes, spread over the last second or so. A stretch's first points wait for
# enough later ones, so that they are judged as well as the rest.
NOISE_PROBES = 31
PROBE_ROOM = 32  # whole vectors
PERIOD_PROBES = 5
_LARGEST = 2**63 - 1
NOISE_MEMORY_US = 1_500_000
NOISE_RENEWAL_US = 200_000
MIN_RENEWAL_POINTS = 24
WARM_UP_US = 400_000
WARM_UP_POINTS = 20
# The median distance between two samples of round Gaussian noise, in SDs of one axis.
MEDIAN_DISTANCE_SD = 2 * math.sqrt(math.log(2))
# Noise is measured between points this far apart in time, or neighbours. Filtered noise grows with the lag.
LAG_US = 4_000
SLOW_LAG_US = 10_000
FILTERED_RATIO = 1.3

# The window grows with the noise until the step's SD is this small, but stays shorter than a fixation.
WANTED_STEP_SD_DEG = 0.05
MIN_WINDOW_US = 24_000.0
MAX_WINDOW_US = 66_000.0
# A peak counts if it rises this far above the valley before it. A saccade shows nearly all of its size
# within one window, where the eye's slow wander does not.
RISE_SDS = 2.5
RISE_PER_MIN_SACCADE = 0.85

# Without a cut, a piece is handed on at this length, which bounds latency and memory. It is longer after
# a gap, to hold all of a blink's slow tail. The margin keeps the seam clear of the next saccade's start.
PIECE_US = 180_000
PIECE_AFTER_GAP_US = 300_000
SEAM_MARGIN_US = 30_000
# For this long after a gap, the eye may still be opening.
LID_US = 150_000

# `peak_at` is 0 while the step has not risen to a peak.
CUTTING = record_type(
    ints="cursor run_first first opening peak_at warm renew_at window lag slow_lag pieces",
    floats="min_saccade_deg period_us noise_deg slow_noise_deg rise_deg valley peak",
)


@kernel
def cut_pieces(
    states: Rows,
    ring: Rows,
    progresses: Rows,
    run_stops: NDArray[np.int64],
    probes: NDArray[np.int64],
    pieces: Rows,
) -> int:
    """Cut as far as the points allow. Returns the number of pieces written."""
    state, progress = states[0], progresses[0]
    state.pieces = 0
    for run in range(progress.ended_runs + 1):
        ended = run < progress.ended_runs
        stop = run_stops[run] if ended else progress.points
        while state.cursor < stop:
            if state.cursor == state.renew_at:
                horizon = _noise_horizon(state, ring, stop)
                if horizon >= stop and not ended:
                    break
                _renew_noise(state, ring, min(horizon, stop - 1), probes)
            limit = min(state.renew_at, stop if ended else stop - state.window)
            if limit <= state.cursor:
                break
            _scan(state, ring, limit, stop, pieces)
        if ended:
            if state.peak_at:
                _hand_on(state, pieces[state.pieces], state.peak_at, CUT)
            _hand_on(state, pieces[state.pieces], stop, BORDER if progress.flushed else GAP)
            state.run_first = stop
            state.valley, state.peak_at = 0.0, 0
    return state.pieces


@kernel
def _noise_horizon(state: Record, ring: Rows, stop: int) -> int:
    """The last point that the next estimate should see; `stop` or more if it has yet to come."""
    warming_up = state.cursor < RING_SIZE // 4  # Later, ring[0] is no longer the first point.
    while (
        warming_up
        and state.warm < stop
        and (state.warm < WARM_UP_POINTS or ring[state.warm & WRAP].t_us - ring[0].t_us < WARM_UP_US)
    ):
        state.warm += 1
    return max(state.warm, state.cursor + state.window)


@kernel
def _renew_noise(state: Record, ring: Rows, last: int, probes: NDArray[np.int64]) -> None:
    """Measure period and noise on the points up to `last`, and choose the window to suit."""
    memory = max(int(NOISE_MEMORY_US / state.period_us), 2 * NOISE_PROBES) if state.period_us else last
    first = max(last - memory, 0)
    state.period_us = _typical_period_us(ring, first, last, probes)
    state.lag = max(round(LAG_US / state.period_us), 1)
    state.noise_deg = _typical_distance(ring, first, last, state.lag, probes) / MEDIAN_DISTANCE_SD
    state.slow_lag, state.slow_noise_deg = max(round(SLOW_LAG_US / state.period_us), 1), state.noise_deg
    redundancy = 1
    if state.slow_lag > state.lag:
        slow_noise_deg = _typical_distance(ring, first, last, state.slow_lag, probes) / MEDIAN_DISTANCE_SD
        state.slow_noise_deg = max(slow_noise_deg, state.noise_deg)
        if slow_noise_deg > FILTERED_RATIO * state.noise_deg:
            redundancy = state.slow_lag

    variance = redundancy * state.slow_noise_deg**2
    wanted_us = 2 * variance / WANTED_STEP_SD_DEG**2 * state.period_us
    window_us = min(max(wanted_us, MIN_WINDOW_US), MAX_WINDOW_US)
    state.window = max(int(window_us / state.period_us + 0.75), 1)
    step_sd_deg = math.sqrt(2 * variance / state.window)
    state.rise_deg = max(RISE_SDS * step_sd_deg, RISE_PER_MIN_SACCADE * state.min_saccade_deg)
    # An estimate from few points is renewed soon.
    renewal = max(int(NOISE_RENEWAL_US / state.period_us), MIN_RENEWAL_POINTS)
    state.renew_at = state.cursor + min(renewal, last + 1)


@kernel
def _typical_period_us(ring: Rows, first: int, last: int, probes: NDArray[np.int64]) -> float:
    """The median of a few short means, which neither gaps nor samples stamped in bursts mislead."""
    count = min(last - first, PERIOD_PROBES)
    if not count:
        return MIN_WINDOW_US
    stride = (last - first) // count
    length = min(stride, 8)
    for probe in range(count):
        index = first + probe * stride
        probes[probe] = ring[(index + length) & WRAP].t_us - ring[index & WRAP].t_us
    return _median(probes, count, PERIOD_PROBES) / length


@kernel
def _typical_distance(ring: Rows, first: int, last: int, lag: int, probes: NDArray[np.int64]) -> float:
    """The median distance between points that are `lag` apart."""
    places = last - first - lag + 1
    count = min(places, NOISE_PROBES)
    if count < 1:
        return 0.0
    stride = places / count
    for probe in range(count):
        index = first + int(probe * stride)
        early, late = ring[index & WRAP], ring[(index + lag) & WRAP]
        # The bits of floats that are not negative sort as the floats do.
        probes[probe] = np.float64((late.x - early.x) ** 2 + (late.y - early.y) ** 2).view(np.int64)
    return math.sqrt(np.int64(_median(probes, count, PROBE_ROOM)).view(np.float64))


@inlined
def _median(values: NDArray[np.int64], count: int, room: int) -> int:
    """The lower median of the first `count`. Counting ranks in a constant `room` is vectorised, and beats sorting."""
    for spare in range(count, room):
        values[spare] = _LARGEST
    median = 0
    for candidate in range(room):
        below = 0
        for other in range(room):
            below += values[other] < values[candidate]
        median = max(median, values[candidate] if 2 * below < count else 0)
    return median


@kernel
def _scan(state: Record, ring: Rows, limit: int, stop: int, pieces: Rows) -> None:
    """Look for cuts just before each point from the cursor up to `limit`."""
    full, run_first, rise_deg = state.window, state.run_first, state.rise_deg
    margin, per_window = full + math.ceil(SEAM_MARGIN_US / state.period_us), 1 / full
    valley, peak, peak_at, due_us = state.valley, state.peak, state.peak_at, _seam_due_us(state, ring)
    for index in range(max(state.cursor, run_first + 1), limit):
        if run_first + full <= index <= stop - full:
            step = _summed_step(ring, index, full) * per_window
        else:  # near the end of a run, scaled to the same noise
            window = min(index - run_first, stop - index)
            step = _summed_step(ring, index, window) * per_window * math.sqrt(full / window)

        if not peak_at:
            valley = min(valley, step)
            if step > valley + rise_deg:
                peak, peak_at = step, index
        elif step > peak and step > valley + rise_deg:
            peak, peak_at = step, index
        elif step < peak - rise_deg or index - peak_at >= full:
            _hand_on(state, pieces[state.pieces], peak_at, CUT)
            valley, peak_at, due_us = step, 0, _seam_due_us(state, ring)

        seam = index - margin
        if ring[seam & WRAP].t_us >= due_us and seam > state.first + 1 and not 0 < peak_at <= seam:
            _hand_on(state, pieces[state.pieces], seam, SEAM)
            due_us = _seam_due_us(state, ring)
    state.cursor, state.valley, state.peak, state.peak_at = limit, valley, peak, peak_at


@inlined
def _summed_step(ring: Rows, index: int, window: int) -> float:
    early, here, late = ring[(index - window) & WRAP], ring[index & WRAP], ring[(index + window - 1) & WRAP]
    across = late.x_before + late.x - 2 * here.x_before + early.x_before
    down = late.y_before + late.y - 2 * here.y_before + early.y_before
    return math.sqrt(across**2 + down**2)


@kernel
def _seam_due_us(state: Record, ring: Rows) -> int:
    return ring[state.first & WRAP].t_us + (PIECE_AFTER_GAP_US if state.opening == GAP else PIECE_US)


@kernel
def _hand_on(state: Record, piece: Record, stop: int, ending: int) -> None:
    """End the piece in progress."""
    piece.first, piece.last, piece.opening, piece.ending = state.first, stop - 1, state.opening, ending
    piece.period_us, piece.window = state.period_us, state.window
    piece.lag, piece.noise_deg = state.lag, state.noise_deg
    piece.slow_lag, piece.slow_noise_deg = state.slow_lag, state.slow_noise_deg
    piece.after_gap = state.run_first > 0 and (state.first - state.run_first) * state.period_us < LID_US
    state.first, state.opening = stop, ending
    state.pieces += 1
