"""Which rows of a table are of the same text, so that folds can hold it out."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from gazerig.proactive.folds import Rows, numbered

_NAMES = ("shown_item", "item", "doc_id", "trial")


def text_groups(table: pl.DataFrame) -> pl.Series:
    """For each row, a number for the texts that must be held out with it.

    A text is known by its letters and digits, whatever its ID, or by its ID where the data has no words.
    It belongs with the rest of the fullest `page` that showed it, as a paragraph does with its document.
    If that makes all one group, each text stands alone. The versions of one `stimulus` belong together too.
    """
    keys = [pl.col(name) for name in _NAMES if name in table.columns]
    if "text" in table.columns:
        letters = pl.col("text").str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\W_]+", "")
        keys.insert(0, "\t" + letters.replace("", None))
    texts = table.select(pl.coalesce(*keys, pl.int_range(pl.len()).cast(pl.String))).to_series()
    rows = pl.DataFrame({"text": numbered(texts), "page": _pages(table)})
    fullest = pl.col("page").sort_by("size", "page", descending=[True, False]).first().over("text")
    groups = rows.with_columns(size=pl.len().over("page")).select(fullest).to_series()
    if groups.n_unique() == 1:
        return pl.Series("document", numbered(texts))
    return pl.Series("document", _with_versions(numbered(groups), table))


def document_groups(table: pl.DataFrame) -> pl.Series:
    """As `text_groups`, but a page is never split: it goes with the most of its rows."""
    rows = pl.DataFrame([text_groups(table), _pages(table)])
    return pl.Series(
        "document", numbered(rows.select(pl.col("document").mode().min().over("page")).to_series())
    )


def _with_versions(groups: Rows, table: pl.DataFrame) -> Rows:
    """Joins the groups that share a `stimulus`. IDs that would join most rows name places, and not texts."""
    from scipy.sparse.csgraph import connected_components

    if "stimulus" not in table.columns or table.is_empty():
        return groups
    named = table["stimulus"].is_not_null().to_numpy()
    size = 2 * len(table)
    links = groups[named], len(table) + numbered(table["stimulus"].drop_nulls())
    joined = connected_components(csr_array((np.ones(named.sum()), links), (size, size)), directed=False)[1][
        groups
    ]
    return numbered(joined) if np.bincount(joined).max() <= len(table) / 2 else groups


def _pages(table: pl.DataFrame) -> pl.Series:
    return pl.Series("page", numbered(table["page"]) if "page" in table.columns else range(len(table)))
