"""`power` beside the power from resampling the real readers of a boundary study, its false alarms, and its time.

It prints the tables of docs/validation/power.md. GAZERIG_DATA names the folder that holds `preview`.
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from harness import Result, command_cost
from scipy.special import stdtrit

import gazerig
from gazerig.studies.power.crossed_test import crossed_test
from gazerig.studies.power.population import CohortModel, Variation
from gazerig.studies.power.runs import Runs

PARTICIPANTS, ITEMS = [12, 24, 36, 60, 90], [48, 90, 138]
PREVIEWS = ("valid", "orth", "mask")
STYLE = "[style]\nmonospace = true\nfont_px = 24\nline_letters = 120\n"


def experiment(path: Path, rows: list[dict[str, object]]) -> Path:
    pl.DataFrame(rows).write_csv(path.with_suffix(".csv"))
    path.write_text(f'{STYLE}[[steps]]\ntype = "block"\nshuffle = true\nstimuli = "{path.stem}.csv"\n')
    return path


def boundary_rows(items: pl.DataFrame, parts: tuple[str, ...]) -> list[dict[str, object]]:
    return [
        {
            "item": item["item"],
            "condition": name + part,
            "text": item["sentence"],
            "target": item["target"],
            "preview": item.get(f"preview_{name}", item["target"]),
        }
        for item in items.to_dicts()
        for part in parts
        for name in PREVIEWS
    ]


def real_values(folder: Path, preview: str) -> np.ndarray:
    """Gaze durations as readers by items by the valid preview and this one."""
    trials = pl.read_csv(folder / "target_measures.csv.gz", schema_overrides={"experiment": pl.String})
    reader = (pl.struct("experiment", "participant").rank("dense") - 1).alias("reader")
    values = np.full((120, 138, 2), np.nan)
    for side, name in enumerate(("valid", preview)):
        rows = trials.with_columns(reader).filter(preview=name)
        values[rows["reader"], rows["item"] - 1, side] = rows["gaze_ms"].to_numpy()
    return values


def resampled_power(
    values: np.ndarray, participants: int, items: int, *, again: bool, runs: int = 1000
) -> float:
    """Items are drawn without replacement, and readers with it if they may come `again`."""
    random, tests = np.random.default_rng(0), []
    sides, either = np.isfinite(values[..., 1]).astype(np.int64), np.fmax(values[..., 0], values[..., 1])
    for _ in range(runs):
        cells = np.ix_(random.choice(len(values), participants, again), random.permutation(138)[:items])
        tests.append(crossed_test(either[cells], sides[cells], True))
    effects, errors, dfs = np.array(tests).T
    return float(np.mean(np.abs(effects / errors) > stdtrit(dfs, 0.975)))


def beside_people(design: Path, folder: Path, preview: str) -> None:
    values = real_values(folder, preview)
    real = Variation.of(values)
    table = pl.DataFrame(
        {
            "participants": people,
            "items": count,
            "real": resampled_power(values, people, count, again=True),
            "real_distinct": resampled_power(values, people, count, again=False),
        }
        for people in PARTICIPANTS
        for count in ITEMS
    )
    # The same runs from the real readers' own variances tell the method's error from the simulated reader's.
    kept = np.isfinite(values).mean((0, 1)) * 6
    model = replace(
        CohortModel.of(values, np.isfinite(values)), usable=Variation(kept, *np.zeros((2, 2, 2)), kept)
    )
    runs = Runs(model, [model], cycle=6, is_crossed=True, count=1000, seed=0)
    table = table.with_columns(method=pl.Series(runs.at(*size)["power"] for size in table[:, :2].rows()))
    for name, effect_ms in (("own", None), ("planted", real.effect)):
        found = gazerig.power(
            design,
            contrast=f"{preview} vs valid",
            participants=PARTICIPANTS,
            items=ITEMS,
            effect_ms=effect_ms,
            jobs=2,
        )
        table = table.with_columns(pl.Series(name, [row["power"] for row in found["power"]]))
    print(f"{preview} vs valid. Real: {real.effect:.1f} ms, SDs {real.deviations()}")
    print(f"Simulated: {found['own_effect']:.1f} ms (SE {found['own_effect_se']:.1f}), SDs {found['sd']}")
    print(found["conditions"], table)
    for name in ("real", "real_distinct"):
        print(
            "Furthest from",
            name,
            table.select((pl.col("method", "own", "planted") - pl.col(name)).abs().max()),
        )


def run() -> list[Result]:
    if "GAZERIG_DATA" not in os.environ:
        print("Skipped: GAZERIG_DATA is not set.")
        return []
    folder = Path(os.environ["GAZERIG_DATA"]) / "preview"
    items = pl.read_csv(folder / "items.csv.gz")
    swapped = [
        {"item": item, "condition": name, "text": text.replace(f" {target} ", f" {word} "), "target": word}
        for item, text, target, other in items.with_columns(other=pl.col("target").reverse())
        .filter(pl.col("sentence").str.count_matches(pl.format(" {} ", "target")) == 1)
        .select("item", "sentence", "target", "other")[:40]
        .rows()
        for name, word in (("own", target), ("other", other))
    ]
    with tempfile.TemporaryDirectory() as name, pl.Config(tbl_rows=40, float_precision=3):
        words = experiment(Path(name) / "words.toml", swapped)
        previews = experiment(Path(name) / "previews.toml", boundary_rows(items[:40], ("",)))
        costs = {
            design.stem: command_cost(["power", design, "--participants", 40, "--items", 40, "--runs", 200])
            for design in (words, previews)
        }
        print(costs)
        null = gazerig.power(words, effect_ms=0, runs=4000, jobs=2)["power"]
        print("False alarms", pl.DataFrame(null).pivot("items", index="participants", values="power"))
        # Each reader saw half the items in three more conditions, which the data leaves out.
        study = experiment(Path(name) / "study.toml", boundary_rows(items, ("", " degraded")))
        for preview in PREVIEWS[1:]:
            beside_people(study, folder, preview)
    return [
        Result(
            f"200 runs of 40 people and 40 items: {design}", 60 / cost.seconds, "a minute", 1, "a minute", 1
        )
        for design, cost in costs.items()
    ]
