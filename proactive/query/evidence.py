"""What gaze did on each word shown, which is all that a query model is told of a reader."""

import numpy as np
import polars as pl

from gazerig.proactive.query.index import NO_TERM, Index
from gazerig.proactive.word_features import (
    TEXT_FEATURES,
    WORD_FEATURES,
    term_of,
    text_features,
    visit_features,
)
from gazerig.storage.schema import TRIAL_KEY, left_join

_WORD_KEY = [*TRIAL_KEY, "word_index"]


def word_evidence(words: pl.DataFrame, fixations: pl.DataFrame, index: Index) -> pl.DataFrame:
    """A row for each word, in the order of `words`. Each trial's rows depend on that trial alone.

    Parameters
    ----------
    words, fixations : DataFrame
        As for `visit_features`.

    Returns
    -------
    DataFrame
        `participant, trial, word_index, page`; `column`, its term in the index or `NO_TERM`; the four text
        features; the number of `visits`; and the 22 gaze features, as means over those visits or 0 without any.
    """
    terms = words.select(term=term_of(pl.col("word"))).unique()
    columns = index.columns_of(terms["term"].to_list())
    idf = np.zeros(len(columns))
    idf[columns != NO_TERM] = index.idf[columns[columns != NO_TERM]]
    gaze = (
        visit_features(fixations, words)
        .group_by(_WORD_KEY)
        .agg(pl.col(WORD_FEATURES).mean(), visits=pl.len().cast(pl.Float64))
    )
    of_text = text_features(words, terms.with_columns(column=columns, idf=idf))
    joined = left_join(of_text.select(*_WORD_KEY, "page", "column", *TEXT_FEATURES), gaze, _WORD_KEY)
    return joined.with_columns(pl.col("visits", *WORD_FEATURES).fill_null(0))
