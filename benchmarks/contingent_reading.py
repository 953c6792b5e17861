"""The simulated participant in a boundary experiment and under moving windows, through `present` and `measures`.

It measures what is in docs/validation/simulated-reading.md. GAZERIG_DATA names the folder that holds `preview`.
"""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from harness import Result

import gazerig
from gazerig import Block, Experiment, Stimulus

TRACKER = "sim?device=eyelink-1000&rate=500"
PREVIEWS = ("valid", "orth", "mask")
SPANS = ("30+30", "4+14", "4+10", "4+7", "3+3", "1+1")
WINDOWS = ("none", *(f"{span} letters" for span in SPANS), "2 words", "1 word", "1 word, filled")
MASKS = ("1 letter", "7 letters")


def measured(stimuli: Sequence[Stimulus], readers: int, seed: int = 0) -> gazerig.Measures:
    experiment = Experiment(
        steps=[Block(stimuli=stimuli)],
        style={"monospace": True, "font_px": 24, "line_letters": 120},
        calibration={"points": 0},
        seed=seed,
    )
    with tempfile.TemporaryDirectory() as folder:
        runs = [
            gazerig.present(
                experiment,
                tracker=TRACKER,
                participant=f"p{number + 1:02d}",
                out=Path(folder) / str(number),
                headless=True,
            )
            for number in range(readers)
        ]
        return gazerig.measures(runs)


def boundary(items: pl.DataFrame, readers: int, seed: int = 0) -> pl.DataFrame:
    """The target's first-pass measures after each preview."""
    stimuli = [
        Stimulus(
            text=item["sentence"],
            item=str(item["item"]),
            condition=name,
            regions={"target": item["target"]},
            preview=item.get(f"preview_{name}", item["target"]),
        )
        for item in items.to_dicts()
        for name in PREVIEWS
    ]
    targets = measured(stimuli, readers, seed).regions.filter(region="target")
    first_pass = pl.col("first_fixation_ms", "gaze_ms").filter(~pl.col("skipped"))
    errors = (first_pass.std() / first_pass.count().sqrt()).name.suffix("_se")
    return (
        targets.group_by("condition")
        .agg(pl.len(), first_pass.mean(), errors, pl.col("skipped").mean())
        .sort("gaze_ms")
    )


def windows(sentences: Sequence[str], readers: int) -> pl.DataFrame:
    """Every reader gets every sentence under every display."""
    displays = [
        *(("moving_window", each) for each in WINDOWS),
        *(("moving_mask", each) for each in MASKS),
    ]
    stimuli = [
        Stimulus(text=text, condition=f"{kind} {size}", **{kind: size})
        for kind, size in displays
        for text in sentences
    ]
    trials = measured(stimuli, readers).trials
    words = sum(len(text.split()) for text in sentences)
    rates = trials.group_by("condition", "participant", maintain_order=True).agg(
        wpm=60 * words / pl.col("duration_s").sum()
    )
    share = pl.col("wpm") / pl.col("wpm").first().over("participant")
    return (
        rates.with_columns(share=share)
        .group_by("condition", maintain_order=True)
        .agg(pl.col("wpm", "share").mean(), share_se=pl.col("share").std() / readers**0.5)
    )


def run() -> list[Result]:
    if "GAZERIG_DATA" not in os.environ:
        print("Skipped: GAZERIG_DATA is not set.")
        return []
    items = pl.read_csv(Path(os.environ["GAZERIG_DATA"]) / "preview" / "items.csv.gz")
    with pl.Config(tbl_rows=20, float_precision=2):
        print(boundary(items, readers=24))
        print(windows(items["sentence"][:12].to_list(), readers=6))
    return []
