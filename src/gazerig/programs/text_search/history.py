"""What a recording of `gazerig search` holds of its searches."""

import json
from itertools import chain
from typing import Any

import polars as pl

from gazerig.analysis.data import Data, open_data
from gazerig.storage.origin import with_origin_if_mixed

_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("participant", "search", "typed"), pl.String),
    "terms": pl.List(pl.String),
    "weights": pl.List(pl.Float64),
    "ranking": pl.List(pl.String),
}


def searches(data: Data) -> pl.DataFrame:
    """A row for each search, as it stood at its end.

    Parameters
    ----------
    data : path or DataSet
        Recordings of `gazerig search`.

    Returns
    -------
    DataFrame
        `participant`; `search`, which is the `block` of its trials; the `typed` query; the inferred query's
        heaviest `terms` and their `weights`; and the `ranking`, as the IDs of the best unopened documents.
        Where real and simulated people are mixed, `simulated` follows.
    """
    # The image search has events of these kinds too.
    opened = open_data(data)
    recorded = [source for source in opened.sources if "search" in source.manifest.settings]
    kinds = pl.col("kind").is_in(["query", "inferred_query", "ranking"])
    events = chain.from_iterable(
        source.table("events").filter(kinds).select("participant", "value", "kind", "detail").iter_rows()
        for source in recorded
    )
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for participant, name, kind, text in events:
        detail = json.loads(text)
        row = rows.setdefault((participant, name), {"participant": participant, "search": name})
        if kind == "query":
            row.update(typed=detail["text"], terms=[], weights=[], ranking=[])
        elif kind == "inferred_query":
            row.update(terms=list(detail["terms"]), weights=list(detail["terms"].values()))
        else:
            row.update(ranking=detail["doc_ids"])
    return with_origin_if_mixed(pl.DataFrame(list(rows.values()), _COLUMNS), opened.table("trials"))
