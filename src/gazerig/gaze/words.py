"""Which line, word and area each fixation is on.

Each function takes many pages at once. A `spans` array has a row of (first, end) for each page. Words and gaze
are on turned pages: see facing.py.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.gaze.line_moves import Floats, Ints, Lines, sides_of
from gazerig.gaze.lines import LineModel, assign_lines

NONE = -1
_LEFT, _TOP, _RIGHT, _BOTTOM = range(4)
_MARGIN_LETTERS = 3
_MOST_DRIFT_LINES = 2.5


class Words(NamedTuple):
    """Boxes have shape (words, 4): left, top, right, bottom. Lines count from 0 on each page.

    Attributes
    ----------
    direction
        Of each word's line.
    across
        The words of each line from left to right, as rows of their page.
    is_joined
        Whether it follows the word before it with no space written between them.
    """

    boxes_px: Floats
    letters: Ints
    line: Ints
    direction: Ints
    across: Ints
    is_joined: NDArray[np.bool_]
    spans: Ints


class Placing(NamedTuple):
    """For each fixation: its line and its row in `Words`, or `NONE`; the line's probability; and the drift."""

    line: Ints
    word: Ints
    probability: Floats
    drift_px: Floats


@kernel
def number_lines(boxes_px: Floats, spans: Ints) -> Ints:
    """For words in reading order, turned or not. A line ends where the next word does not share half of its height."""
    lines = np.zeros(len(boxes_px), np.int64)
    for first, end in spans:
        steps = 0.0
        for word in range(first + 1, end):
            if (
                abs(boxes_px[word, _TOP] - boxes_px[word - 1, _TOP])
                < (boxes_px[word, _BOTTOM] - boxes_px[word, _TOP]) / 2
            ):
                steps += np.sign(_middle(boxes_px, word) - _middle(boxes_px, word - 1))
        onward, start = (-1, _RIGHT) if steps < 0 else (1, _LEFT)
        top, bottom = boxes_px[first, _TOP], boxes_px[first, _BOTTOM]
        for word in range(first + 1, end):
            word_top, word_bottom = boxes_px[word, _TOP], boxes_px[word, _BOTTOM]
            shared = (min(bottom, word_bottom) - max(top, word_top)) / min(
                bottom - top, word_bottom - word_top
            )
            goes_back = onward * (boxes_px[word, start] - boxes_px[word - 1, start]) < 0
            is_new = shared < (0.9 if goes_back else 0.5)
            lines[word] = lines[word - 1] + is_new
            top, bottom = (
                (word_top, word_bottom) if is_new else (min(top, word_top), max(bottom, word_bottom))
            )
    return lines


@kernel
def across_lines(boxes_px: Floats, line: Ints, runs_against: NDArray[np.bool_], spans: Ints) -> Ints:
    """`Words.across`, by an insertion sort: only a run of another script is out of order."""
    across = np.empty(len(line), np.int64)
    for first, end in spans:
        has_run = False
        for word in range(first, end):
            has_run |= runs_against[word]
        for word in range(first, end):
            place = word
            while (
                has_run
                and place > first
                and line[place - 1] == line[word]
                and _middle(boxes_px, first + across[place - 1]) > _middle(boxes_px, word)
            ):
                across[place] = across[place - 1]
                place -= 1
            across[place] = word - first
    return across


def place_on_words(
    x_px: Floats, y_px: Floats, scroll_px: Floats, spans: Ints, words: Words, model: LineModel
) -> Placing:
    """Correct vertical drift, assign lines, and take the word along each line, with the space before it.

    A fixation is off the text if, after correction, it is over a line's pitch from its line. It is on no
    word if it is beyond the line's end: by three letters where boxes are tight, and at all where they touch.
    `scroll_px` is how far the page had scrolled down under each.
    """
    count = len(x_px)
    placing = Placing(
        np.full(count, NONE), np.full(count, NONE), np.full(count, np.nan), np.full(count, np.nan)
    )
    _place_on_words(x_px, y_px, scroll_px, spans, words, model, placing)
    return placing


