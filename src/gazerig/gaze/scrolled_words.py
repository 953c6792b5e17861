"""Words on a page that scrolls, where people also look around: at a menu, a picture, one link and then another.

Only reading tells a tracker's drift. Taken for reading, such looks would make up a drift that puts them on wrong words.
So a look that stands alone is on the word whose box holds it, less the drift of the reading before it.
"""

import numpy as np
from numpy.typing import NDArray

from gazerig.gaze.line_moves import Floats, Ints
from gazerig.gaze.lines import LineModel
from gazerig.gaze.words import NONE, Placing, Words, place_in_boxes, place_on_words

_LONGEST_STEP_LETTERS, _LEVEL_LINES, _SWEEP_LINES = 25, 0.75, 1.5
_LEAST_READING, _RECENT_READING = 10, 20  # fixations


def place_on_scrolled_words(
    x_px: Floats,
    y_px: Floats,
    scroll_px: Floats,
    spans: Ints,
    words: Words,
    spaced: tuple[Floats, Floats],
    scrolls: NDArray[np.bool_],
) -> Placing:
    """As `place_on_words`. `spaced` is from `boxes_with_spaces`, and `scrolls` says of each page whether it does."""
    pages = np.flatnonzero(scrolls & (np.diff(words.spans)[:, 0] > 0))
    is_alone = np.zeros(len(x_px), bool)
    for (first, end), own in zip(spans[pages], words.spans[pages], strict=True):
        line_px = np.diff(words.boxes_px[slice(*own), 1::2]).mean()
        is_reading = _is_reading(x_px[first:end] / spaced[1][own[0]], y_px[first:end] / line_px)
        is_alone[first:end] = ~is_reading if is_reading.sum() >= _LEAST_READING else True
    placing = place_on_words(np.where(is_alone, np.nan, x_px), y_px, scroll_px, spans, words, LineModel())
    drift_px = np.zeros(len(x_px))
    for first, end in spans[pages]:
        known = first + np.flatnonzero(np.isfinite(placing.drift_px[first:end]))
        if len(known):
            sums_px = np.append(0, placing.drift_px[known].cumsum())
            last = known.searchsorted(np.arange(first, end)).clip(min(_RECENT_READING, len(known)))
            start = (last - _RECENT_READING).clip(0)
            drift_px[first:end] = (sums_px[last] - sums_px[start]) / (last - start)
    every = np.ones(len(words.line), bool)
    word = place_in_boxes(
        np.where(is_alone, x_px, np.nan), y_px - drift_px, spans, spaced[0], words.spans, every
    )
    rows = np.flatnonzero(word != NONE)
    placing.word[rows], placing.line[rows], placing.drift_px[rows] = (
        word[rows],
        words.line[word[rows]],
        drift_px[rows],
    )
    return placing


def _is_reading(x_letters: Floats, y_lines: Floats) -> NDArray[np.bool_]:
    """Whether each has a neighbour along its line, or follows one that has by a return sweep."""
    across, down = np.diff(x_letters), np.diff(y_lines)
    is_along = (np.abs(across) < _LONGEST_STEP_LETTERS) & (np.abs(down) < _LEVEL_LINES)
    is_sweep = np.append(False, is_along)[:-1] & (across < 0) & (np.abs(down - 1) < _SWEEP_LINES)
    return np.append(False, is_along | is_sweep) | np.append(is_along, False)
