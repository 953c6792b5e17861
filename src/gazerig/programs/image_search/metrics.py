"""What recordings of `gazerig images` hold, and the measures of Garkavijs et al. (2014)."""

import json
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazerig.analysis.data import Data, open_data
from gazerig.core.errors import InputError
from gazerig.core.results import Results
from gazerig.programs.image_search.state import MODES
from gazerig.programs.image_search.study import QUESTIONS
from gazerig.programs.study import PRACTICE, check_comparable, question_name, write_rows
from gazerig.storage.dataset import Source
from gazerig.storage.origin import with_origin_if_mixed
from gazerig.storage.output import require_unused

_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("participant", "task", "kind", "mode"), pl.String),
    **dict.fromkeys(("queries", "favourites", "tags"), pl.List(pl.String)),
    "popups": pl.Int64,
    "seconds": pl.Float64,
    "found": pl.Boolean,
    "complete": pl.Boolean,
}
_COUNTS = ["popups", "favourites_added"]
_RATINGS = [question.name for question in QUESTIONS]
_PUBLISHED = {
    "baseline": (117.57, 20.91, 3.03, 3.56, 3.16),
    "gaze": (150.43, 20.38, 3.38, 3.91, 3.84),
    "megaze": (97.29, 19.63, 3.75, 3.34, 3.66),
    "p": (0.41, 0.52, 0.33, 0.23, 0.32),
}
_LEAST_TO_CORRELATE = 3


def image_searches(data: Data) -> pl.DataFrame:
    """A row for each search task. Where a task was cut short and done again, only the last attempt counts.

    Parameters
    ----------
    data : path or DataSet
        Recordings of `gazerig images`.

    Returns
    -------
    DataFrame
        `participant`, `task`, `kind`, `mode`; the `queries`, the IDs of the `favourites` and the model's top
        `tags`; the number of `popups` that were closed; `seconds`, pauses included; whether the known item was
        `found`; and whether the task is `complete`. Where real and simulated people are mixed, `simulated` follows.
    """
    opened = open_data(data)
    rows = pl.DataFrame([row for source in opened.sources for row in _tasks(source)], _COLUMNS)
    return with_origin_if_mixed(rows, opened.table("trials"))


def _tasks(source: Source) -> list[dict[str, Any]]:
    if "images" not in source.manifest.settings:
        return []
    rows: dict[str, dict[str, Any]] = {}
    events = source.table("events").filter(
        pl.col("kind").is_in(["task", "query", "iteration", "favourite", "forget", "task_end"])
    )
    for participant, t_us, kind, name, text in events[
        "participant", "t_us", "kind", "value", "detail"
    ].iter_rows():
        detail = json.loads(text or "{}")
        if kind == "task" and (source.manifest.settings["images"]["study"] or name not in rows):
            rows[name] = {
                "participant": participant,
                "task": name,
                "kind": detail["task_kind"],
                "mode": detail["mode"],
            }
            rows[name] |= {"queries": [], "favourites": [], "tags": [], "popups": 0, "start_us": t_us}
        row = rows[name]
        row.update(
            seconds=(t_us - row["start_us"]) / 1e6, complete=kind == "task_end", found=detail.get("found")
        )
        if kind == "query":
            row["queries"].append(detail["text"])
        elif kind == "favourite":
            row["favourites"].append(detail["doc_id"])
        elif kind in ("iteration", "forget"):
            row.update(popups=row["popups"] + (kind == "iteration"), tags=list(detail.get("tags", ())))
    return [{name: row[name] for name in _COLUMNS} for row in rows.values()]


