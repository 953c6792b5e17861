"""The share of fixations on the true word in simulated one-line sentences, against no correction; and the flags."""

import os
import re
import tempfile
from pathlib import Path

import polars as pl
from harness import Result

import gazerig

_TRIAL = ["participant", "trial"]
_SETTINGS = (("tobii-tx300", 9), ("tobii-tx300", 0), ("tobii-x2-60", 9), ("ideal", 9))
_PEOPLE = range(100, 130)


def run() -> list[Result]:
    if "GAZERIG_DATA" not in os.environ:
        print("Skipped: GAZERIG_DATA does not name the folder of real data.")
        return []
    (corpus,) = Path(os.environ["GAZERIG_DATA"], "schilling1998").iterdir()
    text = " ".join(re.split(r"[,\s]+", line.strip())[-1] for line in corpus.read_text().splitlines())
    stimuli = [
        gazerig.Stimulus(text=each.strip()) for each in text.split("@")[1:41] if len(each.strip()) < 72
    ]
    results = []
    for device, points in _SETTINGS:
        block = gazerig.Block(stimuli=stimuli, shuffle=True)
        experiment = gazerig.Experiment(
            steps=[block], calibration={"points": points}, style={"line_letters": 80}
        )
        with tempfile.TemporaryDirectory() as folder:
            for number in _PEOPLE:
                address, out = f"sim?device={device}&seed={number}", Path(folder, str(number))
                gazerig.present(experiment, tracker=address, participant=f"p{number}", out=out, headless=True)
            ours, raw = (_scored(gazerig.open_data(folder), corrected) for corrected in (True, False))
        job, failed = (
            f"{device}, {'validated' if points else 'crosses alone'}",
            ours.filter(pl.col("right") < 0.7),
        )
        print(
            f"{job}: {ours['right'].mean():.3f}. Under 70 %: {len(failed)} of {len(ours)} trials, of which "
            f"{failed['flags'].count()} flagged. Confidence under 0.75: {(ours['word_confidence'] < 0.75).mean():.0%}."
        )
        results.append(
            Result(job, 100 * ours["right"].mean(), "uncorrected", 100 * raw["right"].mean(), "% right")
        )
    return results


def _scored(data: gazerig.DataSet, corrected: bool) -> pl.DataFrame:
    """Uncorrected is the word along the assigned line, so that only the horizontal error counts."""
    true = data.table("truth/fixations").select("participant", "start_us", true="word_index")
    if not corrected:
        with tempfile.TemporaryDirectory() as folder:
            tables = {"fixations": Path(folder, "f.csv"), "words": Path(folder, "w.csv")}
            gazerig.fixations(data).select(*_TRIAL, "start_ms", "end_ms", "x_px", "y_px").write_csv(
                tables["fixations"]
            )
            data.table("words").select(*_TRIAL, "word", "^.*_px$").write_csv(tables["words"])
            data = gazerig.join(**tables)
    result = gazerig.measures(data)
    found = result.fixations.with_columns(start_us=((pl.col("start_ms") + pl.col("end_ms")) * 500).cast(int))
    pairs = found.join_asof(true, on="start_us", by="participant", check_sortedness=False).drop_nulls("true")
    right = pairs.group_by(_TRIAL).agg(right=pl.col("word_index").eq_missing(pl.col("true")).mean())
    return result.trials.join(right, on=_TRIAL)
