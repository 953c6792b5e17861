"""The adaptive method, second step: trim each piece to the part in which gaze is still.

Trimming looks from an edge inwards only, so it never blurs across a saccade, and step data loses no sample.
Every limit is the larger of a floor, which suits clean data, and a multiple of the noise.
"""

import math

from gazerig.core.kernels import kernel
from gazerig.gaze.events.layout import GAP, SEAM, WRAP, Record, Rows

# Gaze is still once it has stayed slow for a while: longer after a saccade, to outlast the eye's wobble.
STILL_DEG_S = 12.0
STILL_SDS = 4.3
SETTLE_AFTER_US = 10_000
SETTLE_BEFORE_US = 4_000
# A fast move cancels this many slow ones, so that stray noise does not start the wait afresh.
FAST_MOVE_COST = 3.0
# Over the slow lag, a wobble shows through more noise. Heavy noise is near Gaussian, so fewer SDs will do.
WOBBLE_DEG_S = 22.0
NOISY_WOBBLE_SDS = 2.8
# An eyelid drags the measured gaze far more slowly than a saccade moves it.
LID_LAG_US = 20_000
LID_DEG_S = 10.0

# In noisy or sparse data speed misses the ends of a saccade, so points that lie off the level go too.
NOISY_DEG = 0.07
SPARSE_US = 10_000
LEVEL_US = 50_000
MIN_OFF_LEVEL_DEG = 0.35
OFF_LEVEL_SDS = 0.7
# A movement starts before it passes a limit and ends after. Noise hides more: a share of what showed.
HIDDEN_START_US = 2_600
HIDDEN_END_US = 3_600
HIDDEN_SHARE = 0.5

# For white noise these would be 0.46 and 0.8. Less is claimed, as the estimates are rough.
SDS_PER_BEND = 0.33
SDS_PER_MOVE = 0.75
# Moves alone cannot tell noise from a glide, so they may raise the estimate only this far.
MAX_MOVES_TO_BENDS = 3.0

FORWARDS, BACKWARDS = 1, -1


@kernel
def trim_pieces(ring: Rows, pieces: Rows, count: int) -> None:
    """Move each piece's `first` and `last` inwards. They cross if nothing is still."""
    for piece in pieces[:count]:
        piece.end_us = ring[piece.last & WRAP].t_us
        by_bends_deg, by_moves_deg = _own_noise_deg(ring, piece)
        noisy = max(piece.noise_deg, by_bends_deg / 2) > NOISY_DEG
        piece.noise_deg = max(
            piece.noise_deg, by_bends_deg, min(by_moves_deg, MAX_MOVES_TO_BENDS * by_bends_deg)
        )
        piece.slow_noise_deg = max(piece.slow_noise_deg, piece.noise_deg if noisy else by_bends_deg)
        for inwards in (FORWARDS, BACKWARDS):
            moving = _moving_points(ring, piece, inwards, noisy) if piece.first < piece.last else 0
            if inwards == FORWARDS:
                piece.first += moving
            else:
                piece.last -= moving


@kernel
def _own_noise_deg(ring: Rows, piece: Record) -> tuple[float, float]:
    """Two cautious estimates from the piece alone, for noise that has only just risen.

    Each takes the calmer of two places half a piece apart, so that no one saccade counts as noise.
    """
    lag = piece.lag
    half = (piece.last - piece.first - 2 * lag + 1) // 2
    bends, moves, count = 0.0, 0.0, 0
    while count * lag < half:
        index = piece.first + lag + count * lag
        bend, move = _squared_bend_and_move(ring, index, lag)
        later_bend, later_move = _squared_bend_and_move(ring, index + half, lag)
        bends += math.sqrt(min(bend, later_bend))
        moves += math.sqrt(min(move, later_move))
        count += 1
    return (SDS_PER_BEND * bends / count, SDS_PER_MOVE * moves / count) if count > 1 else (0.0, 0.0)


@kernel
def _squared_bend_and_move(ring: Rows, index: int, lag: int) -> tuple[float, float]:
    early, point, late = ring[(index - lag) & WRAP], ring[index & WRAP], ring[(index + lag) & WRAP]
    bend = (early.x - 2 * point.x + late.x) ** 2 + (early.y - 2 * point.y + late.y) ** 2
    return bend, (late.x - point.x) ** 2 + (late.y - point.y) ** 2


