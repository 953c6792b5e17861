"""What jsPsych saves with its WebGazer extension, as CSV or JSON: a row for each trial, with its gaze in one cell."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import File
from gazerig.storage.dataset import Source
from gazerig.storage.delimited import MAX_PREAMBLE_LINES, read_table
from gazerig.storage.headings import plain_heading, squashed
from gazerig.storage.importers.collector import SampleCollector, SampleLabels
from gazerig.storage.importers.contents import ImportedFile, Row, TrialNames, variable_column
from gazerig.storage.importers.options import NotGaze, ReadOptions, agreed_unit
from gazerig.storage.importers.tables import PICTURE, note_slow_gaze
from gazerig.storage.importers.unscaled import with_tables
from gazerig.storage.schema import BOX_COLUMNS, table_from_rows
from gazerig.storage.spool import Spool
from gazerig.storage.text_files import read_text

_GAZE, _TARGETS = "webgazer_data", "webgazer_targets"
_JSON = re.compile(r'\s*(\[\s*)*\{\s*"')
_HEADING = re.compile(r'(?im)(^|[,;\t|]) *"? *webgazer[_ -]data *"? *([,;\t|]|$)')
_PARTICIPANTS = ("participant", "participantid", "subject", "subjectid", "prolificpid", "workerid", "runid")
_NOTHING = (None, "", "NA", "null", "undefined", "NaN", '"')

Trials = Iterator[tuple[str, Row]]
"""Each row, after where it stands."""


def is_jspsych(start: str) -> bool:
    if _JSON.match(start):
        return f'"{_GAZE}"' in start or '"trial_type"' in start or '"stimulus"' in start
    return any(
        map(_HEADING.search, start[:100_000].split("\n", MAX_PREAMBLE_LINES + 1)[: MAX_PREAMBLE_LINES + 1])
    )


def read_jspsych(path: File, start: str, options: ReadOptions, spool: Spool) -> Source:
    if others := options.columns.keys() - {"participant", "trial"}:
        raise InputError(
            f"{path} is jsPsych's data, so --columns can name participant and trial, but not {min(others)}."
        )
    agreed_unit("ms", options.time_unit, f"jsPsych's time in {path}", "--time-unit")
    agreed_unit("px", options.gaze_unit, f"WebGazer's gaze in {path}", "--gaze-unit")
    contents = ImportedFile(SampleCollector(path, spool), "WebGazer")
    names: dict[str | None, TrialNames] = defaultdict(TrialNames)
    gaze, labels, areas, without_gaze = [], [], [], 0
    for where, row in _json_trials(path) if _JSON.match(start) else _csv_trials(path):
        if (points := _parsed(row, _GAZE, where)) is None:
            continue
        if not points:
            without_gaze += 1
            continue
        participant, trial = _identity(row, options, where)
        labels.append(key := (participant, names[participant].next(trial)))
        gaze.append(_samples(points, where))
        areas += [{"participant": key[0], "trial": key[1], **area} for area in _areas(row, where)]
        contents.trials[key] = _variables(row)
    if not gaze:
        raise NotGaze(f"{path} looks like jsPsych's data, but none of its trials has gaze in {_GAZE}.")

    owners = np.repeat(np.arange(len(gaze)), [len(points) for points in gaze])
    t_ms, x, y = np.concatenate(gaze).T
    places = pl.DataFrame(labels, {"participant": pl.String, "trial": pl.String}, orient="row")
    contents.collector.add({"t_us": t_ms * 1000, "x": x, "y": y}, owners + 2, SampleLabels.of(places[owners]))
    if without_gaze:
        contents.notes.append(
            f"WebGazer gave no gaze in {without_gaze} trials of {path}, which were left out."
        )
    note_slow_gaze(contents)
    return with_tables(contents.source(), {"areas": table_from_rows("areas", areas)} if areas else {})


def _csv_trials(path: File) -> Trials:
    table = read_table(path, [_GAZE], keep_others=True)
    names = {name: _TARGETS for name in table.columns if plain_heading(name) == _TARGETS}
    for number, row in enumerate(table.cells.select(table.columns).rename(names).iter_rows(named=True)):
        yield table.where(number), row


def _json_trials(path: File) -> Trials:
    """Servers such as JATOS put each run's list after the one before. Runs that name nobody are numbered."""
    text, runs, end = read_text(path).strip(), [], 0
    if f'"{_GAZE}"' not in text:
        return
    while end < len(text):
        try:
            run, end = json.JSONDecoder().raw_decode(text, end)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not whole JSON ({error}). Download it again.") from None
        end += len(rest := text[end : end + 1000]) - len(rest.lstrip(" \t\n,"))
        runs.append(
            run.get("trials", run.get("data", run))
            if isinstance(run, dict) and "trial_type" not in run
            else run
        )
    if len(runs) == 1 and isinstance(runs[0], list) and all(isinstance(run, list) for run in runs[0]):
        runs = runs[0]
    count, has_runs = 0, sum(isinstance(run, list) for run in runs) > 1
    for number, run in enumerate(runs, 1):
        for row in run if isinstance(run, list) else [run]:
            count += 1
            if isinstance(row, dict):
                yield f"{path}, entry {count}", ({"run_id": number} if has_runs else {}) | row


