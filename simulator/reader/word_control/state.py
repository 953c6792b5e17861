"""What the four processes know of the reader, and what all of them ask about it."""

import math
from typing import Any

import numpy as np

from gazerig.core.kernels import inlined, kernel
from gazerig.simulator.reader.random_draws import DRAW_FIELDS

# Stages of identification, and of the eye.
SHIFTING, AWAITING_EYE, CHECKING, BLOCKED, ACCESSING, IDENTIFIED = range(6)
RESTING, COMMITTED, FLYING, SEEING = range(4)
NONE = -1
NEVER = math.inf
STALL_MS, FARTHEST_LETTERS = 400.0, 25.0

READER = np.dtype(
    [
        ("now_ms", "f8"),
        ("stage", "i8"),
        ("stage_due_ms", "f8"),
        ("attended", "i8"),
        ("base_ms", "f8"),
        ("slowing", "f8"),
        *(
            (name, "f8")
            for name in ("hunch", "first_slowing", "luck", "check_ms", "pace", "checked", "checkable")
        ),
        *((name, "i8") for name in ("futile_looks", "given_up", "furthest")),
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
        *(("aim_down_lines", "f8"), ("aim_on_letters", "f8")),
        ("target", "i8"),
        ("target_x_px", "f8"),
        ("falls_short", "?"),
        ("starts_line", "?"),
        ("has_context", "?"),
        ("is_rereading", "?"),
        ("has_begun", "?"),
        ("is_done", "?"),
        ("dilation_mm", "f8"),
        *DRAW_FIELDS,
    ],
    align=True,
)
"""`attended`, `integrating`, `programmed`, `queued`, `target` and `fixated` (the last target) are steps, and so is
`furthest`, the last whose check has ended.

A check takes `check_ms` in the fovea, and keeps its draws, `hunch` and `luck`, whatever becomes of the word.
`checked` is the share done when it was last timed, and `checkable` the share that the letters seen so far allow.
"""


@kernel
def centre_px(token: Any) -> float:
    return (token.start_px + token.end_px) / 2


@inlined
def assumed_eye_px(reader: Any, token: Any) -> float:
    """Where the reader takes the eye to be."""
    return token.direction * reader.x_px - reader.aim_on_letters * token.letter_px


@inlined
def is_on(reader: Any, token: Any) -> bool:
    return token.start_px - token.letter_px <= assumed_eye_px(reader, token) < token.end_px


@inlined
def is_looking_again(reader: Any) -> bool:
    return reader.futile_looks > 0 and CHECKING <= reader.stage <= BLOCKED


@kernel
def wrap_up_ms(step: Any, token: Any, style: Any) -> float:
    return style.sentence_ms * token.ends_sentence + step.linger_ms
