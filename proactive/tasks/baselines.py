"""What can be told of the labels without gaze. A model of gaze has shown something only by beating the best of these."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.seeds import random_stream
from gazerig.proactive.folds import Fold, Rows, numbered
from gazerig.proactive.linear import Floats, StandardLinear, fit_logistic
from gazerig.proactive.trees import Trees
from gazerig.storage.schema import TRIAL_KEY

COMMONEST = "the commonest label"
_MOST_TERMS, _MOST_TEXT_ROWS = 20_000, 5_000
_Judge = Callable[[Fold], Floats]


class Baselines:
    """Each is fitted on a fold's training rows, and so finds a leak whichever way it points.

    `table` has `participant`, `trial` and `text`, and may have `block`, `item` or `stimulus`, and columns that start with
    "layout_". One that has nothing to go on is left out.
    """

    def __init__(self, table: pl.DataFrame, labels: NDArray[Any], seed: int) -> None:
        self._table, self._classes, self._seed = table, numbered(labels), seed
        self._readers = numbered(table["participant"])
        self._counts = _term_counts(table["text"])

    def held_out_shares(self, folds: Sequence[Fold]) -> dict[str, Floats]:
        """By name, each row's probabilities in the order of the sorted labels."""
        found = {}
        for name, judge in self._judges(folds):
            shares = found[name] = np.empty((len(self._classes), self._classes.max() + 1))
            for fold in folds:
                shares[fold.test] = judge(fold)
        return found

    def _judges(self, folds: Sequence[Fold]) -> Iterator[tuple[str, _Judge]]:
        table = self._table
        layout = [name for name in table.columns if name.startswith("layout_") and table[name].n_unique() > 1]
        if layout:
            yield "place and length", partial(self._by_layout, layout)
        elif (lengths := table["text"].str.len_chars().log1p()).n_unique() > 1:
            yield "place and length", partial(self._by_values, lengths.to_numpy()[:, None])
        if self._counts is not None:
            yield "the text", self._by_text
            yield "likeness to the rest shown", partial(self._by_values, self._likeness())
        item = pl.coalesce(name for name in ("item", "stimulus", "text") if name in table.columns)
        order = pl.col("trial").is_first_distinct().cum_sum().over("participant")
        for name, key in {"others' labels of the item": item, "others' labels at that turn": order}.items():
            column = table.select(key).to_series()
            keys = np.where(column.is_null(), len(table) + np.arange(len(table)), numbered(column))
            if any(self._others_counts(keys, train)[test].any() for train, test in folds):
                yield name, partial(self._by_others, keys)

    def _by_layout(self, columns: list[str], fold: Fold) -> Floats:
        layout = self._table.select(columns)
        trees = Trees("boosting", columns, self._seed).fit(layout[fold.train], self._classes[fold.train])
        return trees.predict_proba(layout[fold.test])

    def _by_values(self, values: Floats, fold: Fold) -> Floats:
        return (
            StandardLinear()
            .fit(values[fold.train], self._classes[fold.train])
            .predict_proba(values[fold.test])
        )

    def _by_text(self, fold: Fold) -> Floats:
        from sklearn.feature_extraction.text import TfidfTransformer

        train = random_stream(self._seed, "text baseline").permutation(fold.train)
        train = np.union1d(
            train[:_MOST_TEXT_ROWS], train[np.unique(self._classes[train], return_index=True)[1]]
        )
        weighting = TfidfTransformer(sublinear_tf=True)
        model = fit_logistic(weighting.fit_transform(self._counts[train]), self._classes[train], 1.0)
        return model.predict_proba(weighting.transform(self._counts[fold.test]))

    def _by_others(self, keys: Rows, fold: Fold) -> Floats:
        counts = self._others_counts(keys, fold.train)
        seen, rates = (
            counts.sum(axis=1, keepdims=True),
            np.bincount(self._classes[fold.train]) / len(fold.train),
        )
        return self._by_values((counts - seen * rates) / (seen + 1), fold)

    def _others_counts(self, keys: Rows, train: Rows) -> Floats:
        """For every row, how often other readers' training rows with its key have each label."""
        hits = np.zeros((len(keys), self._classes.max() + 1))
        hits[train, self._classes[train]] = 1
        own = numbered(keys * len(keys) + self._readers)
        return np.column_stack([np.bincount(keys, hit)[keys] - np.bincount(own, hit)[own] for hit in hits.T])

    def _likeness(self) -> Floats:
        """The mean cosine to the other texts of the trial, the block and the reader; also against their own mean."""
        from sklearn.feature_extraction.text import TfidfTransformer

        vectors = TfidfTransformer(sublinear_tf=True).fit_transform(self._counts).tocoo()
        block = ["participant", "block"] if "block" in self._table.columns else ["participant"]
        columns = []
        for within in (TRIAL_KEY, block, ["participant"]):
            groups = numbered(self._table.select(pl.struct(within).rank("dense")).to_series())
            cells, sizes = numbered(groups[vectors.row] * vectors.shape[1] + vectors.col), np.bincount(groups)
            products = vectors.data * (np.bincount(cells, vectors.data)[cells] - vectors.data)
            cosines = np.bincount(vectors.row, products, len(groups)) / np.maximum(sizes[groups] - 1, 1)
            columns += [cosines, cosines - (np.bincount(groups, cosines) / sizes)[groups]]
        return np.column_stack(columns)


def _term_counts(texts: pl.Series) -> Any:
    """A sparse row for each text, or None if there are no words."""
    from sklearn.feature_extraction.text import CountVectorizer

    texts = texts.fill_null("")
    try:
        counts = CountVectorizer(max_features=_MOST_TERMS).fit_transform(texts.unique().sort())
    except ValueError:
        return None
    return counts[numbered(texts)]
