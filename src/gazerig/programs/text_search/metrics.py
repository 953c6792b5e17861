"""Compares the conditions of a study in the text search, with the person as the unit."""

from pathlib import Path
from typing import Any

import polars as pl

from gazerig.analysis.data import Data, open_data
from gazerig.core.errors import InputError
from gazerig.core.results import Results
from gazerig.programs.study import check_comparable, question_name, write_rows
from gazerig.programs.text_search.comparison import COMPARISON, compared
from gazerig.programs.text_search.history import (
    SAME_STUDY,
    TaskRecord,
    origin_of,
    recorded_tasks,
    seconds_by_task,
)
from gazerig.programs.text_search.study import CONDITIONS, MEASURES
from gazerig.storage.dataset import Source
from gazerig.storage.output import require_unused


def search_metrics(data: Data, out: str | Path | None = None) -> dict[str, Any]:
    """Compare the conditions of `gazerig search --study`. Practice and unfinished recordings do not count.

    A person's figure in a condition is the mean over their tasks in it.

    Parameters
    ----------
    data : path or DataSet
        Recordings of one study.
    out : path, optional
        A new CSV file, with a row for each person and task.

    Returns
    -------
    dict
        `data`, which is "simulated" or "real"; `scores` by name; `tables` and `remarks` to print; and the rows
        `people`, for each person and condition, and `tasks`, for each person and task.

    Raises
    ------
    InputError
        If there is no finished recording of a study, or the recordings cannot be pooled.
    """
    require_unused(out)
    sources = [
        each for each in open_data(data).sources if each.manifest.settings.get("search", {}).get("study")
    ]
    if not (finished := [source for source in sources if source.manifest.complete]):
        raise InputError(
            "This data has no finished recording of `gazerig search --study`. Name a folder of them."
        )
    check_comparable(finished, "search", SAME_STUDY)
    settings, origin = finished[0].manifest.settings["search"], origin_of(finished)
    ratings = [question["name"] for question in settings["study"]["questions"] if question["scale"]]
    names = [*MEASURES, *ratings]
    tasks = pl.DataFrame([row for each in finished for row in _rows(each, ratings)], infer_schema_length=None)
    people = (
        tasks.group_by("participant", "condition", maintain_order=True)
        .agg(pl.col(names).cast(pl.Float64).mean())
        .sort("participant", "condition")
    )
    groups = [people.filter(condition=condition) for condition in CONDITIONS]
    figures = {
        name: compared(*(dict(group["participant", name].drop_nulls().iter_rows()) for group in groups))
        for name in names
        if people[name].count()
    }
    has_both = people["participant"].is_duplicated().any()
    counts = tasks.group_by("task").agg(lead=(2 * (pl.col("condition") == CONDITIONS[0]).cast(int) - 1).sum())
    failed = tasks.filter(pl.col("failures") > 0)
    return Results(
        study="search-metrics",
        data=origin,
        scores={
            f"{column}_{name}": value
            for name, row in figures.items()
            for column, value in zip((*CONDITIONS, "difference"), row[1:], strict=False)
            if value is not None
        },
        people=people.to_dicts(),
        tasks=tasks.to_dicts(),
        tables=[
            {
                "title": f"For each task, means over people, {origin} gaze",
                "columns": ["measure", "people", *CONDITIONS, *COMPARISON],
                "rows": [[name, *row] for name, row in figures.items()],
            }
        ],
        remarks=[
            ("The t-tests are paired by person." if has_both else "The t-tests are Welch's, between people.")
            + " No p is corrected.",
            *[
                "Some tasks were done more often in one condition, so their difficulty is part of the difference."
            ]
            * bool(counts["lead"].abs().sum() and all(map(len, groups))),
            *["These participants are simulated, so they give no ratings and are no evidence about people."]
            * settings["stand_in"],
            *(
                f"The retriever failed for {who} in the task {task}."
                for who, task in failed["participant", "task"].rows()
            ),
            *(
                f"{each.path} is unfinished, and was left out."
                for each in sources
                if not each.manifest.complete
            ),
            *write_rows(out, tasks, origin),
        ],
    )


def _rows(source: Source, ratings: list[str]) -> list[dict[str, Any]]:
    answers = dict(source.table("responses")["question", "answer"].drop_nulls().iter_rows())
    seconds = seconds_by_task(source)
    return [
        {"participant": source.manifest.participant, "task": task.name, "topic": task.topic}
        | {"condition": task.condition, "position": position, "ended": task.ended, "failures": task.failures}
        | _counts(task)
        | {"seconds": seconds.get(task.name, 0.0)}
        | {
            name: int(answers[key]) if (key := question_name(task.name, name)) in answers else None
            for name in ratings
        }
        for position, task in enumerate(recorded_tasks(source), 1)
    ]


def _counts(task: TaskRecord) -> dict[str, Any]:
    """A document that nobody has judged counts as not relevant."""
    relevant = {doc_id for doc_id, grade in task.grades.items() if grade > 0}
    opened = task.opened
    listed = [doc_id for search in task.searches for shown in search.lists for doc_id in shown]
    return {
        "queries": sum(bool(search.typed) for search in task.searches),
        "lists": sum(len(search.lists) for search in task.searches),
        "opened": len(opened),
        "relevant_opened": len(opened & relevant) if task.grades else None,
        "precision": len(opened & relevant) / len(opened) if task.grades and opened else None,
        "list_precision": sum(each in relevant for each in listed) / len(listed)
        if task.grades and listed
        else None,
        "marked": sum(task.marks.values()),
    }
