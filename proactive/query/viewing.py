"""One search's evidence, summed up by term, by word and by document; and a search that has labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gazerig.proactive.linear import Floats
from gazerig.proactive.query.feedback import svm_weights
from gazerig.proactive.query.index import NO_TERM, Index, unit_rows
from gazerig.proactive.word_features import TEXT_FEATURES, WORD_FEATURES
from gazerig.storage.schema import PAGE_KEY, TRIAL_KEY, semi_join

TERM_FEATURES = (*WORD_FEATURES, *TEXT_FEATURES)
READING_CUES = ("log_stay", "log_ms_per_word", "log_ms_per_term", "regressions_per_word")
_USUAL_FIXATION_MS = 200
_PHRASE_WORDS, _SPAN_WORDS, _SENTENCE_WORDS = 5, 7, 21
_SETTLED_WORDS = 30  # someone who has fixated this many did not give up at once

_VISITS = pl.col("visits")
_DWELL_MS = _VISITS * pl.col("totalFixDur")
IS_VIEWED = _VISITS > 0
HAS_TERM = pl.col("column") != NO_TERM


@dataclass(frozen=True, eq=False)
class Viewing:
    """`evidence` is from `word_evidence`, for one search: one reader's, or several readers' pooled."""

    evidence: pl.DataFrame
    index: Index

    @cached_property
    def terms(self) -> pl.DataFrame:
        """A row for each term shown: `column`, `viewed`, and its 26 features, as means over all visits to it."""
        return term_means(self.evidence, ["column"])

    @cached_property
    def displayed_terms(self) -> pl.DataFrame:
        """As `terms`, had there been no gaze."""
        return term_means(self.evidence.with_columns(pl.col("visits", *WORD_FEATURES) * 0), ["column"])

    @cached_property
    def readings(self) -> pl.DataFrame:
        """A row for each trial. Equal texts have one `text`, and `share_read` is of the words that gaze passed over.

        `READING_CUES` say how it was read, and are null without a fixation. Each grows with attention, and none with
        the length of the text, so that a model carries over to other documents.
        """
        viewed, first_pass_ms = IS_VIEWED.sum(), pl.col("firstPassFixDur")
        # A lone fixation is a stray, or a glance at a page before turning it.
        is_passed = IS_VIEWED.cast(pl.Int8).rolling_sum(_SPAN_WORDS, center=True, min_samples=1) >= 2
        passed = pl.col("is_passed").sum()
        cues = {
            "log_stay": (viewed / pl.min_horizontal(pl.len() / 2, _SETTLED_WORDS)).clip(None, 1).log(),
            "log_ms_per_word": (first_pass_ms.sum() / pl.max_horizontal(passed, viewed)).log1p(),
            "log_ms_per_term": first_pass_ms.filter(IS_VIEWED & HAS_TERM).mean().log1p(),
            "regressions_per_word": pl.col("nRegressFrom").sum() / viewed,
        }
        return (
            self.evidence.with_columns(is_passed=is_passed.over(TRIAL_KEY))
            .group_by(TRIAL_KEY, maintain_order=True)
            .agg(
                *(pl.when(viewed > 0).then(cues[name]).alias(name) for name in READING_CUES),
                text=pl.col("column"),
                has_gaze=viewed > 0,
                share_read=passed / pl.len(),
            )
            .with_columns(pl.col("text").hash())
        )

    @cached_property
    def words(self) -> pl.DataFrame:
        """A row for each term's word: `reading`, a row of `readings`; `column`; and floats for the gaze round it.

        Pages that were never looked at are left out, unless that is all of a document's.
        """
        dwell = (_DWELL_MS / _USUAL_FIXATION_MS).log1p()

        def around(count: int) -> pl.Expr:
            return dwell.rolling_mean(count, center=True, min_samples=1).over(TRIAL_KEY)

        return (
            self.evidence.filter(IS_VIEWED.any().over(PAGE_KEY) | ~IS_VIEWED.any().over(TRIAL_KEY))
            .select(
                "column",
                "idf",
                reading=pl.struct(TRIAL_KEY).rle_id().cast(pl.Int64),
                log_length=pl.col("length").log1p(),
                rarity=pl.col("idf") / np.log(len(self.index.documents) + 1),
                dwell=dwell,
                phrase_dwell=around(_PHRASE_WORDS),
                sentence_dwell=around(_SENTENCE_WORDS),
                log_visits=_VISITS.log1p(),
            )
            .with_columns(rarity_squared=pl.col("rarity") ** 2)
            .filter(HAS_TERM)
        )

    def vectors(self, word_weights: Floats | None = None) -> csr_array:
        """Each reading's TF-IDF at unit length, in which each of `words` counts by its weight, or else by 1."""
        return self._plain_vectors if word_weights is None else self._weighted_vectors(word_weights)

    @cached_property
    def _plain_vectors(self) -> csr_array:
        return self._weighted_vectors(1.0)

    def _weighted_vectors(self, word_weights: Floats | float) -> csr_array:
        words = self.words
        places = (words["reading"].to_numpy(), words["column"].to_numpy())
        shape = (len(self.readings), len(self.index.terms))
        return unit_rows(csr_array((words["idf"].to_numpy() * word_weights, places), shape))

    def of_trials(self, trials: pl.DataFrame) -> "Viewing":
        kept = semi_join(self.evidence, trials)
        return Viewing(kept, self.index)


