"""Word control: when and where the eye moves while attention follows a route.

This is E-Z Reader 10 (Reichle, Warren & McConnell 2009) as four processes that race: identification
(L1, L2, attention shift), integration (I), the cancellable programme (M1) and the eye (M2, saccade, V).

Our additions: jumps and return sweeps, whose targets get no preview; wrap-up; a programme that is ready
early waits until the eye has seen its new place; a stalled reader looks at the attended word; novel words
take longer; and an eye that is already at the first word has a head start.
It always ends, because a step fails at most once, slowing is capped, and a stall brings the eye.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.simulator.eye.movements import MOVEMENT, Pose, SaccadeTiming, Stretch
from gazerig.simulator.reader.random_draws import DRAW_FIELDS, gamma, normal, uniform

# Stages of identification, and of the eye.
_SHIFTING, _AWAITING_EYE, _CHECKING, _ACCESSING, _IDENTIFIED = range(5)
_RESTING, _COMMITTED, _FLYING, _SEEING = range(4)
_NONE = -1
_NEVER = math.inf

_STALL_MS = 400.0
_FARTHEST_LETTERS = 25.0
_IN_VIEW_LETTERS, _GLANCED_LETTERS = 6.0, 3
_VERTICAL_SD_LINES = 0.1
_SWEEP_UNDERSHOOT, _JUMP_SD_LETTERS = 0.08, 3.0
_UNDERSWEEP_LOGIT, _UNDERSWEEP_LOGIT_PER_LETTER = -2.7, 0.69
_UNDERSWEEP_MS, _UNDERSWEEP_SHAPE, _SHORTEST_FIXATION_MS = 135.0, 11.4, 50.0
_CORRECTION_AIM_LETTERS = 2.5
_MOVEMENTS_PER_STEP = 12
_HARD_WORD_MM, _EASY_LOG_FREQUENCY = 0.03, 3.0

_READER = np.dtype(
    [
        ("now_ms", "f8"),
        ("stage", "i8"),
        ("stage_due_ms", "f8"),
        ("attended", "i8"),
        ("base_ms", "f8"),
        ("slowing", "f8"),
        ("integrating", "i8"),
        ("integration_due_ms", "f8"),
        ("failures_before", "i8"),
        ("programmed", "i8"),
        ("programme_start_ms", "f8"),
        ("programme_due_ms", "f8"),
        ("queued", "i8"),
        ("eye_stage", "i8"),
        ("eye_due_ms", "f8"),
        ("landed_ms", "f8"),
        ("fixated", "i8"),
        ("row", "i8"),
        ("x_px", "f8"),
        ("y_px", "f8"),
        ("target", "i8"),
        ("target_x_px", "f8"),
        ("falls_short", "?"),
        ("is_done", "?"),
        ("dilation_mm", "f8"),
        *DRAW_FIELDS,
    ],
    align=True,
)
"""`attended`, `integrating`, `programmed`, `queued`, `target` and `fixated` (the last target) are steps."""


def follow_route(
    tokens: NDArray[Any],
    route: NDArray[Any],
    styles: NDArray[Any],
    timing: SaccadeTiming,
    start: Pose,
    rng: Generator,
) -> Stretch:
    """Read along `route`, beginning with a saccade from `start` to the centre of its first token.

    If the eye is on or just before that token, it has been reading for the style's `head_start_ms`.

    Parameters
    ----------
    tokens, route, styles
        From `Lexicon.tokens_of`, `strategy.plan_route` and `styles.as_records`.

    Returns
    -------
    Stretch
        It ends when the last word has been integrated and the eye has landed.
    """
    movements = np.empty(_MOVEMENTS_PER_STEP * (len(route) + 4), MOVEMENT)
    key = rng.bit_generator.random_raw() >> 1
    count, until_us = _race(np.zeros(1, _READER), tokens, route, styles, timing, start, key, movements)
    return Stretch(movements[:count], until_us)


@kernel
def _race(
    readers: NDArray[Any],
    tokens: NDArray[Any],
    route: NDArray[Any],
    styles: NDArray[Any],
    timing: SaccadeTiming,
    start: Pose,
    key: int,
    movements: NDArray[Any],
) -> tuple[int, int]:
    reader, last, count = readers[0], len(route) - 1, 0
    reader.draws_key = key
    _begin(reader, tokens, route, styles[route[0].mode], start)
    while count < len(movements) and not (reader.is_done and count):
        programme_due_ms = reader.programme_due_ms if reader.eye_stage == _RESTING else _NEVER
        due_ms = min(reader.stage_due_ms, reader.integration_due_ms, programme_due_ms, reader.eye_due_ms)
        reader.now_ms = max(reader.now_ms, due_ms)
        step = route[reader.attended]
        token, style = tokens[step.token], styles[step.mode]

        if due_ms == reader.integration_due_ms:
            reader.integration_due_ms = _NEVER
            if reader.integrating >= reader.failures_before and uniform(reader) < style.failure_chance:
                _fail(reader, style)
            elif reader.integrating == last:
                _finish(reader, token)
        elif due_ms == reader.stage_due_ms:
            if reader.stage == _SHIFTING:
                _attend(reader, step, token, style)
            elif reader.stage == _CHECKING:
                reader.stage = _ACCESSING
                reader.stage_due_ms = reader.now_ms + gamma(
                    style.access_share * reader.base_ms, style.gamma_shape, reader
                )
                if reader.attended < last:
                    ahead = route[reader.attended + 1]
                    _move_on(reader, step, token, ahead, tokens[ahead.token], style)
            else:
                _finish_access(reader, step, token, reader.attended == last, style)
        elif due_ms == programme_due_ms:
            aim = route[reader.programmed]
            _commit(reader, aim, tokens[aim.token], style)
        elif reader.eye_stage == _COMMITTED:
            movement, aim = movements[count], route[reader.target]
            _launch(reader, tokens[aim.token], timing, start.t_us, movement)
            under = tokens[_token_at(tokens, aim.token, reader.target_x_px)]
            movement.word_index, movement.line, movement.mode = under.word_index, under.line, aim.mode
            count += 1
        elif reader.eye_stage == _FLYING:
            _land(reader, movements[count - 1], tokens[route[reader.target].token], style)
            if reader.stage == _AWAITING_EYE:
                _attend(reader, step, token, style)
        elif reader.eye_stage == _SEEING:
            _see(reader, token, style)
        else:
            _end_stall(reader, token, style)
    return count, max(start.t_us + round(1000 * reader.now_ms), movements[count - 1].landing_us)


@inlined
def _begin(reader: Any, tokens: NDArray[Any], route: NDArray[Any], style: Any, start: Pose) -> None:
    first = tokens[route[0].token]
    reader.stage, reader.eye_stage = _AWAITING_EYE, _COMMITTED
    reader.stage_due_ms = reader.integration_due_ms = reader.programme_due_ms = _NEVER
    reader.queued = reader.fixated = reader.row = _NONE
    reader.x_px, reader.y_px, reader.target_x_px = start.x_px, start.y_px, _centre_px(first)
    is_in_view = (
        first.left_px - _IN_VIEW_LETTERS * first.letter_px <= start.x_px < first.right_px
        and abs(start.y_px - first.y_px) < first.height_px / 2
    )
    if is_in_view and style.head_start_ms:
        # The eye was waiting here, so work began when the text appeared, and so did the first programme.
        reader.now_ms = reader.stage_due_ms = reader.landed_ms = -style.head_start_ms
        reader.stage, reader.eye_stage, reader.eye_due_ms = _SHIFTING, _RESTING, _NEVER
        reader.fixated, reader.row = 0, first.row
        is_near = first.right_px - start.x_px < style.preferred_letters * first.letter_px
        reader.programmed = int(
            (is_near or first.letters <= _GLANCED_LETTERS) and len(route) > 1 and not route[1].is_jump
        )
        reader.programme_start_ms, reader.programme_due_ms = reader.now_ms, -style.committed_ms


@inlined
def _finish(reader: Any, last: Any) -> None:
    """A text that was taken in with no saccade still gets one, so that the truth has a fixation on it."""
    reader.is_done = True
    reader.target, reader.target_x_px = reader.attended, _centre_px(last)
    reader.eye_stage, reader.eye_due_ms = _COMMITTED, max(reader.now_ms, 0.0)


@kernel
def _centre_px(token: Any) -> float:
    return (token.left_px + token.right_px) / 2


@kernel
def _wrap_up_ms(step: Any, token: Any, style: Any) -> float:
    return style.wrap_up_ms * (token.ends_clause + 2 * token.ends_sentence) + step.linger_ms


# Identification and integration


@kernel
def _slowing(token: Any, x_px: float, style: Any) -> float:
    """By eccentricity. The published parameters fit a sum over L + 1 letter edges that is divided by L."""
    advance_px, total_px = (token.right_px - token.left_px) / token.letters, 0.0
    for edge in range(token.letters + 1):
        total_px += abs(token.left_px + edge * advance_px - x_px)
    return style.slowing_per_letter ** min(total_px / token.letters / token.letter_px, _FARTHEST_LETTERS)


@kernel
def _attend(reader: Any, step: Any, token: Any, style: Any) -> None:
    """Start the familiarity check, if the word is in view."""
    if token.row != reader.row or (step.is_jump and reader.fixated < reader.attended):
        reader.stage, reader.stage_due_ms = _AWAITING_EYE, _NEVER
        return
    weight = token.predictability * style.guessing * (style.rereading_guessing if step.is_reread else 1.0)
    predictability = weight / (weight + 1 - token.predictability) if weight else 0.0
    reader.base_ms = style.familiarity_ms - style.frequency_ms * token.log_frequency
    reader.base_ms += style.novelty_ms * token.novelty
    if reader.integration_due_ms == _NEVER:
        reader.base_ms -= style.predictability_ms * predictability
    reader.stage, reader.stage_due_ms = _CHECKING, reader.now_ms
    if step.is_look_back:
        reader.stage_due_ms += style.visual_lag_ms
    reader.slowing = _slowing(token, reader.x_px, style)
    if uniform(reader) >= predictability:
        reader.stage_due_ms += gamma(reader.base_ms, style.gamma_shape, reader) * reader.slowing


@kernel
def _see(reader: Any, token: Any, style: Any) -> None:
    """The view from the new place reaches the brain, and changes the pace of the check."""
    reader.eye_stage, reader.eye_due_ms = _RESTING, reader.landed_ms + _STALL_MS
    if reader.stage == _CHECKING:
        slowing = _slowing(token, reader.x_px, style)
        reader.stage_due_ms = reader.now_ms + (reader.stage_due_ms - reader.now_ms) * slowing / reader.slowing
        reader.slowing = slowing


@kernel
def _finish_access(reader: Any, step: Any, token: Any, is_last: bool, style: Any) -> None:
    if reader.integration_due_ms < _NEVER and reader.integrating >= reader.failures_before:
        _fail(reader, style)
        return
    wrapped_up_ms = reader.now_ms + _wrap_up_ms(step, token, style)
    reader.dilation_mm += step.dilation_mm + _HARD_WORD_MM * max(
        0.0, 1 - token.log_frequency / _EASY_LOG_FREQUENCY
    )
    reader.integrating = reader.attended
    reader.integration_due_ms = wrapped_up_ms + gamma(style.integration_ms, style.gamma_shape, reader)
    if is_last:
        reader.stage, reader.stage_due_ms = _IDENTIFIED, _NEVER
    else:
        reader.attended += 1
        reader.stage, reader.stage_due_ms = (
            _SHIFTING,
            wrapped_up_ms + gamma(style.attention_ms, style.gamma_shape, reader),
        )


@kernel
def _fail(reader: Any, style: Any) -> None:
    """The word did not fit its sentence: attention and the eye go back to it."""
    reader.attended, reader.failures_before = reader.integrating, reader.integrating + 1
    reader.integration_due_ms, reader.queued = _NEVER, _NONE
    reader.stage, reader.stage_due_ms = (
        _SHIFTING,
        reader.now_ms + gamma(style.attention_ms, style.gamma_shape, reader),
    )
    _programme(reader, reader.attended, style.programming_ms, style)


# Saccades


@kernel
def _programme(reader: Any, target: int, mean_ms: float, style: Any) -> None:
    """Start M1. It cancels a running one, which is how words come to be skipped."""
    duration_ms = gamma(mean_ms, style.gamma_shape, reader)
    if reader.programme_due_ms < _NEVER:
        duration_ms -= min(reader.now_ms - reader.programme_start_ms, style.reusable_share * duration_ms)
    reader.programmed = target
    reader.programme_start_ms, reader.programme_due_ms = reader.now_ms, reader.now_ms + duration_ms


@kernel
def _move_on(reader: Any, step: Any, token: Any, ahead: Any, token_ahead: Any, style: Any) -> None:
    if ahead.is_look_back and reader.programme_due_ms < _NEVER:
        # The eye first gets to the word that sends it back.
        reader.queued = reader.attended + 1
        return
    if reader.now_ms < 0 and reader.programmed == reader.attended + 1 and reader.programme_due_ms < _NEVER:
        return  # The opening saccade is already bound there.
    share = style.sweep_programming_share if token_ahead.row > token.row else 1.0
    _programme(reader, reader.attended + 1, share * style.programming_ms, style)
    reader.programme_due_ms += _wrap_up_ms(step, token, style)


@kernel
def _end_stall(reader: Any, token: Any, style: Any) -> None:
    reader.eye_due_ms = _NEVER
    on_word = token.left_px - token.letter_px <= reader.x_px < token.right_px
    if reader.programme_due_ms == _NEVER and (reader.stage == _AWAITING_EYE or not on_word):
        _programme(reader, reader.attended, style.programming_ms, style)
    else:
        reader.eye_due_ms = reader.now_ms + _STALL_MS


@kernel
def _commit(reader: Any, aim: Any, token: Any, style: Any) -> None:
    """M1 ends: the landing place is settled, and nothing can cancel the saccade."""
    letters = (_centre_px(token) - reader.x_px) / token.letter_px
    error_sd = style.error_letters + style.error_per_letter * abs(letters)
    is_jump = token.row != reader.row or (aim.is_jump and reader.fixated != reader.programmed)
    scatter = normal(reader) * (min(error_sd, _JUMP_SD_LETTERS) if is_jump else error_sd)
    if token.row > reader.row and letters < -_FARTHEST_LETTERS:
        inset = scatter - _SWEEP_UNDERSHOOT * letters
        x_px = token.left_px + inset * token.letter_px
        odds = math.exp(_UNDERSWEEP_LOGIT + _UNDERSWEEP_LOGIT_PER_LETTER * inset)
        reader.falls_short = inset > _CORRECTION_AIM_LETTERS + 1 and uniform(reader) < 1 - 1 / (1 + odds)
    elif is_jump:
        x_px = _centre_px(token) + scatter * token.letter_px
    else:
        haste = style.range_error_log_ms - math.log(reader.now_ms - reader.landed_ms)
        range_error = math.copysign(1.0, letters) * (style.preferred_letters - abs(letters))
        error = (
            range_error * haste / style.range_error_divisor + scatter - style.aim_left_share * token.letters
        )
        x_px = _centre_px(token) + error * token.letter_px
    reader.target, reader.target_x_px = reader.programmed, _within_row(x_px, token)
    reader.programme_due_ms = _NEVER
    # After a head start, the eye is still not free before time 0.
    reader.eye_stage = _COMMITTED
    reader.eye_due_ms = max(reader.now_ms + gamma(style.committed_ms, style.gamma_shape, reader), 0.0)


@kernel
def _within_row(x_px: float, token: Any) -> float:
    return min(max(x_px, token.row_left_px - token.letter_px / 2), token.row_right_px - token.letter_px / 4)


@kernel
def _launch(reader: Any, token: Any, timing: SaccadeTiming, origin_us: int, movement: Any) -> None:
    movement.from_x_px, movement.from_y_px, movement.x_px = reader.x_px, reader.y_px, reader.target_x_px
    movement.y_px = token.y_px + _VERTICAL_SD_LINES * token.height_px * normal(reader)
    amplitude_deg = math.hypot(
        (movement.x_px - reader.x_px) / timing.x_px_per_deg,
        (movement.y_px - reader.y_px) / timing.y_px_per_deg,
    )
    typical_ms = timing.base_ms + timing.ms_per_deg * amplitude_deg
    reader.eye_stage = _FLYING
    reader.eye_due_ms = reader.now_ms + typical_ms * math.exp(timing.log_sd * normal(reader))
    movement.dilation_mm, reader.dilation_mm = reader.dilation_mm, 0.0
    movement.launch_us = origin_us + round(1000 * reader.now_ms)
    movement.landing_us = origin_us + round(1000 * reader.eye_due_ms)


@kernel
def _token_at(tokens: NDArray[Any], index: int, x_px: float) -> int:
    """The token at `x_px` in the row of token `index`. The space before a word counts as part of it."""
    row = tokens[index].row
    while index > 0 and tokens[index - 1].row == row and x_px < tokens[index - 1].right_px:
        index -= 1
    while index + 1 < len(tokens) and tokens[index + 1].row == row and x_px >= tokens[index].right_px:
        index += 1
    return index


@kernel
def _land(reader: Any, movement: Any, token: Any, style: Any) -> None:
    reader.x_px, reader.y_px, reader.landed_ms = movement.x_px, movement.y_px, reader.now_ms
    if reader.falls_short:
        # An undersweep: the correction follows whatever the word here is.
        aim_px = min(_centre_px(token), token.left_px + _CORRECTION_AIM_LETTERS * token.letter_px)
        aim_px += style.error_letters * token.letter_px * normal(reader)
        pause_ms = gamma(_UNDERSWEEP_MS, _UNDERSWEEP_SHAPE, reader)
        reader.falls_short, reader.target_x_px = False, _within_row(aim_px, token)
        reader.eye_stage, reader.eye_due_ms = _COMMITTED, reader.now_ms + max(pause_ms, _SHORTEST_FIXATION_MS)
        return
    reader.fixated, reader.row = reader.target, token.row
    reader.eye_stage, reader.eye_due_ms = _SEEING, reader.now_ms + style.visual_lag_ms
    if reader.programme_due_ms < _NEVER:
        return
    if reader.queued != _NONE:
        _programme(reader, reader.queued, style.programming_ms, style)
        reader.queued = _NONE
    elif (
        uniform(reader) < style.refixation_per_letter * abs(reader.x_px - _centre_px(token)) / token.letter_px
    ):
        _programme(reader, reader.target, style.programming_ms, style)
