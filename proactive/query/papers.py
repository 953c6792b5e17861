"""The published query models, which weight each term by a function of its own gaze and text features."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gazerig.core.seeds import random_stream
from gazerig.proactive.estimator import Arrays, StoredByName
from gazerig.proactive.linear import Floats
from gazerig.proactive.query.feedback import gram
from gazerig.proactive.query.index import unit_rows
from gazerig.proactive.query.learning import LearningTask, fit_prior
from gazerig.proactive.query.model import QueryModel
from gazerig.proactive.query.pls import KernelPLS
from gazerig.proactive.query.viewing import (
    HAS_TERM,
    IS_VIEWED,
    TERM_FEATURES,
    TrainingSearch,
    Viewing,
    term_means,
    unit,
)
from gazerig.proactive.word_features import TEXT_FEATURES
from gazerig.storage.schema import TRIAL_KEY

_WIDEST_Z = 8.0


class _Regression(QueryModel):
    """Hardoon et al. (2007): a regression from a term's features onto its ideal weight.

    `uses` is "gaze" for all 26 features of the viewed terms, "text" for their four text features, and "displayed"
    for the text features of every term shown.

    The paper averages the features of a repeated term. A mean of many lies near the middle, so a nonlinear model
    can tell from it how often the term was shown, and that gives the topic away with no help from gaze. Unless
    `averages_features`, it learns from one word of each term, and its predictions are averaged instead.
    """

    uses, averages_features, seed = "gaze", False, 0

    def fit(self, searches: Sequence[TrainingSearch]) -> "_Regression":
        random, features, targets = random_stream(self.seed, "one word of each term"), [], []
        for search in searches:
            columns, values = self._inputs(search.viewing)
            order = random.permutation(len(columns))
            rows = order[np.unique(columns[order], return_index=True)[1]]
            features.append(values[rows])
            targets.append(unit(search.judged.ideal[columns[rows]]))
        groups = np.repeat([search.name for search in searches], list(map(len, targets)))
        self._fit(np.vstack(features), np.concatenate(targets), groups)
        return self

    def weights(self, viewing: Viewing, **options: Any) -> Floats:
        (columns, features), term_count = self._inputs(viewing), len(viewing.index.terms)
        predicted = self._predict(features, **options) if len(columns) else np.zeros(0)
        return unit(
            np.bincount(columns, predicted, term_count) / np.bincount(columns, None, term_count).clip(1)
        )

    def _inputs(self, viewing: Viewing) -> tuple[NDArray[np.int64], Floats]:
        if self.averages_features:
            rows = viewing.displayed_terms if self.uses == "displayed" else viewing.terms.filter("viewed")
        else:
            rows = viewing.evidence.filter(HAS_TERM, IS_VIEWED | (self.uses == "displayed"))
        names = TERM_FEATURES if self.uses == "gaze" else TEXT_FEATURES
        return rows["column"].to_numpy(), rows.select(names).to_numpy()

    def _fit(self, features: Floats, targets: Floats, groups: NDArray[np.str_]) -> None:
        raise NotImplementedError

    def _predict(self, features: Floats) -> Floats:
        raise NotImplementedError


class LeastSquares(StoredByName, _Regression):
    STORED = ("mean_", "scale_", "coef_")
    averages_features = True

    def _fit(self, features: Floats, targets: Floats, groups: NDArray[np.str_]) -> None:
        self.mean_, self.scale_ = _moments(features)
        self.coef_ = np.linalg.lstsq(_with_constant((features - self.mean_) / self.scale_), targets)[0]

    def _predict(self, features: Floats) -> Floats:
        return _with_constant((features - self.mean_) / self.scale_) @ self.coef_


class KernelRegression(_Regression):
    """Sparse kernel PLS. `weights` takes a smaller number of `directions` too."""

    def __init__(
        self, directions: int = 26, uses: str = "gaze", averages_features: bool = False, seed: int = 0
    ) -> None:
        self.averages_features = averages_features
        self.directions, self.uses, self.seed = directions, uses, seed

    def to_arrays(self) -> Arrays:
        return self.pls_.to_arrays()

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.pls_ = KernelPLS(self.directions, seed=self.seed)
        self.pls_.load_arrays(arrays)

    def _fit(self, features: Floats, targets: Floats, groups: NDArray[np.str_]) -> None:
        self.pls_ = KernelPLS(self.directions, seed=self.seed).fit(features, targets, groups)

    def _predict(self, features: Floats, directions: int | None = None) -> Floats:
        return self.pls_.predict(features, directions)


class OwnRegression(_Regression):
    """Any scikit-learn regressor in the place of least squares."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _fit(self, features: Floats, targets: Floats, groups: NDArray[np.str_]) -> None:
        from sklearn.base import clone

        self.fitted_ = clone(self.estimator, safe=False)
        self.fitted_.fit(features, targets)

    def _predict(self, features: Floats) -> Floats:
        return self.fitted_.predict(features)


