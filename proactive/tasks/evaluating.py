"""Compares models and features on held-out groups, beside the baselines."""

from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.analysis.data import Data
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, quietly
from gazerig.core.results import Results
from gazerig.core.screen import Geometry
from gazerig.proactive.catalogue import make_model, names_of
from gazerig.proactive.evaluation import METRICS, held_out_shares, scores, training_rates
from gazerig.proactive.linear import Floats
from gazerig.proactive.tasks.examples import Examples, Split, kind_of, note_other_labels
from gazerig.proactive.tasks.model_options import WITH_RATINGS, check_options, opened_for
from gazerig.proactive.trees import Trees
from gazerig.storage.ratings import read_ratings

_NO_MODEL = "the commonest label"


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
    by : {"participant+document", "participant", "page", "document"}, optional
        What is held out whole. By default both readers and texts, as far as the data has several of them.
    folds : int
        Into how many parts the readers are dealt. Where they share texts, each part takes up to five fits.

    Returns
    -------
    dict
        `data` ("simulated", "real" or "mixed"); `by`; `results`, with each model's and baseline's accuracy,
        balanced accuracy, perplexity and AUC and their 95% intervals; `scores`, those of the first model; `tables`
        and `remarks`. Mixed data also has `parts`, with the `results` of its "real" and its "simulated" rows.
        For the task query, the one score is `mean_average_precision`. It prints as the command does.
    """
    if not (2 <= folds <= 1000 and 1 <= repeats <= 100):
        raise InputError("--folds must be from 2 to 1000, and --repeats from 1 to 100.")
    models, features = _listed(models), _listed(features)
    if not (models and features):
        raise InputError("Name at least one model and one set of features, or leave them out.")
    if len(set(features)) < len(features):
        raise InputError("A set of --features is named twice. Name each once.")
    check_options(
        task,
        models,
        by,
        corpus=corpus,
        features=any(features),
        order_features=order_features,
        label=label,
        repeats=repeats > 1,
        ratings=ratings,
    )
    opened = opened_for(task, data, screen, detector)
    if task == "query":
        from gazerig.proactive.tasks.query_evaluation import evaluate_query

        return Results(evaluate_query(opened, models, corpus, by, folds, label, seed, detector, progress))
    known = None if ratings is None else read_ratings(Path(ratings))
    tables = [
        Examples.of(task, opened, progress, detector, features=chosen, label=label) for chosen in features
    ]
    table, labels = tables[0].labelled()
    note_other_labels(task, labels)
    split = tables[0].split(by)
    repeated = [split.folds(folds, seed + repeat) for repeat in range(repeats)]
    rates = np.array([training_rates(labels, each) for each in repeated])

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
    if layout := [
        name for name in table.columns if name.startswith("layout_") and table[name].n_unique() > 1
    ]:
        rivals.append(("no gaze: place and length", table, Trees("boosting", layout, seed)))
    total, done = len(rivals) * sum(map(len, repeated)), count(1)
    shares = {
        name: np.array(
            [
                held_out_shares(model, rows, labels, each, lambda: progress(next(done), total))
                for each in repeated
            ]
        )
        for name, rows, model in rivals
    }

    kind, simulated = kind_of(table["simulated"]), table["simulated"].to_numpy()
    parts = {"real": ~simulated, "simulated": simulated} if kind == "mixed" else {}
    parts[kind] = np.full(len(labels), True)
    results = {name: _results(split, shares, rates, rows, seed) for name, rows in parts.items()}
    dealt = min(folds, split.groups.n_unique())
    how = f"{dealt} folds by {split.by.replace('+', ' and ')}" + f", {repeats} times" * (repeats > 1)
    resampled = f"the {split.groups.n_unique():,} groups" + " and their texts" * _resamples_texts(split)
    needs_ratings = split.holds_out_texts and known is None and any(model in WITH_RATINGS for model in models)
    report = {
        "task": task,
        "data": kind,
        "by": split.by,
        "scores": {name: results[kind][0][name] for name in METRICS},
        "results": results[kind],
        **({"parts": {name: results[name] for name in ("real", "simulated")}} if kind == "mixed" else {}),
        "tables": [
            score_table(f"{task}, {name} data: {rows.sum():,} examples, {how}", results[name])
            for name, rows in parts.items()
        ],
        "remarks": [
            *split.remarks(),
            f"In brackets are 95% intervals from resampling {resampled}.",
            *["Nobody has rated a held-out text. To let others' ratings count, use --by page."]
            * needs_ratings,
            *["The models were trained on real and simulated examples together."] * (kind == "mixed"),
            *["Simulated scores test the pipeline, and are no evidence about people."] * (kind != "real"),
            *["Picking the best row of several flatters it. Confirm it on other data."]
            * (len(models) * len(tables) > 1),
        ],
    }
    return Results(report)


def _results(
    split: Split, shares: dict[str, Floats], rates: Floats, rows: NDArray[np.bool_], seed: int
) -> list[dict[str, Any]]:
    """Of each model and of the commonest label, on some of the rows."""
    labels, groups, classes = split.labels[rows], split.groups.filter(rows), np.unique(split.labels)
    texts = split.shared_texts.filter(rows) if _resamples_texts(split) else None
    results = [
        {"model": name} | scores(labels, found[:, rows], rates[:, rows], groups, seed, texts, classes)
        for name, found in (shares | {_NO_MODEL: rates}).items()
    ]
    # The training rates differ a little from fold to fold, which is no ranking.
    results[-1] |= {"auc": 0.5, "balanced_accuracy": 1 / len(classes)}
    results[-1] |= dict.fromkeys(("auc_interval", "balanced_accuracy_interval"))
    return results


def _resamples_texts(split: Split) -> bool:
    return split.holds_out_texts and split.shared_texts.is_not_null().any()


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
