"""Blanks the measures of the words, areas and regions that a blink or a loss touched."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from gazerig.analysis.cleaning.gaps import among_fixations
from gazerig.analysis.cleaning.rules import Cleaning
from gazerig.gaze.scanpaths import FIRST_PASS_END, MEASURES, Scanpaths
from gazerig.gaze.tables import beside_given, runs
from gazerig.gaze.words import NONE
from gazerig.storage.schema import PAGE_KEY, TRIAL_KEY, inner_join, left_join

DISPLAY_CHANGE = "display_change"
_TOUCH = {"unit": pl.Int64, "kind": pl.String, "at_ms": pl.Float64, "is_passed": pl.Boolean}


class Exclusions:
    """What the `gaps` touched, which have `participant, trial, start_ms, end_ms, kind`.

    A gap touches the fixations round it, with the words beside theirs. It may also have hidden a fixation on
    any word that the eye passed meanwhile, so such a word cannot count as skipped. Each method takes measures
    that have `FIRST_PASS_END`, and gives them with `excluded` in its place.
    """

    def __init__(
        self, scanpaths: Scanpaths, gaps: pl.DataFrame, words: pl.DataFrame, rules: Cleaning
    ) -> None:
        self._scanpaths, self._rules, self._course = scanpaths, rules, scanpaths.course()
        self._words = words.select(*PAGE_KEY, "line", "word_index")
        keys, spans = runs(words, TRIAL_KEY)
        gaps = among_fixations(gaps, self._course, scanpaths.trials)
        self._gaps = left_join(gaps, keys.with_columns(first_word=spans[:, 0], end_word=spans[:, 1]))
        self._on_words = pl.DataFrame(list(self._touched_words()), _TOUCH, orient="row")

    def of_words(self, measured: pl.DataFrame) -> pl.DataFrame:
        return self._blanked(measured, self._on_words)

    def of_regions(self, measured: pl.DataFrame, regions: pl.DataFrame) -> pl.DataFrame:
        if measured.is_empty():
            return measured
        placed = self._on_words.drop("unit").hstack(self._words[self._on_words["unit"]])
        spans = left_join(measured.select(*TRIAL_KEY, "region"), regions, [*TRIAL_KEY, "region"])
        touches = inner_join(placed, spans.with_row_index("unit"))
        return self._blanked(
            measured, touches.filter(pl.col("word_index").is_between("first_word", "last_word"))
        )

    def of_areas(self, measured: pl.DataFrame) -> pl.DataFrame:
        layers = [layer[self._course.row] for layer in self._scanpaths.area_rows()]
        touches = [
            (layer[place], kind, at_ms, False)
            for kind, at_ms, places, _ in self._each_gap()
            for place in places
            for layer in layers
            if layer[place] != NONE
        ]
        return self._blanked(measured, pl.DataFrame(touches, _TOUCH, orient="row"))

    def _each_gap(self) -> Iterator[tuple[str, float, range, dict]]:
        """Its kind, the start of the fixation before it, and the places of the fixations that it touches."""
        for gap in self._gaps.iter_rows(named=True):
            round_it = [place for place in (gap["before"], gap["after"]) if place != NONE]
            at_ms = -math.inf if gap["before"] == NONE else self._course.start_ms[gap["before"]]
            yield gap["kind"], at_ms, range(round_it[0], round_it[-1] + 1) if round_it else range(0), gap

    def _touched_words(self) -> Iterator[tuple[int, str, float, bool]]:
        lines, beside = runs(self._words, [*PAGE_KEY, "line"])[1], self._rules.beside_words
        line_spans, words = np.repeat(lines, np.diff(lines)[:, 0], axis=0), self._course.word
        for kind, at_ms, places, gap in self._each_gap():
            for word in words[places.start : places.stop].tolist():
                if word != NONE:
                    near = range(
                        max(word - beside, line_spans[word, 0]), min(word + beside + 1, line_spans[word, 1])
                    )
                    yield from ((each, kind, at_ms, False) for each in near)
            if gap["first_word"] is not None:
                # Off the text, the eye is taken to be where it last was on it, or next is.
                trial = self._course.trial[places[0]] if places else NONE
                first, end = self._course.trial.searchsorted([trial, trial + 1])
                earlier = words[first : gap["before"] + 1]
                later = words[gap["after"] : end] if gap["after"] != NONE else words[:0]
                start = next((word + 1 for word in earlier[::-1] if word != NONE), gap["first_word"])
                stop = next((word for word in later if word != NONE), gap["end_word"])
                if stop == gap["end_word"]:  # after a regression, what was skipped earlier stays so
                    start = max(start, earlier.max(initial=NONE) + 1)
                yield from ((each, kind, at_ms, True) for each in range(start, stop))

    def _blanked(self, measured: pl.DataFrame, touches: pl.DataFrame) -> pl.DataFrame:
        touches = touches.hstack(measured.select("skipped", FIRST_PASS_END)[touches["unit"]])
        counts = pl.col("skipped") | ~pl.col("is_passed")
        if self._rules.first_pass_only:
            counts &= pl.col("at_ms") <= pl.col(FIRST_PASS_END).fill_null(math.inf)
        first = touches.filter(counts).group_by("unit").agg(pl.col("kind").min())  # a blink before a loss
        numbered = pl.DataFrame({"unit": np.arange(len(measured))})
        reasons = left_join(numbered, first.cast({"unit": pl.Int64}), "unit")["kind"]
        return blanked(measured.drop(FIRST_PASS_END), reasons)


def blanked(measured: pl.DataFrame, reasons: pl.Series) -> pl.DataFrame:
    """Without the measures of the rows that have a reason, which goes in `excluded`."""
    values = pl.col([name for name in MEASURES if name in measured.columns])
    kept = measured.with_columns(pl.when(reasons.is_null()).then(values).name.keep())
    return beside_given(kept, reasons.to_frame("excluded"))


def without_seen_changes(measured: pl.DataFrame, changes: pl.DataFrame, rules: Cleaning) -> pl.DataFrame:
    """Blanks all of each trial that has `change_ok` false. What a blink or loss excluded keeps that reason."""
    is_ok = left_join(measured.select(TRIAL_KEY), changes)["change_ok"]
    reasons = is_ok.replace_strict({False: DISPLAY_CHANGE}, default=None, return_dtype=pl.String)
    if rules.excludes and "excluded" in measured.columns:
        return blanked(measured.drop("excluded"), measured["excluded"].fill_null(reasons))
    return blanked(measured, reasons)
