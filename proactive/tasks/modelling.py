"""Training a model, and predicting with it."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazerig.analysis.data import Data
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.screen import Geometry
from gazerig.proactive import saved
from gazerig.proactive.catalogue import make_model, name_of
from gazerig.proactive.saved import ModelHeader
from gazerig.proactive.tasks.examples import Examples, note_other_labels
from gazerig.proactive.tasks.model_options import check_options, opened_for
from gazerig.storage.output import require_unused, write_csv
from gazerig.storage.ratings import read_ratings

_IDENTIFIERS = ("participant", "trial", "name", "doc_id")


class Model(saved.SavedModel):
    """A fitted `estimator`, and a `header` that says what it was trained on."""

    def predict(self, data: Data, out: str | Path | None = None, **options: Any) -> pl.DataFrame:
        """The same as `gazerig.predict(model, data, ...)`."""
        return predict(self, data, out, **options)

    def __repr__(self) -> str:
        header = self.header
        return (
            f"<Model {header.model} of {header.task}, trained on {header.examples:,} {header.trained_on} examples "
            f"with the labels {', '.join(header.label_rates)}>"
        )


def load_model(path: str | Path, trust: Collection[str] = ()) -> Model:
    """Open a file that `train` wrote.

    Parameters
    ----------
    trust : collection of str
        For a model of your own, the types in it that skops does not vouch for, such as "my_module.MyModel".
    """
    return Model(**vars(saved.load_model(path, trust)))


def train(
    task: str,
    data: Data,
    out: str | Path | None = None,
    *,
    model: Any = "default",
    order_features: bool = False,
    features: str | None = None,
    label: str | None = None,
    ratings: str | Path | None = None,
    corpus: str | Path | None = None,
    seed: int = 0,
    screen: Geometry | None = None,
    detector: str = "adaptive",
    progress: Progress = quietly,
) -> Model:
    """Fit a model to all the labelled data, and save it to the new file `out` if that is given.

    Parameters
    ----------
    task : {"reading-mode", "relevance", "query"}
    data : path or DataSet
        Also the PASCAL table, or "openml:1044" to fetch it.
    model : str or estimator
        A built-in name, an entry point's, `module:attribute`, or any scikit-learn classifier.
    order_features : bool
        Let the order of viewing count. The last thing looked at is often just the thing chosen.
    features, label
        As for `relevance_table`.
    ratings : path, optional
        Other people's ratings, for the models that use them.
    corpus : path, optional
        For a query model, where terms and their rarity come from. By default, the data's own texts.
    """
    if out is not None:
        require_unused(Path(out))
    check_options(
        task,
        [model],
        corpus=corpus,
        order_features=order_features,
        features=features,
        label=label,
        ratings=ratings,
    )
    opened = opened_for(task, data, screen, detector)
    if task == "query":
        from gazerig.proactive.tasks.queries import train_query

        trained = train_query(opened, model, corpus, label, seed, detector, progress)
    else:
        examples = Examples.of(task, opened, progress, detector, features=features, label=label)
        trained = _classifier(task, examples, model, order_features, ratings, seed)
    if out is not None:
        trained.save(out)
    return Model(**vars(trained))


def _classifier(
    task: str, examples: Examples, model: Any, order_features: bool, ratings: str | Path | None, seed: int
) -> saved.SavedModel:
    table, labels = examples.labelled()
    note_other_labels(task, labels)
    known = None if ratings is None else read_ratings(Path(ratings))
    estimator = make_model(task, model, table, order_features=order_features, seed=seed, ratings=known)
    header = ModelHeader(
        task=task,
        model=name_of(model),
        features=examples.features,
        trained_on="simulated" if table["simulated"].any() else "real",
        label_rates={
            str(name): count / len(labels)
            for name, count in zip(*np.unique(labels, return_counts=True), strict=True)
        },
        examples=len(labels),
        kinds=table["kind"].drop_nulls().unique().sort().to_list() if task == "relevance" else [],
    )
    return saved.SavedModel(header, estimator.fit(table, labels))


def predict(
    model: saved.SavedModel | str | Path,
    data: Data,
    out: str | Path | None = None,
    *,
    trust: Collection[str] = (),
    corpus: str | Path | None = None,
    screen: Geometry | None = None,
    progress: Progress = quietly,
) -> pl.DataFrame:
    """Judge every title, paragraph or trial. The data needs no labels, and any that it has are not looked at.

    Returns
    -------
    DataFrame
        What identifies each row (`assgNo, titleNo` for the PASCAL table); `predicted`, the likeliest label;
        `p_<label>` for each; and `predicted_balanced`, the likeliest had all been equally common in training.
        A query model gives `participant, block, term, weight` instead: the 50 heaviest terms of each search.
        The last column is always `simulated`.
    """
    if out is not None:
        require_unused(Path(out))
    trained = model if isinstance(model, saved.SavedModel) else load_model(model, trust)
    header = trained.header
    check_options(header.task, corpus=corpus)
    opened = opened_for(header.task, data, screen)
    if header.task == "query":
        from gazerig.proactive.tasks.queries import inferred_queries

        result = inferred_queries(trained, opened, corpus, progress)
    else:
        result = _classified(trained, Examples.of(header.task, opened, progress, **header.features))
    if header.trained_on == "simulated" and not result["simulated"].all():
        notes.warning(
            "This model was trained on simulated gaze. Check it against real labels before you rely on it."
        )
    if out is not None:
        write_csv(Path(out), result)
    return result


def _classified(trained: saved.SavedModel, examples: Examples) -> pl.DataFrame:
    header = trained.header
    if examples.table.is_empty():
        raise InputError("The data has no finished trial of text with fixations to judge.")
    table, classes = _of_kinds(examples.table, header.kinds).drop("label"), np.array(list(header.label_rates))
    shares = trained.estimator.predict_proba(table)
    names = (
        ["assgNo", "titleNo"]
        if "assgNo" in table.columns
        else [name for name in _IDENTIFIERS if name in table.columns]
    )
    return table.select(names).with_columns(
        pl.Series("predicted", classes[shares.argmax(axis=1)]),
        *(pl.Series(f"p_{name}", column) for name, column in zip(classes, shares.T, strict=True)),
        predicted_balanced=classes[(shares / list(header.label_rates.values())).argmax(axis=1)],
        simulated=table["simulated"],
    )


def _of_kinds(table: pl.DataFrame, kinds: list[str]) -> pl.DataFrame:
    """Beside titles, any paragraph looks well read. So a model keeps to what it was trained on, if the data has any."""
    others = table.filter(~pl.col("kind").is_in(kinds)) if kinds else table.clear()
    if others.is_empty():
        return table
    contrast = f"This model was trained on the kind {' and '.join(kinds)}, not {others['kind'][0]}"
    if len(others) == len(table):
        notes.warning(f"{contrast}. Check it against labels of that kind before you rely on it.")
        return table
    notes.warning(f"{contrast}, so {len(others):,} rows are left out.")
    return table.filter(pl.col("kind").is_in(kinds).fill_null(True))
