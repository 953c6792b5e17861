"""A user's table of who liked what."""

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import TableLike, as_file
from gazerig.storage.delimited import read_table, yes_or_no

_SPELLINGS = {
    "participant": ("participant", "user"),
    "doc_id": ("doc_id", "item", "document"),
    "rating": ("rating", "label"),
}


def read_ratings(ratings: TableLike) -> pl.DataFrame:
    """From `participant, doc_id, rating` (1 or 0, yes or no) to `participant, item, liked`."""
    table = read_table(as_file(ratings, "ratings"), list(_SPELLINGS), spellings=_SPELLINGS)
    liked = yes_or_no(table.labels("rating"))
    if len(bad := (liked.is_null() & table.cells["rating"].is_not_null()).arg_true()):
        raise InputError(
            f"{table.where(bad[0])}: the rating {table.cells['rating'][bad[0]]!r} must be 1 or 0, or yes or no."
        )
    rows = pl.DataFrame(
        {"participant": table.labels("participant"), "item": table.labels("doc_id"), "liked": liked}
    ).drop_nulls()
    if rows.is_empty():
        raise InputError(f"{table.path} has no row with a participant, a doc_id and a rating.")
    return rows
