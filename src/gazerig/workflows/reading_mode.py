"""Joins a data set's fixations and tasks for the reading-or-skimming models."""

import polars as pl

from gazerig.core.screen import Geometry
from gazerig.proactive.page_features import page_features
from gazerig.proactive.reading_mode import MODES, HeldOut, classify_held_out
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import TRIAL_KEY
from gazerig.workflows.data import Data, open_data
from gazerig.workflows.fixations import fixations


def classify_reading_mode(data: Data, *, screen: Geometry | None = None) -> HeldOut:
    """Tell reading from skimming in each text trial, with models fitted on the other readers.

    Practice trials and unfinished ones are left out. `HeldOut.summary()` gives the scores.
    """
    opened = open_data(data, screen)
    return classify_held_out(labelled_features(opened, fixations(opened)))


def labelled_features(data: DataSet, found: pl.DataFrame) -> pl.DataFrame:
    usable = data.table("trials").filter(
        pl.col("task").is_in(MODES), "complete", ~pl.col("practice"), kind="text"
    )
    return usable.select(*TRIAL_KEY, "task").join(
        page_features(found), on=TRIAL_KEY, nulls_equal=True, maintain_order="left"
    )
