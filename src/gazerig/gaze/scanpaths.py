"""Fixations on their lines, words and areas, and the measures that follow."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.direction import RIGHTWARD, mirrored
from gazerig.core.page import LETTER_EDGES, Box
from gazerig.gaze.characters import Characters
from gazerig.gaze.course import Course
from gazerig.gaze.line_moves import Floats, Ints
from gazerig.gaze.lines import LineModel
from gazerig.gaze.measures import add_up
from gazerig.gaze.outlines import is_within
from gazerig.gaze.scrolled_words import place_on_scrolled_words
from gazerig.gaze.tables import beside_given, boxes_of, faced, runs, turns_of
from gazerig.gaze.word_confidence import Landings, TextLines, word_confidence
from gazerig.gaze.words import (
    NONE,
    boxes_with_spaces,
    layers_of,
    place_in_boxes,
    place_on_lines,
    place_on_words,
)

OFFSET_COLUMNS = ("offset_x_px", "offset_y_px", "offset_error_px")
"""The tracker's offset at each fixation, and the standard error of its horizontal part."""
SCROLLS = "__scrolls"
"""Whether a fixation's page does."""
LINE_SOURCES = ("automatic", "given", "corrected")
LEFT_OUT = (None, "discarded", "merged", "short", "long")
MEASURES = (
    *(
        "total_ms",
        "skipped",
        "first_fixation_ms",
        "single_fixation_ms",
        "gaze_ms",
        "go_past_ms",
        "rereading_ms",
    ),
    *("second_pass_ms", "refixated", "first_pass_regression", "regressions_in", "regressions_out"),
    *("fixation_count", "visits", "pupil", "landing_px", "landing_letters"),
)
FIRST_PASS_END = "__first_pass_end_ms"
"""The start of the first visit's last fixation, in measures that are `timed`."""
_OF_ORDER = ("go_past_ms", "first_pass_regression", "regressions_in", "regressions_out")
_TRIAL = ["participant", "trial"]
_PAGE = [*_TRIAL, "page"]