@kernel
def _moving_points(ring: Rows, piece: Record, inwards: int, noisy: bool) -> int:
    """How many points to trim from one edge of the piece."""
    at_start = inwards == FORWARDS
    edge, beyond = (piece.first, piece.opening) if at_start else (piece.last, piece.ending)
    size = piece.last - piece.first + 1
    period_s = piece.period_us / 1e6
    settle = math.ceil((SETTLE_AFTER_US if at_start else SETTLE_BEFORE_US) / piece.period_us)
    slow_noise_limit_deg = (NOISY_WOBBLE_SDS if noisy else STILL_SDS) * piece.slow_noise_deg

    limit_deg = max(STILL_DEG_S * piece.lag * period_s, STILL_SDS * piece.noise_deg)
    moving = _until_slow(ring, edge, inwards, size, piece.lag, settle, limit_deg)
    if at_start and piece.slow_lag > piece.lag:
        lag = piece.slow_lag
        limit_deg = max(WOBBLE_DEG_S * lag * period_s, slow_noise_limit_deg)
        moving += _until_slow(ring, edge + moving, inwards, size - moving, lag, settle, limit_deg)
    if beyond == GAP or (at_start and piece.after_gap):
        lag = math.ceil(LID_LAG_US / piece.period_us)
        limit_deg = max(LID_DEG_S * lag * period_s, slow_noise_limit_deg)
        moving += _until_slow(ring, edge + inwards * moving, inwards, size - moving, lag, lag, limit_deg)

    if beyond == SEAM:  # Nothing happened here, so only lasting movement counts.
        return moving if moving >= min(size, 2 * piece.window) else 0
    if size - moving > 1 and (noisy or piece.period_us > SPARSE_US):
        moving += _until_level(ring, piece, edge, inwards, moving)
    hidden = round((HIDDEN_END_US if at_start else HIDDEN_START_US) / piece.period_us) if moving else 0
    if noisy:
        hidden = min(int(HIDDEN_SHARE * moving), settle)
    return moving + min(hidden, (size - moving) // 4)


@kernel
def _until_slow(
    ring: Rows, edge: int, inwards: int, size: int, lag: int, settle: int, limit_deg: float
) -> int:
    """How many of `size` points from `edge` come before the small moves gain a lead of `settle`."""
    moves, move, moving, lead = size - lag, 0, 0, 0.0
    while move < moves and lead < settle:
        index = edge + inwards * move
        outer, inner = ring[index & WRAP], ring[(index + inwards * lag) & WRAP]
        lead += 1 if (inner.x - outer.x) ** 2 + (inner.y - outer.y) ** 2 <= limit_deg**2 else -FAST_MOVE_COST
        move += 1
        if lead <= 0:
            moving, lead = move, 0.0
    return size if 0 < moves == moving else moving


@kernel
def _until_level(ring: Rows, piece: Record, edge: int, inwards: int, trimmed: int) -> int:
    """How many more points lie off the level, on the side of the edge: the peak of their summed excess."""
    start = edge + inwards * trimmed
    reach = min(piece.last - piece.first - trimmed, math.ceil(LEVEL_US / piece.period_us))
    level_x, level_y = mean_place(ring, start + inwards * ((reach + 2) // 3), start + inwards * reach)
    edge_x, edge_y = mean_place(ring, edge, edge + inwards * min(piece.lag - 1, reach))
    out_x, out_y = edge_x - level_x, edge_y - level_y
    # Sparse samples must each be clearly off, where dense ones add up their evidence.
    sds = OFF_LEVEL_SDS * min(max(math.sqrt(piece.period_us / 1000), 1.0), 4.0)
    allowance = max(MIN_OFF_LEVEL_DEG, sds * piece.slow_noise_deg) * math.sqrt(out_x**2 + out_y**2)
    excess, most, off_level = 0.0, 0.0, 0
    for count in range(reach):
        point = ring[(start + inwards * count) & WRAP]
        excess += (point.x - level_x) * out_x + (point.y - level_y) * out_y - allowance
        if excess > most:
            most, off_level = excess, count + 1
    return off_level


@kernel
def mean_place(ring: Rows, one_end: int, other_end: int) -> tuple[float, float]:
    early, late = ring[min(one_end, other_end) & WRAP], ring[max(one_end, other_end) & WRAP]
    size = abs(other_end - one_end) + 1
    return (late.x_before + late.x - early.x_before) / size, (late.y_before + late.y - early.y_before) / size
