"""The 22 word features of the PASCAL challenge (Salojärvi et al. 2005), with a row for each visit to a word.

A visit is a run of fixations on one word. A regression starts with a saccade to an earlier word of the same
title or paragraph, and lasts until a fixation lands on or beyond the word it left, or outside that unit.
What is undefined is 0. Distances are pixels, from the middle of the word's left edge.
"""

import math
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.kernels import kernel
from gazerig.gaze.tables import runs
from gazerig.storage.schema import TRIAL_KEY, inner_join

WORD_FEATURES = (
    *("fixCount", "firstPassCnt", "P1stFixation", "P2stFixation"),
    *("prevFixDur", "firstFixDur", "firstPassFixDur", "nextFixDur"),
    *("firstSaccLen", "lastSaccLen", "prevFixPos", "landingPos", "leavingPos"),
    *("totalFixDur", "meanFixDur"),
    *("nRegressFrom", "regressLen", "nextWordRegress", "regressDur"),
    *("pupilDiamMax", "pupilDiamLag", "timePrtctg"),
)
TEXT_FEATURES = ("length", "position_in_document", "position_on_line", "idf")
LAG_US = (500_000, 1_500_000)

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
_REGRESSIONS = np.dtype([("launched", "f8"), ("launched_ms", "f8"), ("during_ms", "f8")])


