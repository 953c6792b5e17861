"""A page's lines, and what the viewer must know to say where a corrected fixation would land."""

import hashlib
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.cleaning.corrections import DISCARD
from gazerig.analysis.cleaning.preprocessing import Preprocessing
from gazerig.analysis.placing import Placed
from gazerig.gaze.scanpaths import Scanpaths
from gazerig.gaze.tables import boxes_of, faced, runs
from gazerig.gaze.words import NONE, place_on_lines
from gazerig.storage.schema import PAGE_KEY, TRIAL_KEY, semi_join

START_US = (pl.col("start_ms") * 1000).round().cast(pl.Int64).alias("start_us")
_ID_LETTERS = 16
AppliedCorrection = tuple[tuple, int, int | str]
"""Its trial, start in µs and line."""


class PageLine(NamedTuple):
    """`first` and `last` are rows of the page's words, and `direction` is -1 if it is read leftward."""

    first: int
    last: int
    left_px: float
    right_px: float
    y_px: float
    direction: int


def lines_of(words: pl.DataFrame, directions: NDArray[np.int64]) -> list[PageLine]:
    left, top, right, bottom = boxes_of(words).T
    line = words["line"].to_numpy()
    starts = np.flatnonzero(np.diff(line, prepend=-1)).tolist()
    return [
        PageLine(
            first,
            end - 1,
            left[own].min(),
            right[own].max(),
            (top[own] + bottom[own]).mean() / 2,
            directions[first],
        )
        for first, end in zip(starts, [*starts[1:], len(line)], strict=False)
        for own in [slice(first, end)]
    ]


class WordsAlongLines(NamedTuple):
    """The word that the analysis gives each of some places on each line.

    Places that get the same word on every line form a column, and `starts_px` has the least of each.
    For each line, `changes` has the columns at which its word changes, and that word's row or None.
    """

    starts_px: NDArray[np.float64]
    changes: list[list[tuple[int, int | None]]]

    @classmethod
    def of(cls, words: pl.DataFrame, x_px: NDArray[np.float64]) -> "WordsAlongLines":
        x_px = np.unique(x_px)
        if words.is_empty() or not len(x_px):
            return cls(x_px[:1], [])
        lines, places, rows = _word_changes(words, x_px)
        starts, columns = np.unique(places, return_inverse=True)
        changes: list[list[tuple[int, int | None]]] = [[] for _ in range(lines[-1] + 1)]
        for line, column, row in zip(lines.tolist(), columns.tolist(), rows.tolist(), strict=True):
            changes[line].append((column, None if row == NONE else row))
        return cls(x_px[starts], changes)

    def columns_of(self, x_px: pl.Series) -> NDArray[np.intp]:
        return self.starts_px.searchsorted(x_px.to_numpy(), "right") - 1


def _word_changes(words: pl.DataFrame, x_px: NDArray[np.float64]) -> tuple[NDArray[np.int64], ...]:
    """The line, the index into the sorted `x_px`, and the word, at each line's first place and where its word changes.

    Every place on every line would be millions on a long page. So the analysis is asked about the places next to each
    word's edges and middle, and then halfway between any two neighbours that differ.
    """
    text, count, line = faced(words), len(x_px), words["line"].to_numpy().astype(np.int64)

    def words_at(keys: NDArray[np.int64]) -> NDArray[np.int64]:
        along_px = text.turn[0] * x_px[keys % count]
        return place_on_lines(along_px, keys // count, np.array([[0, len(keys)]]), text.words)[0]

    left, _, right, _ = boxes_of(words).T
    after = x_px.searchsorted([left, (left + right) / 2, right])
    near = line * count + np.vstack([after - 1, after]).clip(0, count - 1)
    firsts = np.arange(line[-1] + 1) * count
    keys = np.unique(np.concatenate([near.ravel(), firsts, firsts + count - 1]))
    rows = words_at(keys)
    while len(gaps := np.flatnonzero((np.diff(rows) != 0) & (np.diff(keys) > 1))):
        halfway = (keys[gaps] + keys[gaps + 1]) // 2
        keys, rows = np.insert(keys, gaps + 1, halfway), np.insert(rows, gaps + 1, words_at(halfway))
    is_new = (keys % count == 0) | (np.diff(rows, prepend=NONE) != 0)
    return *np.divmod(keys[is_new], count), rows[is_new]


def with_review_columns(placed: Placed, steps: Preprocessing) -> pl.DataFrame:
    """The fixations, with the line that each would have without corrections, and `is_on_cross`."""
    table = placed.fixations.with_columns(uncorrected_line=placed.scanpaths.uncorrected_lines())
    # A trial's first fixation may get no word even on the top line. The analysis is asked, so that its rule stands once.
    has_lines = pl.Series(placed.scanpaths.line_counts() > 0)
    is_first = pl.int_range(pl.len()).over(TRIAL_KEY) == pl.col("start_ms").arg_min().over(TRIAL_KEY)
    rows = table.select((is_first & has_lines).arg_true()).to_series()
    firsts = table[rows].select(*PAGE_KEY, "start_ms", "end_ms", "pupil", x_px="corrected_x_px", y_px=np.nan)
    probe = Scanpaths(
        firsts, placed.data.table("words"), placed.data.table("areas"), correct_drift=steps.correct_drift
    )
    probe.set_lines(np.arange(len(rows)), np.zeros(len(rows), np.int64), "corrected")
    is_on_cross = np.zeros(len(table), bool)
    is_on_cross[rows.to_numpy()] = probe.fixations()["word_index"].is_null().to_numpy()
    return table.with_columns(is_on_cross=is_on_cross)


def applied_corrections(fixations: pl.DataFrame) -> list[AppliedCorrection]:
    rows = fixations.filter(line_source="corrected").select(
        *TRIAL_KEY, START_US, "line", pl.col("left_out") == "discarded"
    )
    return [
        ((participant, trial), start_us, DISCARD if is_discarded else line)
        for participant, trial, start_us, line, is_discarded in rows.iter_rows()
    ]


def trial_ids(trials: pl.DataFrame, found: pl.DataFrame, words: pl.DataFrame) -> dict[tuple, str]:
    """A hash of each trial's names, its fixations as `found` and its lines of words, which no correction changes."""
    hashes = {key: hashlib.sha256(repr(key).encode()) for key in trials.select(TRIAL_KEY).iter_rows()}
    gaze = semi_join(found, trials).sort(*TRIAL_KEY, "start_ms")
    places = gaze.select(START_US, pl.col("x_px", "y_px").round().cast(pl.Int64, strict=False).fill_null(0))
    keys, spans = runs(gaze, TRIAL_KEY)
    numbers = places.to_numpy().astype("<i8")
    for key, (first, end) in zip(keys.iter_rows(), spans, strict=True):
        hashes[key].update(numbers[first:end].tobytes())
    spelt = pl.concat_str("line", "word", ignore_nulls=True).str.join(" ")
    for participant, trial, text in semi_join(words, trials).group_by(TRIAL_KEY).agg(spelt).iter_rows():
        hashes[participant, trial].update(text.encode())
    return {key: each.hexdigest()[:_ID_LETTERS] for key, each in hashes.items()}