def image_metrics(data: Data, out: str | Path | None = None) -> dict[str, Any]:
    """Each mode's means and correlations, with the person as the unit. Practice does not count.

    A person's pop-ups and favourites are totals over the tasks, and their ratings are means.

    Parameters
    ----------
    data : path or DataSet
        Recordings of `gazerig images`.
    out : path, optional
        A new CSV file, with a row for each person.

    Returns
    -------
    dict
        `study`; `data`, which is "simulated" or "real"; `scores` by name; `tables` and `remarks` to print; and
        `people`, with each person's measures. Simulated participants have no ratings.

    Raises
    ------
    InputError
        If there is no finished recording of `gazerig images`, or the recordings cannot be pooled.
    """
    require_unused(out)
    sources = [source for source in open_data(data).sources if "images" in source.manifest.settings]
    finished = [source for source in sources if source.manifest.complete]
    if not finished:
        raise InputError("This data has no finished recording of `gazerig images`. Name a folder of them.")
    check_comparable(
        finished, "images", {"stand_in": "simulated and real people", "study": "different tasks"}
    )
    settings = finished[0].manifest.settings["images"]
    asked = settings["study"]["questions"] if settings["study"] and not settings["stand_in"] else []
    ratings = [question["name"] for question in asked if question["scale"]]
    people = pl.DataFrame([_person(source, ratings) for source in finished], infer_schema_length=None)
    people = people.cast(dict.fromkeys(ratings, pl.Float64))
    measures = [*_COUNTS, *ratings]
    modes = sorted(set(people["mode"]), key=lambda mode: (MODES.index(mode.partition("+")[0]), mode))
    groups = {mode: people.filter(mode=mode) for mode in modes}
    scores = {f"{mode}_{name}": group[name].mean() for mode, group in groups.items() for name in measures}
    origin = "simulated" if any(source.manifest.simulated for source in finished) else "real"
    return Results(
        study="image-metrics",
        data=origin,
        scores={name: score for name, score in scores.items() if score is not None},
        people=people.to_dicts(),
        tables=[
            {
                "title": f"Means over people, {origin} gaze",
                "columns": ["mode", "people", *measures],
                "rows": [
                    *([mode, len(group), *group[measures].mean().row(0)] for mode, group in groups.items()),
                    [
                        "p",
                        None,
                        *(_difference_p([group[name] for group in groups.values()]) for name in measures),
                    ],
                ],
            },
            {
                "title": "Pearson's correlations over people",
                "columns": ["measures", *(label for mode in groups for label in (mode, "p"))],
                "rows": [
                    [
                        " with ".join(pair),
                        *(cell for group in groups.values() for cell in _correlation(group[pair])),
                    ]
                    for pair in map(list, combinations(measures, 2))
                ],
            },
            {
                "title": "Published, from 8 people a mode on other tasks (Garkavijs et al. 2014)",
                "columns": ["mode", *_COUNTS, *_RATINGS],
                "rows": [[mode, *figures] for mode, figures in _PUBLISHED.items()],
            },
        ],
        remarks=[
            "The p of a difference between modes is from a one-way analysis of variance. No p is corrected.",
            "Published: satisfaction correlates with collected_enough at 0.84 in gaze and 0.67 in baseline.",
            *["These participants are simulated, and so have no satisfaction to report."]
            * settings["stand_in"],
            *(
                f"The model of {source.path} was dropped, and the tag model ranked from then on."
                for source in finished
                if "+" in _condition(source) and "dropped" in source.table("events")["kind"]
            ),
            *(
                f"{source.path} is unfinished, and was left out."
                for source in sources
                if source not in finished
            ),
            *write_rows(out, people, origin),
        ],
    )


def _person(source: Source, ratings: list[str]) -> dict[str, Any]:
    tasks = [task for task in _tasks(source) if task["kind"] != PRACTICE]
    answers = dict(source.table("responses")["question", "answer"].drop_nulls().iter_rows())

    def mean_rating(name: str) -> float | None:
        given = [int(answers[key]) for task in tasks if (key := question_name(task["task"], name)) in answers]
        return sum(given) / len(given) if given else None

    return {
        "participant": source.manifest.participant,
        "mode": _condition(source),
        "popups": sum(task["popups"] for task in tasks),
        "favourites_added": sum(len(task["favourites"]) for task in tasks),
        **{name: mean_rating(name) for name in ratings},
    }


def _condition(source: Source) -> str:
    """The mode, with the live model that ranked, such as "megaze+mine"."""
    settings = source.manifest.settings["images"]
    model = settings.get("model") if settings["mode"] != "baseline" else None
    return settings["mode"] + f"+{model}" * bool(model)


def _difference_p(groups: list[pl.Series]) -> float | None:
    from scipy.stats import f_oneway

    samples = [values for group in groups if len(values := group.drop_nulls().to_numpy())]
    return float(f_oneway(*samples).pvalue) if len(samples) > 1 and any(map(np.ptp, samples)) else None


def _correlation(pair: pl.DataFrame) -> tuple[float | None, float | None]:
    from scipy.stats import pearsonr

    values = pair.drop_nulls().to_numpy().astype(float)
    if len(values) < _LEAST_TO_CORRELATE or not np.ptp(values, axis=0).all():
        return None, None
    r, p = pearsonr(*values.T)
    return float(r), float(p)
