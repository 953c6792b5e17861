"""Our own query model: judge each document by how it was read, and weight its terms by that and by the gaze on them.

Being shown is no evidence, since the program chose what to show. So a document counts for or against its terms by
how far the gaze moves its odds, and gaze that tells nothing gives a query that is close to 0.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import logit

from gazerig.proactive.estimator import Arrays, StoredByName, load_parts, parts_as_arrays
from gazerig.proactive.linear import Floats, StandardLinear, fit_logistic
from gazerig.proactive.query.index import Index, best
from gazerig.proactive.query.model import QueryModel, marked
from gazerig.proactive.query.viewing import READING_CUES, TrainingSearch, Viewing, unit

TEXT_CUES = ("log_length", "rarity", "rarity_squared")
GAZE_CUES = ("dwell", "phrase_dwell", "sentence_dwell", "log_visits")
MOST_TERMS = 300
_INFORMATIVE_SHARE = 0.2
_MOST_TRAINING_WORDS = 20_000
_NEIGHBOURS, _NEIGHBOUR_WEIGHT = 40, 3.0
_LEAST_RESEMBLANCE = 0.05
_USUAL_READINGS = 2.0
_STILL_READING_LOG_ODDS, _MARK_LOG_ODDS = 0.5, 6.0


class PassageModel(StoredByName, QueryModel):
    """Three logistic regressions: on how a document was read, on how those like it were, and on each word's gaze."""

    STORED = ("usual_", "prior_log_odds_", "blend_")

    def fit(self, searches: Sequence[TrainingSearch]) -> "PassageModel":
        relevant = np.concatenate([search.relevant for search in searches])
        readings = pl.concat(search.viewing.readings for search in searches)
        self.usual_ = readings.select(READING_CUES).mean().fill_null(0).to_numpy()[0]
        cues = pl.concat(self._relative_to_reader(search.viewing) for search in searches)
        self.reading_ = StandardLinear(C=0.1).fit(cues, relevant)
        self.prior_log_odds_ = np.array(logit(relevant.mean()))
        words, informative = zip(*map(_informative_words, searches), strict=True)
        step = 1 + sum(map(len, words)) // _MOST_TRAINING_WORDS
        self.attention_ = word_model().fit(pl.concat(words)[::step], np.concatenate(informative)[::step])
        both, labels = [], []
        for search in searches:
            texts = _Texts(search.viewing)
            both.append(texts.with_neighbours(texts.pooled(self.gaze_log_odds(search.viewing))))
            labels.append(texts.mean_of_readings @ search.relevant > 0.5)
        self.blend_ = fit_logistic(np.vstack(both), np.concatenate(labels), 1.0).coef_[0].clip(0)
        return self

    def weights(self, viewing: Viewing) -> Floats:
        return self._with_feedback(viewing, {}, None)

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | parts_as_arrays(self._parts)

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        super().load_arrays(arrays)
        self.reading_, self.attention_ = StandardLinear(), word_model()
        load_parts(self._parts, arrays)

    @property
    def _parts(self) -> dict[str, StandardLinear]:
        return {"reading": self.reading_, "attention": self.attention_}

    def _with_feedback(self, viewing: Viewing, marks: Mapping[str, bool], unfinished: str | None) -> Floats:
        log_odds = self.gaze_log_odds(viewing)
        is_open = (viewing.readings["trial"].to_numpy() == unfinished) & viewing.readings[
            "has_gaze"
        ].to_numpy()
        log_odds[is_open] = log_odds[is_open].clip(_STILL_READING_LOG_ODDS)
        texts = _Texts(viewing, self.attention_.predict_proba(viewing.words)[:, 1])
        said = _MARK_LOG_ODDS * np.sign(texts.mean_of_readings @ marked(viewing, marks))
        own = np.where(said, said, texts.pooled(log_odds))
        blended = np.where(own, texts.with_neighbours(own) @ self.blend_, 0)
        return query_of(texts.vectors, np.tanh(np.where(said, said, blended) / 2), viewing.index)

    def gaze_log_odds(self, viewing: Viewing) -> Floats:
        """How far gaze moves each reading's odds. A page with no fixations may be the tracker's fault, and gives 0."""
        log_odds = self.reading_.decision_function(self._relative_to_reader(viewing)) - self.prior_log_odds_
        return np.where(viewing.readings["has_gaze"], log_odds, 0.0)

    def _relative_to_reader(self, viewing: Viewing) -> pl.DataFrame:
        """Readers differ more than their documents do. Until one has read a few, the usual reader stands in."""
        cues = zip(map(pl.col, READING_CUES), self.usual_, strict=True)
        return viewing.readings.select(
            cue
            - ((cue.sum() + _USUAL_READINGS * usual) / (cue.count() + _USUAL_READINGS)).over("participant")
            for cue, usual in cues
        )


