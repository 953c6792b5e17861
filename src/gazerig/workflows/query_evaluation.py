"""`evaluate query`: gaze on half of a search's documents ranks the other half, by a model that saw neither."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gazerig.core.errors import InputError
from gazerig.core.seeds import random_stream
from gazerig.proactive.catalogue import make_query_model, names_of
from gazerig.proactive.linear import Floats
from gazerig.proactive.query.passages import all_shown
from gazerig.proactive.query.scoring import average_precision, random_average_precision, sign_test
from gazerig.proactive.query.viewing import Judged, Search, Viewing
from gazerig.storage.dataset import DataSet
from gazerig.workflows.progress import Progress
from gazerig.workflows.queries import RecordedSearches, labelled_searches, learnable, trial_labels

_NO_GAZE = "no gaze: all that was shown"


def evaluate_query(
    data: DataSet,
    models: Sequence[Any],
    corpus: str | Path | None,
    folds: int,
    label: str | None,
    seed: int,
    detector: str,
    progress: Progress,
) -> dict[str, Any]:
    """Participants are held out whole, or searches where there is only one person."""
    rivals = {
        name: make_query_model(model, seed) for name, model in zip(names_of(models), models, strict=True)
    }
    found = list(
        labelled_searches(RecordedSearches.of(data, corpus, detector, progress), trial_labels(data, label))
    )
    searches = [search for _, search in found]
    learnable(searches)
    twins = data.twins()
    people = [twins.get(str(participant), str(participant)) for participant, _ in found]
    by = "participant" if len(set(people)) > 1 else "search"
    groups = people if by == "participant" else [search.name for search in searches]
    fold_of = held_out_folds(groups, folds, seed)
    if fold_of.max() == 0 or not any(map(_tests, searches)):
        raise InputError(
            "Evaluating needs two searches, and one of them with a relevant and an irrelevant document "
            "besides another that is labelled. Record more."
        )
    precisions: dict[str, list[float]] = {name: [] for name in (*rivals, _NO_GAZE, "a random order")}
    for fold in range(fold_of.max() + 1):
        progress(fold, fold_of.max() + 1)
        training = [search for search, own in zip(searches, fold_of, strict=True) if own != fold]
        learnable(training)
        queries: dict[str, Callable[[Viewing], Floats]] = {
            name: model.fit(training).weights for name, model in rivals.items()
        }
        for tests in filter(None, (_tests(searches[row]) for row in np.flatnonzero(fold_of == fold))):
            for name, weights in (queries | {_NO_GAZE: all_shown}).items():
                each = [
                    average_precision(rest.vectors @ weights(seen), rest.relevant, seed)
                    for seen, rest in tests
                ]
                precisions[name].append(float(np.mean(each)))
            chance = [random_average_precision(len(rest.relevant), rest.relevant.sum()) for _, rest in tests]
            precisions["a random order"].append(float(np.mean(chance)))

    kind = "simulated" if data.simulated else "real"
    results = [
        {"model": name, "mean_average_precision": float(np.mean(values))}
        | sign_test(values, precisions[_NO_GAZE])._asdict()
        for name, values in precisions.items()
    ]
    return {
        "task": "query",
        "data": kind,
        "by": by,
        "scores": {"mean_average_precision": results[0]["mean_average_precision"]},
        "results": results,
        "tables": [
            {
                "title": f"query, {kind} data: {len(precisions[_NO_GAZE]):,} searches, {fold_of.max() + 1} folds by {by}",
                "columns": ["model", "mean average precision", "beats no gaze", "ties", "loses", "p"],
                "rows": [list(result.values()) for result in results],
            }
        ],
        "remarks": [
            "Gaze on half of a search's labelled documents ranks the other half by their text. p is a sign test's.",
            *["Simulated scores test the pipeline, and are no evidence about people."] * data.simulated,
        ],
    }


def held_out_folds(groups: Sequence[str], count: int, seed: int) -> np.ndarray:
    """Each item's fold, from 0. A group is never split."""
    names, numbers = np.unique(groups, return_inverse=True)
    return random_stream(seed, "folds").permutation(len(names))[numbers] % count


def _tests(search: Search) -> list[tuple[Viewing, Judged]]:
    return [(seen, rest) for seen, rest in search.tests() if rest.relevant.any() and not rest.relevant.all()]
