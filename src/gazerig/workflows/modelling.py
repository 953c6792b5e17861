"""Training a model, and predicting with it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.proactive import saved
from gazerig.proactive.catalogue import built_in, make_model, name_of
from gazerig.proactive.linear import class_labels
from gazerig.proactive.reading_mode import MODES
from gazerig.proactive.saved import Header
from gazerig.storage.dataset import DataSet
from gazerig.storage.output import require_unused, write_csv
from gazerig.storage.pascal import is_pascal
from gazerig.storage.ratings import read_ratings
from gazerig.workflows.data import Data, open_data
from gazerig.workflows.progress import Progress, notes, quietly
from gazerig.workflows.reading_mode import mode_table
from gazerig.workflows.relevance_table import PAGE_ID, relevance_table

MAX_LABELS = 20
_GROUPINGS = ("participant", "page", "document")
_TASKS_AS_LABELS = "The tasks reading and skimming count as labels."
_AMOUNT_OF_GAZE = {"visits": "visits", "areas": "area_time"}
_IDENTIFIERS = ("participant", "trial", "name", "doc_id")


class Model(saved.Model):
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


@dataclass(frozen=True)
class Examples:
    """A task's table, and the arguments that would treat other data alike."""

    table: pl.DataFrame
    features: dict[str, Any]
    kind: str
    """Either "simulated" or "real"."""
    twins: dict[str, str]
    """As `DataSet.twins` gives them."""

    @classmethod
    def of(
        cls,
        task: str,
        data: Data,
        screen: Geometry | None,
        progress: Progress,
        detector: str = "adaptive",
        **settings: Any,
    ) -> "Examples":
        built_in(task)
        opened = data if is_pascal(data) and task == "relevance" else opened_for(task, data, screen)
        kind = "simulated" if isinstance(opened, DataSet) and opened.simulated else "real"
        twins = opened.twins() if isinstance(opened, DataSet) else {}
        if task == "reading-mode":
            if given := [name for name, value in settings.items() if value is not None]:
                raise InputError(f"--{given[0]} is for the task relevance.")
            return cls(
                mode_table(opened, detector=detector, progress=progress),
                {"detector": detector},
                kind,
                twins,
            )
        table = relevance_table(opened, detector=detector, progress=progress, **settings)
        families = [name for name, column in _AMOUNT_OF_GAZE.items() if column in table.columns]
        if not any(table[_AMOUNT_OF_GAZE[name]].sum() for name in families):
            raise InputError(
                "No fixation lies on any word or area, so there is no gaze to judge by. "
                "Check that the gaze and the boxes are in the same pixels."
            )
        features = {"detector": detector, "features": "+".join(families), "level": table["level"][0]}
        return cls(table, features, kind, twins)

    def labelled(self) -> tuple[pl.DataFrame, np.ndarray]:
        table = self.table.drop_nulls("label")
        if table.is_empty():
            raise InputError(
                "The data has no labels. Give stimuli a label, or join them in with `gazerig import --labels`. "
                + ("--label can name a question." if "level" in self.features else _TASKS_AS_LABELS)
            )
        if table["label"].n_unique() > MAX_LABELS:
            raise InputError(
                f"The data has {table['label'].n_unique()} different labels, and the limit is {MAX_LABELS}. Group them."
            )
        return table.drop("label"), class_labels(table["label"].to_list())

    def groups(self, by: str | None) -> pl.Series:
        """What is held out whole, for each labelled row."""
        table = self.table.drop_nulls("label").with_columns(person=pl.col("participant").replace(self.twins))
        by = by or ("participant" if table["person"].n_unique() > 1 else "page")
        # The titles of a list are judged together, so the list is the document.
        document = pl.coalesce(name for name in ("stimulus", "doc_id", "trial") if name in table.columns)
        groups = {"participant": pl.col("person"), "page": PAGE_ID, "document": document}
        return table.select(groups[by].alias(by)).to_series()


def check_grouping(by: str | None) -> None:
    if by not in (None, *_GROUPINGS):
        raise InputError(f"Cannot split by {by!r}. Choose from {', '.join(_GROUPINGS)}.")


def note_other_labels(task: str, labels: np.ndarray) -> None:
    if task == "reading-mode" and not set(names := np.unique(labels).tolist()) <= set(MODES):
        notes.warning(
            f"The trials have the labels {', '.join(names)}, so the model learns to tell those apart, and not reading "
            "from skimming. For that, use trials with the tasks reading and skimming, and no other label."
        )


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
    check_options(task, corpus, order_features=order_features, features=features, ratings=ratings)
    if task == "query":
        from gazerig.workflows.queries import train_query

        trained = train_query(opened_for(task, data, screen), model, corpus, label, seed, detector, progress)
    else:
        examples = Examples.of(task, data, screen, progress, detector, features=features, label=label)
        trained = _classifier(task, examples, model, order_features, ratings, seed)
    if out is not None:
        trained.save(out)
    return Model(**vars(trained))


def opened_for(task: str, data: Data, screen: Geometry | None) -> DataSet:
    if is_pascal(data):
        raise InputError(f"The PASCAL table is for the task relevance, not {task}.")
    return open_data(data, screen)


def check_options(task: str, corpus: str | Path | None, **for_classifiers: Any) -> None:
    if task != "query" and corpus is not None:
        raise InputError("--corpus is for the task query.")
    if task == "query" and (given := [name for name, value in for_classifiers.items() if value]):
        raise InputError(f"The task query does not take --{given[0].replace('_', '-')}.")


def check_ratings_are_used(ratings: pl.DataFrame | None, estimators: Iterable[Any]) -> None:
    if ratings is not None and not any("ratings" in estimator.get_params() for estimator in estimators):
        raise InputError("--ratings is for the models frequency, urp, linear and dirichlet.")


def _classifier(
    task: str, examples: Examples, model: Any, order_features: bool, ratings: str | Path | None, seed: int
) -> saved.Model:
    table, labels = examples.labelled()
    note_other_labels(task, labels)
    known = None if ratings is None else read_ratings(Path(ratings))
    estimator = make_model(task, model, table, order_features=order_features, seed=seed, ratings=known)
    check_ratings_are_used(known, [estimator])
    header = Header(
        task=task,
        model=name_of(model),
        features=examples.features,
        trained_on=examples.kind,
        label_rates={
            str(name): count / len(labels)
            for name, count in zip(*np.unique(labels, return_counts=True), strict=True)
        },
        examples=len(labels),
        kinds=table["kind"].drop_nulls().unique().sort().to_list() if task == "relevance" else [],
    )
    return saved.Model(header, estimator.fit(table, labels))


def predict(
    model: saved.Model | str | Path,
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
    """
    if out is not None:
        require_unused(Path(out))
    trained = model if isinstance(model, saved.Model) else load_model(model, trust)
    header = trained.header
    check_options(header.task, corpus)
    if header.task == "query":
        from gazerig.workflows.queries import inferred_queries

        opened = opened_for(header.task, data, screen)
        result, is_real = inferred_queries(trained, opened, corpus, progress), not opened.simulated
    else:
        examples = Examples.of(header.task, data, screen, progress, **header.features)
        result, is_real = _classified(trained, examples), examples.kind == "real"
    if header.trained_on == "simulated" and is_real:
        notes.warning(
            "This model was trained on simulated gaze. Check it against real labels before you rely on it."
        )
    if out is not None:
        write_csv(Path(out), result)
    return result


def _classified(trained: saved.Model, examples: Examples) -> pl.DataFrame:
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
