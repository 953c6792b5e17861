"""Scores the online detectors at every fixation, with the published ones given the benefit of each doubt."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.proactive.folds import Fold
from gazerig.proactive.mode.classifiers import OnlineMode
from gazerig.proactive.mode.published import BuscherDetector, CampbellDetector, Verdict, buscher_in_hindsight
from gazerig.proactive.mode.scale import ALREADY_SCALED
from gazerig.proactive.mode.table import flattened, moves_of

Flags = NDArray[np.bool_]


def published_readings(trials: pl.DataFrame) -> dict[str, dict[str, Flags]]:
    """By detector, then by each way of making its verdicts two-valued: whether each fixation is skimming."""
    points, averages = flattened(trials), flattened(trials, "averages")
    moves = moves_of(points)
    at_averages = averages.with_columns(verdict=CampbellDetector(ALREADY_SCALED).follow(moves_of(averages)))
    # A fixation gets the verdict of the last window that closed before it ended.
    latest = points.join_asof(at_averages, on="end_ms", by=["row", "page"], check_sortedness=False)["verdict"]
    starts_page = np.isnan(moves.dx_letters)
    return {
        "buscher": _two_valued(BuscherDetector(ALREADY_SCALED).follow(moves), starts_page),
        "buscher_hindsight": _two_valued(buscher_in_hindsight(moves), starts_page),
        "campbell": {
            "scanning is skimming, on 100 ms averages": latest.fill_null(0).to_numpy() != Verdict.READING,
            "scanning is skimming, on fixations": CampbellDetector(ALREADY_SCALED).follow(moves)
            != Verdict.READING,
        },
    }


def _two_valued(verdicts: NDArray[np.int8], starts_page: Flags) -> dict[str, Flags]:
    decided = (verdicts != Verdict.NEITHER) | starts_page
    kept = verdicts[np.maximum.accumulate(np.where(decided, np.arange(len(verdicts)), 0))]
    return {
        "neither is reading": verdicts == Verdict.SKIMMING,
        "neither is skimming": verdicts != Verdict.READING,
        "neither keeps the last verdict, at first reading": kept == Verdict.SKIMMING,
        "neither keeps the last verdict, at first skimming": kept != Verdict.READING,
    }


def held_out_beliefs(trials: pl.DataFrame, folds: list[Fold]) -> NDArray[np.float64]:
    """The learned detector at every fixation, trained on those of a fold's training trials that have a `label`."""
    trial_of_fixation = np.repeat(np.arange(len(trials)), trials["fixations"].list.len().to_numpy())
    beliefs = np.empty(len(trial_of_fixation))
    for train, test in folds:
        training = trials[train].drop_nulls("label")
        model = OnlineMode().fit(training, training["label"])
        beliefs[np.isin(trial_of_fixation, test)] = model.follow(trials[test])
    return beliefs
