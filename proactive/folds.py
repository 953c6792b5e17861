"""How rows are split into folds. Every cross-validation in gazerig starts from `deal`."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from gazerig.core.errors import InputError
from gazerig.core.seeds import random_stream

Rows = NDArray[np.intp]
_TEXT_PARTS = 5
_ATTEMPTS = 10
_RATE_TOLERANCE = 0.02


class Fold(NamedTuple):
    """Row numbers. A list of these serves as scikit-learn's `cv`."""

    train: Rows
    test: Rows


class TooFewGroups(InputError):
    """Some training set would lack a label."""


def numbered(groups: pl.Series | ArrayLike) -> Rows:
    """From 0, in the sorted order of the values. Null is a value too."""
    series = groups if isinstance(groups, pl.Series) else pl.Series(np.asarray(groups))
    return (series.rank("dense").fill_null(0).rank("dense").to_numpy() - 1).astype(np.intp)


def deal(
    groups: pl.Series | ArrayLike, count: int, seed: int | None = None, labels: NDArray[Any] | None = None
) -> Rows:
    """Each row's fold, from 0. A group is never split, and there are no more folds than groups.

    Groups take turns: in sorted order, or shuffled by `seed`. With `labels`, each goes to the fold that is
    shortest of its labels instead.
    """
    codes = numbered(groups)
    turns = np.arange(codes.max(initial=0) + 1)
    if seed is not None:
        turns = random_stream(seed, "folds").permutation(len(turns))
    if labels is None:
        return turns[codes] % count
    classes = numbered(labels)
    sizes = np.zeros((len(turns), classes.max() + 1))
    np.add.at(sizes, (codes, classes), 1)
    weights = sizes / sizes.sum(axis=0) ** 2
    loads, fold_of = np.zeros((count, sizes.shape[1])), np.empty(len(turns), np.intp)
    # Large groups go first, and the small ones fill the gaps. Those of like size keep their turns.
    for group in np.lexsort((turns, -np.frexp(sizes.sum(axis=1))[1])):
        fold_of[group] = np.lexsort((loads.sum(axis=1), (loads * weights[group]).sum(axis=1)))[0]
        loads[fold_of[group]] += sizes[group]
    return fold_of[codes]


def folds_of(fold_of: Rows) -> list[Fold]:
    """Each fold of `deal` is tested, with all the others to train on."""
    return [
        Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)
    ]


def grouped_folds(
    labels: NDArray[Any], groups: pl.Series, count: int, seed: int, texts: pl.Series | None = None
) -> list[Fold]:
    """Folds that test every row once, and whose training sets have every label.

    No group is on both sides of a fold, nor any of `texts`. Where the groups share texts, that takes up to
    five folds for each of the `count`.

    Raises
    ------
    TooFewGroups
    """
    classes = numbered(labels)
    for attempt in range(_ATTEMPTS):
        draw = _ATTEMPTS * seed + attempt
        folds = folds_of(deal(groups, count, draw, classes))
        if texts is not None:
            folds = [part for fold in folds for part in apart_in_texts(fold, numbered(texts), draw, classes)]
        if all(len(np.unique(classes[fold.train])) > classes.max() for fold in folds):
            return folds
    spreads = [
        (of.filter(labels == label).n_unique(), label, of)
        for of in (groups, texts)
        if of is not None
        for label in np.unique(labels)
    ]
    spread, label, of = min(spreads, key=lambda each: each[0])
    remedy = (
        "A model could tell it by the text alone. Add texts, or accept that with --by participant or --by page."
        if of is texts
        else 'Add data, split another way with --by, or cut a rating in two with --label "QUESTION>=4".'
    )
    raise TooFewGroups(
        f"There are too few groups to hold any out: the label {label!s} is in {spread} of {of.n_unique()}, "
        f"split by {of.name}. {remedy}"
    )


def apart_in_texts(fold: Fold, texts: Rows, seed: int, labels: NDArray[Any] | None = None) -> list[Fold]:
    """Tests the fold's texts a part at a time, each without its training rows, so that most are always left."""
    train, test = fold
    shared = np.isin(texts[train], texts[test]).sum()
    count = max(1, ceil(_TEXT_PARTS * shared / max(1, len(train))))
    parts = folds_of(deal(texts[test], count, seed, None if labels is None else labels[test]))
    return [Fold(train[~np.isin(texts[train], texts[test[part.test]])], test[part.test]) for part in parts]


def with_even_rates(folds: list[Fold], labels: NDArray[Any], seed: int) -> list[Fold]:
    """Drops training rows at random, where that is needed for each label to be as common as in all the data.

    Holding out a group with one label makes that label rarer in training. A model that knew nothing would then
    rank that group the wrong way round, and score far below chance.
    """
    classes = numbered(labels)
    rates, random, even = np.bincount(classes) / len(classes), random_stream(seed, "even rates"), []
    for train, test in folds:
        counts = np.bincount(classes[train])
        if np.abs(counts / len(train) - rates).max() > _RATE_TOLERANCE:
            wanted = (rates * (counts / rates).min()).round().clip(1).astype(int)
            kept = [random.permutation(train[classes[train] == k])[:count] for k, count in enumerate(wanted)]
            train = np.sort(np.concatenate(kept))
        even.append(Fold(train, test))
    return even
