"""The measures by which words can be shaded, for one reading of a text and as the mean of all."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.scrolling import IN_VIEW
from gazerig.gaze.tables import runs
from gazerig.storage.schema import PAGE_KEY


class WordMeasure(NamedTuple):
    """A column of `words.csv`. A `level` has no natural zero. `unfixated` is the value of a word that had no fixation."""

    name: str
    label: str
    kind: Literal["ms", "count", "share", "level"]
    unfixated: int | None = None
    digits: int = 0


MEASURES = (
    WordMeasure("total_ms", "Total time", "ms", 0),
    WordMeasure("first_fixation_ms", "First fixation", "ms"),
    WordMeasure("single_fixation_ms", "Single fixation", "ms"),
    WordMeasure("gaze_ms", "Gaze duration", "ms"),
    WordMeasure("go_past_ms", "Go-past time", "ms"),
    WordMeasure("second_pass_ms", "Second pass", "ms", 0),
    WordMeasure("rereading_ms", "Rereading time", "ms", 0),
    WordMeasure("skipped", "Skipped", "share", 1),
    WordMeasure("refixated", "Refixated", "share"),
    WordMeasure("first_pass_regression", "First-pass regression", "share"),
    WordMeasure("regressions_in", "Regressions in", "count", 0),
    WordMeasure("regressions_out", "Regressions out", "count", 0),
    WordMeasure("fixation_count", "Fixations", "count", 0),
    WordMeasure("visits", "Visits", "count", 0),
    WordMeasure("landing_letters", "Landing position, letters", "level", digits=1),
    WordMeasure("landing_px", "Landing position, px", "level"),
    WordMeasure("pupil", "Pupil", "level", digits=2),
)
SHADINGS = (*MEASURES, WordMeasure(IN_VIEW, "Time in view", "ms"))
"""The last is known only where pages scroll."""
UNFIXATED = np.array([measure.unfixated for measure in SHADINGS], float)
_FIXATIONS = [measure.name for measure in SHADINGS].index("fixation_count")
Values = NDArray[np.float64]
"""Shape (shadings, words), with NaN where a word has no value."""


def values_by_page(words: pl.DataFrame) -> dict[tuple, Values]:
    """`words` is the table of `measures`."""
    if IN_VIEW not in words.columns:
        words = words.with_columns(pl.lit(None).alias(IN_VIEW))
    values = words.select(pl.col(measure.name).cast(pl.Float64) for measure in SHADINGS).to_numpy().T
    keys, spans = runs(words, PAGE_KEY)
    return {key: values[:, first:end] for key, (first, end) in zip(keys.iter_rows(), spans, strict=True)}


def are_unseen(values: Values) -> NDArray[np.bool_]:
    """For each word, whether it was never in view, and so has no measures."""
    return (values[-1] == 0) & np.isnan(values[_FIXATIONS])


@dataclass(frozen=True, eq=False)
class PooledText:
    """All readings of a page with the same words, wherever those stood. One with no fixation is no reading."""

    readings: list[Values]
    readers: int
    words: int

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return np.isfinite(self._stacked).sum(axis=0)

    @cached_property
    def means(self) -> Values:
        return np.nansum(self._stacked, axis=0) / np.where(self.counts, self.counts, np.nan)

    @property
    def _stacked(self) -> NDArray[np.float64]:
        return np.reshape(self.readings, (len(self.readings), len(SHADINGS), self.words))
