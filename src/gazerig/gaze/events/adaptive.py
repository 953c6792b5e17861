"""The adaptive method: cut (`cuts`), trim (`edges`), and here join the pieces that no saccade parts."""

import math

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import kernel
from gazerig.gaze.events.cuts import CUTTING, PROBE_ROOM, cut_pieces
from gazerig.gaze.events.edges import mean_place, trim_pieces
from gazerig.gaze.events.layout import (
    ADD,
    BORDER,
    CLOSE,
    GAP,
    PIECE,
    RING_SIZE,
    SEAM,
    SPLIT,
    WRAP,
    Record,
    Rows,
    record_type,
)

# A shorter piece starts no fixation. Next to a gap it takes more, as a lid can hold gaze off for a moment.
MIN_PIECE_US = 52_000
MIN_PIECE_AT_GAP_US = 70_000
# Nor does a piece that glides along: a filtered saccade, the tail of a blink, or pursuit.
GLIDE_DEG_S = 10.0
GLIDE_SDS = 3.0
# Pieces are joined across at most this long, if their means differ by less than this many standard errors.
MAX_JOIN_US = 120_000
JOIN_SES = 4.5
COMPARED_WINDOWS = 4
# In the local scatter, the noise of the last second counts as much as this many points.
PRIOR_POINTS = 4
# Gaze that creeps this far from a fixation's centroid, as in pursuit, starts another.
MAX_DRIFT_DEG = 1.5

# The tail is the latest unbroken part of the fixation in progress. A stub is a piece that was too short to
# start a fixation, but may prove to be the start of the next piece.
_JOINING = record_type(
    ints="size tail_first last last_us stub_first stub_last spans",
    floats="min_saccade_deg x_sum y_sum",
    flags="has_stub",
)


class Adaptive:
    """Marks fixations with thresholds that follow the noise."""

    def __init__(self, min_saccade_deg: float) -> None:
        self._cutting, self._joining = np.zeros(1, CUTTING), np.zeros(1, _JOINING)
        self._cutting["min_saccade_deg"] = self._joining["min_saccade_deg"] = min_saccade_deg
        self._probes = np.empty(PROBE_ROOM, np.int64)
        self._pieces = np.empty(RING_SIZE, PIECE)

    def mark(self, ring: Rows, progress: Rows, run_stops: NDArray[np.int64], spans: Rows) -> int:
        count = cut_pieces(self._cutting, ring, progress, run_stops, self._probes, self._pieces)
        if not count:
            return 0
        trim_pieces(ring, self._pieces, count)
        return _join_pieces(self._joining, ring, self._pieces, count, spans)


@kernel
def _join_pieces(states: Rows, ring: Rows, pieces: Rows, count: int, spans: Rows) -> int:
    state = states[0]
    state.spans = 0
    for piece in pieces[:count]:
        if piece.first <= piece.last:
            seamless = piece.opening == SEAM and piece.first == state.last + 1
            if _continues(state, ring, piece, seamless):
                _add(state, ring, piece, spans[state.spans])
            elif _can_start(state, ring, piece):
                _close(state, spans[state.spans], SPLIT if seamless else CLOSE)
                _add(state, ring, piece, spans[state.spans])
            else:
                state.has_stub, state.stub_first, state.stub_last = True, piece.first, piece.last
        run_ends = piece.ending == GAP or piece.ending == BORDER
        if run_ends or piece.end_us - state.last_us > MAX_JOIN_US:
            _close(state, spans[state.spans], CLOSE)
        if run_ends:
            state.has_stub = False
    return state.spans


@kernel
def _continues(state: Record, ring: Rows, piece: Record, seamless: bool) -> bool:
    """Whether the piece belongs to the fixation in progress."""
    if not state.size or ring[piece.first & WRAP].t_us - state.last_us > MAX_JOIN_US + piece.period_us:
        return False
    if not seamless and _has_moved(state, ring, state.tail_first, state.last, piece):
        return False
    x, y = mean_place(ring, piece.first, piece.last)
    drift = math.sqrt((x - state.x_sum / state.size) ** 2 + (y - state.y_sum / state.size) ** 2)
    error = piece.slow_noise_deg * math.sqrt(1 / (piece.last - piece.first + 1) + 1 / state.size)
    return drift <= MAX_DRIFT_DEG + JOIN_SES * error