@kernel
def _place_on_words(
    x_px: Floats,
    y_px: Floats,
    scroll_px: Floats,
    spans: Ints,
    words: Words,
    model: LineModel,
    placing: Placing,
) -> None:
    for page in range(len(spans)):
        first, end = words.spans[page]
        if first == end:
            continue
        own = _page_of(words, first, end)
        lines, line_starts = _lines_of(own)
        pitch_px, letter_px, margin_px = _scales(own, lines)
        rows = _near_text(x_px, y_px, spans[page], lines, _MOST_DRIFT_LINES * pitch_px, 15 * letter_px)
        if not len(rows):
            continue
        spaced = own.boxes_px.copy()
        _add_spaces(own, letter_px, spaced)
        # From the margin, so that rounding does not depend on where the text stands on the screen.
        margin_x_px = sides_of(lines)[0]
        x, y, scroll = np.empty(len(rows)), np.empty(len(rows)), np.empty(len(rows))
        for index, row in enumerate(rows):
            x[index] = (x_px[row] - margin_x_px) / letter_px
            y[index], scroll[index] = y_px[row] / letter_px, scroll_px[row] / letter_px
        found = assign_lines(x, y, scroll, _in_letters(lines, margin_x_px, letter_px), model)
        for index, row in enumerate(rows):
            line, drift_px = found.line[index], found.drift[index] * letter_px
            if abs(y_px[row] - drift_px - lines.y[line]) > pitch_px:
                continue
            placing.line[row], placing.probability[row] = line, found.probability[index]
            placing.drift_px[row] = drift_px
            word = _word_along(x_px[row], line, lines, line_starts, own.across, spaced, margin_px)
            placing.word[row] = NONE if word == NONE else first + word


def place_on_lines(x_px: Floats, line: Ints, spans: Ints, words: Words) -> tuple[Ints, Floats]:
    """For the fixations whose line is not `NONE`: the word, as `place_on_words` takes it, and the line's middle."""
    found, middle_px = np.full(len(x_px), NONE), np.full(len(x_px), np.nan)
    _place_on_lines(x_px, line, spans, words, found, middle_px)
    return found, middle_px


@kernel
def _place_on_lines(
    x_px: Floats, line: Ints, spans: Ints, words: Words, found: Ints, middle_px: Floats
) -> None:
    for page in range(len(spans)):
        first, end = words.spans[page]
        if first == end:
            continue
        own = _page_of(words, first, end)
        lines, line_starts = _lines_of(own)
        _, letter_px, margin_px = _scales(own, lines)
        spaced = own.boxes_px.copy()
        _add_spaces(own, letter_px, spaced)
        for row in range(spans[page, 0], spans[page, 1]):
            if line[row] != NONE:
                word = _word_along(x_px[row], line[row], lines, line_starts, own.across, spaced, margin_px)
                found[row], middle_px[row] = NONE if word == NONE else first + word, lines.y[line[row]]


def boxes_with_spaces(words: Words) -> tuple[Floats, Floats]:
    """Each word's box, widened by the space before it, and the width of a letter on its page."""
    spaced, letter_px = words.boxes_px.copy(), np.ones(len(words.boxes_px))
    _widen_boxes(words, spaced, letter_px)
    return spaced, letter_px


@kernel
def _widen_boxes(words: Words, spaced: Floats, letter_px: Floats) -> None:
    for first, end in words.spans:
        own = _page_of(words, first, end)
        letter_px[first:end] = _scales(own, _lines_of(own)[0])[1]
        _add_spaces(own, letter_px[first], spaced[first:end])


@kernel
def place_in_boxes(
    x_px: Floats, y_px: Floats, spans: Ints, boxes_px: Floats, box_spans: Ints, usable: NDArray[np.bool_]
) -> Ints:
    """The row of the first usable box that holds each point, or `NONE`."""
    found = np.empty(len(x_px), np.int64)
    found[:] = NONE
    for page in range(len(spans)):
        for row in range(spans[page, 0], spans[page, 1]):
            if np.isnan(x_px[row]):
                continue
            for box in range(box_spans[page, 0], box_spans[page, 1]):
                left, top, right, bottom = boxes_px[box]
                if usable[box] and left <= x_px[row] < right and top <= y_px[row] < bottom:
                    found[row] = box
                    break
    return found


@kernel
def layers_of(boxes_px: Floats, spans: Ints) -> Ints:
    """Deal each page's boxes into layers, so that no two boxes in a layer overlap."""
    layers = np.zeros(len(boxes_px), np.int64)
    for first, end in spans:
        for box in range(first, end):
            left, top, right, bottom = boxes_px[box]
            for other in range(first, box):
                overlaps_across = left < boxes_px[other, _RIGHT] and boxes_px[other, _LEFT] < right
                if overlaps_across and top < boxes_px[other, _BOTTOM] and boxes_px[other, _TOP] < bottom:
                    layers[box] = max(layers[box], layers[other] + 1)
    return layers


@kernel
def _page_of(words: Words, first: int, end: int) -> Words:
    return Words(
        words.boxes_px[first:end],
        words.letters[first:end],
        words.line[first:end],
        words.direction[first:end],
        words.across[first:end],
        words.is_joined[first:end],
        words.spans[:0],
    )