def _parsed(row: Row, name: str, where: str) -> Any:
    if (value := row.get(name)) in _NOTHING:
        return None
    if not isinstance(value, str):
        return value
    try:
        # Saved again by pandas, it is written as Python would.
        return json.loads(value if '"' in value else value.replace("'", '"').replace("None", "null"))
    except (ValueError, RecursionError):
        hint = " Excel cuts a cell at 32,767 letters, so use the file as jsPsych saved it." * (
            len(value) > 32_000
        )
        raise InputError(f"{where}: {name} is not whole JSON.{hint}") from None


def _identity(row: Row, options: ReadOptions, where: str) -> tuple[str | None, str | None]:
    cells = {
        squashed(name): re.sub(r"^(\d+)\.0$", r"\1", str(value))
        for name, value in row.items()
        if value not in (None, "")
    }
    headings = {"participant": _PARTICIPANTS, "trial": ("trialindex",)}
    for name, heading in options.columns.items():
        if squashed(heading) not in cells:
            raise InputError(f"{where} has no {heading}, which --columns names.")
        headings[name] = (squashed(heading),)
    participant, trial = (
        next((cells[name] for name in names if name in cells), None) for names in headings.values()
    )
    return participant, trial


def _samples(points: Any, where: str) -> Any:
    """Rows of time, x and y. A prediction is stamped when it was begun, so they can arrive out of order."""
    try:
        samples = np.array([(point["t"], point["x"], point["y"]) for point in points], float)
    except (KeyError, TypeError, ValueError, OverflowError):
        samples = np.full((1, 3), np.nan)
    if samples.ndim != 2 or not np.isfinite(samples[:, 0]).all():
        raise InputError(f'{where}: {_GAZE} must list points such as {{"x": 410, "y": 300, "t": 33}}.')
    return samples[np.argsort(samples[:, 0], kind="stable")]


def _areas(row: Row, where: str) -> list[Row]:
    """By their selectors. jsPsych 6 lists them, and later versions map them. One that was hidden has no size."""
    targets = _parsed(row, _TARGETS, where) or {}
    try:
        named = targets if isinstance(targets, dict) else {target["selector"]: target for target in targets}
        boxes = {name: _edges(target) for name, target in named.items()}
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"{where}: {_TARGETS} must give each target's left, top, right and bottom."
        ) from None
    shown = [(name, box) for name, box in boxes.items() if box[0] < box[2] and box[1] < box[3]]
    return [
        {
            "page": 0,
            "area_index": index,
            "kind": "area",
            "name": name,
            **dict(zip(BOX_COLUMNS, box, strict=True)),
        }
        for index, (name, box) in enumerate(shown)
    ]


def _edges(target: Row) -> list[float]:
    if "left" in target:
        return [float(target[side]) for side in ("left", "top", "right", "bottom")]
    x, y, width, height = (float(target[name]) for name in ("x", "y", "width", "height"))
    return [x, y, x + width, y + height]


def _variables(row: Row) -> Row:
    variables = {
        variable_column(name): value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in row.items()
        if name not in (_GAZE, _TARGETS) and value not in (None, "")
    }
    shown = next((value for name, value in variables.items() if squashed(name) == "stimulus"), "")
    return variables | ({"doc_id": shown} if PICTURE.fullmatch(shown) else {})