class Scanpaths:
    """Fixations placed on their stimuli. One that is left out is in no measure, as if it had never been.

    Within, gaze and boxes are on the turned pages of facing.py. The tables that come out have the screen's own x.

    Parameters
    ----------
    fixations : DataFrame
        `participant, trial, page, start_ms, end_ms, x_px, y_px, pupil`, in any order; and `OFFSET_COLUMNS`
        and `screen_y_px` with `SCROLLS`, where they are known.
    words, areas : DataFrame
        As stored: each page's rows together, in reading order.
    correct_drift : bool
        Without it, a fixation stays where it was measured, and is on the word whose box or space holds it.
    """

    def __init__(
        self, fixations: pl.DataFrame, words: pl.DataFrame, areas: pl.DataFrame, *, correct_drift: bool = True
    ) -> None:
        self.given = fixations.drop(*OFFSET_COLUMNS, SCROLLS, strict=False)
        self._words, self._areas = words, areas
        offset_x_px, offset_y_px, error_px = (
            pl.col(name) if correct_drift and name in fixations.columns else pl.lit(None, pl.Float64)
            for name in OFFSET_COLUMNS
        )
        self._order = (
            fixations.select(pl.arg_sort_by(*_TRIAL, "start_ms", maintain_order=True)).to_series().to_numpy()
        )
        ordered = fixations.select(
            *_PAGE,
            pl.col("x_px") - offset_x_px.fill_null(0),
            pl.col("y_px") - offset_y_px.fill_null(0),
            "pupil",
            "start_ms",
            "end_ms",
            duration_ms=pl.col("end_ms") - pl.col("start_ms"),
            error_px=error_px,
            scroll_px=pl.col("y_px") - pl.col("screen_y_px") if "screen_y_px" in fixations.columns else 0.0,
        )[self._order]
        self._x_px, self._y_px, self._pupil, self._duration_ms, self._error_px = (
            ordered[name].to_numpy(writable=True)
            for name in ("x_px", "y_px", "pupil", "duration_ms", "error_px")
        )
        self._pages, self._page_spans = runs(ordered, _PAGE)
        self.trials, self._trial_spans = runs(ordered, _TRIAL)
        self._start_ms, self._end_ms = (ordered[name].to_numpy() for name in ("start_ms", "end_ms"))
        self._place_of_row = self._as_given(np.arange(len(fixations)))
        self._faced, word_spans = faced(words), self._spans_in(words)
        self._turn = np.repeat(turns_of(self._pages, words, self._faced), np.diff(self._page_spans)[:, 0])
        self._x_px *= self._turn
        self._line_source, self._left_out = np.zeros((2, len(fixations)), np.int64)
        self._text = self._faced.words._replace(spans=word_spans)
        self._boxes_px, self._line_of_word = self._text.boxes_px, self._text.line
        self._probability, self._drift_px = np.full((2, len(fixations)), np.nan)
        self._correct_drift = correct_drift
        if words.is_empty():
            self._word, self._line = np.full((2, len(fixations)), NONE)
        elif correct_drift:
            # Where it is not known, the page stood as it did just before, or never scrolled.
            scroll = pl.col("scroll_px").forward_fill().backward_fill().over(_PAGE).fill_null(0)
            known = ordered.select(scroll) if ordered["scroll_px"].has_nulls() else ordered
            scroll_px = known["scroll_px"].to_numpy(writable=True)
            gaze = self._x_px, self._y_px, scroll_px, self._page_spans
            if SCROLLS in fixations.columns:
                scrolls = fixations[SCROLLS].fill_null(False).to_numpy()[self._order]
                scrolls = np.logical_or.reduceat(scrolls, self._page_spans[:, 0])
                placing = place_on_scrolled_words(*gaze, self._text, self._spaced, scrolls)
            else:
                placing = place_on_words(*gaze, self._text, LineModel())
            self._line, self._word, self._probability, self._drift_px = placing
            self._leave_out_the_cross()
        else:
            every = np.ones(len(words), bool)
            self._word = place_in_boxes(
                self._x_px, self._y_px, self._page_spans, self._spaced[0], word_spans, every
            )
            self._line = np.where(self._word == NONE, NONE, self._line_of_word[self._word])
        self._automatic_line, self._uncorrected_line = self._line.copy(), self._line.copy()

    def automatic_lines(self) -> pl.Series:
        """For each fixation as given, its line before any was set."""
        return pl.Series("line", self._as_given(self._automatic_line)).replace(NONE, None).cast(pl.Int32)

    def uncorrected_lines(self) -> pl.Series:
        """For each fixation as given, its automatic or given line."""
        return pl.Series("line", self._as_given(self._uncorrected_line)).replace(NONE, None)

    def line_counts(self) -> Ints:
        """For each fixation as given, how many lines its page has."""
        first, end = self._text.spans.T
        counts = np.where(end > first, np.append(0, self._line_of_word + 1)[end], 0)
        return self._as_given(np.repeat(counts, np.diff(self._page_spans)[:, 0]))

    def set_lines(self, rows: Ints, lines: Ints, source: str) -> None:
        """Put these of the fixations as given on lines that their pages have, or discard them for `NONE`."""
        at = self._place_of_row[rows]
        self._line_source[at] = LINE_SOURCES.index(source)
        if source == "given":
            self._uncorrected_line[at] = lines
        self._left_out[at] = np.where(lines == NONE, LEFT_OUT.index("discarded"), 0)
        new_line = np.full(len(self._line), NONE)
        new_line[at] = np.where(lines == self._line[at], NONE, lines)
        if (moves := new_line != NONE).any():
            word, middle_px = place_on_lines(self._x_px, new_line, self._page_spans, self._text)
            self._word[moves], self._y_px[moves], self._drift_px[moves] = word[moves], middle_px[moves], 0
            if self._correct_drift:
                self._leave_out_the_cross()
        self._line[at], self._probability[at] = lines, np.where(lines == NONE, np.nan, 1)
        self._word[self._left_out > 0] = NONE

    def leave_out(self, rows: Ints, reason: str) -> None:
        """These of the fixations as given keep their line, and lose their word."""
        at = self._place_of_row[rows]
        self._left_out[at], self._word[at] = LEFT_OUT.index(reason), NONE

    def merge(self, rows: Ints, into: Ints) -> None:
        """Hand each one's time to another fixation, which stays where it is."""
        np.add.at(self._duration_ms, self._place_of_row[into], self._duration_ms[self._place_of_row[rows]])
        self.leave_out(rows, "merged")

    def course(self) -> Course:
        """The fixations that are not left out. `trial` counts the rows of `trials`."""
        trial, showing = (
            np.repeat(np.arange(len(spans)), np.diff(spans)[:, 0])
            for spans in (self._trial_spans, self._page_spans)
        )
        scales = np.full((3, len(trial)), np.nan)
        if (on_line := self._line != NONE).any():
            firsts = self._line_spans[:, 0]
            line = firsts.searchsorted(self._text.spans[showing[on_line], 0]) + self._line[on_line]
            pages, spelling = self._faced.words.spans[:, 0], self._faced.spelling
            letters, widths = (
                np.add.reduceat(each, pages).clip(1) for each in (spelling.letters, spelling.widths)
            )
            letter_px = self._spaced[1][firsts] * (widths / letters)[pages.searchsorted(firsts, "right") - 1]
            scales[:, on_line] = np.array([letter_px, *self._line_ends_px])[:, line]
        times = self._start_ms, self._end_ms, self._duration_ms
        course = Course(
            self._order, trial, showing, *times, self._x_px, self._y_px, self._line, self._word, *scales
        )
        return course.only(self._left_out == 0) if self._left_out.any() else course

    @cached_property
    def _line_spans(self) -> Ints:
        return runs(self._words, [*_PAGE, "line"])[1]

    @cached_property
    def _line_ends_px(self) -> Floats:
        """Shape (2, lines): where the reading of each starts and ends."""
        firsts = self._line_spans[:, 0]
        edges_px = np.array(
            [
                np.minimum.reduceat(self._boxes_px[:, 0], firsts),
                np.maximum.reduceat(self._boxes_px[:, 2], firsts),
            ]
        )
        return np.where(self._text.direction[firsts] == RIGHTWARD, edges_px, edges_px[::-1])

    @cached_property
    def _spaced(self) -> tuple[Floats, Floats]:
        return boxes_with_spaces(self._faced.words)

    @cached_property
    def _area_boxes_px(self) -> Floats:
        return mirrored(boxes_of(self._areas), turns_of(self._areas, self._words, self._faced))

    def _leave_out_the_cross(self) -> None:
        """A trial's first fixation, if it lies a letter or more before the first line, is still on the cross."""
        first = self._trial_spans[:, 0]
        first = first[self._word[first] != NONE]
        word = self._word[first]
        line = self._line_spans[:, 0].searchsorted(word, "right") - 1
        left_px, _, right_px, _ = self._boxes_px[word].T
        before_px = self._text.direction[word] * (self._line_ends_px[0, line] - self._x_px[first])
        is_before = before_px > (right_px - left_px) / self._text.letters[word].clip(1)
        starts_text = self._words["word_index"].to_numpy()[self._line_spans[line, 0]] == 0
        self._word[first[is_before & starts_text]] = NONE

    def fixations(self) -> pl.DataFrame:
        """The rows as they were given, plus `line, word_index, word` and the columns below."""
        y_px = self._y_px - np.nan_to_num(self._drift_px)
        drift_px = np.where(
            np.isnan(self._drift_px), np.nan, self.given["y_px"].to_numpy()[self._order] - y_px
        )
        values = {
            "line_probability": self._probability,
            "drift_px": drift_px,
            "corrected_x_px": self._x_px * self._turn,
            "corrected_y_px": y_px,
        }
        codes = {"line_source": (LINE_SOURCES, self._line_source), "left_out": (LEFT_OUT, self._left_out)}
        word_rows = pl.Series(self._as_given(self._word)).replace(NONE, None)
        ours = [
            pl.Series("line", self._as_given(self._line)).replace(NONE, None).cast(pl.Int32),
            *(self._words[name].gather(word_rows) for name in ("word_index", "word")),
            *(pl.Series(name, self._as_given(column), nan_to_null=True) for name, column in values.items()),
            *(pl.Series(name, names).gather(self._as_given(code)) for name, (names, code) in codes.items()),
        ]
        return beside_given(self.given, pl.DataFrame(ours))

    def durations_ms(self) -> Floats:
        """For each fixation as given, its own time and that of any which were merged into it."""
        return self._as_given(self._duration_ms)

    def word_confidence(self) -> pl.DataFrame:
        """`participant, trial, word_confidence`, for the trials with a fixation on a word."""
        rows = np.flatnonzero(self._word != NONE)
        word, spans = self._word[rows], rows.searchsorted(self._trial_spans)
        has_any = spans[:, 1] > spans[:, 0]
        trials, trial_spans = self.trials.filter(has_any), spans[has_any]
        readers = runs(trials, ["participant"])[1]
        reader_spans = np.column_stack([trial_spans[readers[:, 0], 0], trial_spans[readers[:, 1] - 1, 1]])
        spaced_px, letter_px = self._spaced
        lines = self._line_spans
        pages = self._faced.words.spans
        across = self._text.across + np.repeat(pages[:, 0], np.diff(pages)[:, 0])
        places = np.empty_like(across)
        places[across] = np.arange(len(across))
        text = TextLines(
            spaced_px[across, 0] / letter_px,
            spaced_px[across, 2] / letter_px,
            np.repeat(lines, np.diff(lines)[:, 0], axis=0),
        )
        landings = Landings(
            self._x_px[rows] / letter_px[word],
            self._error_px[rows] / letter_px[word],
            places[word],
            self._turn[rows],
        )
        confidence = word_confidence(landings, text, reader_spans, trial_spans)
        return trials.with_columns(pl.Series("word_confidence", confidence, nan_to_null=True))

    def word_measures(self, *, timed: bool = False) -> pl.DataFrame:
        measured = self._measures(
            [self._word], self._line_spans, self._boxes_px, timed, self._faced.word_direction
        )
        letter_px = (self._words["right_px"] - self._words["left_px"]) / pl.Series(
            self._faced.spelling.letters
        )
        return beside_given(
            self._words.drop(LETTER_EDGES, strict=False),
            measured.hstack([(measured["landing_px"] / letter_px).alias("landing_letters")]),
        )

    def character_measures(self) -> tuple[pl.DataFrame, Ints]:
        """A row for each character of each word, and the row of that word. There is at least one word."""
        characters = Characters(self._words, self._faced)
        word, units = characters.word, characters.at(self._x_px, self._word)
        boxes_px = mirrored(characters.boxes_px, self._faced.turn[word])
        table = self._words.select(*_PAGE, "line", "word_index", "word")[word].with_columns(
            character_index=pl.int_range(pl.len(), dtype=pl.Int32).over(_TRIAL),
            character=characters.texts,
            place_in_word=characters.place.astype(np.int32),
            **dict(zip(Box._fields, boxes_px.T, strict=True)),
        )
        lines, direction = word.searchsorted(self._line_spans), self._faced.word_direction[word]
        return table.hstack(self._measures([units], lines, characters.boxes_px, False, direction)), word

    def area_measures(self, *, timed: bool = False) -> pl.DataFrame:
        """Areas that overlap each get their own due. Those on a picture have no order to skip or go back in."""
        pages, kind = runs(self._areas, _PAGE)[1], pl.col("kind")
        measured = self._measures(self._area_layers(), pages, self._area_boxes_px, timed)
        if "image" in self._areas["kind"]:
            is_marked = self._areas.select(((kind == "area").any() & (kind == "image").any()).over(_PAGE))
            on_picture = is_marked.to_series()
            measured = measured.with_columns(
                pl.when(~on_picture).then(pl.col(_OF_ORDER)).name.keep(),
                skipped=pl.when(on_picture).then(pl.col("visits") == 0).otherwise("skipped"),
            )
        return beside_given(self._areas, measured)

    def region_measures(self, regions: pl.DataFrame, *, timed: bool = False) -> pl.DataFrame:
        """`regions` are runs of words, from `first_word` to `last_word`. They may overlap, and span lines."""
        if regions.is_empty():
            return regions.select(*_TRIAL, "region")
        space = pl.Series(["", " "]).gather(1 - self._text.is_joined)
        words, measured = self._words.select(*_TRIAL, "word_index", "word", space=space), []
        for named in regions.partition_by("region"):
            # The text before and after are units too, since they end a visit and the go-past time.
            side = (pl.col("word_index") >= pl.col("first_word")).cast(pl.Int8) + (
                pl.col("word_index") > pl.col("last_word")
            )
            placed = words.join(
                named, on=_TRIAL, how="left", nulls_equal=True, maintain_order="left"
            ).with_columns(side=side)
            keys, spans = runs(placed, [*_TRIAL, "side"])
            unit_of_word = np.repeat(np.arange(len(spans)), spans[:, 1] - spans[:, 0])
            units = np.where(self._word == NONE, NONE, unit_of_word[self._word])
            texts = placed.group_by(*_TRIAL, "side", maintain_order=True).agg(
                pl.col("region").first(),
                text=(pl.col("word") + pl.col("space").shift(-1, fill_value="")).str.join(),
            )
            firsts = spans[:, 0]
            values = self._measures(
                [units],
                runs(keys, _TRIAL)[1],
                self._boxes_px[firsts],
                timed,
                self._faced.word_direction[firsts],
            )
            measured.append(texts.hstack(values).filter(side=1).drop("side"))
        return regions.select(*_TRIAL, "region").join(
            pl.concat(measured), on=[*_TRIAL, "region"], nulls_equal=True, maintain_order="left"
        )

    def area_indexes(self) -> pl.Series:
        """For each fixation as given, the first area that holds it."""
        rows = np.full(len(self._order), NONE)
        for layer in reversed(self._area_layers()):
            rows = np.where(layer == NONE, rows, layer)
        return self._areas["area_index"].gather(pl.Series(self._as_given(rows)).replace(NONE, None))

    def area_rows(self) -> list[Ints]:
        """For each fixation as given, its row in the areas or `NONE`; as several arrays if areas overlap."""
        return [self._as_given(layer) for layer in self._area_layers()]

    def _area_layers(self) -> list[Ints]:
        """A fixation on a word counts as being in that word's box."""
        if self._areas.is_empty():
            return []
        boxes_px, area_spans = self._area_boxes_px, self._spans_in(self._areas)
        x_px, y_px = self._x_px.copy(), self._y_px.copy()
        x_px[self._left_out > 0] = np.nan
        on_word = self._word != NONE
        left, top, right, bottom = self._boxes_px[self._word[on_word]].T
        x_px[on_word], y_px[on_word] = x_px[on_word].clip(left, np.nextafter(right, left)), (top + bottom) / 2
        layers = layers_of(boxes_px, runs(self._areas, _PAGE)[1])
        placed = [
            place_in_boxes(x_px, y_px, self._page_spans, boxes_px, area_spans, layers == layer)
            for layer in np.unique(layers)
        ]
        outlines = self._areas.get_column("outline", default=pl.Series(dtype=pl.String))
        for area in outlines.is_not_null().arg_true():
            in_layer = placed[np.searchsorted(np.unique(layers), layers[area])]
            rows = np.flatnonzero(in_layer == area)
            box_px, on_screen_px = boxes_of(self._areas[area])[0], x_px[rows] * self._turn[rows]
            in_layer[rows[~is_within(outlines[area], box_px, on_screen_px, y_px[rows])]] = NONE
        return placed

    def _as_given(self, in_order: NDArray[Any]) -> NDArray[Any]:
        values = np.empty_like(in_order)
        values[self._order] = in_order
        return values

    def _spans_in(self, table: pl.DataFrame) -> Ints:
        """For each showing of a page, that page's rows in `table`."""
        keys, spans = runs(table, _PAGE)
        known = keys.with_columns(first=spans[:, 0], end=spans[:, 1])
        found = self._pages.join(known, on=_PAGE, how="left", nulls_equal=True, maintain_order="left")
        return np.column_stack([found[name].fill_null(0).to_numpy() for name in ("first", "end")])

    def _measures(
        self,
        layers: Sequence[Ints],
        line_spans: Ints,
        boxes_px: Floats,
        timed: bool,
        direction: Ints | int = RIGHTWARD,
    ) -> pl.DataFrame:
        lines = np.repeat(np.arange(len(line_spans)), line_spans[:, 1] - line_spans[:, 0])
        kept = np.flatnonzero(self._left_out == 0)
        spans = kept.searchsorted(self._trial_spans)
        totals, *others = (
            add_up(units[kept], self._duration_ms[kept], self._x_px[kept], self._pupil[kept], spans, lines)
            for units in layers or [np.full(len(self._x_px), NONE)]
        )
        for layer in others:
            totals = np.where(layer["fixation_count"] > 0, layer, totals)
        named = _named(totals, direction * totals["first_x_px"] - mirrored(boxes_px, direction)[:, 0])
        if timed:
            last = np.where(totals["fixation_count"] > 0, totals["first_pass_last"], len(kept))
            named = named.hstack(
                [pl.Series(FIRST_PASS_END, np.append(self._start_ms[kept], np.nan)[last], nan_to_null=True)]
            )
        return named


