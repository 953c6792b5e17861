"""From a table of titles to what the model observes: visits in time order, cut into segments."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

VISIT_COLUMNS = ("visit_order", "visit_fixations", "visit_ms", "visit_word")
COLUMNS = ("page", "word_count", *VISIT_COLUMNS)


class Move(IntEnum):
    """Where the eyes go after a visit."""

    NEXT_WORD = 0
    SKIP = 1
    BACK = 2
    TO_READ_TITLE = 3
    TO_NEW_TITLE = 4
    END_OF_PAGE = 5
    # All that is seen of a departure when order is not:
    AWAY_FOR_NOW = 3
    AWAY_FOR_GOOD = 4


STAYS = Move.BACK + 1  # so many moves stay within the title; the rest are departures


class WordPosition(IntEnum):
    """Where the visited word stands in its title."""

    FIRST = 0
    MIDDLE = 1
    LAST_TWO = 2


class Alphabet(NamedTuple):
    """How many values each discrete observation takes. One with a single value tells nothing."""

    fixations: int = 2  # one or several
    move: int = len(Move)
    place: int = len(WordPosition)
    returned: int = 2  # whether the eyes have left this title before


class Segments(NamedTuple):
    """Runs of visits within one title. Segment j is visits `bounds[j]` to `bounds[j + 1]`."""

    bounds: Integers
    symbol: Integers  # of each visit: its discrete observations, as a flat index into the alphabet
    log_ms: Floats


class TitleScanpaths(NamedTuple):
    """Segments run page by page, in time order. A title is its row in the table."""

    segments: Segments
    alphabet: Alphabet
    title_of_segment: Integers
    page_of_title: Integers  # pages are numbered from 0 as they first appear


def read_scanpaths(titles: pl.DataFrame, sees_order: bool, sees_context: bool) -> TitleScanpaths:
    """Raises InputError if the table is not as `TitleHMM` describes it."""
    _check_columns(titles)
    titles = titles.select(COLUMNS).with_row_index("title")
    titles = titles.with_columns(page=pl.col("title").min().over("page").rank("dense") - 1)
    visits = _visits(titles)
    sees_returns = sees_context and sees_order  # without order, the move already tells of a return
    alphabet = Alphabet(
        move=len(Move) if sees_order else Move.AWAY_FOR_GOOD + 1,
        place=len(WordPosition) if sees_context else 1,
        returned=2 if sees_returns else 1,
    )
    opens = pl.col("title").ne_missing(pl.col("title").shift())
    visits = visits.with_columns(segment=opens.cum_sum()).select(
        "title",
        opens=opens,
        fixations=pl.col("visit_fixations") > 1,
        move=_move(sees_order),
        place=_place() if sees_context else 0,
        returned=(pl.col("segment") > pl.col("segment").min().over("title")) & sees_returns,
        log_ms=pl.col("visit_ms").log(),
    )
    starts = np.flatnonzero(visits["opens"].to_numpy())
    observed = tuple(visits[name].cast(pl.Int64).to_numpy() for name in Alphabet._fields)
    segments = Segments(
        bounds=np.append(starts, len(visits)),
        symbol=np.asarray(np.ravel_multi_index(observed, alphabet)),
        log_ms=visits["log_ms"].to_numpy(writable=True),
    )
    return TitleScanpaths(
        segments,
        alphabet,
        visits["title"].to_numpy()[starts].astype(np.int64),
        titles["page"].to_numpy().astype(np.int64),
    )


def _place() -> pl.Expr:
    word = pl.col("visit_word")
    later = (
        pl.when(word >= pl.col("word_count") - 2).then(WordPosition.LAST_TWO).otherwise(WordPosition.MIDDLE)
    )
    return pl.when(word == 0).then(WordPosition.FIRST).otherwise(later)


def _move(sees_order: bool) -> pl.Expr:
    title, page, step = pl.col("title"), pl.col("page"), pl.col("visit_word").diff().shift(-1)
    within = pl.when(step > 1).then(Move.SKIP).when(step == 1).then(Move.NEXT_WORD).otherwise(Move.BACK)
    if sees_order:
        away = (
            pl.when(page.is_last_distinct())
            .then(Move.END_OF_PAGE)
            .when(title.is_first_distinct().shift(-1))
            .then(Move.TO_NEW_TITLE)
            .otherwise(Move.TO_READ_TITLE)
        )
    else:
        away = pl.when(title.is_last_distinct()).then(Move.AWAY_FOR_GOOD).otherwise(Move.AWAY_FOR_NOW)
    return pl.when(title == title.shift(-1)).then(within).otherwise(away)


def _check_columns(titles: pl.DataFrame) -> None:
    if not isinstance(titles, pl.DataFrame):
        raise InputError(
            f"The HMM needs a polars DataFrame with a row for each title, not {type(titles).__name__}. "
            "In a pipeline, call set_output(transform='polars') on the steps before it."
        )
    if missing := [name for name in COLUMNS if name not in titles.columns]:
        raise InputError(
            f"The table of titles has no {', '.join(missing)}. The HMM needs {', '.join(COLUMNS)}."
        )
    if titles["page"].has_nulls():
        raise InputError("Some titles have no page. Give the titles that were shown together the same ID.")
    if not titles.schema["word_count"].is_numeric():
        raise InputError(f"word_count holds {titles.schema['word_count']}. It must hold numbers.")
    for name in VISIT_COLUMNS:
        kind = titles.schema[name]
        if not (isinstance(kind, pl.List) and (kind.inner.is_numeric() or kind.inner == pl.Null)):
            raise InputError(f"{name} holds {kind}. It must hold a list of numbers, one for each visit.")


def _visits(titles: pl.DataFrame) -> pl.DataFrame:
    """A row for each visit, by page and time."""
    first, *others = (pl.col(name).list.len().fill_null(0) for name in VISIT_COLUMNS)
    uneven = pl.any_horizontal(length != first for length in others)
    _refuse(titles, uneven, "its visit lists differ in length. Give each an entry for every visit")
    visits = (
        titles.filter(first > 0)
        .with_columns(pl.col(VISIT_COLUMNS).cast(pl.List(pl.Float64)))
        .explode(VISIT_COLUMNS)
        .sort("page", "visit_order")
    )
    unknown = ~pl.all_horizontal(pl.col(VISIT_COLUMNS).is_finite().fill_null(False))
    _refuse(visits, unknown, "a visit has a missing or infinite value. Leave that visit out")
    _refuse(visits, pl.col("visit_ms") <= 0, "a visit_ms is not above 0. Leave that visit out")
    inside = pl.col("visit_word").is_between(0, pl.col("word_count") - 1).fill_null(False)
    _refuse(visits, ~inside, "a visit_word is not from 0 to word_count - 1. Number the words from 0")
    tied = (pl.col("visit_order").diff() == 0) & (pl.col("page") == pl.col("page").shift())
    _refuse(visits, tied, "a visit_order occurs twice on its page. Give each showing of a page its own ID")
    return visits


def _refuse(table: pl.DataFrame, fault: pl.Expr, message: str) -> None:
    if len(rows := table.select(pl.col("title").filter(fault))):
        raise InputError(f"Row {rows['title'][0]} of the table of titles: {message}.")
