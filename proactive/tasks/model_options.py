"""Refuses the options of `train`, `evaluate`, `predict` and `training_set` that would do nothing."""

from collections.abc import Sequence
from typing import Any

from gazerig.analysis.data import Data, open_data
from gazerig.analysis.fixations import refuse_idle_detector
from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.proactive.catalogue import built_in
from gazerig.proactive.tasks.examples import GROUPINGS
from gazerig.storage.pascal import is_pascal

_TASKS_OF_OPTIONS = {
    **dict.fromkeys(("features", "order_features", "layout_features", "ratings"), ("relevance",)),
    "label": ("relevance", "query"),
    "repeats": ("relevance", "reading-mode"),
    "corpus": ("query",),
}
WITH_RATINGS = ("frequency", "urp", "linear", "dirichlet")
_WITHOUT_GAZE = ("frequency", "urp")


def check_options(task: str, models: Sequence[Any] = (), by: str | None = None, **options: Any) -> None:
    """An option counts as given if its value is true."""
    built_in(task)
    if by not in (None, *GROUPINGS):
        raise InputError(f"Cannot split by {by!r}. Choose from {', '.join(GROUPINGS)}.")
    for name in (name for name, value in options.items() if value):
        flag, tasks = f"--{name.replace('_', '-')}", _TASKS_OF_OPTIONS[name]
        if task not in tasks:
            raise InputError(
                f"The task {task} does not take {flag}. {flag} is for the task {' or '.join(tasks)}."
            )
        if name == "ratings" and not any(model in WITH_RATINGS for model in models):
            raise InputError("--ratings is for the models frequency, urp, linear and dirichlet.")
        if name.endswith("features") and models and all(model in _WITHOUT_GAZE for model in models):
            raise InputError(f"The model {models[0]} uses no gaze, so leave out {flag}.")


def opened_for(task: str, data: Data, screen: Geometry | None, detector: str = "adaptive") -> Any:
    """A `DataSet`; or the PASCAL table's name, for the task relevance."""
    if is_pascal(data):
        if task != "relevance":
            raise InputError(f"The PASCAL table is for the task relevance, not {task}.")
        if screen is not None or detector != "adaptive":
            raise InputError("The PASCAL table has no samples, so leave out the screen and --detector.")
        return data
    opened = open_data(data, screen)
    refuse_idle_detector(opened, detector)
    return opened
