"""Puts the lines of a PDF's sheet in reading order, and into paragraphs. A PDF may list them in any order.

The sheet is cut again and again along white space, as in the XY-cut of Nagy and Seth (1984). A gutter is cut before a
gap across the sheet, or two columns whose paragraphs end level with each other would be read in turns.
"""

import statistics
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from gazerig.core.direction import LEFTWARD, written_direction
from gazerig.core.page import Box
from gazerig.presenter.layout import around

Line = list[tuple[str, Box]]
# In heights of the usual line.
_GUTTER, _INDENT, _NARROWEST_COLUMN = 0.6, 0.6, 5.0
_SENTENCE_ENDS = '.!?:"”)。؟'
_HEADING_SIZE, _PARAGRAPH_PITCH = 1.12, 1.25


class _LinePart(NamedTuple):
    words: Line
    box: Box
    size_px: float


def paragraphs_of(lines: list[Line]) -> Iterator[tuple[str, Line]]:
    """The kind and the words of each paragraph or heading. A word's box is as high as its line."""
    if not lines:
        return
    words = [word for line in lines for word in line]
    size_px = statistics.median(box.bottom_px - box.top_px for _, box in words)
    is_leftward = sum(written_direction(text) for text, _ in words) < 0
    sections = _sections(list(map(_piece, lines)), size_px)
    for column in (column for each in sections for column in _columns(each, size_px, is_leftward)):
        rows = [_joined(band, is_leftward) for band in _rows(column)]
        for paragraph in _paragraphs(rows, is_leftward):
            is_heading = paragraph[0].size_px > _HEADING_SIZE * size_px and len(paragraph) <= 4
            yield "heading" if is_heading else "paragraph", _as_high_as_lines(paragraph)


def _piece(words: Line) -> _LinePart:
    """Its height is that of most of its words, so that a raised number does not join two lines."""
    left, _, right, _ = around([box for _, box in words])
    top, bottom = (statistics.median(box[edge] for _, box in words) for edge in (1, 3))
    return _LinePart(words, Box(left, top, right, bottom), bottom - top)


def _sections(pieces: list[_LinePart], size_px: float) -> list[list[_LinePart]]:
    """A running head or foot stands apart from the columns, though it may have a part over each."""
    rows = _rows(pieces)
    is_apart = [below[0].box.top_px - above[0].box.bottom_px > 2 * size_px for above, below in pairwise(rows)]
    first, end = sum(is_apart[:1]), len(rows) - sum(is_apart[1:][-1:])
    return [*rows[:first], [piece for row in rows[first:end] for piece in row], *rows[end:]]


def _columns(pieces: list[_LinePart], size_px: float, is_leftward: bool) -> Iterator[list[_LinePart]]:
    """Runs of lines that are read from the top down."""
    if len(sides := _sides(pieces, size_px)) > 1:
        for side in sides[::-1] if is_leftward else sides:
            yield from _columns(side, size_px, is_leftward)
        return
    bands: list[list[_LinePart]] = []
    for row in _rows(pieces):
        if bands and len(_sides(bands[-1] + row, size_px)) > 1:
            bands[-1] = bands[-1] + row
        else:
            bands.append(row)
    for has_columns, run in groupby(bands, lambda band: len(_sides(band, size_px)) > 1):
        if has_columns:
            yield from (column for band in run for column in _columns(band, size_px, is_leftward))
        else:
            yield [piece for band in run for piece in band]


def _sides(pieces: list[_LinePart], size_px: float) -> list[list[_LinePart]]:
    """Parted by gutters. A strip of bullets or numbers is no column, and goes with its neighbour."""
    sides: list[list[_LinePart]] = []
    left_px = right_px = -float("inf")
    for piece in sorted(pieces, key=lambda piece: piece.box.left_px):
        is_apart = piece.box.left_px - right_px > _GUTTER * size_px
        if not sides or (is_apart and right_px - left_px >= _NARROWEST_COLUMN * size_px):
            sides.append([])
            left_px = piece.box.left_px
        sides[-1].append(piece)
        right_px = max(right_px, piece.box.right_px)
    if len(sides) > 1 and right_px - left_px < _NARROWEST_COLUMN * size_px:
        sides[-2:] = [sides[-2] + sides[-1]]
    return sides


def _rows(pieces: list[_LinePart]) -> list[list[_LinePart]]:
    rows: list[list[_LinePart]] = []
    for piece in sorted(pieces, key=lambda piece: piece.box.centre_px[1]):
        if rows and piece.box.centre_px[1] - rows[-1][0].box.centre_px[1] < piece.size_px / 2:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return rows


def _joined(row: list[_LinePart], is_leftward: bool) -> _LinePart:
    """Along the sheet's direction, with each run of the other script turned round."""
    words = [word for piece in row for word in piece.words]
    words.sort(key=lambda word: word[1].left_px, reverse=is_leftward)
    against = -LEFTWARD if is_leftward else LEFTWARD
    runs = groupby(words, lambda word: written_direction(word[0]) == against)
    return _piece([word for is_against, run in runs for word in [*run][:: -1 if is_against else 1]])


def _paragraphs(rows: list[_LinePart], is_leftward: bool) -> Iterator[list[_LinePart]]:
    """One begins after extra space, with another size of type, or with an indent that its next line lacks."""
    pitches = [(below.box.top_px - above.box.top_px) / below.size_px for above, below in pairwise(rows)]
    usual = min(statistics.median_low(pitches or [1.0]), 2.0)
    starts_px = [-row.box.right_px if is_leftward else row.box.left_px for row in rows]
    paragraph = rows[:1]
    for place, (row, pitch) in enumerate(zip(rows[1:], pitches, strict=True), 1):
        sizes_px = sorted([row.size_px, paragraph[-1].size_px])
        neighbours_px = starts_px[place - 1], *starts_px[place + 1 : place + 2]
        is_indented = all(_INDENT < (starts_px[place] - each) / row.size_px < 4 for each in neighbours_px)
        is_indented &= paragraph[-1].words[-1][0][-1] in _SENTENCE_ENDS  # or it hangs from a bullet
        if pitch > _PARAGRAPH_PITCH * usual or sizes_px[1] > _HEADING_SIZE * sizes_px[0] or is_indented:
            yield paragraph
            paragraph = []
        paragraph.append(row)
    yield paragraph


def _as_high_as_lines(rows: list[_LinePart]) -> Line:
    middles_px = [row.box.centre_px[1] for row in rows]
    half_px = min((below - above for above, below in pairwise(middles_px)), default=rows[0].size_px) / 2
    return [
        (text, box._replace(top_px=middle_px - half_px, bottom_px=middle_px + half_px))
        for row, middle_px in zip(rows, middles_px, strict=True)
        for text, box in row.words
    ]
