"""Identification (L1, L2, the shift of attention) and integration (I)."""

from typing import Any

from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.simulator.reader.random_draws import gamma, uniform
from gazerig.simulator.reader.word_control.saccades import start_programme
from gazerig.simulator.reader.word_control.state import (
    ACCESSING,
    AWAITING_EYE,
    BLOCKED,
    CHECKING,
    FARTHEST_LETTERS,
    IDENTIFIED,
    NEVER,
    NONE,
    RESTING,
    SHIFTING,
    STALL_MS,
    assumed_eye_px,
    is_on,
    wrap_up_ms,
)

_LEAST_BASE_SHARE, _OPENING_STEPS = 0.15, 6
_LAPSE_SHAPE = 2.0
_HARD_WORD_MM, _EASY_LOG_FREQUENCY = 0.03, 3.0


@kernel
def _slowing(token: Any, x_px: float, style: Any) -> float:
    """By eccentricity. The published parameters fit a sum over L + 1 letter edges that is divided by L."""
    advance_px, total_px = (token.end_px - token.start_px) / token.letters, 0.0
    for edge in range(token.letters + 1):
        total_px += abs(token.start_px + edge * advance_px - x_px)
    return style.slowing_per_letter ** min(total_px / token.letters / token.letter_px, FARTHEST_LETTERS)


@kernel
def attend(reader: Any, step: Any, token: Any, style: Any) -> None:
    """Start the familiarity check, if the word is in view."""
    if token.row != reader.row or (step.is_jump and reader.fixated < reader.attended):
        reader.stage, reader.stage_due_ms = AWAITING_EYE, NEVER
        return
    reader.hunch, reader.luck, reader.checked, reader.futile_looks = uniform(reader), 0.0, 0.0, 0
    reader.is_rereading = step.is_reread or reader.attended < reader.failures_before
    reader.has_context = reader.integration_due_ms == NEVER
    reader.slowing = reader.first_slowing = _slowing(token, assumed_eye_px(reader, token), style)
    _weigh(reader, token, style)
    _time_check(
        reader, token, reader.now_ms + step.is_look_back * style.rereading_share * style.visual_lag_ms, style
    )


@inlined
def _weigh(reader: Any, token: Any, style: Any) -> None:
    """How long the check of this word takes: no time, if it is guessed."""
    chance = token.predictability
    chance += (1 - style.context_share) * (token.usual_predictability - chance)
    weight = chance * style.guessing * token.guessing
    weight /= 1 + (style.guessing_per_letter * token.letters) ** 3
    weight /= 1 + (style.guessing_falloff * (reader.first_slowing - 1)) ** 2
    predictability = weight / (weight + 1 - chance) if weight else 0.0
    base_ms = style.familiarity_ms - style.frequency_ms * token.log_frequency
    base_ms += style.effort * token.effort_ms - reader.has_context * style.predictability_ms * predictability
    reader.base_ms = max(base_ms, _LEAST_BASE_SHARE * style.familiarity_ms)
    if reader.is_rereading:
        reader.base_ms *= style.rereading_share
    else:
        reader.base_ms *= 1 + (style.opening_share - 1) / (1 + (reader.attended / _OPENING_STEPS) ** 2)
    is_guessed = reader.hunch < predictability and not token.unseen
    if not (is_guessed or reader.luck):
        reader.luck = gamma(1.0, style.gamma_shape, reader)
    reader.check_ms = 0.0 if is_guessed else reader.base_ms * reader.luck


@inlined
def _time_check(reader: Any, token: Any, from_ms: float, style: Any) -> None:
    """It goes at the pace of the letters that show, and as far as those that have been seen allow."""
    reader.pace, reader.checkable = 1.0 - token.hidden, 1.0 - token.unseen
    if reader.pace > 0:
        left_ms = (reader.checkable - reader.checked) * reader.check_ms
        reader.stage, reader.stage_due_ms = CHECKING, from_ms + left_ms * reader.slowing / reader.pace
    else:
        block(reader, style)


@inlined
def block(reader: Any, style: Any) -> None:
    """The check can get no further. Unless a saccade is on its way, the reader waits a little for letters to come."""
    is_still = reader.eye_stage == RESTING and reader.programme_due_ms == NEVER
    reader.stage = BLOCKED
    reader.stage_due_ms = max(reader.now_ms, reader.landed_ms + style.patience_ms) if is_still else NEVER


