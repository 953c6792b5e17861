"""Two more sources for the mixtures. Each gives NaN where it has nothing to go on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from gazerig.proactive.estimator import Arrays, Estimator, StoredByName
from gazerig.proactive.linear import Floats, StandardLinear, both_shares, two_classes


class Clicks(StoredByName, Estimator):
    """How often a title is relevant when it is `clicked`, and when it is passed over."""

    STORED = ("classes_", "shares_")

    def fit(self, X: pl.DataFrame, y: ArrayLike) -> "Clicks":
        self.classes_, liked = two_classes(y)
        clicked = X["clicked"].cast(pl.Float64).to_numpy()
        self.shares_ = np.array(
            [(liked[clicked == state].sum() + 1) / ((clicked == state).sum() + 2) for state in (0, 1)]
        )
        return self

    def predict_proba(self, X: pl.DataFrame) -> Floats:
        return both_shares(np.interp(X["clicked"].cast(pl.Float64).to_numpy(), (0, 1), self.shares_))


class LikedText(Estimator):
    """How much a unit's `text` resembles what the same participant liked in earlier trials (by `position`)."""

    def fit(self, X: pl.DataFrame, y: ArrayLike) -> "LikedText":
        from sklearn.feature_extraction.text import TfidfVectorizer

        self.classes_, liked = two_classes(y)
        history = X.select(
            pl.col("participant", "item", "text").fill_null(""), "position", liked=liked
        ).filter(pl.col("item") != "")
        self.history_ = {name: np.array(history[name].to_list()) for name in history.columns}
        self._vectoriser = TfidfVectorizer(sublinear_tf=True, token_pattern=r"(?u)\b\w{3,}\b")
        try:
            self._earlier = self._vectoriser.fit_transform(self.history_["text"])
        except ValueError:  # there are no words
            self._earlier = None
        likeness = self._likeness(X)
        known = np.isfinite(likeness[:, 0])
        self._scale = (
            StandardLinear().fit(likeness[known], liked[known]) if len(set(liked[known])) == 2 else None
        )
        return self

    def predict_proba(self, X: pl.DataFrame) -> Floats:
        likeness = self._likeness(X)
        shares = self._scale.predict_proba(likeness)[:, 1] if self._scale else np.nan
        return both_shares(np.where(np.isfinite(likeness[:, 0]), shares, np.nan))

    def to_arrays(self) -> Arrays:
        return {"classes_": self.classes_, **self.history_}

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        history = pl.DataFrame({name: array for name, array in arrays.items() if name != "classes_"})
        self.fit(history, arrays["classes_"][arrays["liked"].astype(int)])

    def _likeness(self, X: pl.DataFrame) -> Floats:
        """The cosine to the nearest liked text, and its mean over liked ones less that over the others."""
        history, likeness = self.history_, np.full((len(X), 2), np.nan)
        if (earlier := self._earlier) is None:
            return likeness
        now, readers = (
            self._vectoriser.transform(X["text"].fill_null("")),
            X["participant"].fill_null("").to_numpy(),
        )
        positions, items = X["position"].to_numpy(), X["item"].fill_null("").to_numpy()
        for reader in np.unique(readers):
            rows, own = np.flatnonzero(readers == reader), np.flatnonzero(history["participant"] == reader)
            cosines = (now[rows] @ earlier[own].T).toarray()
            counts = (history["position"][own] < positions[rows, None]) & (
                history["item"][own] != items[rows, None]
            )
            liked, others = counts & history["liked"][own], counts & ~history["liked"][own]
            means = [
                (cosines * part).sum(axis=1) / np.maximum(part.sum(axis=1), 1) for part in (liked, others)
            ]
            found = np.column_stack([(cosines * liked).max(axis=1, initial=0), means[0] - means[1]])
            likeness[rows] = np.where(liked.any(axis=1, keepdims=True), found, np.nan)
        return likeness
