"""From spans of fixating points to fixations, and to the saccades between them."""

import math

from gazerig.core.kernels import kernel
from gazerig.gaze.events.layout import ADD, SPLIT, WRAP, Record, Rows, record_type

# Fixations further apart than this have more than a saccade between them.
MAX_SACCADE_US = 250_000
# Peak velocity is measured over at least this long, or noise would set it at high sampling rates.
VELOCITY_WINDOW_US = 5_000
# A saccade goes from the mean of this much of one fixation to the mean of this much of the next.
END_POINT_US = 20_000
RADIANS_PER_DEG = 2 * math.tan(math.radians(0.5))

ASSEMBLING = record_type(
    ints="min_duration_us size pupils start_us end_us last "
    "previous_start_us previous_last previous_end_us fixations saccades",
    floats="x_sum y_sum pupil_sum",
    flags="has_previous has_saccade",
)


@kernel
def assemble_events(
    states: Rows,
    views: Rows,
    ring: Rows,
    spans: Rows,
    count: int,
    held_saccade: Rows,
    fixations: Rows,
    saccades: Rows,
) -> tuple[int, int]:
    """Follow `count` spans. Returns the numbers of fixations and of saccades written.

    A saccade is measured while its points are in the ring, and held until it is known to end in a fixation.
    """
    state, view = states[0], views[0]
    state.fixations = state.saccades = 0
    for span in spans[:count]:
        if span.verdict == ADD:
            if not state.size:
                state.start_us = ring[span.first & WRAP].t_us
                state.has_saccade = _follows_saccade(state, ring, span.first)
                if state.has_saccade:
                    _measure_saccade(state, view, ring, span, held_saccade[0])
            for index in range(span.first, span.last + 1):
                _add_point(state, ring[index & WRAP])
            state.last = span.last
        elif state.size:
            if state.end_us - state.start_us >= state.min_duration_us:
                _write_fixation(state, view, fixations[state.fixations])
                if state.has_saccade:
                    saccades[state.saccades] = held_saccade[0]
                    state.saccades += 1
                state.previous_last, state.previous_end_us = state.last, state.end_us
                state.previous_start_us = state.start_us
                state.has_previous = span.verdict != SPLIT
            state.size = state.pupils = 0
            state.x_sum = state.y_sum = state.pupil_sum = 0.0
    return state.fixations, state.saccades


@kernel
def _add_point(state: Record, point: Record) -> None:
    state.size += 1
    state.end_us = point.t_us
    state.x_sum += point.x
    state.y_sum += point.y
    if not math.isnan(point.pupil):
        state.pupils += 1
        state.pupil_sum += point.pupil


@kernel
def _write_fixation(state: Record, view: Record, fixation: Record) -> None:
    fixation.start_us, fixation.end_us = state.start_us, state.end_us
    fixation.x_px, fixation.y_px = _pixels(view, state.x_sum / state.size, state.y_sum / state.size)
    fixation.pupil = state.pupil_sum / state.pupils if state.pupils else math.nan
    state.fixations += 1


@kernel
def _follows_saccade(state: Record, ring: Rows, first: int) -> bool:
    landing = ring[first & WRAP]
    return (
        state.has_previous
        and landing.t_us - state.previous_end_us <= MAX_SACCADE_US
        and landing.run == ring[state.previous_last & WRAP].run
    )


@kernel
def _measure_saccade(state: Record, view: Record, ring: Rows, span: Record, saccade: Record) -> None:
    """The saccade from the previous fixation to the one that `span` opens."""
    first, last = state.previous_last, span.first
    launch, landing = ring[first & WRAP], ring[last & WRAP]
    saccade.start_us, saccade.end_us = launch.t_us, landing.t_us
    start_x, start_y = _end_point(ring, first, state.previous_start_us)
    end_x, end_y = _end_point(ring, last, ring[span.last & WRAP].t_us)
    saccade.start_x_px, saccade.start_y_px = _pixels(view, start_x, start_y)
    saccade.end_x_px, saccade.end_y_px = _pixels(view, end_x, end_y)
    saccade.amplitude_deg = angle_deg(start_x, start_y, end_x, end_y)

    lag = min(math.ceil(VELOCITY_WINDOW_US * (last - first) / (landing.t_us - launch.t_us)), last - first)
    fastest, peak = first, 0.0
    for index in range(first, last - lag + 1):
        early, late = ring[index & WRAP], ring[(index + lag) & WRAP]
        squared_speed = ((late.x - early.x) ** 2 + (late.y - early.y) ** 2) / (late.t_us - early.t_us) ** 2
        if squared_speed > peak:
            fastest, peak = index, squared_speed
    early, late = ring[fastest & WRAP], ring[(fastest + lag) & WRAP]
    saccade.peak_velocity_deg_s = 1e6 * angle_deg(early.x, early.y, late.x, late.y) / (late.t_us - early.t_us)


@kernel
def _end_point(ring: Rows, edge: int, far_us: int) -> tuple[float, float]:
    """The mean of the points from a fixation's edge inwards, no further than the one at `far_us`."""
    edge_us = ring[edge & WRAP].t_us
    inwards = 1 if far_us > edge_us else -1
    x_sum, y_sum, size = 0.0, 0.0, 0
    while True:
        point = ring[(edge + inwards * size) & WRAP]
        x_sum, y_sum, size = x_sum + point.x, y_sum + point.y, size + 1
        if point.t_us == far_us or abs(point.t_us - edge_us) >= END_POINT_US:
            return x_sum / size, y_sum / size


@kernel
def _pixels(view: Record, x: float, y: float) -> tuple[float, float]:
    return view.centre_x_px + x * view.px_per_deg_x, view.centre_y_px + y * view.px_per_deg_y


@kernel
def angle_deg(x: float, y: float, other_x: float, other_y: float) -> float:
    """The true angle between two points, for an eye in front of the screen's centre."""
    ax, ay = x * RADIANS_PER_DEG, y * RADIANS_PER_DEG
    bx, by = other_x * RADIANS_PER_DEG, other_y * RADIANS_PER_DEG
    cross = math.sqrt((ay - by) ** 2 + (bx - ax) ** 2 + (ax * by - ay * bx) ** 2)
    return math.degrees(math.atan2(cross, ax * bx + ay * by + 1))