@kernel
def _add_spaces(page: Words, letter_px: float, spaced: Floats) -> None:
    """To a copy of the boxes. The space between two words goes to the one that is read later."""
    boxes, most_px = page.boxes_px, _MARGIN_LETTERS * letter_px
    for place in range(1, len(boxes)):
        left, right = page.across[place - 1], page.across[place]
        if page.line[left] == page.line[right] and boxes[left, _RIGHT] < boxes[right, _RIGHT]:
            if left < right:
                spaced[right, _LEFT] = max(boxes[left, _RIGHT], boxes[right, _LEFT] - most_px)
            else:
                spaced[left, _RIGHT] = min(boxes[right, _LEFT], boxes[left, _RIGHT] + most_px)


@kernel
def _lines_of(page: Words) -> tuple[Lines, Ints]:
    boxes, count = page.boxes_px, page.line[-1] + 1
    lines = Lines(np.zeros(count), np.empty(count), np.empty(count), np.empty(count, np.int64))
    for line in range(count):
        lines.left[line], lines.right[line], lines.direction[line] = np.inf, -np.inf, 1
    starts = np.zeros(count + 1, np.int64)
    for word, line in enumerate(page.line):
        lines.direction[line] = page.direction[word]
        lines.y[line] += (boxes[word, _TOP] + boxes[word, _BOTTOM]) / 2
        lines.left[line] = min(lines.left[line], boxes[word, _LEFT])
        lines.right[line] = max(lines.right[line], boxes[word, _RIGHT])
        starts[line + 1] = word + 1
    for line in range(count):
        lines.y[line] /= starts[line + 1] - starts[line]
    return lines, starts


@inlined
def _in_letters(lines: Lines, margin_x_px: float, letter_px: float) -> Lines:
    count = len(lines.y)
    y, left, right = np.empty(count), np.empty(count), np.empty(count)
    for line in range(count):
        y[line] = lines.y[line] / letter_px
        left[line] = (lines.left[line] - margin_x_px) / letter_px
        right[line] = (lines.right[line] - margin_x_px) / letter_px
    return Lines(y, left, right, lines.direction)


@kernel
def _scales(page: Words, lines: Lines) -> tuple[float, float, float]:
    """The pitch of the lines, the width of a letter, and how far a line reaches beyond its ends."""
    boxes, letters = page.boxes_px, page.letters
    width_px = height_px = 0.0
    letter_count = touching = 0
    for word in range(len(boxes)):
        width_px += boxes[word, _RIGHT] - boxes[word, _LEFT]
        height_px += (boxes[word, _BOTTOM] - boxes[word, _TOP]) / len(boxes)
        letter_count += letters[word]
        if word and not page.is_joined[page.across[word]]:
            touching += abs(boxes[page.across[word], _LEFT] - boxes[page.across[word - 1], _RIGHT]) <= 1
    pitch_px = np.inf
    for line in range(1, len(lines.y)):
        pitch_px = min(pitch_px, abs(lines.y[line] - lines.y[line - 1]))
    letter_px = width_px / max(1, letter_count + touching)
    pitch_px = max(height_px, pitch_px if len(lines.y) > 1 else 3 * letter_px)
    letter_px = min(letter_px, pitch_px / 2)
    return (
        pitch_px,
        letter_px,
        0.0 if 2 * touching > len(boxes) - len(lines.y) else _MARGIN_LETTERS * letter_px,
    )


@inlined
def _near_text(
    x_px: Floats, y_px: Floats, span: Ints, lines: Lines, down_px: float, across_px: float
) -> Ints:
    rows, count = np.empty(span[1] - span[0], np.int64), 0
    left_px, right_px = sides_of(lines)
    left_px, right_px = left_px - across_px, right_px + across_px
    for row in range(span[0], span[1]):
        for line_y in lines.y:
            if left_px < x_px[row] < right_px and abs(y_px[row] - line_y) < down_px:
                rows[count] = row
                count += 1
                break
    return rows[:count]


@inlined
def _word_along(
    x_px: float, line: int, lines: Lines, starts: Ints, across: Ints, boxes: Floats, margin_px: float
) -> int:
    """A gap between two boxes is split in the middle."""
    if not lines.left[line] - margin_px <= x_px < lines.right[line] + margin_px:
        return NONE
    place, end = starts[line], starts[line + 1]
    while place + 1 < end and 2 * x_px >= boxes[across[place], _RIGHT] + boxes[across[place + 1], _LEFT]:
        place += 1
    return across[place]


@inlined
def _middle(boxes: Floats, word: int) -> float:
    return (boxes[word, _LEFT] + boxes[word, _RIGHT]) / 2