class LearningToLearn(StoredByName, QueryModel):
    """Puolamäki, Ajanki & Kaski (2008). Viewed terms have one linear function, and those only shown another.

    Without `uses_gaze`, every term counts as only shown.
    """

    STORED = ("mean_", "scale_", "beta_")

    def __init__(self, uses_gaze: bool = True) -> None:
        self.uses_gaze = uses_gaze

    def fit(self, searches: Sequence[TrainingSearch]) -> "LearningToLearn":
        terms = pl.concat(self._terms(search.viewing) for search in searches)
        viewed = terms.filter("viewed") if terms["viewed"].any() else terms
        self.mean_, self.scale_ = _moments(viewed.select(TERM_FEATURES).to_numpy())
        tasks = []
        for viewing, unseen in chain.from_iterable(search.tests() for search in searches):
            shown = self._terms(viewing)
            over_shown = unseen.vectors[:, shown["column"].to_numpy()]
            tasks.append(LearningTask(self._design(shown), over_shown, gram(unseen.vectors), unseen.relevant))
        self.beta_ = fit_prior(tasks).beta
        return self

    def weights(self, viewing: Viewing) -> Floats:
        terms, weights = self._terms(viewing), np.zeros(len(viewing.index.terms))
        weights[terms["column"].to_numpy()] = self._design(terms) @ self.beta_
        return unit(weights)

    def _terms(self, viewing: Viewing) -> pl.DataFrame:
        return viewing.terms if self.uses_gaze else viewing.displayed_terms

    def _design(self, terms: pl.DataFrame) -> Floats:
        scores = ((terms.select(TERM_FEATURES).to_numpy() - self.mean_) / self.scale_).clip(
            -_WIDEST_Z, _WIDEST_Z
        )
        viewed = terms["viewed"].to_numpy()[:, None]
        return np.hstack(
            [viewed * _with_constant(scores), ~viewed * _with_constant(scores[:, -len(TEXT_FEATURES) :])]
        )


def gaze_view(viewing: Viewing, documents: NDArray[np.int64]) -> csr_array:
    """The second view of SVM-2K and KCCA: for each document, a block of 26 features for each viewed term.

    `documents` numbers each of the viewing's readings from 0. Features are scaled alike, and rows to unit length.
    """
    numbered = viewing.evidence.with_columns(
        document=pl.lit(pl.Series(documents)).gather(pl.struct(TRIAL_KEY).rle_id())
    )
    terms = term_means(numbered, ["document", "column"]).filter("viewed")
    values, width = terms.select(TERM_FEATURES).to_numpy(), len(TERM_FEATURES)
    places = (
        terms["document"].to_numpy().repeat(width),
        (terms["column"].to_numpy()[:, None] * width + np.arange(width)).ravel(),
    )
    shape = (documents.max() + 1, len(viewing.index.terms) * width)
    return unit_rows(csr_array(((values / _moments(values)[1]).ravel(), places), shape))


def _moments(features: Floats) -> tuple[Floats, Floats]:
    if not len(features):
        return np.zeros(features.shape[1]), np.ones(features.shape[1])
    deviation = features.std(axis=0)
    return features.mean(axis=0), np.where(deviation > 1e-12, deviation, 1.0)


def _with_constant(features: Floats) -> Floats:
    return np.column_stack([np.ones(len(features)), features])
