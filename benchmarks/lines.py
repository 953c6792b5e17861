"""The share of fixations on the right line, against the nearest line; and what `line_confidence` catches."""

import os
import tempfile
from pathlib import Path

import polars as pl
from harness import Result

import gazerig

_TRIAL = ["participant", "trial"]


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as name:
        scratch, results = Path(name), []
        if folder := os.environ.get("GAZERIG_DATA"):
            results += _real(Path(folder), scratch)
        else:
            print("Real readers are skipped: GAZERIG_DATA does not name the folder of real data.")
        for device in ("tobii-tx300", "tobii-1750", "tobii-x2-60"):
            data = gazerig.simulate(
                scratch / device, task="skimming", device=device, readers=40, pages=3, seed=7
            )
            results.append(_scored(f"Simulated skimming, {device}", data, data.table("truth/fixations")))
    return results


def _real(folder: Path, scratch: Path) -> list[Result]:
    carr = pl.read_csv(folder / "carr2022/fixations.csv").with_columns(
        doc_id="passage", true=pl.col("line_gold") - 1
    )
    carr_words = pl.read_csv(folder / "carr2022/words.csv").rename({"passage": "doc_id"})
    potec = pl.read_csv(folder / "potec/fixations.csv.gz").rename({"text": "doc_id"})
    potec = potec.with_columns(trial="doc_id", true=pl.col("line_recovered") - 1)
    place = (pl.int_range(pl.len()) / pl.len()).over("trial")
    tables = {
        "Real, Carr": (carr, carr_words),
        "Real, Carr, the first half": (carr.filter(place < 1 / 2), carr_words),
        "Real, Carr, the middle third": (carr.filter(place.is_between(1 / 3, 2 / 3)), carr_words),
        "Real, PoTeC": (potec, pl.read_csv(folder / "potec/words.csv.gz").rename({"text": "doc_id"})),
    }
    results = []
    for job, (fixations, words) in tables.items():
        fixations.write_csv(scratch / "f.csv")
        words.write_csv(scratch / "w.csv")
        results.append(_scored(job, gazerig.join(fixations=scratch / "f.csv", words=scratch / "w.csv")))
    return results


def _scored(job: str, data: gazerig.DataSet, truth: pl.DataFrame | None = None) -> Result:
    result = gazerig.measures(data)
    found = result.fixations.with_row_index()
    if truth is not None:
        found = found.with_columns(
            start_us=((pl.col("start_ms") + pl.col("end_ms")) * 500).cast(int)
        ).join_asof(
            truth.select("participant", "start_us", true="line"),
            on="start_us",
            by="participant",
            check_sortedness=False,
        )
    found = found.filter(pl.col("true") >= 0)
    heights = result.words.group_by(*_TRIAL, "page", nearest="line").agg(
        middle_px=(pl.col("top_px") + pl.col("bottom_px")).mean() / 2
    )
    found = found.join(heights, on=[*_TRIAL, "page"])
    found = found.sort((pl.col("y_px") - pl.col("middle_px")).abs(), "nearest")  # a tie goes to the upper
    trials = (
        found.unique("index", keep="first")
        .group_by(_TRIAL)
        .agg(pl.col("line", "nearest").eq_missing(pl.col("true")).mean())
        .join(result.trials.select(*_TRIAL, doubted=pl.col("line_confidence") < 0.9), on=_TRIAL)
    )
    failed = trials.filter(pl.col("line") < 0.9)
    print(
        f"{job}: {trials['line'].mean():.4f} (worst {trials['line'].min():.2f}). Confidence is under 0.9 for "
        f"{trials['doubted'].sum()} of {len(trials)} trials, and for {failed['doubted'].sum()} of the {len(failed)} failed."
    )
    return Result(
        job, 100 * trials["line"].mean(), "nearest line", 100 * trials["nearest"].mean(), "% right", 1
    )