def visit_features(fixations: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """`participant, trial, unit, word_index, word, word_in_unit, unit_words` and the 22 features, in order of time.

    Parameters
    ----------
    fixations : DataFrame
        As `gazerig.fixations` gives them, each trial's together and in order of time, plus `pupil_max` and
        `pupil_lag`. Those off the text are dropped.
    words : DataFrame
        As stored. A word's unit is its area.
    """
    unit = [*TRIAL_KEY, "unit"]
    words = words.with_row_index("row").with_columns(unit=pl.col("area_index").fill_null(-1))
    words = words.with_columns(word_in_unit=pl.int_range(pl.len()).over(unit), unit_words=pl.len().over(unit))
    placed = fixations.select(
        *TRIAL_KEY,
        "word_index",
        "x_px",
        "pupil_max",
        "pupil_lag",
        y_px=pl.col("y_px") - pl.col("drift_px").fill_null(0),
        ms=pl.col("end_ms") - pl.col("start_ms"),
    ).drop_nulls("word_index")
    placed = inner_join(placed, words, [*TRIAL_KEY, "word_index"])
    rows, units, ms = (placed[name].to_numpy(writable=True) for name in ("row", "unit", "ms"))
    regressions = np.zeros(len(words) + 1, _REGRESSIONS)
    _follow_regressions(
        regressions, rows.astype(np.int64), units.astype(np.int64), ms, runs(placed, TRIAL_KEY)[1]
    )
    visits = _visits(placed)
    of_word, of_next = (regressions[visits["row"].to_numpy() + ahead] for ahead in (0, 1))
    is_last_of_unit = pl.col("word_in_unit") == pl.col("unit_words") - 1

    def of_first_visit(name: str) -> pl.Expr:
        return pl.col(name).first().over("row")

    return visits.with_columns(
        firstPassCnt=of_first_visit("fixCount"),
        P1stFixation=(pl.col("pass") == 1).any().over("row"),
        P2stFixation=(pl.col("pass") == 2).any().over("row"),
        prevFixDur=of_first_visit("before_ms"),
        firstFixDur=of_first_visit("first_ms"),
        firstPassFixDur=of_first_visit("totalFixDur"),
        nextFixDur=of_first_visit("after_ms"),
        meanFixDur=pl.col("totalFixDur") / pl.col("fixCount"),
        nRegressFrom=of_word["launched"],
        regressLen=of_word["launched_ms"],
        nextWordRegress=pl.lit(pl.Series(of_next["launched"] > 0)) & ~is_last_of_unit,
        regressDur=of_word["during_ms"],
        timePrtctg=pl.col("totalFixDur") / pl.col("totalFixDur").sum().over(TRIAL_KEY),
    ).select(
        *unit,
        "word_index",
        "word",
        "word_in_unit",
        "unit_words",
        pl.col(WORD_FEATURES).cast(pl.Float64).fill_nan(0).fill_null(0),
    )


def _visits(placed: pl.DataFrame) -> pl.DataFrame:
    def neighbour(name: str, step: int) -> pl.Expr:
        same_trial = pl.all_horizontal(pl.col(TRIAL_KEY).eq_missing(pl.col(TRIAL_KEY).shift(step)))
        return pl.when(same_trial).then(pl.col(name).shift(step))

    def distance(x_px: pl.Expr, y_px: pl.Expr, to_x_px: pl.Expr, to_y_px: pl.Expr) -> pl.Expr:
        return ((x_px - to_x_px) ** 2 + (y_px - to_y_px) ** 2).sqrt()

    here, start = (
        (pl.col("x_px"), pl.col("y_px")),
        (pl.col("left_px"), (pl.col("top_px") + pl.col("bottom_px")) / 2),
    )
    before, after = ((neighbour("x_px", step), neighbour("y_px", step)) for step in (1, -1))
    enters_unit = pl.col("unit").ne_missing(neighbour("unit", 1))
    return (
        placed.with_columns(
            visit=pl.col("row").rle_id(),
            before_ms=neighbour("ms", 1),
            after_ms=neighbour("ms", -1),
            firstSaccLen=distance(*before, *here),
            lastSaccLen=distance(*after, *here),
            prevFixPos=distance(*before, *start),
            from_start=distance(*here, *start),
            enters_unit=enters_unit,
        )
        .with_columns(pl.col("enters_unit").cum_sum().over(*TRIAL_KEY, "unit").alias("pass"))
        .group_by("visit", maintain_order=True)
        .agg(
            pl.col(
                *TRIAL_KEY, "unit", "row", "word_index", "word", "word_in_unit", "unit_words", "pass"
            ).first(),
            pl.col("before_ms", "firstSaccLen", "prevFixPos").first(),
            pl.col("after_ms", "lastSaccLen").last(),
            fixCount=pl.len(),
            first_ms=pl.col("ms").first(),
            totalFixDur=pl.col("ms").sum(),
            landingPos=pl.col("from_start").first(),
            leavingPos=pl.col("from_start").last(),
            pupilDiamMax=pl.col("pupil_max").max(),
            pupilDiamLag=pl.col("pupil_lag").max(),
        )
    )


@kernel
def _follow_regressions(totals: Any, rows: Ints, units: Ints, ms: Floats, spans: Ints) -> None:
    # A stack of the words that regressions left, each earlier in the text than the one beneath it.
    running = np.empty(len(rows), np.int64)
    for first, end in spans:
        depth = 0
        for index in range(first + 1, end):
            row = rows[index]
            if units[index] != units[index - 1]:
                depth = 0
                continue
            while depth and running[depth - 1] <= row:
                depth -= 1
            if row < rows[index - 1]:
                running[depth] = rows[index - 1]
                totals[rows[index - 1]].launched += 1
                depth += 1
            for level in range(depth):
                totals[running[level]].launched_ms += ms[index]
            totals[row].during_ms += ms[index] if depth else 0.0


@kernel
def raise_to_largest(largest: Floats, starts_us: Ints, ends_us: Ints, t_us: Ints, values: Floats) -> None:
    """Let each window's entry be at least the largest value in it, ends included. Windows are in order."""
    first = 0
    for window in range(len(starts_us)):
        while first < len(t_us) and t_us[first] < starts_us[window]:
            first += 1
        sample = first
        while sample < len(t_us) and t_us[sample] <= ends_us[window]:
            if values[sample] > largest[window] or math.isnan(largest[window]):
                largest[window] = values[sample]
            sample += 1


def text_features(words: pl.DataFrame, idf: pl.DataFrame) -> pl.DataFrame:
    """`words` plus `term` and the four text features. `idf` is from `inverse_frequencies`; a new term gets its largest."""
    line = [*TRIAL_KEY, "page", "line"]

    def position(over: list[str]) -> pl.Expr:
        return (pl.int_range(pl.len()) / pl.max_horizontal(pl.len() - 1, 1)).over(over)

    return (
        words.with_columns(term=term_of(pl.col("word")))
        .join(idf, on="term", how="left", maintain_order="left")
        .with_columns(
            length=pl.col("term").str.len_chars().cast(pl.Float64),
            position_in_document=position(TRIAL_KEY),
            position_on_line=position(line),
            idf=pl.col("idf").fill_null(idf["idf"].max() or 0.0),
        )
    )


def inverse_frequencies(texts: pl.Series) -> pl.DataFrame:
    """`term, idf`: the log of the number of distinct texts over the number that hold the term."""
    texts = texts.unique()
    terms = (
        texts.str.extract_all(r"\S+").list.eval(term_of(pl.element())).list.unique().explode().drop_nulls()
    )
    return terms.alias("term").value_counts().select("term", idf=(len(texts) / pl.col("count")).log())


def term_of(word: pl.Expr) -> pl.Expr:
    return word.str.to_lowercase().str.replace_all(r"^\W+|\W+$", "")