@kernel
def _can_start(state: Record, ring: Rows, piece: Record) -> bool:
    """Whether the piece, with a stub that matches it, is long and steady enough to start a fixation."""
    follows_stub = state.has_stub and piece.first - state.stub_last <= piece.window
    if follows_stub and not _has_moved(state, ring, state.stub_first, state.stub_last, piece):
        piece.first = state.stub_first
    duration_us = ring[piece.last & WRAP].t_us - ring[piece.first & WRAP].t_us + piece.period_us
    at_gap = piece.after_gap or piece.ending == GAP
    if piece.first == piece.last or duration_us < (MIN_PIECE_AT_GAP_US if at_gap else MIN_PIECE_US):
        return False
    middle = (piece.first + piece.last) // 2
    early_x, early_y = mean_place(ring, piece.first, middle)
    late_x, late_y = mean_place(ring, middle + 1, piece.last)
    glide_deg = math.sqrt((late_x - early_x) ** 2 + (late_y - early_y) ** 2)
    return glide_deg <= max(GLIDE_DEG_S * duration_us / 2e6, GLIDE_SDS * piece.slow_noise_deg)


@kernel
def _add(state: Record, ring: Rows, piece: Record, span: Record) -> None:
    span.verdict, span.first, span.last = ADD, piece.first, piece.last
    state.spans += 1
    if not state.size or piece.first - state.last > piece.window:
        state.tail_first = piece.first
    size = piece.last - piece.first + 1
    x, y = mean_place(ring, piece.first, piece.last)
    state.size += size
    state.x_sum += size * x
    state.y_sum += size * y
    state.last, state.last_us = piece.last, ring[piece.last & WRAP].t_us
    state.has_stub = False


@kernel
def _close(state: Record, span: Record, verdict: int) -> None:
    if state.size:
        span.verdict = verdict
        state.spans += 1
        state.size = 0
        state.x_sum = state.y_sum = 0.0


@kernel
def _has_moved(state: Record, ring: Rows, tail_first: int, tail_last: int, piece: Record) -> bool:
    """Whether the end of tail_first..tail_last and the head of the piece lie a saccade apart."""
    reach = COMPARED_WINDOWS * piece.window
    tail_first, head_last = max(tail_first, tail_last - reach + 1), min(piece.last, piece.first + reach - 1)
    tail_x, tail_y = mean_place(ring, tail_first, tail_last)
    head_x, head_y = mean_place(ring, piece.first, head_last)
    distance = math.sqrt((head_x - tail_x) ** 2 + (head_y - tail_y) ** 2)
    if distance < state.min_saccade_deg:
        return False

    # The scatter here and now, along the line of the supposed saccade, so that a burst of noise is none.
    along_x, along_y = (head_x - tail_x) / distance, (head_y - tail_y) / distance
    tail_squares, tail_steps = _scatter(ring, tail_first, tail_last, along_x, along_y)
    head_squares, head_steps = _scatter(ring, piece.first, head_last, along_x, along_y)
    tail_size, head_size = tail_last - tail_first + 1, head_last - piece.first + 1
    squares, steps = tail_squares + head_squares, tail_steps + head_steps
    variance = (squares + PRIOR_POINTS * piece.slow_noise_deg**2) / (tail_size + head_size - 2 + PRIOR_POINTS)
    # Filtered noise averages out slowly. For AR(1) noise this many points are worth one independent point.
    redundancy = max(4 * squares / steps - 1, 1.0) if steps else 1.0
    share = min(redundancy / tail_size, 1.0) + min(redundancy / head_size, 1.0)
    return distance > JOIN_SES * math.sqrt(variance * share)


@kernel
def _scatter(ring: Rows, first: int, last: int, along_x: float, along_y: float) -> tuple[float, float]:
    """Along one direction, the sums of squared deviations from the mean and of squared steps."""
    origin = ring[first & WRAP].x * along_x + ring[first & WRAP].y * along_y
    total = squares = steps = previous = 0.0
    for index in range(first + 1, last + 1):
        value = ring[index & WRAP].x * along_x + ring[index & WRAP].y * along_y - origin
        total += value
        squares += value**2
        steps += (value - previous) ** 2
        previous = value
    return max(squares - total**2 / (last - first + 1), 0.0), steps
