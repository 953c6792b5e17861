"""The statistics on which simulated readers are matched to people."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from gazerig.gaze.words import Floats
from gazerig.generation.fitting.readings import Readings

_LEVELS = (0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95)
_LENGTH_CLASSES = ((1, 3), (4, 6), (7, 99))
# How far a share may be off without troubling the fit. The word a fixation is on is less sure than its length.
_TIGHT, _LOOSE = 0.01, 0.05


class Statistic(NamedTuple):
    """The mean of `value` over one of the tables of `Readings`, where it is not null.

    Medians are fitted to those with a `tolerance`, and spreads to those without.
    """

    table: str
    value: pl.Expr
    tolerance: float = np.inf


@dataclass(frozen=True)
class Summary:
    """Sums and counts, of shape (readers, statistics)."""

    sums: Floats
    counts: Floats

    @property
    def pooled(self) -> Floats:
        """0 where nothing was counted."""
        return self.sums.sum(axis=0) / np.maximum(self.counts.sum(axis=0), 1)

    @property
    def influences(self) -> Floats:
        """Each reader's part in the pooled statistics: to first order, those move by the mean of these."""
        return (self.sums - self.pooled * self.counts) / np.maximum(self.counts.mean(axis=0), 1)


def statistics_for(people: Readings) -> list[Statistic]:
    """Distributions are compared at the quantiles of these readings."""
    duration, saccade = pl.col("duration_ms"), pl.col("saccade_letters")
    forward = pl.when(saccade > 0).then(saccade)

    def shares_below(value: pl.Expr) -> list[Statistic]:
        values = people.fixations.select(value).to_series().drop_nulls().to_numpy()
        # A slow tracker's durations come in steps, and a cut on a step would fall to either side by chance.
        steps = np.unique(values.round(-1 if value is duration else 1))
        between = (steps[1:] + steps[:-1]) / 2
        if not len(between):
            return []
        cuts = [between[np.abs(between - quantile).argmin()] for quantile in np.quantile(values, _LEVELS)]
        return [Statistic("fixations", value < cut, _TIGHT) for cut in cuts]

    return [
        *shares_below(duration),
        *shares_below(forward),
        Statistic("fixations", saccade < 0, _TIGHT),
        Statistic("fixations", saccade < -5, _TIGHT),
        Statistic("fixations", duration.clip(40, 1500).log()),
        Statistic("fixations", forward.clip(1, 40).log()),
        Statistic("fixations", saccade < 0),
        *(
            Statistic("words", pl.when(pl.col("letters").is_between(*lengths)).then(measure), _LOOSE)
            for measure in ("skipped", "refixated")
            for lengths in _LENGTH_CLASSES
        ),
        Statistic("words", pl.col("skipped")),
        Statistic("words", pl.col("refixated")),
    ]


def summarise(readings: Readings, statistics: list[Statistic], readers: list[str]) -> Summary:
    """One row for each of `readers`."""
    sums, counts = np.zeros((2, len(readers), len(statistics)))
    for name, table in vars(readings).items():
        row = (
            table["participant"]
            .replace_strict(readers, range(len(readers)), return_dtype=pl.Int64)
            .to_numpy()
        )
        own = {str(index): each.value for index, each in enumerate(statistics) if each.table == name}
        for column in table.select(**own).cast(pl.Float64):
            values = column.to_numpy()
            known = np.isfinite(values)
            sums[:, int(column.name)] = np.bincount(row[known], values[known], len(readers))
            counts[:, int(column.name)] = np.bincount(row[known], minlength=len(readers))
    return Summary(sums, counts)