def _named(totals: NDArray[Any], landing_px: Floats) -> pl.DataFrame:
    """Totals are 0 for a unit that was never fixated, and the measures of its first visit are null."""
    seen, once = totals["fixation_count"] > 0, totals["first_pass_fixations"] == 1

    def where(keep: NDArray[np.bool_], values: NDArray[Any]) -> pl.Series:
        if values.dtype == bool:
            return pl.Series(np.where(keep, values, np.nan), nan_to_null=True).cast(pl.Boolean)
        return pl.Series(np.where(keep, values, np.nan), nan_to_null=True)

    return pl.DataFrame(
        {
            "total_ms": totals["total_ms"],
            "skipped": ~seen | totals["passed_over"],
            "first_fixation_ms": where(seen, totals["first_fixation_ms"]),
            "single_fixation_ms": where(once, totals["first_fixation_ms"]),
            "gaze_ms": where(seen, totals["gaze_ms"]),
            "go_past_ms": where(seen, totals["go_past_ms"]),
            "rereading_ms": totals["total_ms"] - totals["gaze_ms"],
            "second_pass_ms": totals["second_pass_ms"],
            "refixated": where(seen, ~once),
            "first_pass_regression": where(seen, totals["first_pass_regression"]),
            **{
                name: totals[name]
                for name in ("regressions_in", "regressions_out", "fixation_count", "visits")
            },
            "pupil": where(
                totals["pupil_ms"] > 0, totals["pupil_sum"] / np.maximum(totals["pupil_ms"], 1e-9)
            ),
            "landing_px": where(seen, landing_px),
        }
    )
