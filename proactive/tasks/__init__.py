"""From any data set to a trained and evaluated model. A new task is a module here, and a line in `TASKS`."""

from functools import cache
from pkgutil import resolve_name

from gazerig.core.errors import InputError
from gazerig.proactive.tasks.task import Task

# By name, so that only the one asked for is imported.
TASKS = {
    "relevance": "relevance_task:RelevanceTask",
    "reading-mode": "reading_mode:ReadingModeTask",
    "query": "query_task:QueryTask",
}


@cache
def task_named(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"There is no task {name!r}. Choose from {', '.join(TASKS)}.")
    return resolve_name(f"{__name__}.{TASKS[name]}")()
