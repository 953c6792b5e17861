"""Scores on held-out groups. Nothing of a test fold, its ratings included, reaches the model that judges it."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold

from gazerig.core.errors import InputError
from gazerig.core.seeds import random_stream
from gazerig.proactive.linear import Floats

Rows = NDArray[np.intp]
METRICS = ("accuracy", "balanced_accuracy", "perplexity", "auc")
_RESAMPLES = 400


def grouped_folds(labels: NDArray[Any], groups: pl.Series, count: int, seed: int) -> list[tuple[Rows, Rows]]:
    """Training and test rows. A group is never split, and every training set has every label.

    Raises
    ------
    InputError
        If some label is in only one group.
    """
    codes = groups.fill_null("").rank("dense").to_numpy()
    spread = {label: len(np.unique(codes[labels == label])) for label in np.unique(labels)}
    rarest = min(spread, key=lambda label: spread[label])
    count = min(count, len(np.unique(codes)), int(np.unique(labels, return_counts=True)[1].max()))
    for attempt in range(10 * (spread[rarest] > 1 and count > 1)):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            splitter = StratifiedGroupKFold(count, shuffle=True, random_state=(10 * seed + attempt) % 2**32)
            folds = [(train, test) for train, test in splitter.split(labels, labels, codes) if len(test)]
        if all(len(np.unique(labels[train])) == len(spread) for train, _ in folds):
            return folds
    raise InputError(
        f"There are too few groups to hold any out: the label {rarest!s} is in {spread[rarest]} of "
        f"{len(np.unique(codes))}, split by {groups.name}. Add data, split another way with --by, or "
        'cut a rating in two with --label "QUESTION>=4".'
    )


def fitted_apart(model: Any, train: pl.DataFrame, labels: NDArray[Any], test: pl.DataFrame) -> Any:
    """A copy of `model`, fitted without any rating that the same person gave to an item of the test set."""
    model = clone(model)
    if "item" in train.columns:
        pairs = test.select(pl.col("participant").fill_null(""), "item").unique()
        is_tested = pl.struct(pl.col("participant").fill_null(""), "item").is_in(pairs.to_struct().implode())
        train = train.with_columns(pl.when(~is_tested).then("item"), shown_item=with_items(train)["item"])
        if getattr(model, "ratings", None) is not None:
            model.set_params(ratings=model.ratings.filter(~is_tested))
    return model.fit(train, labels)


def with_items(table: pl.DataFrame) -> pl.DataFrame:
    """Names again the items that `fitted_apart` hid, for rows that are now to be judged and not learnt from."""
    return table.with_columns(item="shown_item") if "shown_item" in table.columns else table


def held_out_shares(
    model: Any,
    table: pl.DataFrame,
    labels: NDArray[Any],
    folds: list[tuple[Rows, Rows]],
    step: Callable[[], None] = lambda: None,
) -> Floats:
    """Each row's probabilities, in the order of the sorted labels, from the fold that held it out."""
    shares = np.empty((len(table), len(np.unique(labels))))
    for train, test in folds:
        shares[test] = fitted_apart(model, table[train], labels[train], table[test]).predict_proba(
            table[test]
        )
        step()
    return shares


def training_rates(labels: NDArray[Any], folds: list[tuple[Rows, Rows]]) -> Floats:
    """For each row, how common each label was in its training set."""
    hits = labels[:, None] == np.unique(labels)
    rates = np.empty(hits.shape)
    for train, test in folds:
        rates[test] = hits[train].mean(axis=0)
    return rates


def scores(
    labels: NDArray[Any], shares: Floats, rates: Floats, groups: pl.Series, seed: int = 0
) -> dict[str, Any]:
    """Each of `METRICS`, and its 95% interval as `<metric>_interval`, from resampling whole groups.

    `shares` and `rates` have shape (repeats, rows, labels). Balanced accuracy takes the label that is likeliest
    relative to its mean training rate: a fold's own rate is low for the labels that it held out, and would hint at
    them. With over two labels, AUC is the mean of each against the rest.
    """
    hits = labels[:, None] == np.unique(labels)
    codes = groups.fill_null("").rank("dense").to_numpy().astype(np.int64) - 1
    count = int(codes.max()) + 1
    draws = random_stream(seed, "resamples").multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    weights = np.vstack([np.ones(count), draws]).astype(float)
    with np.errstate(invalid="ignore", divide="ignore"):
        values = np.mean(
            [_weighted_scores(hits, *repeat, codes, weights) for repeat in zip(shares, rates, strict=True)],
            axis=0,
        )
    result: dict[str, Any] = {}
    for name, (value, *resampled) in zip(METRICS, values, strict=True):
        finite = np.array(resampled)[np.isfinite(resampled)]
        result[name] = float(value) if np.isfinite(value) else None
        result[f"{name}_interval"] = (
            np.quantile(finite, (0.025, 0.975)).tolist() if result[name] is not None and len(finite) else None
        )
    return result


def _weighted_scores(
    hits: NDArray[np.bool_], shares: Floats, rates: Floats, codes: Rows, weights: Floats
) -> Floats:
    """Shape (metrics, weightings). `weights` has a row for each weighting and a column for each group."""

    def total(values: NDArray[Any]) -> Floats:
        return weights @ np.bincount(codes, values, weights.shape[1])

    rows, everyone = np.arange(len(hits)), total(np.ones(len(hits)))
    balanced_hits = hits[rows, (shares / rates.mean(axis=0)).argmax(axis=1)]
    recalls = [total(balanced_hits & is_label) / total(is_label) for is_label in hits.T]
    true_shares = shares[hits]
    perplexity = (
        np.exp(total(-np.log(true_shares)) / everyone) if true_shares.all() else np.full(len(weights), np.inf)
    )
    areas = [
        _weighted_auc(hits[:, label], shares[:, label], codes, weights)
        for label in range(hits.shape[1] == 2, hits.shape[1])
    ]
    return np.array(
        [
            total(hits[rows, shares.argmax(axis=1)]) / everyone,
            np.mean(recalls, axis=0),
            perplexity,
            np.mean(areas, axis=0),
        ]
    )


def _weighted_auc(is_label: NDArray[np.bool_], shares: Floats, codes: Rows, weights: Floats) -> Floats:
    """Ties count half."""
    levels = np.unique(shares, return_inverse=True)[1]
    areas = np.empty(len(weights))
    for number, of_groups in enumerate(weights):
        positives, negatives = (
            np.bincount(levels, of_groups[codes] * kind) for kind in (is_label, ~is_label)
        )
        areas[number] = positives @ (negatives.cumsum() - negatives / 2) / (positives.sum() * negatives.sum())
    return areas