def term_means(evidence: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """The text features of a term that was shown but not viewed are means over its words."""
    weight = pl.when(IS_VIEWED.any().over(by)).then(_VISITS).otherwise(1.0)
    features = pl.col(TERM_FEATURES)
    return (
        evidence.filter(HAS_TERM)
        .with_columns(features * weight, weight=weight)
        .group_by(by)
        .agg(features.sum(), pl.col("weight").sum(), viewed=IS_VIEWED.any())
        .select(*by, "viewed", features / pl.col("weight"))
        .sort(by)
    )


@dataclass(frozen=True, eq=False)
class Judged:
    """Documents' vectors, and whether each is relevant."""

    vectors: csr_array
    relevant: NDArray[np.bool_]

    def __getitem__(self, rows: NDArray | slice) -> "Judged":
        return Judged(self.vectors[rows], self.relevant[rows])

    @cached_property
    def ideal(self) -> Floats:
        """The term weights of an SVM on these, at unit length."""
        return unit(svm_weights(self.vectors, self.relevant))


@dataclass(frozen=True, eq=False)
class TrainingSearch:
    """A search to learn from.

    Attributes
    ----------
    name : str
        Searches for one thing share it, and are held out together.
    relevant : array of bool
        For each of the viewing's `readings`.
    judged : Judged
        The documents that the ideal weights come from.
    unseen : Judged, optional
        Labelled documents that were not shown.
    """

    name: str
    viewing: Viewing
    relevant: NDArray[np.bool_]
    judged: Judged
    unseen: Judged | None = None

    def tests(self) -> Iterator[tuple[Viewing, Judged]]:
        """Gaze, and documents for it to rank that were not viewed. For want of others, each half ranks the other."""
        if self.unseen is not None:
            yield self.viewing, self.unseen
        else:
            yield from self._halves

    @cached_property
    def _halves(self) -> list[tuple[Viewing, Judged]]:
        readings = (
            self.viewing.readings.with_columns(
                relevant=self.relevant, is_new=pl.col("text").is_first_distinct()
            )
            .with_columns(turn=pl.col("is_new").cum_sum().over("relevant"))
            .with_columns(half=pl.col("turn").first().over("text") % 2 == 0)
        )
        halves, distinct = readings["half"].to_numpy(), readings["is_new"].to_numpy()
        shown = Judged(self.viewing.vectors(), self.relevant)
        return [
            (self.viewing.of_trials(readings.filter(half)), shown[~half & distinct])
            for half in (halves, ~halves)
            if 0 < half.sum() < len(half)
        ]


def unit(weights: Floats) -> Floats:
    return weights / (np.linalg.norm(weights) or 1.0)
