"""The default relevance model.

Three learners and the HMM each judge a unit. Their judgements of documents that they had not seen decide each
learner's weight, and train a second model, which calibrates them and sets each unit against its page. That is
how it learns, for instance, that a page holds just one answer.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from gazerig.core.errors import InputError
from gazerig.proactive.estimator import Arrays, StoredByName, load_parts, parts_as_arrays
from gazerig.proactive.folds import Fold, TooFewGroups, grouped_folds
from gazerig.proactive.hmm import TitleHMM
from gazerig.proactive.linear import Classifier, Floats, StandardLinear, class_labels, matrix
from gazerig.proactive.relevance.features import chosen_features
from gazerig.proactive.relevance.mixtures import likeliest_weights
from gazerig.proactive.rows import TrialRows
from gazerig.proactive.texts import document_groups
from gazerig.proactive.trees import Trees

_FOLDS, _LEARNERS = 4, 3
_FLOOR = 1e-3


class RelevanceModel(StoredByName, Classifier):
    """X is a table from `gazerig.relevance_table`. With `order_features`, the order of viewing counts too."""

    STORED = ("classes_", "columns_", "uses_hmm_", "weights_")

    def __init__(self, order_features: bool = False, seed: int = 0) -> None:
        self.order_features, self.seed = order_features, seed

    def fit(self, X: pl.DataFrame, y: ArrayLike) -> "RelevanceModel":
        from joblib import Parallel, delayed

        labels = class_labels(y)
        self.classes_ = np.unique(labels)
        pages_with = [X["page"].filter(labels == label).n_unique() for label in self.classes_]
        if min(pages_with) < _FOLDS:
            raise InputError(
                f"The label {self.classes_[np.argmin(pages_with)]!s} is on only {min(pages_with)} of the training "
                f"pages, and the default model needs each on {_FOLDS}. Collect more, or use --model logistic."
            )
        self.columns_ = np.array(chosen_features(X, order_features=self.order_features), str)
        # The HMM is about how a list is scanned, and says little of a whole document.
        self.uses_hmm_ = np.array("visit_order" in X.columns and X["page"].n_unique() < len(X))
        folds = self._inner_folds(X, labels)
        self._ensembles = [self._new_ensemble(number) for number in range(len(folds))]
        fits = (
            delayed(member.fit)(X[train], labels[train])
            for ensemble, (train, _) in zip(self._ensembles, folds, strict=True)
            for member in ensemble
        )
        Parallel(-1, require="sharedmem")(fits)
        rows = np.concatenate([held_out for _, held_out in folds])
        answers = np.concatenate(
            [
                _answers([ensemble], X[held_out])
                for ensemble, (_, held_out) in zip(self._ensembles, folds, strict=True)
            ],
            axis=1,
        )
        is_true = labels[rows, None] == self.classes_
        self.weights_ = likeliest_weights(answers[:_LEARNERS, is_true].T + _FLOOR)
        self._meta_model = StandardLinear(C=0.3).fit(self._evidence(answers, X[rows]), labels[rows])
        return self

    def predict_proba(self, X: pl.DataFrame | TrialRows) -> Floats:
        # The meta-model has seen few pages, so it counts only as much as the learners (the first columns).
        evidence = self._evidence(_answers(self._ensembles, X), X)
        shares = np.sqrt(self._meta_model.predict_proba(evidence) * np.exp(evidence[:, : len(self.classes_)]))
        return shares / shares.sum(axis=1, keepdims=True)

    def to_arrays(self) -> Arrays:
        return (
            super().to_arrays() | {"teams": np.array(len(self._ensembles))} | parts_as_arrays(self._parts())
        )

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        super().load_arrays(arrays)
        self._ensembles = [self._new_ensemble(number) for number in range(min(_FOLDS, int(arrays["teams"])))]
        self._meta_model = StandardLinear()
        load_parts(self._parts(), arrays)

    def _inner_folds(self, X: pl.DataFrame, labels: NDArray[Any]) -> list[Fold]:
        """On texts that they had met, the learners that learn by heart would seem the best."""
        try:
            return grouped_folds(labels, document_groups(X), _FOLDS, self.seed)
        except TooFewGroups:
            return grouped_folds(labels, X["page"], _FOLDS, self.seed)

    def _new_ensemble(self, number: int) -> list[Any]:
        columns, seed = self.columns_.tolist(), _FOLDS * self.seed + number
        learners = [
            StandardLinear(C=0.01, columns=columns),
            Trees("forest", columns, seed),
            Trees("boosting", columns, seed),
        ]
        return learners + [TitleHMM(sees_order=self.order_features, seed=seed)] * bool(self.uses_hmm_)

    def _parts(self) -> dict[str, Any]:
        members = {
            f"{number}.{place}": member
            for number, ensemble in enumerate(self._ensembles)
            for place, member in enumerate(ensemble)
        }
        return members | {"judge": self._meta_model}

    def _evidence(self, answers: Floats, X: pl.DataFrame | TrialRows) -> Floats:
        pooled = np.tensordot(self.weights_, answers[:_LEARNERS], 1).clip(_FLOOR, 1 - _FLOOR)
        page = (
            np.zeros(len(pooled), int)
            if isinstance(X, TrialRows)
            else X["page"].rank("dense").fill_null(0).to_numpy()
        )

        def on_page(values: Floats) -> Floats:
            return np.column_stack([np.bincount(page, column)[page] for column in values.T])

        odds, size = pooled / (1 - pooled), np.bincount(page)[page, None]
        share = odds / on_page(odds)
        context = [np.log(share + _FLOOR), np.log(1 - share + 10 * _FLOOR), on_page(np.log(odds)) / size]
        return np.hstack(
            [
                np.log(pooled),
                *np.log(answers[_LEARNERS:] + _FLOOR),
                *(np.where(size == 1, np.nan, part) for part in context),
                np.log(size),
            ]
        )


def _answers(ensembles: list[list[Any]], X: pl.DataFrame | TrialRows) -> Floats:
    """Shape (members, rows, labels): the mean over ensembles. What members have in common is worked out once."""
    values = matrix(X, ensembles[0][0].columns_)
    scanpaths = ensembles[0][-1].prepared(X) if len(ensembles[0]) > _LEARNERS else ()
    answers = [
        [learner.predict_proba(values) for learner in ensemble[:_LEARNERS]]
        + [hmm.chances(*scanpaths) for hmm in ensemble[_LEARNERS:]]
        for ensemble in ensembles
    ]
    return np.mean(answers, axis=0)
