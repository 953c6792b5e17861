"""From tables in the stored format to the arrays that kernels take, and back."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from gazerig.core.direction import RIGHTWARD
from gazerig.core.page import Box
from gazerig.gaze.facing import FacedText
from gazerig.gaze.line_moves import Floats, Ints
from gazerig.gaze.spelling import Spelling

_PAGE = ["participant", "trial", "page"]


def runs(table: pl.DataFrame, key: Sequence[str]) -> tuple[pl.DataFrame, Ints]:
    """The key of each run of equal rows, and its (first, end)."""
    columns = [table.get_column(name) for name in key]
    changes = np.zeros(len(table), bool)
    changes[:1] = True
    for column in columns:
        changes[1:] |= column.slice(1).ne_missing(column.head(-1)).to_numpy()
    starts = np.flatnonzero(changes)
    return pl.DataFrame(columns)[starts], np.column_stack([starts, np.append(starts, len(table))[1:]])


def beside_given(given: pl.DataFrame, ours: pl.DataFrame) -> pl.DataFrame:
    """Both tables' columns. A user's own gets "given_" before a heading that one of ours needs."""
    for name in set(given.columns) & set(ours.columns):
        free = f"given_{name}"
        while free in given.columns:
            free = f"given_{free}"
        given = given.rename({name: free})
    return given.hstack(ours)


def boxes_of(table: pl.DataFrame) -> Floats:
    return np.column_stack([table[edge].to_numpy() for edge in Box._fields]).astype(float, order="C")


def faced(words: pl.DataFrame) -> FacedText:
    """Of the stored table, or of one page's rows."""
    pages = runs(words, _PAGE)[1] if "page" in words.columns else np.array([[0, len(words)]])[: len(words)]
    return FacedText.of(words["word"], boxes_of(words), words["line"].to_numpy(), pages)


def turns_of(table: pl.DataFrame, words: pl.DataFrame, text: FacedText | None = None) -> Ints:
    """For each row of `table`, what x is multiplied by so that its page of `words` reads rightward."""
    text = text or faced(words)
    if (text.turn == RIGHTWARD).all():
        return np.ones(len(table), np.int64)
    firsts = text.words.spans[:, 0]
    pages = words.select(_PAGE)[firsts].with_columns(turn=text.turn[firsts])
    found = table.select(_PAGE).join(pages, on=_PAGE, how="left", nulls_equal=True, maintain_order="left")
    return found["turn"].fill_null(RIGHTWARD).to_numpy()


def has_unspaced_text(words: pl.DataFrame) -> bool:
    """Whether any page is mostly in a script without spaces."""
    if not (is_unspaced := Spelling.of(words["word"]).is_unspaced).any():
        return False
    pages = runs(words, _PAGE)[1]
    return bool((2 * np.add.reduceat(is_unspaced, pages[:, 0], dtype=int) > np.diff(pages)[:, 0]).any())
