"""Ensembles of trees, fitted by scikit-learn and then kept as plain arrays."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from gazerig.core.kernels import kernel
from gazerig.proactive.estimator import StoredByName
from gazerig.proactive.linear import Classifier, Floats, class_labels, columns_for, matrix

_MOST_ROWS_PER_TREE = 10_000
_LEARNING_RATE = 0.06
_BOOSTING = {"n_estimators": 80, "learning_rate": _LEARNING_RATE, "min_samples_leaf": 10, "max_features": 0.1}


class Trees(StoredByName, Classifier):
    """`kind` is "forest" or "boosting". `columns` names the features; by default, every column of floats.

    A missing value counts as the training mean.
    """

    STORED = ("columns_", "classes_", "fill_", "roots_", "feature_", "threshold_", "children_", "votes_")

    def __init__(self, kind: str = "forest", columns: Sequence[str] | None = None, seed: int = 0) -> None:
        self.kind, self.columns, self.seed = kind, columns, seed

    def fit(self, X: pl.DataFrame | ArrayLike, y: ArrayLike) -> "Trees":
        self.columns_ = columns_for(X, self.columns)
        self.fill_ = np.ma.masked_invalid(matrix(X, self.columns_)).mean(axis=0).filled(0)
        labels = class_labels(y)
        self.classes_ = np.unique(labels)
        trees, values = zip(
            *(self._boosted if self.kind == "boosting" else self._forest)(self._filled(X), labels),
            strict=True,
        )
        self.roots_ = np.cumsum([0] + [tree.node_count for tree in trees[:-1]]).astype(np.int32)
        self.feature_ = np.concatenate([tree.feature for tree in trees]).astype(np.int32)
        self.threshold_ = np.concatenate([tree.threshold for tree in trees])
        children = np.concatenate(
            [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        )
        self.children_ = (
            children + np.repeat(self.roots_, [tree.node_count for tree in trees])[:, None]
        ).astype(np.int32)
        self.votes_ = np.concatenate(values).astype(np.float32)
        return self

    def _forest(self, values: NDArray[np.float32], labels: NDArray[Any]) -> Iterator[tuple[Any, Floats]]:
        from sklearn.ensemble import ExtraTreesClassifier

        sampling = (
            {"bootstrap": True, "max_samples": _MOST_ROWS_PER_TREE}
            if len(labels) > _MOST_ROWS_PER_TREE
            else {}
        )
        forest = ExtraTreesClassifier(
            60, min_samples_leaf=3, max_features=0.2, random_state=self.seed % 2**32, **sampling
        )
        return ((tree.tree_, tree.tree_.value[:, 0]) for tree in forest.fit(values, labels).estimators_)

    def _boosted(self, values: NDArray[np.float32], labels: NDArray[Any]) -> Iterator[tuple[Any, Floats]]:
        """Each tree votes for one class; of two, only for the second."""
        from sklearn.ensemble import GradientBoostingClassifier

        share = min(0.7, _MOST_ROWS_PER_TREE / len(labels))
        boosted = GradientBoostingClassifier(
            init="zero", subsample=share, random_state=self.seed % 2**32, **_BOOSTING
        )
        for stage in boosted.fit(values, labels).estimators_:
            for tree, label in zip(stage, np.eye(len(self.classes_))[-len(stage) :], strict=True):
                yield tree.tree_, _LEARNING_RATE * tree.tree_.value[:, 0] * label

    def predict_proba(self, X: pl.DataFrame | ArrayLike) -> Floats:
        votes = _vote(
            self._filled(X), self.roots_, self.feature_, self.threshold_, self.children_, self.votes_
        )
        return softmax(votes, axis=1) if self.kind == "boosting" else votes / votes.sum(axis=1, keepdims=True)

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Compiled code does not check its indexes, so a file's are checked here."""
        super().load_arrays(arrays)
        nodes, splits = len(self.feature_), np.flatnonzero(self.feature_ >= 0)
        is_sound = (
            self.threshold_.shape == (nodes,)
            and self.children_.shape == (nodes, 2)
            and self.votes_.shape == (nodes, len(self.classes_))
            and self.feature_.max() < len(self.fill_)
            and ((self.roots_ >= 0) & (self.roots_ < nodes)).all()
            and ((self.children_[splits] > splits[:, None]) & (self.children_[splits] < nodes)).all()
        )
        if not is_sound:
            raise ValueError("its trees are malformed")

    def _filled(self, X: pl.DataFrame | ArrayLike) -> NDArray[np.float32]:
        values = matrix(X, self.columns_)
        return np.ascontiguousarray(np.where(np.isfinite(values), values, self.fill_), np.float32)


@kernel
def _vote(values: Any, roots: Any, feature: Any, threshold: Any, children: Any, shares: Any) -> Floats:
    """Rows go down a tree side by side, since one row's steps would each have to wait for the last."""
    votes, nodes = np.zeros((len(values), shares.shape[1])), np.empty(len(values), np.uint32)
    descending = np.empty(len(values), np.uint32)
    for root in roots:
        for row in range(len(values)):
            nodes[row], descending[row] = root, row
        count = len(values) if feature[root] >= 0 else 0
        while count:
            before, count = count, 0
            for place in range(before):
                row = descending[place]
                node = nodes[row]
                node = np.uint32(
                    children[node, np.uint32(values[row, np.uint32(feature[node])] > threshold[node])]
                )
                nodes[row], descending[count] = node, row
                count += feature[node] >= 0
        for row in range(len(values)):
            for label in range(shares.shape[1]):
                votes[row, label] += shares[nodes[row], label]
    return votes