@kernel
def see(reader: Any, token: Any, style: Any) -> None:
    """The view from the new place reaches the brain, and changes the pace of the check."""
    reader.eye_stage, reader.eye_due_ms = RESTING, reader.landed_ms + STALL_MS
    if reader.stage == CHECKING:
        slowing = _slowing(token, assumed_eye_px(reader, token), style)
        reader.stage_due_ms = reader.now_ms + (reader.stage_due_ms - reader.now_ms) * slowing / reader.slowing
        reader.slowing = slowing
    elif reader.stage == BLOCKED:
        reader.slowing = _slowing(token, assumed_eye_px(reader, token), style)
        block(reader, style)
    if reader.starts_line:
        _pause(reader, style.start_up_ms)
    if style.lapse_chance and uniform(reader) < style.lapse_chance:
        _pause(reader, max(gamma(style.lapse_ms, _LAPSE_SHAPE, reader), 0.0))


@inlined
def _pause(reader: Any, pause_ms: float) -> None:
    """It holds up all that is under way."""
    reader.stage_due_ms += pause_ms
    reader.integration_due_ms += pause_ms
    reader.programme_due_ms += pause_ms
    reader.eye_due_ms += pause_ms


@kernel
def finish_access(reader: Any, step: Any, token: Any, is_last: bool, style: Any) -> None:
    if reader.integration_due_ms < NEVER and reader.integrating >= reader.failures_before:
        fail(reader, style)
        return
    wrapped_up_ms = reader.now_ms + wrap_up_ms(step, token, style)
    reader.dilation_mm += step.dilation_mm + _HARD_WORD_MM * max(
        0.0, 1 - token.log_frequency / _EASY_LOG_FREQUENCY
    )
    reader.integrating = reader.attended
    reader.integration_due_ms = wrapped_up_ms + gamma(style.integration_ms, style.gamma_shape, reader)
    if is_last:
        reader.stage, reader.stage_due_ms = IDENTIFIED, NEVER
    else:
        reader.attended += 1
        reader.stage = SHIFTING
        reader.stage_due_ms = wrapped_up_ms + gamma(style.attention_ms, style.gamma_shape, reader)


@kernel
def fail(reader: Any, style: Any) -> None:
    """The word did not fit its sentence: attention and the eye go back to it."""
    reader.attended, reader.failures_before = reader.integrating, reader.integrating + 1
    reader.integration_due_ms, reader.queued = NEVER, NONE
    reader.stage = SHIFTING
    reader.stage_due_ms = reader.now_ms + gamma(style.attention_ms, style.gamma_shape, reader)
    start_programme(reader, reader.attended, style.programming_ms, style)


@kernel
def notice(readers: NDArray[Any], tokens: NDArray[Any], route: NDArray[Any], styles: NDArray[Any]) -> None:
    """A change reaches the brain. Work on a word is kept as far as the word is what it was."""
    reader = readers[0]
    step = route[reader.attended]
    token, style = tokens[step.token], styles[step.mode]
    for passed in range(max(reader.furthest - 1, 0), min(reader.furthest, reader.attended) + 1):
        was = tokens[route[passed].token]
        is_over = passed < reader.attended or reader.stage >= ACCESSING
        is_fixated = was.row == reader.row and is_on(reader, was)
        if is_over and is_fixated and was.replaced and uniform(reader) < was.replaced:
            reader.integrating = passed  # It was identified from a preview, and is plainly another word.
            fail(reader, style)
            return
    if reader.stage == CHECKING:
        left_ms = (reader.stage_due_ms - reader.now_ms) * reader.pace / reader.slowing
        reader.checked = reader.checkable - left_ms / reader.check_ms if reader.check_ms else 0.0
    elif reader.stage != BLOCKED:
        return
    reader.checked = min(reader.checked, reader.checked * (1 - token.replaced), 1 - token.unseen)
    if 1 - token.unseen > reader.checkable:
        reader.futile_looks = 0
    _weigh(reader, token, style)
    _time_check(reader, token, reader.now_ms, style)
