"""The cancellable programme (M1) and the eye (M2, the saccade and its landing)."""

import math
from typing import Any

from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.simulator.eye.movements import SaccadeTiming
from gazerig.simulator.reader.random_draws import gamma, normal, uniform
from gazerig.simulator.reader.word_control.state import (
    AWAITING_EYE,
    CHECKING,
    COMMITTED,
    FARTHEST_LETTERS,
    FLYING,
    NEVER,
    NONE,
    SEEING,
    STALL_MS,
    assumed_eye_px,
    centre_px,
    is_looking_again,
    is_on,
    wrap_up_ms,
)

_SHORT_WORD_LETTERS = 4
_VERTICAL_SD_LINES = 0.1
_NUDGE_LINES, _NUDGE_LETTERS, _MOST_NUDGES = 0.3, 1.0, 5
_JUMP_SD_LETTERS = 3.0
_UNDERSWEEP_LOGIT, _UNDERSWEEP_LOGIT_PER_LETTER = -2.7, 0.69
_UNDERSWEEP_MS, _UNDERSWEEP_SHAPE, _SHORTEST_FIXATION_MS = 135.0, 11.4, 50.0
_CORRECTION_AIM_LETTERS = 2.5


@kernel
def start_programme(reader: Any, target: int, mean_ms: float, style: Any) -> None:
    """Start M1. It cancels a running one, which is how words come to be skipped."""
    duration_ms = gamma(mean_ms, style.gamma_shape, reader)
    if reader.programme_due_ms < NEVER:
        duration_ms -= min(reader.now_ms - reader.programme_start_ms, style.reusable_share * duration_ms)
    reader.programmed = target
    reader.programme_start_ms, reader.programme_due_ms = reader.now_ms, reader.now_ms + duration_ms


@kernel
def move_on(reader: Any, step: Any, token: Any, ahead: Any, token_ahead: Any, style: Any) -> None:
    if ahead.is_look_back and reader.programme_due_ms < NEVER:
        # The eye first gets to the word that sends it back.
        reader.queued = reader.attended + 1
        return
    if reader.now_ms < 0 and reader.programmed == reader.attended + 1 and reader.programme_due_ms < NEVER:
        return  # The opening saccade is already bound there.
    share = style.sweep_programming_share if token_ahead.row > token.row else 1.0
    start_programme(reader, reader.attended + 1, share * style.programming_ms, style)
    reader.programme_due_ms += wrap_up_ms(step, token, style)


@inlined
def look_again(reader: Any, token: Any, style: Any) -> None:
    """A tracker's error can keep a window off the word that is looked at. The reader learns to make up for it."""
    if token.row == reader.row and is_on(reader, token):
        reader.aim_down_lines = _nudged(reader.aim_down_lines, _NUDGE_LINES * token.below_window)
        reader.aim_on_letters = _nudged(reader.aim_on_letters, _NUDGE_LETTERS * token.beyond_window)
    reader.futile_looks += 1
    start_programme(reader, reader.attended, style.programming_ms, style)


@inlined
def _nudged(aim: float, step: float) -> float:
    return aim + step if abs(aim + step) <= _MOST_NUDGES * abs(step) else aim


@kernel
def end_stall(reader: Any, token: Any, style: Any) -> None:
    reader.eye_due_ms = NEVER
    if reader.programme_due_ms == NEVER and (reader.stage == AWAITING_EYE or not is_on(reader, token)):
        start_programme(reader, reader.attended, style.programming_ms, style)
    elif reader.programme_due_ms == NEVER and reader.stage == CHECKING and token.hidden:
        look_again(reader, token, style)
    elif reader.programme_due_ms == NEVER and reader.stage == CHECKING and style.refixation_reach:
        start_programme(
            reader, reader.attended, style.programming_ms, style
        )  # A hard word gets another look.
    else:
        reader.eye_due_ms = reader.now_ms + STALL_MS


@kernel
def commit(reader: Any, aim: Any, token: Any, style: Any) -> None:
    """M1 ends: the landing place is settled, and nothing can cancel the saccade."""
    aim_px = centre_px(token) - token.aim_short_px
    eye_px, width_px = assumed_eye_px(reader, token), token.end_px - token.start_px
    is_refixation = reader.programmed == reader.fixated and is_on(reader, token)
    if is_looking_again(reader) and reader.programmed == reader.attended:
        # Where letters may show; and if none did, on the word's other side.
        aim_px = token.unseen_px if reader.futile_looks % 2 else 2 * centre_px(token) - token.unseen_px
    elif is_refixation:
        aim_px += math.copysign(style.refixation_reach * width_px, aim_px - eye_px)
    elif token.row == reader.row and token.end_px < eye_px:
        aim_px += style.regression_reach * width_px
    letters = (aim_px - eye_px) / token.letter_px
    error_sd = style.error_letters + style.error_per_letter * abs(letters)
    is_jump = token.row != reader.row or (aim.is_jump and reader.fixated != reader.programmed)
    scatter = normal(reader) * (min(error_sd, _JUMP_SD_LETTERS) if is_jump else error_sd)
    if token.row > reader.row and letters < -FARTHEST_LETTERS:
        inset = scatter - style.sweep_undershoot * letters
        x_px = token.start_px + inset * token.letter_px
        odds = style.sweep_correcting * math.exp(_UNDERSWEEP_LOGIT + _UNDERSWEEP_LOGIT_PER_LETTER * inset)
        reader.falls_short = inset > _CORRECTION_AIM_LETTERS + 1 and uniform(reader) < 1 - 1 / (1 + odds)
    elif is_jump or (style.corrects_exactly and (is_refixation or letters < 0)):
        x_px = aim_px + scatter * token.letter_px
    else:
        haste = style.range_error_log_ms - math.log(reader.now_ms - reader.landed_ms)
        range_error = math.copysign(1.0, letters) * (style.preferred_letters - abs(letters))
        error = range_error * haste / style.range_error_divisor + scatter
        error += style.aim_on_letters - style.aim_left_share * token.letters
        x_px = aim_px + error * token.letter_px
    reader.target, reader.target_x_px = reader.programmed, _within_row(x_px, token)
    reader.programme_due_ms = NEVER
    # After a head start, the eye is still not free before time 0.
    reader.eye_stage = COMMITTED
    reader.eye_due_ms = max(reader.now_ms + gamma(style.committed_ms, style.gamma_shape, reader), 0.0)


