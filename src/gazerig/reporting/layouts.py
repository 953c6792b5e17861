"""A page as it is drawn, shared by all who saw it, and the heat maps over it."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from gazerig.core.direction import LEFTWARD
from gazerig.core.page import Box
from gazerig.core.screen import Geometry
from gazerig.core.views import overlaps
from gazerig.gaze.facing import FacedText
from gazerig.gaze.spelling import Spelling
from gazerig.gaze.tables import boxes_of, faced
from gazerig.reporting.lines import PageLine, lines_of
from gazerig.reporting.pictures import StimulusPicture
from gazerig.text.scripts import written_language

BLUR_DEG = 0.6
_BLURS_ACROSS = 75  # where degrees are unknown
_CELLS_PER_BLUR, _MOST_CELLS_ACROSS = 1.5, 200
_SANS, _MONO = "DejaVu Sans", "DejaVu Sans Mono"
_LETTER_EMS = {_SANS: 0.55, _MONO: 0.6}
_MARGIN_LINES, _LEAST_WIDTH_LINES, _LINES_IN_A_PICTURE = 3, 10, 12
_REACH_BLURS = 6
_NOTE_EMS = 10
_FIXATIONS_AT_ONCE = 2_000
_MOST_CELLS_SCROLLED = 400, 16_000  # across and down
_OTHER_SCRIPT = r"[^\p{Latin}\p{Greek}\p{Cyrillic}\p{Common}\p{Inherited}]"


class Heat(NamedTuple):
    """Fixation time in each cell of a grid over a layout's view, blurred with a Gaussian."""

    cells_ms: NDArray[np.float64]
    blur_px: float

    @property
    def shares(self) -> NDArray[np.float64]:
        """From 0 to 1 at the hottest cell."""
        return self.cells_ms / (self.cells_ms.max() or 1)


class Beside(NamedTuple):
    """Where a note's left edge is, or its right one if it `ends_there`."""

    x_px: float
    y_px: float
    ends_there: bool


