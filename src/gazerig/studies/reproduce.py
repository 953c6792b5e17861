"""`reproduce`: a published table beside ours."""

import inspect
from pkgutil import resolve_name
from typing import Any

from gazerig.core.errors import InputError
from gazerig.core.results import Results

# By name, so that only the one asked for is imported.
STUDIES = {
    "realism": "gazerig.generation.realism:realism",
    "reading-mode": "gazerig.studies.reading_mode:reading_mode_study",
    "title-relevance": "gazerig.studies.title_relevance:title_relevance_study",
    "implicit-query": "gazerig.studies.queries.implicit_query:implicit_query_study",
    "rerank": "gazerig.studies.queries.rerank:rerank_study",
    "image-search": "gazerig.studies.image_search:image_search_study",
}


def reproduce(study: str, **options: Any) -> dict[str, Any]:
    """Run a study. Options that are None are left at the study's defaults.

    Returns
    -------
    dict
        `study`; `data` ("simulated" or "real"); `scores`, from name to number; `tables`, each with a
        `title`, `columns` and `rows`; and `remarks`. It prints as the command does.
    """
    if study not in STUDIES:
        raise InputError(f"There is no study {study!r}. Choose from {', '.join(STUDIES)}.")
    run = resolve_name(STUDIES[study])
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := given.keys() - inspect.signature(run).parameters.keys():
        raise InputError(f"The study {study} does not take --{min(unknown).replace('_', '-')}.")
    return Results(run(**given))
