"""The adaptive method, second half: trim each piece to where gaze is still, and join pieces that are alike.

Trimming looks from a piece's edge inwards only, so it never blurs across a saccade: on step data no sample
is lost. Every threshold is the larger of a floor, which suits clean data, and a multiple of the noise.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import kernel
from gazerig.gaze.events.cuts import CUT, CUTTING, GAP, NOISE_PROBES, PIECE, SEAM, cut_pieces
from gazerig.gaze.events.layout import ADD, CLOSE, RING_SIZE, SPLIT, WRAP, Record, Rows, record_type

# Gaze is still once it stays slow for a while: longer after a saccade, to outlast the eye's wobble.
STILL_DEG_S = 20.0
STILL_SDS = 4.5
SETTLE_AFTER_US = 10_000
SETTLE_BEFORE_US = 4_000
# An eyelid drags the measured gaze far more slowly than a saccade moves it.
LID_LAG_US = 20_000
LID_STILL_DEG_S = 10.0
# Where noise hides the speed, an edge is trimmed while it lies off the level of the piece.
LEVEL_US = 120_000
MIN_OFF_LEVEL_DEG = 0.25
OFF_LEVEL_SDS = 0.7

# A shorter piece starts no fixation. Next to a gap it takes more, as a lid can hold gaze off for a moment.
MIN_PIECE_US = 44_000
MIN_PIECE_AT_GAP_US = 75_000
# Pieces are joined across at most this long, if their means differ by less than this many standard errors.
MAX_JOIN_US = 120_000
JOIN_SES = 4.0
COMPARED_WINDOWS = 3
# Gaze that creeps this far from a fixation's centroid, as in pursuit, starts another.
MAX_DRIFT_DEG = 1.5

_JOINING = record_type(ints="size tail_first last last_us spans", floats="min_saccade_deg x_sum y_sum")


class Adaptive:
    """Marks fixations with thresholds that follow the noise."""

    def __init__(self, min_saccade_deg: float) -> None:
        self._cutting, self._joining = np.zeros(1, CUTTING), np.zeros(1, _JOINING)
        self._cutting["min_saccade_deg"] = self._joining["min_saccade_deg"] = min_saccade_deg
        self._probes = np.empty(NOISE_PROBES)
        self._pieces = np.empty(RING_SIZE, PIECE)

    def mark(self, ring: Rows, progress: Rows, run_stops: NDArray[np.int64], spans: Rows) -> int:
        count = cut_pieces(self._cutting, ring, progress, run_stops, self._probes, self._pieces)
        return _join_pieces(self._joining, ring, self._pieces, count, spans) if count else 0


@kernel
def _join_pieces(states: Rows, ring: Rows, pieces: Rows, count: int, spans: Rows) -> int:
    state = states[0]
    state.spans = 0
    for piece in pieces[:count]:
        first, last = _still_part(ring, piece)
        if first <= last:
            _take(state, ring, piece, first, last, spans)
        run_ends = piece.ending != CUT and piece.ending != SEAM
        if run_ends or ring[piece.last & WRAP].t_us - state.last_us > MAX_JOIN_US:
            _close(state, spans[state.spans], CLOSE)
    return state.spans


@kernel
def _take(state: Record, ring: Rows, piece: Record, first: int, last: int, spans: Rows) -> None:
    """Add still points to the fixation in progress, start another with them, or pass them over."""
    size = last - first + 1
    x, y = _mean(ring, first, last)
    start_us, end_us = ring[first & WRAP].t_us, ring[last & WRAP].t_us
    joins = state.size > 0 and start_us - state.last_us <= MAX_JOIN_US + piece.period_us
    seamless = piece.opening == SEAM and first == state.last + 1
    if joins and not seamless:
        joins = not _has_moved(state, ring, piece, first, last)
    if joins:
        drift = math.sqrt((x - state.x_sum / state.size) ** 2 + (y - state.y_sum / state.size) ** 2)
        joins = drift < MAX_DRIFT_DEG + JOIN_SES * piece.noise_deg * math.sqrt(1 / size + 1 / state.size)
    if not joins:
        at_gap = piece.opening == GAP or piece.ending == GAP
        if size < 2 or end_us - start_us + piece.period_us < (
            MIN_PIECE_AT_GAP_US if at_gap else MIN_PIECE_US
        ):
            return
        _close(state, spans[state.spans], SPLIT if seamless else CLOSE)
    if not joins or first - state.last > piece.window:
        state.tail_first = first
    span = spans[state.spans]
    span.verdict, span.first, span.last = ADD, first, last
    state.spans += 1
    state.size += size
    state.x_sum += size * x
    state.y_sum += size * y
    state.last, state.last_us = last, end_us


@kernel
def _close(state: Record, span: Record, verdict: int) -> None:
    if state.size:
        span.verdict = verdict
        state.spans += 1
        state.size = 0
        state.x_sum = state.y_sum = 0.0


@kernel
def _has_moved(state: Record, ring: Rows, piece: Record, first: int, last: int) -> bool:
    """Whether the end of the fixation in progress and the start of first..last lie a saccade apart."""
    reach = COMPARED_WINDOWS * piece.window
    tail_first, head_last = max(state.tail_first, state.last - reach + 1), min(last, first + reach - 1)
    tail_x, tail_y = _mean(ring, tail_first, state.last)
    head_x, head_y = _mean(ring, first, head_last)
    distance = math.sqrt((head_x - tail_x) ** 2 + (head_y - tail_y) ** 2)
    if distance < state.min_saccade_deg:
        return False

    # The scatter here and now, along the line of the supposed saccade, so that a burst of noise is none.
    along_x, along_y = (head_x - tail_x) / distance, (head_y - tail_y) / distance
    tail_squares, tail_steps = _scatter(ring, tail_first, state.last, along_x, along_y)
    head_squares, head_steps = _scatter(ring, first, head_last, along_x, along_y)
    tail_size, head_size = state.last - tail_first + 1, head_last - first + 1
    squares, steps = tail_squares + head_squares, tail_steps + head_steps
    variance = (squares + PRIOR_POINTS * piece.noise_deg**2) / (tail_size + head_size - 2 + PRIOR_POINTS)
    # Filtered noise averages out slowly. For AR(1) noise this many points are worth one independent point.
    redundancy = max(4 * squares / steps - 1, 1.0) if steps else 1.0
    share = min(redundancy / tail_size, MAX_SHARE) + min(redundancy / head_size, MAX_SHARE)
    return distance > JOIN_SES * math.sqrt(variance * share)


PRIOR_POINTS = 4
MAX_SHARE = 1.0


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
    return squares - total**2 / (last - first + 1), steps


@kernel
def _still_part(ring: Rows, piece: Record) -> tuple[int, int]:
    """The first and last point of the piece without its moving edges; first > last if nothing is left."""
    noise_deg = max(piece.noise_deg, _own_noise_deg(ring, piece))
    first, last = piece.first, piece.last
    first += _moving_points(ring, piece, first, last, piece.opening, SETTLE_AFTER_US, noise_deg)
    if first < last:
        last -= _moving_points(ring, piece, last, first, piece.ending, SETTLE_BEFORE_US, noise_deg)
    return first, last


@kernel
def _own_noise_deg(ring: Rows, piece: Record) -> float:
    """A cautious estimate from the piece alone, for noise that has only just risen.

    It uses the smaller of two bends of the path, which neither steady motion nor one jump makes large.
    """
    lag = piece.lag
    total, count, previous = 0.0, 0, math.inf
    for index in range(piece.first + lag, piece.last - lag + 1, 2 * lag):
        early, point, late = ring[(index - lag) & WRAP], ring[index & WRAP], ring[(index + lag) & WRAP]
        bend = (early.x - 2 * point.x + late.x) ** 2 + (early.y - 2 * point.y + late.y) ** 2
        if previous < math.inf:
            total += math.sqrt(min(bend, previous))
            count += 1
        previous = bend
    return OWN_NOISE_PER_BEND * total / count if count > 1 else 0.0


OWN_NOISE_PER_BEND = 0.35


@kernel
def _moving_points(
    ring: Rows, piece: Record, edge: int, far: int, beyond: int, settle_us: int, noise_deg: float
) -> int:
    """How many points to trim from `edge` towards `far`, given what lies beyond the edge."""
    inwards = 1 if far > edge else -1
    noise_limit_deg = STILL_SDS * noise_deg
    settle = math.ceil(settle_us / piece.period_us)
    limit_deg = max(STILL_DEG_S * piece.lag * piece.period_us / 1e6, noise_limit_deg)
    still = _first_slow(ring, edge, far, piece.lag, settle, limit_deg)
    if beyond == GAP and (far - still) * inwards > 0:
        lag = math.ceil(LID_LAG_US / piece.period_us)
        limit_deg = max(LID_STILL_DEG_S * lag * piece.period_us / 1e6, noise_limit_deg)
        still = _first_slow(ring, still, far, lag, lag, limit_deg)
    if beyond != SEAM and (far - still) * inwards > 0:
        still = _first_level(ring, piece, edge, still, far, noise_deg)
    if beyond == SEAM and (far - still) * inwards >= 0 and abs(still - edge) < settle + 2 * piece.window:
        return 0
    return abs(still - edge)


@kernel
def _first_slow(ring: Rows, edge: int, far: int, lag: int, settle: int, limit_deg: float) -> int:
    """The first point from `edge` at which `settle` moves in a row are small; one beyond `far` if none is."""
    inwards = 1 if far > edge else -1
    moves = abs(far - edge) - lag + 1
    slow = 0
    for move in range(moves):
        index = edge + inwards * move
        outer, inner = ring[index & WRAP], ring[(index + inwards * lag) & WRAP]
        slow = slow + 1 if (inner.x - outer.x) ** 2 + (inner.y - outer.y) ** 2 <= limit_deg**2 else 0
        if slow == settle or (slow and move == moves - 1):
            return index - inwards * (slow - 1)
    return far + inwards if moves > 0 else edge


@kernel
def _first_level(ring: Rows, piece: Record, edge: int, still: int, far: int, noise_deg: float) -> int:
    """The point from `still` on where the summed excess over the piece's level peaks (a CUSUM)."""
    inwards = 1 if far > still else -1
    reach = min(abs(far - still), math.ceil(LEVEL_US / piece.period_us))
    near, deep = still + inwards * ((reach + 2) // 3), still + inwards * reach
    level_x, level_y = _mean(ring, min(near, deep), max(near, deep))
    beside = edge + inwards * min(piece.lag - 1, abs(far - edge))
    edge_x, edge_y = _mean(ring, min(edge, beside), max(edge, beside))
    out_x, out_y = edge_x - level_x, edge_y - level_y
    length = math.sqrt(out_x**2 + out_y**2)
    # Sparse samples must each be clearly off, where dense ones add up their evidence.
    sds = OFF_LEVEL_SDS * min(max(math.sqrt(piece.period_us / 1000), 1.0), 4.0)
    allowance = max(MIN_OFF_LEVEL_DEG, sds * noise_deg) * length
    excess, most, trimmed = 0.0, 0.0, 0
    for count in range(reach):
        point = ring[(still + inwards * count) & WRAP]
        excess += (point.x - level_x) * out_x + (point.y - level_y) * out_y - allowance
        if excess > most:
            most, trimmed = excess, count + 1
        elif excess < most - 8 * allowance:
            break
    return still + inwards * trimmed


@kernel
def _mean(ring: Rows, first: int, last: int) -> tuple[float, float]:
    early, late = ring[first & WRAP], ring[last & WRAP]
    size = last - first + 1
    return (late.x_before + late.x - early.x_before) / size, (late.y_before + late.y - early.y_before) / size
