"""`evaluate query`: gaze on half of a search's documents ranks the other half, by a model that saw neither."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.progress import Progress
from gazerig.proactive.catalogue import make_query_model, names_of
from gazerig.proactive.folds import Fold, apart_in_texts, deal, folds_of
from gazerig.proactive.linear import Floats
from gazerig.proactive.query.passages import all_shown
from gazerig.proactive.query.scoring import average_precision, random_average_precision, sign_test
from gazerig.proactive.query.viewing import Judged, TrainingSearch, Viewing
from gazerig.proactive.tasks.examples import READERS_AND_TEXTS, kind_of
from gazerig.proactive.tasks.queries import (
    SEARCH_KEY,
    LabelledSearches,
    RecordedSearches,
    learnable,
    trial_labels,
)
from gazerig.proactive.texts import text_groups
from gazerig.storage.dataset import DataSet

_NO_GAZE = "no gaze: all that was shown"


def evaluate_query(
    data: DataSet,
    models: Sequence[Any],
    corpus: str | Path | None,
    by: str | None,
    folds: int,
    label: str | None,
    seed: int,
    detector: str,
    progress: Progress,
) -> dict[str, Any]:
    """By default readers and texts are held out; where there is only one person, searches and texts."""
    if by == "page":
        raise InputError("The task query holds out whole searches. For --by, choose participant or document.")
    rivals = {
        name: make_query_model(model, seed) for name, model in zip(names_of(models), models, strict=True)
    }
    labelled = LabelledSearches(
        RecordedSearches.of(data, corpus, detector, progress), trial_labels(data, label)
    )
    trials = labelled.trials
    learnable(list(labelled.searches(trials).values()))
    people = trials["participant"].replace(data.twins())
    by = by or (READERS_AND_TEXTS if people.n_unique() > 1 else "document")
    groups = people if by.startswith("participant") else trials["page"]
    split = folds_of(deal(groups, folds, seed))
    dealt = len(split)
    if by.endswith("document"):
        split = _without_shared_texts(trials, split, seed)
    rows = []
    for done, (train, test) in enumerate(split if dealt > 1 else ()):
        progress(done, len(split))
        tested = {
            key: tests for key, search in labelled.searches(trials[test]).items() if (tests := _tests(search))
        }
        if tested:
            queries = _fitted(rivals, list(labelled.searches(trials[train]).values()), by)
            rows += [(*key, *_precisions(queries, tests, seed)) for key, tests in tested.items()]
    if not rows:
        raise InputError(
            "Evaluating needs two searches, and one of them with a relevant and an irrelevant document "
            "besides another that is labelled; or twice as many, if all show the same texts. Record more."
        )
    names = [*rivals, _NO_GAZE, "a random order"]
    schema = dict.fromkeys(SEARCH_KEY, pl.String) | dict.fromkeys(names, pl.Float64)
    origins = trials.group_by(SEARCH_KEY).agg(pl.col("simulated").any())
    searches = (
        pl.DataFrame(rows, schema, orient="row")
        .group_by(SEARCH_KEY, maintain_order=True)
        .mean()
        .join(origins, on=SEARCH_KEY, nulls_equal=True, maintain_order="left")
    )

    kind = kind_of(trials["simulated"])
    parts = {"real": searches.filter(simulated=False), "simulated": searches.filter(simulated=True)}
    parts = (parts if kind == "mixed" else {}) | {kind: searches}
    results = {name: _results(part, names) for name, part in parts.items()}
    return {
        "task": "query",
        "data": kind,
        "by": by,
        "scores": {"mean_average_precision": results[kind][0]["mean_average_precision"]},
        "results": results[kind],
        **({"parts": {name: results[name] for name in ("real", "simulated")}} if kind == "mixed" else {}),
        "tables": [
            {
                "title": f"query, {name} data: {len(part):,} searches, {dealt} folds by {by.replace('+', ' and ')}",
                "columns": ["model", "mean average precision", "beats no gaze", "ties", "loses", "p"],
                "rows": [list(result.values()) for result in results[name]],
            }
            for name, part in parts.items()
        ],
        "remarks": [
            "Gaze on half of a search's labelled documents ranks the other half by their text. p is a sign test's.",
            "No model was trained on a text that it was tested on."
            if by.endswith("document")
            else "The models may have been trained on the texts that they were tested on.",
            *["Simulated scores test the pipeline, and are no evidence about people."] * (kind != "real"),
        ],
    }


def _without_shared_texts(trials: pl.DataFrame, folds: list[Fold], seed: int) -> list[Fold]:
    """A search is tested whole, unless all are of the same texts: then each half of those is held out in turn."""
    texts, documents = text_groups(trials.drop("page")).to_numpy(), trials["document"].to_numpy()
    if not documents.any():
        documents = deal(texts, 2, seed, trials["relevant"].to_numpy())
    return [
        Fold(train[~np.isin(texts[train], texts[test])], test)
        for fold in folds
        for train, test in apart_in_texts(fold, documents, seed)
    ]


def _fitted(
    rivals: dict[str, Any], training: list[TrainingSearch], by: str
) -> list[Callable[[Viewing], Floats]]:
    try:
        learnable(training)
    except InputError as error:
        raise InputError(
            f"Holding out by {by} leaves no relevant or no irrelevant document to train on. Record more"
            + ", or let the models meet the texts with --by participant" * by.endswith("document")
            + "."
        ) from error
    return [*(model.fit(training).weights for model in rivals.values()), all_shown]


def _precisions(
    queries: list[Callable[[Viewing], Floats]], tests: list[tuple[Viewing, Judged]], seed: int
) -> list[float]:
    """Of each query, and then of a random order."""
    each = [
        [
            *(average_precision(rest.vectors @ weights(seen), rest.relevant, seed) for weights in queries),
            random_average_precision(len(rest.relevant), rest.relevant.sum()),
        ]
        for seen, rest in tests
    ]
    return np.mean(each, axis=0).tolist()


def _results(searches: pl.DataFrame, names: list[str]) -> list[dict[str, Any]]:
    return [
        {"model": name, "mean_average_precision": searches[name].mean()}
        | sign_test(searches[name].to_list(), searches[_NO_GAZE].to_list())._asdict()
        for name in names
        if len(searches)
    ]


def _tests(search: TrainingSearch) -> list[tuple[Viewing, Judged]]:
    return [(seen, rest) for seen, rest in search.tests() if rest.relevant.any() and not rest.relevant.all()]