def word_model(cues: Sequence[str] = (*TEXT_CUES, *GAZE_CUES)) -> StandardLinear:
    """The chance that each of a viewing's `words` is one that the reader wanted."""
    return StandardLinear(columns=cues)


def all_shown(viewing: Viewing) -> Floats:
    """The model without gaze: every document that was shown counts as relevant."""
    vectors = _Texts(viewing).vectors
    return query_of(vectors, np.ones(vectors.shape[0]), viewing.index)


def query_of(vectors: csr_array, votes: Floats, index: Index) -> Floats:
    """Rocchio's query for votes from -1 to 1, smoothed over the terms of the corpus's nearest documents."""
    weights = _heaviest(votes @ vectors - max(0.0, votes.sum()) * index.centre)
    rows, scores = best(index.similarity(weights), _NEIGHBOURS + 1)
    if len(rows) > 1:
        closeness = scores - scores[-1]
        related = unit(closeness @ index.vectors[rows] - closeness.sum() * index.centre)
        weights = _heaviest(weights + _NEIGHBOUR_WEIGHT * np.linalg.norm(weights.clip(0)) * related)
    return unit(weights) * np.tanh(np.linalg.norm(votes))


def _heaviest(weights: Floats) -> Floats:
    """Searching takes time in proportion to the terms, and the light ones change little."""
    kept = np.zeros(len(weights))
    columns = best(np.abs(weights), MOST_TERMS).rows
    kept[columns] = weights[columns]
    return kept


def _informative_words(search: TrainingSearch) -> tuple[pl.DataFrame, NDArray[np.bool_]]:
    """The words of relevant documents, and whether each is among those of highest ideal weight."""
    words = search.viewing.words
    words = words.filter(search.relevant[words["reading"].to_numpy()])
    ideal = search.judged.ideal[words["column"].to_numpy()]
    return words, ideal > np.quantile(ideal, 1 - _INFORMATIVE_SHARE) if len(ideal) else np.zeros(0, bool)


class _Texts:
    """The different texts of a viewing, however often and by whomever each was read."""

    def __init__(self, viewing: Viewing, word_weights: Floats | None = None) -> None:
        readings = viewing.readings.with_row_index("reading")
        self._readings = readings.select(
            "participant", text=pl.col("reading").first().over("text").rank("dense") - 1
        )
        text = self._readings["text"].to_numpy().astype(np.int64)
        self.mean_of_readings = csr_array((1 / np.bincount(text)[text], (text, np.arange(len(text)))))
        self.vectors = self.mean_of_readings @ viewing.vectors(word_weights)
        self._centre = viewing.index.centre

    def pooled(self, log_odds: Floats) -> Floats:
        """Readers are independent. A reader's quick second look takes nothing from their first."""
        each = (
            self._readings.with_columns(log_odds=log_odds)
            .group_by("text", "participant", maintain_order=True)
            .max()
        )
        return np.bincount(each["text"].to_numpy().astype(np.int64), each["log_odds"].to_numpy()).astype(
            float
        )

    def with_neighbours(self, log_odds: Floats) -> Floats:
        """Two columns: `log_odds`, and the other texts' votes weighted by their likeness to this one."""
        along = self.vectors @ self._centre
        products = (
            (self.vectors @ self.vectors.T).toarray() - along - along[:, None] + self._centre @ self._centre
        )
        lengths = np.sqrt(products.diagonal().clip(1e-12))
        likeness = products / lengths / lengths[:, None]
        np.fill_diagonal(likeness, 0)
        votes = likeness @ np.tanh(log_odds / 2) / (np.abs(likeness).sum(axis=1) + _LEAST_RESEMBLANCE)
        return np.column_stack([log_odds, votes])
