"""`reproduce`: a published table beside ours."""

import inspect
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from gazerig.analysis.data import Data
from gazerig.core.errors import InputError
from gazerig.core.inputs import TableLike, TextsLike
from gazerig.core.progress import Progress, quietly
from gazerig.core.results import Results
from gazerig.generation.cohort import SettingsLike

# By name, so that only the one asked for is imported.
STUDIES = {
    "realism": "gazerig.generation.realism:realism",
    "reading-mode": "gazerig.studies.reading_mode:reading_mode_study",
    "title-relevance": "gazerig.studies.title_relevance:title_relevance_study",
    "implicit-query": "gazerig.studies.queries.implicit_query:implicit_query_study",
    "rerank": "gazerig.studies.queries.rerank:rerank_study",
    "image-search": "gazerig.studies.image_search:image_search_study",
}


def reproduce(
    study: str,
    *,
    data: Data | None = None,
    corpus: TextsLike | None = None,
    collection: str | Path | None = None,
    ratings: TableLike | None = None,
    device: str | None = None,
    settings: SettingsLike | None = None,
    gain: float | None = None,
    strict: bool | None = None,
    average_features: bool | None = None,
    pool: int | None = None,
    users: int | None = None,
    out: str | Path | None = None,
    seed: int | None = 0,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """Run a published study, and set its figures beside ours. An argument that the study does not take is refused.

    Parameters
    ----------
    study : {"realism", "reading-mode", "title-relevance", "implicit-query", "rerank", "image-search"}
    data : path, DataSet or a list of those, optional
        Your own data: realism compares with it, and reading-mode and title-relevance run on it.
    corpus : path, DataFrame or list of str, optional
        The texts that simulated readers read. By default the demo's.
    collection : path, optional
        For image-search: a collection with `labels`.
    ratings : path or DataFrame, optional
        For title-relevance: other people's ratings, as `participant, doc_id, rating`.
    device : str, optional
        For implicit-query, rerank and image-search: the simulated tracker's preset.
    settings : path or SimulatorSettings, optional
        The simulated readers and tracker, from `fit`.
    gain : float, optional
        How strongly interest changes simulated gaze. By default 1; 0 switches it off.
    strict : bool, optional
        For implicit-query: keep a held-out topic's texts out of all training.
    average_features : bool, optional
        For implicit-query: average a term's features, as published.
    pool : int, optional
        For rerank: take gaze ranks over this many unseen results.
    users : int, optional
        For image-search: how many users are simulated.
    out : path, optional
        For realism: a new PNG file for its figure.
    seed : int
    progress : callable, optional
        Is called with the number of steps done, and their total.

    Returns
    -------
    dict
        `study`; `data` ("simulated" or "real"); `scores`, from name to number; `tables`, each with a
        `title`, `columns` and `rows`; and `remarks`. It prints as the command does.
    """
    given = {
        name: value
        for name, value in locals().items()
        if name != "study" and value is not None and value is not False
    }
    if study not in STUDIES:
        raise InputError(f"There is no study {study!r}. Choose from {', '.join(STUDIES)}.")
    run = resolve_name(STUDIES[study])
    if unknown := given.keys() - inspect.signature(run).parameters.keys():
        raise InputError(f"The study {study} does not take --{min(unknown).replace('_', '-')}.")
    return Results(run(**given))
