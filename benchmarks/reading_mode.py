"""The online detectors' speed, and what a model that knows only simulated gaze can say of real readers.

The real readers are those of WebQAmGaze (Ribeiro, Brandl, Søgaard & Hollenstein 2023), who read normally (`nr`) or
sought the answer to a question (`is`). The peer is the same model trained on other participants and other texts.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from harness import Result, best_seconds
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import cross_val_predict
from webqamgaze import LAPTOP, write_tables

import gazerig
from gazerig.proactive.folds import grouped_folds, with_even_rates
from gazerig.proactive.mode import MODES
from gazerig.proactive.mode.classifiers import MODE_MODELS
from gazerig.proactive.mode.published import BuscherDetector, CampbellDetector
from gazerig.proactive.mode.scale import TextScale
from gazerig.proactive.mode.stage import POINT, ModeDetector
from gazerig.proactive.tasks.reading_mode import mode_table
from gazerig.proactive.texts import text_groups

LIVE_FIXATIONS_PER_S = 2000
# The participants' own screens were not measured, so this stands for a laptop.


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simulated = pl.concat(
            mode_table(gazerig.simulate(folder / task, task=task, readers=12, pages=4, device="webcam"))
            for task in MODES
        )
        results = list(speeds(simulated))
        if "GAZERIG_DATA" not in os.environ:
            print("Skipped WebQAmGaze: GAZERIG_DATA does not name the folder of real data.")
            return results
        for treatment, real in treatments(Path(os.environ["GAZERIG_DATA"], "webqamgaze"), folder).items():
            results += transfer(simulated, real, treatment)
    return results


def speeds(simulated: pl.DataFrame) -> Iterator[Result]:
    scale, random, block = TextScale(14, 56), np.random.default_rng(0), np.zeros(1_000_000, POINT)
    lines, block["x_px"] = np.divmod(random.normal(110, 70, len(block)).cumsum(), 1000)
    block["y_px"], block["end_us"] = lines % 12 * scale.line_px, random.integers(80_000, 400_000, len(block))
    learned = MODE_MODELS["online"]().fit(simulated, simulated["label"]).detector(scale)
    detectors = {"Buscher": BuscherDetector(scale), "Campbell": CampbellDetector(scale), "Learned": learned}
    for name, detector in detectors.items():
        for job, blocks in (("one at a time", np.split(block[:5000], 5000)), ("in bulk", [block])):
            rate = fixations_per_s(detector, blocks)
            yield Result(f"{name}, {job}", rate, "live need", LIVE_FIXATIONS_PER_S, "fixations/s", 1)


def fixations_per_s(detector: ModeDetector, blocks: list[np.ndarray]) -> float:
    return sum(map(len, blocks)) / best_seconds(lambda: [detector.feed(block) for block in blocks])


def treatments(source: Path, folder: Path) -> dict[str, pl.DataFrame]:
    """Its rows are merged gaze points. They go through our detector, as simulated gaze does, or stand as they are."""
    paths = write_tables(source, folder)
    stimuli = {"words": paths["words"], "labels": paths["labels"], "screen": LAPTOP}
    detected = mode_table(gazerig.join(paths["samples"], **stimuli))
    return {
        "detected": detected,
        # Everyone's first text is longer than the rest, and always `nr`, so length gives it away.
        "detected, without the long text": detected.filter(~pl.col("trial").str.starts_with("meco")),
        "rows as fixations": mode_table(gazerig.join(fixations=paths["fixations"], **stimuli)),
    }


def transfer(simulated: pl.DataFrame, real: pl.DataFrame, treatment: str) -> Iterator[Result]:
    seeks = (real["label"] == "is").to_numpy()
    folds = with_even_rates(grouped_folds(seeks, real["participant"], 5, 0, text_groups(real)), seeks, 0)
    for name in ("default", "logistic", "online"):
        ours = MODE_MODELS[name]().fit(simulated, simulated["label"] == "skimming").predict_proba(real)[:, 1]
        theirs = cross_val_predict(
            MODE_MODELS[name](),
            real,
            seeks,
            cv=folds,
            method="predict_proba",
        )[:, 1]
        job, peer = f"{name}, {treatment} ({len(real):,} real trials)", "trained on real"
        own_auc, peer_auc = (roc_auc_score(seeks, chances) for chances in (ours, theirs))
        own_hits, peer_hits = (balanced_accuracy_score(seeks, chances > 0.5) for chances in (ours, theirs))
        yield Result(job, own_auc, peer, peer_auc, "AUC")
        yield Result(job, own_hits, peer, peer_hits, "balanced accuracy")
        if name == "default":
            yield Result(job, own_auc, "pace alone", roc_auc_score(seeks, -real["log_ms_per_letter"]), "AUC")
