"""What is known of each trial, for the rows of longer tables: no join is then needed to tell conditions apart."""

import polars as pl

from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import TRIAL_KEY, left_join

_ABOUT_TRIALS = ("doc_id", "task", "experiment", "item", "condition", "label", "practice")


class TrialColumns:
    def __init__(self, data: DataSet) -> None:
        trials = data.table("trials")
        useful = [name for name in _ABOUT_TRIALS if name in trials.columns and trials[name].count()]
        if not trials["practice"].any() and "practice" in useful:
            useful.remove("practice")
        self._trials = trials.select(*TRIAL_KEY, *useful)
        self._people = (
            trials.group_by("participant").agg(pl.col("simulated").any()) if data.simulated else None
        )

    def added_to(self, table: pl.DataFrame) -> pl.DataFrame:
        """A column of its own stays as it is."""
        has_already = [name for name in _ABOUT_TRIALS if name in table.columns]
        return self.with_origin(left_join(table, self._trials.drop(has_already, strict=False)))

    def with_origin(self, table: pl.DataFrame) -> pl.DataFrame:
        """Add `simulated`, unless all the people are real."""
        if self._people is None:
            return table
        return left_join(table.drop("simulated", strict=False), self._people, "participant")
