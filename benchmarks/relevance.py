"""The speed of URP, and the relevance models' scores on real data against plain baselines."""

import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import Result, best_seconds
from sklearn.metrics import roc_auc_score

import gazerig
from gazerig.proactive.relevance.collaborative import UserRatingProfile

REPEATS = int(os.environ.get("GAZERIG_BENCHMARK_REPEATS", 3))
_SPLIT_SEED = 100  # not the splits on which the features were developed


def run() -> list[Result]:
    if "GAZERIG_DATA" not in os.environ:
        print("Scores are skipped: GAZERIG_DATA does not name the folder of real data.")
        return [urp_speed()]
    folder = Path(os.environ["GAZERIG_DATA"])
    pascal = folder / "pascal2005" / "eye_movements.csv"
    return [urp_speed(), *pascal_scores(pascal), *gazere_scores(folder / "gazere"), *transfer(folder, pascal)]


def urp_speed() -> Result:
    random = np.random.default_rng(0)
    users, items = random.integers(6000, size=10**6), random.integers(4000, size=10**6)
    liked = (users % 2 == items % 2) != (random.random(10**6) < 0.2)
    ratings = pl.DataFrame({"participant": users, "item": items}).cast(pl.String)
    UserRatingProfile(2, 1, 1).fit(ratings.head(50), liked[:50])
    ours = best_seconds(lambda: UserRatingProfile(groups=2, chains=1).fit(ratings, liked), repeats=1)
    numpy = 700 * best_seconds(lambda: random.random(10**6), repeats=20)
    return Result(
        "URP: a million ratings, 2 groups, 700 sweeps",
        700 / ours,
        "numpy's uniform values",
        700 / numpy,
        "million/s",
        0.1,
    )


def _scored(
    job: str, data: object, metric: str, target: float, is_target: bool = True, **options: object
) -> list[Result]:
    rows = gazerig.evaluate("relevance", data, repeats=REPEATS, seed=_SPLIT_SEED, **options)["results"]
    return [
        Result(
            f"{job}: {row['model']} ({low:.2f}-{high:.2f})",
            row[metric],
            "the target" if is_target else "chance",
            target,
            metric,
            1 if is_target and number == 0 else None,
        )
        for number, row in enumerate(rows[:-1])
        for low, high in [row[f"{metric}_interval"]]
    ]


def pascal_scores(path: Path) -> list[Result]:
    return [
        *_scored("PASCAL", path, "accuracy", 0.66, models=("default", "hmm", "hmm-ml")),
        *_scored(
            "PASCAL with order",
            path,
            "accuracy",
            0.71,
            models=("default", "hmm", "hmm-ml"),
            order_features=True,
        ),
    ]


def gazere_scores(folder: Path) -> list[Result]:
    labels, fixations = pl.read_csv(folder / "labels.csv"), pl.read_csv(folder / "fixations.csv.gz")
    agrees = pl.col("grel_class") == pl.when(pl.col("perceived_relevant") == 1).then(pl.lit("r")).otherwise(
        pl.lit("i")
    )
    parts = {"clear cases": ("g-rel", agrees, 0.80), "GoogleNQ": ("GoogleNQ", pl.lit(True), 0.68)}
    results = []
    for name, (corpus, kept, target) in parts.items():
        with tempfile.TemporaryDirectory() as scratch:
            fixations.filter(corpus=corpus).write_csv(Path(scratch, "f.csv"))
            labels.filter(kept, corpus=corpus).write_csv(Path(scratch, "l.csv"))
            data = gazerig.join(
                fixations=Path(scratch, "f.csv"),
                areas=folder / "paragraph_boxes.csv",
                labels=Path(scratch, "l.csv"),
                columns={
                    "trial": "doc",
                    "y_px": "y_abs",
                    "area": "paragraph_id",
                    "label": "perceived_relevant",
                },
                y_up=True,
                screen=gazerig.Screen(2560, 1440),
            )
        # The targets were set for folds by participant. None was set for new documents, which are harder.
        results += _scored(
            f"gazeRE {name} by participant", data, "balanced_accuracy", target, by="participant"
        )
        for by in ("participant+document", "document"):
            results += _scored(
                f"gazeRE {name} by {by}", data, "balanced_accuracy", 0.5, is_target=False, by=by
            )
    return results


def transfer(folder: Path, pascal: Path) -> list[Result]:
    """Trained on simulated titles alone; irrelevant against the rest."""
    titles = gazerig.relevance_table(pascal)
    is_relevant = (titles["label"] != "0").to_numpy()
    results = [
        Result(
            "PASCAL by counting a title's rows",
            roc_auc_score(is_relevant, titles["visits"]),
            "the target",
            0.72,
            "AUC",
        )
    ]
    for name, corpus in {"demo": None, "Wikipedia": folder / "wikipedia-schools" / "articles.csv.gz"}.items():
        with tempfile.TemporaryDirectory() as scratch:
            lists = gazerig.simulate(
                scratch, corpus=corpus, task="titles", readers=40, pages=20, device="tobii-1750"
            )
            shares = gazerig.predict(gazerig.train("relevance", lists), pascal)["p_1"]
        results.append(
            Result(
                f"PASCAL from simulated titles, {name} corpus",
                roc_auc_score(is_relevant, shares),
                "the target",
                0.72,
                "AUC",
                1,
            )
        )
    return results
