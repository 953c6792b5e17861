"""Compares models and features on held-out groups, beside the baselines."""

from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.proactive.catalogue import make_model, names_of
from gazerig.proactive.evaluation import METRICS, grouped_folds, held_out_shares, scores, training_rates
from gazerig.proactive.trees import Trees
from gazerig.storage.pascal import is_pascal
from gazerig.storage.ratings import read_ratings
from gazerig.workflows.data import Data, open_data
from gazerig.workflows.modelling import (
    Examples,
    check_grouping,
    check_options,
    check_ratings_are_used,
    note_other_labels,
    opened_for,
)
from gazerig.workflows.progress import Progress, quietly
from gazerig.workflows.results import Results


def evaluate(
    task: str,
    data: Data,
    *,
    models: Any = "default",
    features: str | Sequence[str | None] | None = None,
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
    models, features
        One, or a list. Models of one name are numbered in their order.
    by : {"participant", "page", "document"}, optional
        What is held out whole. By default participants, or pages where there is only one person.

    Returns
    -------
    dict
        `data` ("simulated" or "real"); `results`, with each model's and baseline's accuracy, balanced accuracy,
        perplexity and AUC and their 95% intervals; `scores`, those of the first model; `tables` and `remarks`.
        For the task query, the one score is `mean_average_precision`. It prints as the command does.
    """
    if not (2 <= folds <= 1000 and 1 <= repeats <= 100):
        raise InputError("--folds must be from 2 to 1000, and --repeats from 1 to 100.")
    models, features = _listed(models), _listed(features)
    if not (models and features):
        raise InputError("Name at least one model and one set of features, or leave them out.")
    check_grouping(by)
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

        opened = opened_for(task, data, screen)
        return Results(evaluate_query(opened, models, corpus, folds, label, seed, detector, progress))
    data = data if is_pascal(data) else open_data(data, screen)
    known = None if ratings is None else read_ratings(Path(ratings))
    tables = [
        Examples.of(task, data, None, progress, detector, features=chosen, label=label) for chosen in features
    ]
    table, labels = tables[0].labelled()
    note_other_labels(task, labels)
    groups = tables[0].groups(by)
    splits = [grouped_folds(labels, groups, folds, seed + repeat) for repeat in range(repeats)]
    rates = np.array([training_rates(labels, split) for split in splits])

    rivals = [
        (
            f"{name} on {examples.features['features']}" if len(tables) > 1 else name,
            rows,
            make_model(task, model, rows, order_features=order_features, seed=seed, ratings=known),
        )
        for examples in tables
        for rows in [examples.labelled()[0]]
        for name, model in zip(names_of(models), models, strict=True)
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
    report = {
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
    return Results(report)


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


def _listed(given: Any) -> list[Any]:
    """A name or an estimator is one thing, although a string, a pipeline and a forest can be iterated."""
    if isinstance(given, str):
        return [name.strip() for name in given.split(",")]
    return list(given) if isinstance(given, Iterable) and not hasattr(given, "fit") else [given]
