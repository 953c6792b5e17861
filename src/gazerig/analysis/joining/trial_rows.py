"""Finds the trials that an outside table's rows belong to, by whichever keys it has."""

from collections.abc import Mapping

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import File
from gazerig.core.progress import notes
from gazerig.gaze.tables import runs
from gazerig.storage.outside_tables import (
    KEYS,
    as_trials,
    fixations_and_trials,
)
from gazerig.storage.schema import TRIAL_KEY, conform, left_join

DESIGN = ("item", "condition")


def for_each_trial(rows: pl.DataFrame, trials: pl.DataFrame, path: File) -> pl.DataFrame:
    """The rows under `participant` and `trial`, repeated for every trial that their keys fit."""
    keys = [
        name for name in KEYS if name in rows.columns and not (name == "doc_id" and "trial" in rows.columns)
    ]
    if (
        "participant" in keys
        and trials["participant"].is_null().all()
        and rows["participant"].n_unique() == 1
    ):
        keys.remove("participant")
    # A file's design must not pass for the trials' own.
    known = {name: f"given_{name}" for name in DESIGN if trials[name].is_not_null().any()}
    rows = rows.rename(
        {name: given for name, given in known.items() if given not in rows.columns}, strict=False
    )
    design = {given: name for name, given in known.items() if given in rows.columns}
    if "given_item" in design and not {"trial", "doc_id"} & set(keys):
        keys += design.values()
        rows = rows.with_columns(pl.col(list(design)).cast(pl.String)).rename(design)
    values = rows.drop([name for name in KEYS if name not in keys], strict=False)
    owners = trials.select(*KEYS, *(name for name in DESIGN if name in keys))
    joined = (
        owners.join(values, on=keys, maintain_order="left_right")
        if keys
        else owners.join(values, how="cross")
    )
    if joined.is_empty():
        raise InputError(
            f"No row of {path} fits a trial. It joins on {', '.join(keys)}, such as {rows.select(keys).row(0)}, while the "
            f"gaze has {trials.select(keys).row(0) if len(trials) else 'no trials'}. --columns and --participant may help."
        )
    if missing := len(trials) - len(runs(joined, TRIAL_KEY)[1]):
        notes.warning(f"{missing} of the {len(trials)} trials have no rows in {path}.")
    return joined.drop(owners.drop(TRIAL_KEY).columns)


def sole_trial(tables: Mapping[str, pl.DataFrame]) -> str:
    """The ID for fixations that name no trial: the other tables', if they know only one."""
    named = {trial for rows in tables.values() if "trial" in rows.columns for trial in rows["trial"].unique()}
    return (named.pop() or "0") if len(named) == 1 else "0"


def with_fixations(
    rows: pl.DataFrame, path: File, trials: pl.DataFrame | None, participant: str | None, trial: str
) -> dict[str, pl.DataFrame]:
    if trials is not None:
        rows = rows.with_columns(page=pl.col("page").fill_null(0) if "page" in rows.columns else 0)
        return {"fixations": conform("fixations", for_each_trial(rows, trials, path))}
    if participant is not None:
        if "participant" in rows.columns and rows["participant"].n_unique() > 1:
            raise InputError(f"--participant names one person, but {path} has several.")
        rows = rows.with_columns(participant=pl.lit(participant))
    return fixations_and_trials(rows, trial)


def with_unseen_trials(trials: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """A trial with boxes and no fixations was still a trial, in which every word was skipped."""
    if (
        "trial" not in rows.columns
        or ("participant" in rows.columns) != trials["participant"].is_not_null().any()
    ):
        return trials
    listed = as_trials(rows.select(name for name in KEYS if name in rows.columns).unique(maintain_order=True))
    unseen = listed.join(trials, on=TRIAL_KEY, how="anti", nulls_equal=True, maintain_order="left")
    is_same_study = len(unseen) < len(listed)
    known_people = pl.col("participant").is_in(trials["participant"].implode(), nulls_equal=True)
    trials = (
        pl.concat([trials, unseen.filter(known_people)], how="diagonal_relaxed") if is_same_study else trials
    )
    documents = listed.unique(TRIAL_KEY).select(*TRIAL_KEY, listed_doc="doc_id")
    joined = left_join(trials, documents)
    return joined.with_columns(pl.col("doc_id").fill_null(pl.col("listed_doc"))).drop("listed_doc")


def labelled(target: pl.DataFrame, rows: pl.DataFrame, path: File) -> pl.DataFrame:
    key = [*TRIAL_KEY, *(["name"] if "name" in rows.columns else [])]
    rows = rows.unique(maintain_order=True)
    if len(repeated := rows.filter(pl.struct(key).is_duplicated())):
        raise InputError(
            f"{path} has two rows for {repeated.select(key).row(0)}. Keep one, or add an area column."
        )
    if rows.join(target, on=key, how="semi", nulls_equal=True).is_empty():
        raise InputError(
            f"No label in {path} fits an area. Its area column must hold the names that --areas gives."
        )
    joined = left_join(target.drop("label"), rows, key)
    return joined.select(*target.columns, pl.exclude(target.columns))
