"""Compares models and features on held-out groups, beside the baselines."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.proactive.catalogue import make_model
from gazerig.proactive.evaluation import METRICS, grouped_folds, held_out_shares, scores, training_rates
from gazerig.proactive.trees import Trees
from gazerig.storage.pascal import is_pascal
from gazerig.storage.ratings import read_ratings
from gazerig.workflows.data import Data, open_data
from gazerig.workflows.modelling import Examples, check_options, check_ratings_are_used, opened_for
from gazerig.workflows.progress import Progress, quietly
from gazerig.workflows.relevance_table import PAGE_ID

_GROUPINGS = ("participant", "page", "document")


def evaluate(
    task: str,
    data: Data,
    *,
    models: Sequence[Any] = ("default",),
    features: Sequence[str | None] = (None,),
    order_features: bool = False,
    by: str | None = None,
    folds: int = 5,
    repeats: int = 1,
    label: str | None = None,
    ratings: str | Path | None = None,
    corpus: str | Path | None = None,
    seed: int = 0,
    screen: Geometry | None = None,
    detector: str = "adaptive",
    progress: Progress = quietly,
) -> dict[str, Any]:
    """Cross-validate every model with every set of features. The other arguments are as for `train`.

    Parameters
    ----------
    by : {"participant", "page", "document"}, optional
        What is held out whole. By default participants, or pages where there is only one person.

    Returns
    -------
    dict
        `data` ("simulated" or "real"); `results`, with each model's and baseline's accuracy, balanced accuracy,
        perplexity and AUC and their 95% intervals; `scores`, those of the first model; `tables` and `remarks`.
        For the task query, the one score is `mean_average_precision`.
    """
    if not (2 <= folds <= 1000 and 1 <= repeats <= 100):
        raise InputError("--folds must be from 2 to 1000, and --repeats from 1 to 100.")
    models, features = ([given] if isinstance(given, str) else given for given in (models, features))
    if not (models and features):
        raise InputError("Name at least one model and one set of features, or leave them out.")
    if by not in (None, *_GROUPINGS):
        raise InputError(f"Cannot split by {by!r}. Choose from {', '.join(_GROUPINGS)}.")
    check_options(
        task,
        corpus,
        features=any(features),
        order_features=order_features,
        by=by,
        repeats=repeats > 1,
        ratings=ratings,
    )
    if task == "query":
        from gazerig.workflows.query_evaluation import evaluate_query

        return evaluate_query(
            opened_for(task, data, screen), models, corpus, folds, label, seed, detector, progress
        )
    data = data if is_pascal(data) else open_data(data, screen)
    known = None if ratings is None else read_ratings(Path(ratings))
    tables = [
        Examples.of(task, data, None, progress, detector, features=chosen, label=label) for chosen in features
    ]
    table, labels = tables[0].labelled()
    groups = _groups(table, by)
    splits = [grouped_folds(labels, groups, folds, seed + repeat) for repeat in range(repeats)]
    rates = np.array([training_rates(labels, split) for split in splits])

    rivals = [
        (
            _name(model, examples if len(tables) > 1 else None),
            rows,
            make_model(task, model, rows, order_features=order_features, seed=seed, ratings=known),
        )
        for examples in tables
        for rows in [examples.labelled()[0]]
        for model in models
    ]
    check_ratings_are_used(known, (estimator for _, _, estimator in rivals))
    if layout := [
        name for name in table.columns if name.startswith("layout_") and table[name].n_unique() > 1
    ]:
        rivals.append(("no gaze: place and length", table, Trees("boosting", layout, seed)))
    total, done = len(rivals) * sum(map(len, splits)), count(1)
    results = []
    for name, rows, model in rivals:
        shares = [
            held_out_shares(model, rows, labels, split, lambda: progress(next(done), total))
            for split in splits
        ]
        results.append({"model": name} | scores(labels, np.array(shares), rates, groups, seed))
    # The training rates differ a little from fold to fold, which is no ranking.
    results.append(
        {"model": "the commonest label"}
        | scores(labels, rates, rates, groups, seed)
        | {"auc": 0.5, "balanced_accuracy": 1 / rates.shape[2]}
        | dict.fromkeys(("auc_interval", "balanced_accuracy_interval"))
    )

    kind, repeated = tables[0].kind, f", {repeats} times" * (repeats > 1)
    title = (
        f"{task}, {kind} data: {len(labels):,} examples, {len(splits[0])} folds by {groups.name}{repeated}"
    )
    return {
        "task": task,
        "data": kind,
        "by": groups.name,
        "scores": {name: results[0][name] for name in METRICS},
        "results": results,
        "tables": [score_table(title, results)],
        "remarks": [
            f"In brackets are 95% intervals from resampling the {groups.n_unique():,} groups.",
            *[
                "Each group has only one label, so holding it out makes that label rarer and lowers the scores."
            ]
            * (pl.DataFrame({"group": groups, "label": labels}).n_unique() == groups.n_unique() < 30),
            *["Simulated scores test the pipeline, and are no evidence about people."]
            * (kind == "simulated"),
            *["Picking the best row of several flatters it. Confirm it on other data."]
            * (len(models) * len(tables) > 1),
        ],
    }


def score_table(title: str, results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    def cell(result: dict[str, Any], name: str) -> str:
        if result[name] is None:
            return "infinite" if name == "perplexity" else "–"
        interval = result[f"{name}_interval"]
        return f"{result[name]:.3f}" + (f" ({interval[0]:.2f}-{interval[1]:.2f})" if interval else "")

    rows = [[result["model"], *(cell(result, name) for name in METRICS)] for result in results]
    return {
        "title": title,
        "columns": ["model", "accuracy", "balanced accuracy", "perplexity", "AUC"],
        "rows": rows,
    }


def _name(model: Any, examples: Examples | None) -> str:
    name = model if isinstance(model, str) else type(model).__name__
    return f"{name} on {examples.features['features']}" if examples else name


def _groups(table: pl.DataFrame, by: str | None) -> pl.Series:
    by = by or ("participant" if table["participant"].n_unique() > 1 else "page")
    # The titles of a list are judged together, so the list is the document.
    document = pl.coalesce(name for name in ("stimulus", "doc_id", "trial") if name in table.columns)
    return table.select(
        {"participant": pl.col("participant"), "page": PAGE_ID, "document": document}[by].alias(by)
    ).to_series()
