"""The detectors of Buscher, Dengel & van Elst (2008) and of Campbell & Maglio (2001).

docs/reference/models.md says which bounds are published and which are our choice.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.proactive.mode.scale import TextScale
from gazerig.proactive.mode.stage import Floats, ModeDetector, Moves

SAME_LINE, NEXT_LINE = 0.5, 1.5
READ_LETTERS, SKIM_LETTERS, LONG_SKIM_LETTERS = 11, 21, 30
SHORT_BACK_LETTERS, LONG_BACK_LETTERS = 6, 16
_READING_SCORE, _SKIMMING_SCORE = 30, 20
_READING_POOL, _LEAST_LETTERS, _MEDIUM_LINES = 30, 1, 3


class Verdict(IntEnum):
    """`NEITHER` is also Campbell & Maglio's "scanning"."""

    NEITHER = 0
    READING = 1
    SKIMMING = 2


class BuscherDetector(ModeDetector):
    """Gives each fixation the `Verdict` on its sequence so far.

    The paper judges a sequence when it ends: that is the verdict at its closing move.
    """

    def __init__(self, scale: TextScale) -> None:
        super().__init__(scale)
        self.scores = (0, 0)
        """Of the open sequence: for reading, and for skimming."""

    def follow(self, moves: Moves) -> NDArray[np.int8]:
        verdicts, closes = np.empty(len(moves.dx_letters), np.int8), np.empty(len(moves.dx_letters), bool)
        self.scores = _buscher(moves.dx_letters, moves.dy_lines, *self.scores, verdicts, closes)
        return verdicts


def buscher_in_hindsight(moves: Moves) -> NDArray[np.int8]:
    """Offline: each fixation gets the final verdict on its sequence, as in the paper."""
    verdicts, closes = np.empty(len(moves.dx_letters), np.int8), np.empty(len(moves.dx_letters), bool)
    _buscher(moves.dx_letters, moves.dy_lines, 0, 0, verdicts, closes)
    ends_page = np.append(np.isnan(moves.dx_letters[1:]), True)
    lasts = np.flatnonzero(closes | ends_page)
    return np.repeat(verdicts[lasts], np.diff(lasts, prepend=-1))


class CampbellDetector(ModeDetector):
    """Gives each point `READING`, or `NEITHER` for scanning. Feed it from a `GazeAverager`, or else fixations."""

    def __init__(self, scale: TextScale) -> None:
        super().__init__(scale)
        self.pool, self._reading = 0, False

    def follow(self, moves: Moves) -> NDArray[np.int8]:
        verdicts = np.empty(len(moves.dx_letters), np.int8)
        self.pool, self._reading = _campbell(
            moves.dx_letters, moves.dy_lines, self.pool, self._reading, verdicts
        )
        return verdicts


@inlined
def _buscher_move(dx_letters: float, dy_lines: float) -> tuple[int, int, bool]:
    """Points for reading and for skimming, and whether the sequence ends."""
    if dx_letters < -LONG_BACK_LETTERS and SAME_LINE < dy_lines <= NEXT_LINE:
        return 5, 5, True  # reset jump
    if (
        abs(dy_lines) > SAME_LINE
        or dx_letters == 0
        or not -LONG_BACK_LETTERS <= dx_letters <= LONG_SKIM_LETTERS
    ):
        return 0, 0, True  # unrelated
    if dx_letters > SKIM_LETTERS:
        return -5, 8, False  # long skim jump
    if dx_letters > READ_LETTERS:
        return 5, 10, False  # skim forward
    if dx_letters > 0:
        return 10, 5, False  # read forward
    if dx_letters >= -SHORT_BACK_LETTERS:
        return -8, -8, False  # short regression
    return -5, -3, False  # long regression


@kernel
def _buscher(
    dx_letters: Floats,
    dy_lines: Floats,
    reading: int,
    skimming: int,
    verdicts: NDArray[Any],
    closes: NDArray[Any],
) -> tuple[int, int]:
    for row in range(len(verdicts)):
        if np.isnan(dx_letters[row] + dy_lines[row]):
            reading, skimming, verdicts[row], closes[row] = 0, 0, Verdict.NEITHER.value, False
            continue
        for_reading, for_skimming, closes[row] = _buscher_move(dx_letters[row], dy_lines[row])
        reading, skimming = reading + for_reading, skimming + for_skimming
        if reading > _READING_SCORE and reading >= skimming:
            verdicts[row] = Verdict.READING.value
        else:
            verdicts[row] = Verdict.SKIMMING.value if skimming > _SKIMMING_SCORE else Verdict.NEITHER.value
        if closes[row]:
            reading = skimming = 0
    return reading, skimming


@inlined
def _campbell_move(dx_letters: float, dy_lines: float) -> tuple[int, bool]:
    """Points, and whether it is a scan jump."""
    if dx_letters < -SHORT_BACK_LETTERS and SAME_LINE <= dy_lines <= NEXT_LINE:
        return 5, False  # reset jump
    if not (-LONG_BACK_LETTERS <= dx_letters <= SKIM_LETTERS and -NEXT_LINE <= dy_lines <= _MEDIUM_LINES):
        return 0, True
    points = -5 if dy_lines <= -SAME_LINE or dy_lines > NEXT_LINE else 0  # skim jump, up or down
    if dx_letters >= _LEAST_LETTERS:
        points += 10 if dx_letters <= READ_LETTERS else 5  # read or skim forward
    elif dx_letters <= -_LEAST_LETTERS:
        points -= 10 if dx_letters >= -SHORT_BACK_LETTERS else 5  # regression, or skim jump
    return points, False


@kernel
def _campbell(
    dx_letters: Floats, dy_lines: Floats, pool: int, reading: bool, verdicts: NDArray[Any]
) -> tuple[int, bool]:
    for row in range(len(verdicts)):
        points, scans = _campbell_move(dx_letters[row], dy_lines[row])
        pool = 0 if scans else max(0, pool + points)
        reading = not scans and (reading or pool >= _READING_POOL)
        verdicts[row] = Verdict.READING.value if reading else Verdict.NEITHER.value
    return pool, reading