@kernel
def _within_row(x_px: float, token: Any) -> float:
    return min(max(x_px, token.row_start_px - token.letter_px / 2), token.row_end_px - token.letter_px / 4)


@kernel
def launch(reader: Any, token: Any, timing: SaccadeTiming, origin_us: int, movement: Any) -> None:
    movement.from_x_px, movement.from_y_px = reader.x_px, reader.y_px
    reader.target_x_px += reader.aim_on_letters * token.letter_px
    movement.x_px = token.direction * reader.target_x_px
    movement.y_px = token.y_px + _VERTICAL_SD_LINES * token.height_px * normal(reader)
    movement.y_px += reader.aim_down_lines * token.height_px
    amplitude_deg = math.hypot(
        (movement.x_px - reader.x_px) / timing.x_px_per_deg,
        (movement.y_px - reader.y_px) / timing.y_px_per_deg,
    )
    typical_ms = timing.base_ms + timing.ms_per_deg * amplitude_deg
    reader.eye_stage = FLYING
    reader.eye_due_ms = reader.now_ms + typical_ms * math.exp(timing.log_sd * normal(reader))
    movement.dilation_mm, reader.dilation_mm = reader.dilation_mm, 0.0
    movement.launch_us = origin_us + round(1000 * reader.now_ms)
    movement.landing_us = origin_us + round(1000 * reader.eye_due_ms)


@kernel
def token_at(tokens: NDArray[Any], index: int, x_px: float) -> int:
    """The token at `x_px` in the row of token `index`. The space before a word counts as part of it."""
    row, best, least_px = tokens[index].row, index, NEVER
    if tokens[index].start_px <= x_px < tokens[index].end_px:
        return index
    while index > 0 and tokens[index - 1].row == row:
        index -= 1
    while index < len(tokens) and tokens[index].row == row:  # a run of another script is out of order
        ahead_px = tokens[index].end_px - x_px
        if 0 < ahead_px < least_px:
            best, least_px = index, ahead_px
        index += 1
    return best


@kernel
def land(reader: Any, movement: Any, token: Any, style: Any) -> None:
    reader.x_px, reader.y_px, reader.landed_ms = movement.x_px, movement.y_px, reader.now_ms
    if reader.falls_short:
        # An undersweep: the correction follows whatever the word here is.
        aim_px = min(centre_px(token), token.start_px + _CORRECTION_AIM_LETTERS * token.letter_px)
        aim_px += style.error_letters * token.letter_px * normal(reader)
        pause_ms = gamma(_UNDERSWEEP_MS, _UNDERSWEEP_SHAPE, reader)
        reader.falls_short, reader.target_x_px = False, _within_row(aim_px, token)
        reader.eye_stage, reader.eye_due_ms = COMMITTED, reader.now_ms + max(pause_ms, _SHORTEST_FIXATION_MS)
        return
    back_px = token.direction * (movement.from_x_px - movement.x_px)
    reader.starts_line = token.row > reader.row >= 0 and back_px > FARTHEST_LETTERS * token.letter_px
    reader.fixated, reader.row = reader.target, token.row
    reader.eye_stage, reader.eye_due_ms = SEEING, reader.now_ms + style.visual_lag_ms
    if reader.programme_due_ms < NEVER or is_looking_again(reader):
        return
    if reader.queued != NONE:
        start_programme(reader, reader.queued, style.programming_ms, style)
        reader.queued = NONE
    elif uniform(reader) < _refixation_chance(reader, token, style):
        start_programme(
            reader, reader.target, style.refixation_programming_share * style.programming_ms, style
        )


@inlined
def _refixation_chance(reader: Any, token: Any, style: Any) -> float:
    miss_letters = abs(assumed_eye_px(reader, token) - centre_px(token)) / token.letter_px
    extra_letters = max(token.letters - _SHORT_WORD_LETTERS, 0)
    return style.refixation_per_letter * miss_letters + style.refixation_per_length * extra_letters