@dataclass(frozen=True, eq=False)
class PageLayout:
    """`fixations` are those of all its viewers, as analysed; `points_px`, shape (points, 2), all their gaze as measured.

    If the page scrolls, `shown_px`, shape (boxes, 4), has the parts of it that were on anyone's screen.
    """

    screen: Geometry
    words: pl.DataFrame
    areas: pl.DataFrame
    pictures: list[tuple[StimulusPicture, Box]]
    fixations: pl.DataFrame
    points_px: NDArray[np.float64]
    shown_px: NDArray[np.float64] | None = None

    @property
    def scrolls(self) -> bool:
        return self.shown_px is not None

    @cached_property
    def view(self) -> Box:
        """The text or areas, and the gaze near them; else the screen; with no screen, the gaze."""
        if len(self.words):
            boxes = boxes_of(self.words)
            line_px = max(1.0, float(np.median(boxes[:, 3] - boxes[:, 1])))
            return self._around(np.vstack([boxes, *self._besides_words_px()]), line_px)
        if self.shown_px is not None and len(self.shown_px):
            boxes = np.vstack([self.shown_px, boxes_of(self.areas)])
            return Box(*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist())
        if len(self.areas):
            boxes = boxes_of(self.areas)
            return self._around(
                boxes,
                max(1.0, float(min(np.ptp(boxes[:, ::2]), np.ptp(boxes[:, 1::2]))) / _LINES_IN_A_PICTURE),
            )
        size_px = self.screen.width_px or 640, self.screen.height_px or 360
        corners = np.array([(0, 0), size_px], float)
        if self.screen.width_px is None and len(self.points_px):
            corners = np.vstack([corners, np.quantile(self.points_px, [0.01, 0.99], axis=0) * 1.1])
        return Box(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())

    def _besides_words_px(self) -> list[NDArray[np.float64]]:
        """A page that scrolls has more to look at than its words."""
        if self.shown_px is None or not len(self.shown_px):
            return []
        on_page = self.points_px.clip(self.shown_px[:, :2].min(axis=0), self.shown_px[:, 2:].max(axis=0))
        return [boxes_of(self.areas), np.tile(on_page, 2)]

    def part(self, most_widths: float, around_px: float = -np.inf) -> Box:
        """The view; of a page that scrolls, no more than so many times its width, by default from its top."""
        left, top, right, bottom = self.view
        height_px = most_widths * (right - left)
        if not self.scrolls or height_px >= bottom - top:
            return self.view
        top = min(max(top, around_px - height_px / 2), bottom - height_px)
        return Box(left, top, right, top + height_px)

    def words_in(self, part: Box) -> list[int]:
        """The rows of those that reach into it."""
        return np.flatnonzero(overlaps(self._word_boxes_px, part)).tolist()

    @cached_property
    def _word_boxes_px(self) -> NDArray[np.float64]:
        return boxes_of(self.words)

    def _around(self, boxes: NDArray[np.float64], line_px: float) -> Box:
        low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
        near = self.points_px.clip(low - _MARGIN_LINES * line_px, high + _MARGIN_LINES * line_px)
        corners = np.vstack([low, high, near])
        (left, top), (right, bottom) = corners.min(axis=0) - line_px / 2, corners.max(axis=0) + line_px / 2
        spare_px = max(0, _LEAST_WIDTH_LINES * line_px - (right - left)) / 2
        return Box(*map(float, (left - spare_px, top, right + spare_px, bottom)))

    @property
    def size_px(self) -> tuple[float, float]:
        return self.view.right_px - self.view.left_px, self.view.bottom_px - self.view.top_px

    @cached_property
    def lines(self) -> list[PageLine]:
        return lines_of(self.words, self._text.words.direction * self._text.turn)

    @cached_property
    def _text(self) -> FacedText:
        return faced(self.words)

    @cached_property
    def is_shaped(self) -> bool:
        """Whether it has a script that needs more than DejaVu Sans, letter by letter."""
        return bool(self.words["word"].str.contains(_OTHER_SCRIPT).any())

    @cached_property
    def language(self) -> str | None:
        """For which its Han characters are drawn."""
        return written_language("".join(self.words["word"])) if self.is_shaped else None

    @cached_property
    def is_amid_leftward(self) -> NDArray[np.bool_]:
        """For each word, whether its punctuation goes as in leftward text, as that of a lone Latin word in Hebrew does."""
        text = self._text
        own, line = text.word_direction * text.turn, text.words.direction * text.turn
        joins = (np.diff(own, prepend=0) == 0) & (np.diff(text.words.line, prepend=-1) == 0)
        is_alone = ~joins & ~np.roll(joins, -1)
        return text.has_leftward & ((own == LEFTWARD) | (is_alone & (line == LEFTWARD)))

    @cached_property
    def web_words(self) -> list[str]:
        """With the marks that make a browser order each one's characters as they were on the screen."""
        return [
            f"\N{RIGHT-TO-LEFT ISOLATE}{word}\N{POP DIRECTIONAL ISOLATE}" if is_leftward else word
            for word, is_leftward in zip(self.words["word"], self.is_amid_leftward, strict=True)
        ]

    @cached_property
    def ink_px(self) -> NDArray[np.float64]:
        """Shape (words, 2): where each word's letters start and end. Boxes that touch hold the spaces too."""
        across = np.lexsort([self.words["left_px"], self.words["line"]])
        return self._ink_across_px(across)[np.argsort(across)]

    def _ink_across_px(self, across: NDArray[np.intp]) -> NDArray[np.float64]:
        left, _, right, _ = boxes_of(self.words)[across].T
        is_joined = np.diff(self.words["line"].to_numpy()) == 0
        touches = is_joined & (np.abs(left[1:] - right[:-1]) <= 1)
        letters = np.maximum(1, self._letters[across])
        if 2 * touches.sum() <= is_joined.sum() or 2 * self._text.spelling.is_unspaced.sum() > len(left):
            return np.column_stack([left, right])
        letter_px = np.median((right - left) / (letters + 1))
        half_space_px = np.minimum(letter_px, (right - left) / 2) / 2
        before, after = np.append(False, touches), np.append(touches, False)
        left, right = left + before * half_space_px, right - after * half_space_px
        # The boxes at a line's ends are often padded, to catch stray fixations.
        spare_px = (right - left - (letters + 0.5) * letter_px).clip(0)
        return np.column_stack([left + (after & ~before) * spare_px, right - (before & ~after) * spare_px])

    @cached_property
    def font(self) -> str:
        """Monospaced if, within lines, nearly all words of one length are equally wide. The real font is not stored."""
        if self.is_shaped:
            return _SANS
        is_inner = np.ones(len(self.words), bool)
        is_inner[[row for line in self.lines for row in (line.first, line.last)]] = False
        widths_px, letters = self._widths_and_letters[:, is_inner]
        order = np.argsort(letters)
        differences_px = np.diff(widths_px[order])[np.diff(letters[order]) == 0]
        comparisons = self.words["word"].filter(is_inner).n_unique() - len(set(letters))
        return _MONO if comparisons > 3 and np.mean(np.abs(differences_px) <= 1) > 0.9 else _SANS

    @cached_property
    def font_px(self) -> float:
        """Such that the words fill their boxes."""
        return self._font_px(np.ones(len(self.words), bool))

    @cached_property
    def word_fonts_px(self) -> NDArray[np.float64]:
        """Headings, and each part of a list's results, have a size of their own."""
        fonts_px, boxes = np.full(len(self.words), self.font_px), boxes_of(self.words)
        downward = np.argsort(boxes[:, 1])
        tops_px = boxes[downward, 1]
        for kind in ("heading", "title", "address", "snippet"):
            within = np.zeros(len(boxes), bool)
            for area in boxes_of(self.areas.filter(kind=kind)):
                rows = downward[tops_px.searchsorted(area[1]) : tops_px.searchsorted(area[3], "right")]
                within[rows] |= ((boxes[rows, :2] >= area[:2]) & (boxes[rows, 2:] <= area[2:])).all(axis=1)
            fonts_px[within] = self._font_px(within)
        return fonts_px

    @cached_property
    def named_boxes(self) -> dict[str, Box]:
        """Areas that share a name, as a result's do, are one."""
        edges = pl.col("left_px", "top_px").min(), pl.col("right_px", "bottom_px").max()
        named = self.areas.group_by("name", maintain_order=True).agg(*edges)
        return {name: Box(*box) for name, *box in named.iter_rows()}

    def beside(self, name: str) -> Beside | None:
        """A free place for a note on an area, where there is no room above its lines."""
        for _, _, left, top, right, bottom in (
            self.areas.filter(kind="address", name=name).tail(1).iter_rows()
        ):
            x_px = left - self.font_px if self.is_leftward else right + self.font_px
            return Beside(x_px, (top + bottom) / 2, self.is_leftward)
        if not (self.scrolls and len(self.words)):
            return None
        (left, top, right, bottom), em_px = self.named_boxes[name], self.font_px
        y_px = min(top + em_px, (top + bottom) / 2)
        for place in (Beside(left - em_px / 2, y_px, True), Beside(right + em_px / 2, y_px, False)):
            start_px = place.x_px - place.ends_there * _NOTE_EMS * em_px
            room = Box(start_px, y_px - em_px / 2, start_px + _NOTE_EMS * em_px, y_px + em_px / 2)
            if room.within(self.view) == room and not self.words_in(room):
                return place
        return None

    @property
    def is_leftward(self) -> bool:
        return LEFTWARD in self._text.turn[:1]

    def _font_px(self, rows: ArrayLike) -> float:
        widths_px, letters = self._widths_and_letters[:, np.asarray(rows)].sum(axis=1)
        if self.is_shaped:
            from gazerig.reporting.lettering import width_ems

            words = self.words["word"].filter(np.asarray(rows)).str.strip_chars()
            return float(widths_px / (sum(width_ems(word, self.language) for word in words) or 1))
        return float(widths_px / max(1, letters) / _LETTER_EMS[self.font])

    @cached_property
    def _widths_and_letters(self) -> NDArray[np.float64]:
        return np.array([np.diff(self.ink_px)[:, 0], self._letters])

    @cached_property
    def _letters(self) -> NDArray[np.int64]:
        return Spelling.of(self.words["word"].str.strip_chars()).letters

    def outlines(self, drawn: Container[Box]) -> pl.DataFrame:
        """The areas that neither words nor the pictures in the boxes `drawn` stand for."""
        bare = [self.words.is_empty() and Box(*box) not in drawn for box in boxes_of(self.areas).tolist()]
        return self.areas.filter(pl.Series(bare, dtype=pl.Boolean))

    @property
    def radius_unit_px(self) -> float:
        """The radius for 1 ms. A circle's area is in proportion to its fixation's duration."""
        return self.font_px / 32 if len(self.words) else self.size_px[0] / 1400

    def radii_px(self, fixations: pl.DataFrame) -> NDArray[np.float64]:
        return self.radius_unit_px * np.sqrt(durations_ms(fixations))

    def heat(self, fixations: pl.DataFrame) -> Heat:
        if self.screen.missing_flags():
            blur_px = self.size_px[0] / _BLURS_ACROSS
        else:
            blur_px = BLUR_DEG * self.screen.complete("A heat map").px_per_deg[0]
        most_cells = _MOST_CELLS_SCROLLED if self.scrolls else _MOST_CELLS_ACROSS
        cell_px = max(blur_px / _CELLS_PER_BLUR, float(np.divide(self.size_px, most_cells).max()))
        blur_px = max(blur_px, cell_px)
        left, top, right, bottom = self.view
        across, down = _Cells.of(left, right, cell_px), _Cells.of(top, bottom, cell_px)
        cells_ms = np.zeros((len(down.middles_px), len(across.middles_px)))
        # Taken from the top down, each batch reaches only a few rows of a long page.
        for part in fixations.sort("y_px").iter_slices(_FIXATIONS_AT_ONCE):
            y_px, reach_px = part["y_px"].to_numpy(), _REACH_BLURS * blur_px
            rows = slice(*down.middles_px.searchsorted([y_px[0] - reach_px, y_px[-1] + reach_px]))
            in_rows_ms = down.spread(y_px, blur_px, rows) * durations_ms(part)
            cells_ms[rows] += in_rows_ms @ across.spread(part["x_px"].to_numpy(), blur_px).T
        return Heat(cells_ms, blur_px)


def durations_ms(fixations: pl.DataFrame) -> NDArray[np.float64]:
    return (fixations["end_ms"].to_numpy() - fixations["start_ms"].to_numpy()).clip(0)


class _Cells(NamedTuple):
    """Those of a heat map along one axis."""

    middles_px: NDArray[np.float64]
    step_px: float

    @classmethod
    def of(cls, low_px: float, high_px: float, cell_px: float) -> "_Cells":
        count = max(2, round((high_px - low_px) / cell_px))
        step_px = (high_px - low_px) / count
        return cls(low_px + step_px * (np.arange(count) + 0.5), step_px)

    def spread(self, places_px: NDArray[np.float64], blur_px: float, cells: slice = slice(None)) -> NDArray:
        """Shape (cells, places): the share of each place's Gaussian that falls in each cell."""
        distances = (self.middles_px[cells, None] - places_px) / blur_px
        # Far tails would be denormal numbers, which are slow to multiply.
        is_near = np.abs(distances) < _REACH_BLURS
        shares = np.exp(-0.5 * distances**2, out=np.zeros_like(distances), where=is_near)
        return shares * (self.step_px / blur_px / np.sqrt(2 * np.pi))
