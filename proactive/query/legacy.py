"""The `default` query models that 0.2.0 stored, in model format 1. They infer as they did, and none is trained now.

Such a model moves each document's odds by its pace against the training readers', and the document then counts for or
against its terms.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gazerig.proactive.estimator import Arrays, StoredByName, load_parts, parts_as_arrays
from gazerig.proactive.linear import Floats, StandardLinear
from gazerig.proactive.query.expansion import heaviest
from gazerig.proactive.query.index import Index, best
from gazerig.proactive.query.model import Query, QueryModel, marked
from gazerig.proactive.query.viewing import HAS_TERM, IS_VIEWED, Viewing, unit
from gazerig.storage.schema import TRIAL_KEY


class DocumentOddsModel(StoredByName, QueryModel):
    STORED = ("usual_", "prior_log_odds_", "blend_")
    usual_: Floats
    prior_log_odds_: Floats
    blend_: Floats

    def weights(self, viewing: Viewing) -> Floats:
        return self.query(viewing).weights

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | parts_as_arrays(self._parts)

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        super().load_arrays(arrays)
        self._parts = {"reading": StandardLinear(), "attention": StandardLinear()}
        load_parts(self._parts, arrays)

    def query(self, viewing: Viewing, marks: Mapping[str, bool] = {}, unfinished: str | None = None) -> Query:
        readings = viewing.readings.with_row_index("reading")
        has_gaze = readings["has_gaze"].to_numpy()
        moved = self._parts["reading"].decision_function(self._reading_cues(viewing)) - self.prior_log_odds_
        moved = np.where(readings["trial"].to_numpy() == unfinished, moved.clip(0.5), moved) * has_gaze
        text = readings.select(pl.col("reading").first().over("text").rank("dense") - 1).to_series()
        of_reading = text.to_numpy().astype(np.int64)
        mean = csr_array((1 / np.bincount(of_reading)[of_reading], (of_reading, np.arange(len(text)))))
        vectors = mean @ viewing.vectors(self._parts["attention"].predict_proba(_word_cues(viewing))[:, 1])
        each = (
            readings.with_columns(text=text, moved=moved).group_by("text", "participant").agg(pl.max("moved"))
        )
        said = 6.0 * np.sign(mean @ marked(viewing, marks))
        own = np.where(
            said, said, np.bincount(each["text"].to_numpy().astype(np.int64), each["moved"].to_numpy())
        )
        blended = np.column_stack([own, _votes_of_others(vectors, own, viewing.index)]) @ self.blend_
        votes = np.tanh(np.where(said, said, np.where(own, blended, 0)) / 2)
        return Query(_smoothed(vectors, votes, viewing.index))

    def _reading_cues(self, viewing: Viewing) -> pl.DataFrame:
        viewed, first_pass_ms = IS_VIEWED.sum(), pl.col("firstPassFixDur")
        is_passed = IS_VIEWED.cast(pl.Int8).rolling_sum(7, center=True, min_samples=1) >= 2
        cues = {
            "log_stay": (viewed / pl.min_horizontal(pl.len() / 2, 30)).clip(None, 1).log(),
            "log_ms_per_word": (first_pass_ms.sum() / pl.max_horizontal(is_passed.sum(), viewed)).log1p(),
            "log_ms_per_term": first_pass_ms.filter(IS_VIEWED & HAS_TERM).mean().log1p(),
            "regressions_per_word": pl.col("nRegressFrom").sum() / viewed,
        }
        trials = viewing.evidence.group_by(TRIAL_KEY, maintain_order=True)
        return trials.agg(pl.when(viewed > 0).then(cue).alias(name) for name, cue in cues.items()).select(
            cue - ((cue.sum() + 2 * usual) / (cue.count() + 2)).over("participant")
            for cue, usual in zip(map(pl.col, cues), self.usual_, strict=True)
        )


def _word_cues(viewing: Viewing) -> pl.DataFrame:
    dwell = (pl.col("visits") * pl.col("totalFixDur") / 200).log1p()
    rarity = pl.col("idf") / np.log(len(viewing.index.documents) + 1)
    return viewing.shown.select(
        log_length=pl.col("length").log1p(),
        rarity=rarity,
        rarity_squared=rarity**2,
        dwell=dwell,
        phrase_dwell=dwell.rolling_mean(5, center=True, min_samples=1).over(TRIAL_KEY),
        sentence_dwell=dwell.rolling_mean(21, center=True, min_samples=1).over(TRIAL_KEY),
        log_visits=pl.col("visits").log1p(),
    )


def _votes_of_others(vectors: csr_array, log_odds: Floats, index: Index) -> Floats:
    along = vectors @ index.centre
    products = (vectors @ vectors.T).toarray() - along - along[:, None] + index.centre @ index.centre
    lengths = np.sqrt(products.diagonal().clip(1e-12))
    likeness = products / lengths / lengths[:, None]
    np.fill_diagonal(likeness, 0)
    return likeness @ np.tanh(log_odds / 2) / (np.abs(likeness).sum(axis=1) + 0.05)


def _smoothed(vectors: csr_array, votes: Floats, index: Index) -> Floats:
    weights = heaviest(votes @ vectors - max(0.0, votes.sum()) * index.centre)
    rows, scores = best(index.similarity(weights), 41)
    if len(rows) > 1:
        closeness = scores - scores[-1]
        related = unit(closeness @ index.vectors[rows] - closeness.sum() * index.centre)
        weights = heaviest(weights + 3 * np.linalg.norm(weights.clip(0)) * related)
    return unit(weights) * np.tanh(np.linalg.norm(votes))
