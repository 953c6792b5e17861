"""How much each step of correcting and cleaning did, as a table and as a paragraph."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import polars as pl

from gazerig.analysis.cleaning.durations import FixationStep
from gazerig.analysis.cleaning.exclusion import DISPLAY_CHANGE
from gazerig.analysis.cleaning.rules import Cleaning
from gazerig.storage.schema import TRIAL_KEY, inner_join, left_join

_GROUPS = {"all": [], "condition": ["condition"], "participant": ["participant"]}
_SCHEMA = {
    **dict.fromkeys(("group", "participant", "condition", "unit", "region", "step"), pl.String),
    **{"count": pl.Int64, "total": pl.Int64, "percent": pl.Float64, "unchecked": pl.Int64},
    **{"trials": pl.Int64, "rule": pl.String, "simulated": pl.Boolean},
}
_STEP_TALLY = {
    **dict.fromkeys(TRIAL_KEY, pl.String),
    **{"hit": pl.Boolean, "rows": pl.Int64, "step": pl.String, "rule": pl.String},
}
_NO_REGION = pl.lit(None, pl.String).alias("region")
_MOST_REGIONS_NAMED = 6
_WHERE = "just before or after a fixation on them"
_SEEN_CHANGE = "were excluded because the display did not change during the saccade that crossed the boundary"
_ONLY_SEEN_CHANGE = "were excluded for the display change alone"
_UNKNOWN = {"blink": "blinks", "loss": "losses of gaze"}
_WHERE_UNKNOWN = {
    True: "in the other trials, so they were not checked for them",
    False: "from these data, so no exclusion for them could be made",
}


@cache
def no_counts() -> pl.DataFrame:
    return pl.DataFrame(schema=_SCHEMA)


def step_tallies(fixations: pl.DataFrame, steps: Sequence[FixationStep]) -> pl.DataFrame:
    """How many `rows` of each trial a `step` with its `rule` has `hit`, and how many not."""
    keys, tallies = fixations.select(TRIAL_KEY), [pl.DataFrame(schema=_STEP_TALLY)]
    kept = FixationStep("kept", "remained", fixations["left_out"].is_null().arg_true().to_numpy())
    for name, rule, rows in [*steps, kept] if steps else []:
        marked = keys.with_columns(hit=np.bincount(rows, minlength=len(keys)) > 0)
        tallies.append(_tallied(marked).with_columns(step=pl.lit(name), rule=pl.lit(rule)))
    return pl.concat(tallies)


def exclusion_tallies(units: pl.DataFrame, *, are_regions: bool = False) -> pl.DataFrame:
    """How many `rows` of each trial and `region` have each reason in `excluded`, or none."""
    region = pl.col("region") if are_regions else _NO_REGION
    reasons = units.get_column("excluded", default=pl.Series("excluded", dtype=pl.String).clear(len(units)))
    return _tallied(units.select(*TRIAL_KEY, region).with_columns(reasons))


def _tallied(table: pl.DataFrame) -> pl.DataFrame:
    return table.group_by(table.columns, maintain_order=True).agg(rows=pl.len().cast(pl.Int64))


def count_steps(
    steps: pl.DataFrame,
    units: Mapping[str, pl.DataFrame],
    trials: pl.DataFrame,
    tell_blinks: pl.DataFrame,
    rules: Cleaning,
    *,
    counts_changes: bool = False,
) -> pl.DataFrame:
    """The table that docs/reference/cleaning.md describes.

    It is made from `step_tallies`, the `exclusion_tallies` of words, areas and regions, the trials with their
    quality, and `trials_that_tell_blinks`.
    """
    trials = left_join(trials, tell_blinks.with_columns(__tells=True)).select(
        *TRIAL_KEY,
        _condition(trials),
        *["change_ok"] * counts_changes,
        "practice",
        "kind",
        "simulated",
        blink=pl.col("blinks").is_not_null() | pl.col("__tells").is_not_null(),
        loss=pl.col("duration_s").is_not_null(),
    )
    for is_aside in (pl.col("kind").eq_missing("question"), pl.col("practice").fill_null(False)):
        if len(proper := trials.filter(~is_aside)):
            trials = proper
    parts = []
    for (name, rule), tallies in steps.group_by("step", "rule", maintain_order=True):
        parts += _counted(inner_join(tallies.with_columns(_NO_REGION), trials), "fixations", name, rule)
    if counts_changes:
        marked = trials.drop_nulls("change_ok").with_columns(_NO_REGION, hit=~pl.col("change_ok"), rows=1)
        parts += _counted(marked, "trials", DISPLAY_CHANGE, _SEEN_CHANGE)
    for unit, table in units.items():
        if table.is_empty():
            continue
        reason = pl.col("excluded")
        hits: list[tuple[str, str, pl.Expr]] = [
            (name, rule, pl.when(name).then(reason.eq_missing(name)))
            for name, rule in _exclusion_rules(rules, unit).items()
        ]
        # A trial can fail in both ways, and the counts must add up.
        if hits and counts_changes and unit != "areas":
            hits += [(DISPLAY_CHANGE, _ONLY_SEEN_CHANGE, reason.eq_missing(DISPLAY_CHANGE))]
            hits += [("kept", "remained", reason.is_null())]
        for name, rule, hit in hits:
            parts += _counted(inner_join(table, trials).with_columns(hit=hit), unit, name, rule)
    table = pl.concat([no_counts(), *parts], how="diagonal_relaxed")
    return table.sort("group", maintain_order=True)


def _condition(trials: pl.DataFrame) -> pl.Expr:
    """Two sub-experiments may give their conditions the same names."""
    if "experiment" not in trials.columns:
        return pl.col("condition")
    return pl.format("{}: {}", "experiment", "condition").fill_null(pl.col("condition")).alias("condition")


def _exclusion_rules(rules: Cleaning, unit: str) -> dict[str, str]:
    beside = 0 if unit == "areas" else rules.beside_words
    where = _WHERE
    where += f" or within {beside} word{'s' * (beside > 1)} of them" * bool(beside)
    where += ", up to the end of their first pass" * rules.first_pass_only
    found = {"blink": f"were excluded for a blink {where}"} if rules.blinks else {}
    if rules.loss_ms:
        loss = f"loss of gaze of {rules.loss_ms:g} ms or more"
        found["loss"] = f"were excluded for {'another' if found else 'a'} {loss} {where}"
    return found


def _counted(marked: pl.DataFrame, unit: str, step: str, rule: str) -> list[pl.DataFrame]:
    """`hit` is null where the data cannot tell."""
    hit, rows = pl.col("hit"), pl.col("rows")
    return [
        marked.group_by(*by, "region", maintain_order=True)
        .agg(
            count=pl.when(hit.count() > 0).then(rows.filter(hit).sum()),
            total=rows.filter(hit.is_not_null()).sum(),
            unchecked=rows.filter(hit.is_null()).sum(),
            trials=pl.struct(TRIAL_KEY).filter(hit.is_not_null()).n_unique(),
            simulated=pl.col("simulated").any(),
        )
        .with_columns(
            percent=100 * pl.col("count") / pl.col("total"),
            **{
                name: pl.lit(text)
                for name, text in {"group": group, "unit": unit, "step": step, "rule": rule}.items()
            },
        )
        for group, by in _GROUPS.items()
        if all(marked[name].count() for name in by)
    ]


def methods_paragraph(counts: pl.DataFrame) -> str:
    """From the table of `count_steps`. Empty if nothing was asked for."""
    overall = counts.filter(group="all")
    sentences = ["These counts include simulated data."] * overall["simulated"].any()
    if overall["region"].n_unique() > _MOST_REGIONS_NAMED + 1:
        overall = overall.group_by("unit", "step", "rule", maintain_order=True).agg(
            pl.col("count", "total", "unchecked").sum(),
            pl.col("trials").max(),
            region=pl.lit(None, pl.String),
        )
    unknown: dict[str, bool] = {}
    for (unit, region), rows in overall.group_by("unit", "region", maintain_order=True):
        things, clauses, last_total = f"readings of the region “{region}”" if region else unit, [], None
        for row in rows.iter_rows(named=True):
            if row["unchecked"]:
                unknown[row["step"]] = bool(row["total"]) or unknown.get(row["step"], False)
            if total := row["total"]:
                if total != last_total:
                    of_trials = f"{row['trials']:,} trial{'s' * (row['trials'] != 1)}"
                    counted = things.replace("s of", " of", 1).removesuffix("s") if total == 1 else things
                    where = "with a boundary" if unit == "trials" else f"in {of_trials}"
                    clauses.append([f"Of {total:,} {counted} {where}, "])
                rule = row["rule"].replace("were ", "was ") if row["count"] == 1 else row["rule"]
                if row["step"] == "loss" and len(clauses[-1]) > 1:  # the clause on blinks has said where
                    rule = f"{rule.partition(_WHERE)[0]}there"
                clauses[-1].append(f"{row['count']:,} ({_percent(row['count'] / total)}) {rule}")
                last_total = total
        for opening, *said in clauses:
            sentences.append(opening + "; ".join([*said[:-1], "and " * (len(said) > 1) + said[-1]]) + ".")
    for is_partly, where in _WHERE_UNKNOWN.items():
        if kinds := " and ".join(_UNKNOWN[step] for step in unknown if unknown[step] == is_partly):
            sentences.append(f"{kinds.capitalize()} could not be determined {where}.")
    return " ".join(sentences)


def _percent(share: float) -> str:
    return "<0.01%" if 0 < share < 0.00005 else f"{share:.2%}"
