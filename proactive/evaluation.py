"""Scores on held-out groups. Nothing of a test fold, its ratings included, reaches the model that judges it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.seeds import random_stream
from gazerig.proactive.folds import Fold, Rows, numbered
from gazerig.proactive.linear import Floats

METRICS = ("accuracy", "balanced_accuracy", "perplexity", "auc")
_RESAMPLES = 400


def fitted_apart(model: Any, train: pl.DataFrame, labels: NDArray[Any], test: pl.DataFrame) -> Any:
    """A copy of `model`, fitted without any rating that the same person gave to an item of the test set."""
    from sklearn.base import clone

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
    folds: list[Fold],
    step: Callable[[], None] = lambda: None,
) -> Floats:
    """Each row's probabilities, in the order of the sorted labels, from the fold that held it out."""
    shares = np.empty((len(table), len(np.unique(labels))))
    pages = numbered(table["page"]) if "page" in table.columns else np.arange(len(table))
    for train, test in folds:
        # A row is judged against the rest of its page.
        judged = np.flatnonzero(np.isin(pages, pages[test]))
        fitted = fitted_apart(model, table[train], labels[train], table[test])
        shares[test] = fitted.predict_proba(table[judged])[np.isin(judged, test)]
        step()
    return shares


def training_rates(labels: NDArray[Any], folds: list[Fold]) -> Floats:
    """For each row, how common each label was in its training set."""
    hits = labels[:, None] == np.unique(labels)
    rates = np.empty(hits.shape)
    for train, test in folds:
        rates[test] = hits[train].mean(axis=0)
    return rates


def scores(
    labels: NDArray[Any],
    shares: Floats,
    rates: Floats,
    groups: pl.Series,
    seed: int = 0,
    shared_texts: pl.Series | None = None,
    classes: NDArray[Any] | None = None,
    averaged: NDArray[Any] | None = None,
) -> dict[str, Any]:
    """Each of `METRICS`, and its 95% interval as `<metric>_interval`, from resampling whole groups.

    `shares` and `rates` have shape (repeats, rows, labels). Balanced accuracy takes the label that is likeliest
    relative to its mean training rate: a fold's own rate is low for the labels that it held out, and would hint at
    them. With over two labels, AUC is the mean of each against the rest.

    `shared_texts` are resampled too, since the readers of one text are no independent tests of it. They are null
    where only one group saw the text. `classes` are the labels of `shares`, if these rows may lack some.
    Balanced accuracy and AUC are means over the labels `averaged`, by default all.
    """
    classes = np.unique(labels) if classes is None else classes
    hits, columns = (
        labels[:, None] == classes,
        np.searchsorted(classes, classes if averaged is None else averaged),
    )
    random, factors = random_stream(seed, "resamples"), []
    for of in (groups, shared_texts):
        if of is not None:
            count = (codes := numbered(of)).max() + 1
            draws = np.vstack(
                [np.ones(count), random.multinomial(count, np.full(count, 1 / count), _RESAMPLES)]
            )
            if of is shared_texts and of.has_nulls():
                draws[:, 0] = 1
            factors.append((codes, draws))
    scorers = [_scorer(hits, columns, *repeat) for repeat in zip(shares, rates, strict=True)]
    weightings = (
        np.prod([draws[number][codes] for codes, draws in factors], axis=0)
        for number in range(1 + _RESAMPLES)
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        values = np.array([np.mean([score(weights) for score in scorers], axis=0) for weights in weightings])
    result: dict[str, Any] = {}
    for name, (value, *resampled) in zip(METRICS, values.T, strict=True):
        finite = np.array(resampled)[np.isfinite(resampled)]
        result[name] = float(value) if np.isfinite(value) else None
        result[f"{name}_interval"] = (
            np.quantile(finite, (0.025, 0.975)).tolist()
            if result[name] is not None and len(finite) and groups.n_unique() > 1
            else None
        )
    return result


def _scorer(
    hits: NDArray[np.bool_], columns: Rows, shares: Floats, rates: Floats
) -> Callable[[Floats], list[float]]:
    """From a weight for each row to the `METRICS`."""
    rows, is_label = np.arange(len(hits)), np.ascontiguousarray(hits[:, columns], float)
    right, balanced_right = (hits[rows, of.argmax(axis=1)] for of in (shares, shares / rates.mean(axis=0)))
    losses = -np.log(shares[hits]) if shares[hits].all() else np.full(len(hits), np.inf)
    ranked = [(hits[:, k], numbered(shares[:, k])) for k in columns[hits.shape[1] == 2 :]]

    def score(weights: Floats) -> list[float]:
        return [
            weights @ right / weights.sum(),
            np.mean((weights * balanced_right) @ is_label / (weights @ is_label)),
            np.exp(weights @ losses / weights.sum()),
            sum(auc(*of_label, weights) for of_label in ranked) / len(ranked),
        ]

    return score


def auc(is_label: NDArray[np.bool_], ranks: NDArray[np.intp], weights: Floats) -> float:
    """Ties count half."""
    positives, negatives = (np.bincount(ranks, weights * kind) for kind in (is_label, ~is_label))
    return positives @ (negatives.cumsum() - negatives / 2) / (positives.sum() * negatives.sum())
