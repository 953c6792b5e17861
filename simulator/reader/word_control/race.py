"""The race itself: whichever process is due first takes the next step."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.simulator.eye.movements import MOVEMENT, Pose, SaccadeTiming, Stretch, joined
from gazerig.simulator.reader.random_draws import gamma, uniform
from gazerig.simulator.reader.word_control.identification import (
    attend,
    block,
    fail,
    finish_access,
    notice,
    see,
)
from gazerig.simulator.reader.word_control.saccades import (
    commit,
    end_stall,
    land,
    launch,
    look_again,
    move_on,
    token_at,
)
from gazerig.simulator.reader.word_control.state import (
    ACCESSING,
    AWAITING_EYE,
    BLOCKED,
    CHECKING,
    COMMITTED,
    FLYING,
    NEVER,
    NONE,
    READER,
    RESTING,
    SEEING,
    SHIFTING,
    assumed_eye_px,
    centre_px,
)

MOVEMENTS_PER_STEP = 12
_CROSS_LETTERS, _IN_VIEW_LETTERS, _GLANCED_LETTERS = 4, 6.0, 3


class Race(NamedTuple):
    """The reading of one page, as far as it has got. `movements` are those launched so far."""

    tokens: NDArray[Any]
    route: NDArray[Any]
    styles: NDArray[Any]
    timing: SaccadeTiming
    start: Pose
    readers: NDArray[Any]
    movements: NDArray[Any] = np.empty(0, MOVEMENT)

    @classmethod
    def ready(
        cls,
        tokens: NDArray[Any],
        route: NDArray[Any],
        styles: NDArray[Any],
        timing: SaccadeTiming,
        start: Pose,
        rng: Generator,
    ) -> "Race":
        """As `follow_route`, before anything has happened."""
        readers = np.zeros(1, READER)
        readers["draws_key"] = rng.bit_generator.random_raw() >> 1
        return cls(tokens, route, styles, timing, start, readers)

    @property
    def is_done(self) -> bool:
        return bool(self.readers["is_done"][0])

    @property
    def eye_px(self) -> float:
        return float(self.readers["x_px"][0])

    @property
    def steps_checked(self) -> int:
        return int(self.readers["furthest"][0]) + 1

    @property
    def words_given_up(self) -> int:
        return int(self.readers["given_up"][0])

    def until(self, t_us: float) -> "Race":
        """With all that happens before `t_us`."""
        readers, movements, _ = self._run((t_us - self.start.t_us) / 1000)
        return self._replace(readers=readers, movements=movements)

    def seeing(self, tokens: NDArray[Any]) -> "Race":
        """From the moment that `until` stopped at, the brain has `tokens`, which lie where the old ones did."""
        readers = self.readers.copy()
        notice(readers, tokens, self.route, self.styles)
        return self._replace(tokens=tokens, readers=readers)

    def finish(self) -> Stretch:
        """The whole reading, if nothing more changes."""
        _, movements, now_ms = self._run(NEVER)
        return Stretch(
            movements, max(self.start.t_us + round(1000 * now_ms), int(movements["landing_us"][-1]))
        )

    def _run(self, until_ms: float) -> tuple[NDArray[Any], NDArray[Any], float]:
        tokens, route, styles, timing, start, readers, earlier = self
        readers, count = joined([readers], READER), len(earlier)
        movements = np.empty(count + MOVEMENTS_PER_STEP * (len(route) + 4), MOVEMENT)
        if count:
            movements[:count].view(np.uint8)[:] = earlier.view(np.uint8)
        count, now_ms = run_race(readers, tokens, route, styles, timing, start, until_ms, movements, count)
        return readers, movements[:count], now_ms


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
    return Race.ready(tokens, route, styles, timing, start, rng).finish()


@kernel
def at_cross(tokens: NDArray[Any]) -> Pose:
    """Where an experiment has the eye wait for these."""
    first = tokens[0]
    return Pose(first.direction * (first.start_px - _CROSS_LETTERS * first.letter_px), first.y_px, 0)


@kernel
def run_race(
    readers: NDArray[Any],
    tokens: NDArray[Any],
    route: NDArray[Any],
    styles: NDArray[Any],
    timing: SaccadeTiming,
    start: Pose,
    until_ms: float,
    movements: NDArray[Any],
    count: int,
) -> tuple[int, float]:
    reader, last = readers[0], len(route) - 1
    if not reader.has_begun:
        _begin(reader, tokens, route, styles[route[0].mode], start)
    while count < len(movements) and not (reader.is_done and count):
        programme_due_ms = reader.programme_due_ms if reader.eye_stage == RESTING else NEVER
        due_ms = min(reader.stage_due_ms, reader.integration_due_ms, programme_due_ms, reader.eye_due_ms)
        reader.now_ms = max(reader.now_ms, min(due_ms, until_ms))
        if due_ms >= until_ms:
            break
        step = route[reader.attended]
        token, style = tokens[step.token], styles[step.mode]

        if due_ms == reader.integration_due_ms:
            reader.integration_due_ms = NEVER
            if reader.integrating >= reader.failures_before and uniform(reader) < style.failure_chance:
                fail(reader, style)
            elif reader.integrating == last:
                _finish(reader, token)
        elif due_ms == reader.stage_due_ms:
            if reader.stage == SHIFTING:
                attend(reader, step, token, style)
            elif reader.stage == CHECKING and reader.checkable < 1:
                reader.checked = reader.checkable
                block(reader, style)
            elif reader.stage == BLOCKED and reader.futile_looks < style.futile_looks:
                reader.stage_due_ms = NEVER
                look_again(reader, token, style)
            elif reader.stage == CHECKING or reader.stage == BLOCKED:
                reader.given_up += reader.stage == BLOCKED and reader.attended > reader.furthest
                reader.stage, reader.furthest = ACCESSING, max(reader.furthest, reader.attended)
                reader.stage_due_ms = reader.now_ms + gamma(
                    style.access_share * reader.base_ms, style.gamma_shape, reader
                )
                if reader.attended < last:
                    ahead = route[reader.attended + 1]
                    move_on(reader, step, token, ahead, tokens[ahead.token], style)
            else:
                finish_access(reader, step, token, reader.attended == last, style)
        elif due_ms == programme_due_ms:
            aim = route[reader.programmed]
            commit(reader, aim, tokens[aim.token], style)
        elif reader.eye_stage == COMMITTED:
            movement, aim = movements[count], route[reader.target]
            launch(reader, tokens[aim.token], timing, start.t_us, movement)
            under = tokens[token_at(tokens, aim.token, reader.target_x_px)]
            movement.word_index, movement.line, movement.mode = under.word_index, under.line, aim.mode
            count += 1
        elif reader.eye_stage == FLYING:
            land(reader, movements[count - 1], tokens[route[reader.target].token], style)
            if reader.stage == AWAITING_EYE:
                attend(reader, step, token, style)
        elif reader.eye_stage == SEEING:
            see(reader, token, style)
        else:
            end_stall(reader, token, style)
    return count, reader.now_ms


@inlined
def _begin(reader: Any, tokens: NDArray[Any], route: NDArray[Any], style: Any, start: Pose) -> None:
    first = tokens[route[0].token]
    reader.has_begun, reader.stage, reader.eye_stage = True, AWAITING_EYE, COMMITTED
    reader.stage_due_ms = reader.integration_due_ms = reader.programme_due_ms = NEVER
    reader.queued = reader.fixated = reader.row = reader.furthest = NONE
    reader.x_px, reader.y_px, reader.target_x_px = start.x_px, start.y_px, centre_px(first)
    eye_px = assumed_eye_px(reader, first)
    is_in_view = (
        first.start_px - _IN_VIEW_LETTERS * first.letter_px <= eye_px < first.end_px
        and abs(start.y_px - first.y_px) < first.height_px / 2
    )
    if is_in_view and style.head_start_ms:
        # The eye was waiting here, so work began when the text appeared, and so did the first programme.
        reader.now_ms = reader.stage_due_ms = reader.landed_ms = -style.head_start_ms
        reader.stage, reader.eye_stage, reader.eye_due_ms = SHIFTING, RESTING, NEVER
        reader.fixated, reader.row = 0, first.row
        is_near = first.end_px - eye_px < style.preferred_letters * first.letter_px
        reader.programmed = int(
            (is_near or first.letters <= _GLANCED_LETTERS) and len(route) > 1 and not route[1].is_jump
        )
        reader.programme_start_ms, reader.programme_due_ms = reader.now_ms, -style.committed_ms


@inlined
def _finish(reader: Any, last: Any) -> None:
    """A text that was taken in with no saccade still gets one, so that the truth has a fixation on it."""
    reader.is_done = True
    reader.target, reader.target_x_px = reader.attended, centre_px(last)
    reader.eye_stage, reader.eye_due_ms = COMMITTED, max(reader.now_ms, 0.0)
