"""Training a model, and predicting with it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from gazerig.analysis.data import Data, open_data
from gazerig.analysis.placing import refuse_idle_detector
from gazerig.core.errors import InputError
from gazerig.core.inputs import DataFrame, TableLike, TextsLike
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.screen import Geometry
from gazerig.proactive.saved import Model, load_model
from gazerig.proactive.tasks import TASKS, task_named
from gazerig.proactive.tasks.examples import GROUPINGS
from gazerig.proactive.tasks.task import Judges, Task, TaskOptions
from gazerig.storage.output import require_unused, write_csv
from gazerig.storage.pascal import is_pascal
from gazerig.storage.ratings import read_ratings


def train(
    task: str,
    data: Data,
    out: str | Path | None = None,
    *,
    model: Any = "default",
    order_features: bool = False,
    features: str | None = None,
    label: str | None = None,
    level: str | None = None,
    ratings: TableLike | None = None,
    corpus: TextsLike | None = None,
    seed: int = 0,
    screen: Geometry | None = None,
    detector: str = "adaptive",
    progress: Progress = quietly,
) -> Model:
    """Fit a model to all the labelled data.

    Parameters
    ----------
    task : {"reading-mode", "relevance", "query"}
    data : path, DataSet or a list of those
        For relevance also the PASCAL table: a path, a DataFrame, or "openml:1044" to fetch it.
    out : path, optional
        A new file to save the model in.
    model : str or estimator
        A built-in name, an entry point's, `module:attribute`, or any scikit-learn classifier.
    order_features : bool
        For relevance: let the order of viewing count. The last thing looked at is often just the thing chosen.
    features : {"visits", "areas", "visits+areas"}, optional
        For relevance. By default visits, or areas where the data has no words.
    label : str, optional
        A question whose answers are the labels, or "QUESTION>=4" to cut a rating in two.
    level : {"area", "trial"}, optional
        For relevance: judge titles, results or paragraphs, or else whole documents. By default, what has labels.
    ratings : path or DataFrame, optional
        `participant, doc_id, rating`: other people's ratings, for the relevance models that use them.
    corpus : path, DataFrame or list of str, optional
        For a query model, where terms and their rarity come from. By default, the data's own texts.
    seed : int
        Settles all that is random in the model.
    screen : Screen, optional
        Needed when the data does not hold its own geometry.
    detector : str
        The event detector that finds the fixations.
    progress : callable, optional
        Is called with the number of steps done, and their total.

    Returns
    -------
    Model

    Examples
    --------
    >>> data = gazerig.simulate("study", task=["reading", "skimming"], readers=2, pages=2, device="tobii-1750")
    >>> gazerig.train("reading-mode", data, "mode.model").header.trained_on
    'simulated'
    """
    require_unused(out)
    chosen = task_named(task)
    options = TaskOptions.among(locals())
    opened, options = prepared(chosen, data, screen, options, [model])
    trained = chosen.train(opened, model, options)
    if out is not None:
        trained.save(out)
    return trained


def predict(
    model: Model | str | Path,
    data: Data,
    out: str | Path | None = None,
    *,
    trust: Collection[str] = (),
    corpus: TextsLike | None = None,
    level: str | None = None,
    screen: Geometry | None = None,
    progress: Progress = quietly,
) -> pl.DataFrame:
    """Judge every title, paragraph or trial. The data needs no labels, and any that it has are not looked at.

    Parameters
    ----------
    model : Model, path or "query"
        From `train`; or "query" for the query model that comes with gazerig.
    data : path, DataSet or a list of those
        For relevance also the PASCAL table: a path, a DataFrame, or "openml:1044" to fetch it.
    out : path, optional
        A new CSV file to write.
    trust : collection of str
        For the file of a model of your own, the types in it that skops does not vouch for.
    corpus : path, DataFrame or list of str, optional
        For a query model, where terms and their rarity come from. By default, the data's own texts.
    level : {"area", "trial"}, optional
        For the default query model: give its judgements of passages and results, or of whole texts, and no terms.
    screen : Screen, optional
        Needed when the data does not hold its own geometry.
    progress : callable, optional
        Is called with the number of steps done, and their total.

    Returns
    -------
    DataFrame
        What identifies each row (`assgNo, titleNo` for the PASCAL table); `predicted`, the likeliest label;
        `p_<label>` for each; and `predicted_balanced`, the likeliest had all been equally common in training.
        A query model gives `participant, block, term, weight` instead: the 50 heaviest terms of each search;
        or with `level`, `participant, trial`, an area's `name`, `doc_id` and `p_relevant`.
        The last column is always `simulated`.

    Examples
    --------
    >>> data = gazerig.simulate("study", task=["reading", "skimming"], readers=2, pages=2, device="tobii-1750")
    >>> gazerig.predict(gazerig.train("reading-mode", data), data).columns[3:6]
    ['predicted', 'p_reading', 'p_skimming']
    """
    require_unused(out)
    trained = load_model(model, trust)
    task = task_named(trained.header.task)
    if level and trained.judges != Judges.TERMS:
        raise InputError("--level is for a query model. Any other judges what it was trained on.")
    options = TaskOptions(corpus=corpus, level=level, progress=progress)
    result = task.predict(trained, *prepared(task, data, screen, options))
    if trained.header.trained_on == "simulated" and not result["simulated"].all():
        notes.warning(
            "This model was trained on simulated gaze. Check it against real labels before you rely on it."
        )
    if out is not None:
        write_csv(Path(out), result)
    return result


def prepared(
    task: Task, data: Data, screen: Geometry | None, options: TaskOptions, models: Sequence[Any] = ()
) -> tuple[Any, TaskOptions]:
    """Refuse the options that would do nothing for the task or for these unfitted models, and open the inputs."""
    if options.by not in (None, *GROUPINGS):
        raise InputError(f"Cannot split by {options.by!r}. Choose from {', '.join(GROUPINGS)}.")
    if name := next((name for name in options.given() if name not in task.options), None):
        flag, others = f"--{name.replace('_', '-')}", _tasks_that(lambda other: name in other.options)
        raise InputError(f"The task {task.name} does not take {flag}. {flag} is for the task {others}.")
    task.check_models(models, options)
    if options.ratings is not None:
        options = replace(options, ratings=read_ratings(options.ratings))
    if isinstance(data, DataFrame) and {"stimulus", "label", "simulated"} <= set(data.columns):
        raise InputError(
            "This is a table of features. Give the data that it was made from; `gazerig.training_set` gives arrays "
            "for your own code."
        )
    if not is_pascal(data):
        data = open_data(data, screen)
        refuse_idle_detector(data, options.detector)
    elif not task.takes_pascal:
        others = _tasks_that(lambda other: other.takes_pascal)
        raise InputError(f"The PASCAL table is for the task {others}, not {task.name}.")
    elif screen is not None or options.detector != "adaptive":
        raise InputError("The PASCAL table has no samples, so leave out the screen and --detector.")
    return data, options


def _tasks_that(fits: Callable[[Task], bool]) -> str:
    return " or ".join(name for name in TASKS if fits(task_named(name)))
