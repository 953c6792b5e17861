"""Reads the samples and messages of a delimited file, by its format."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.cadence import SLOW_HZ
from gazerig.core.errors import InputError
from gazerig.core.inputs import File, line_of
from gazerig.core.screen import Geometry
from gazerig.storage.cells import ROW
from gazerig.storage.delimited import IS_TRUE, Table, plain_labels
from gazerig.storage.headings import squashed
from gazerig.storage.importers.ahead import one_ahead
from gazerig.storage.importers.collector import (
    MAX_TIME_US,
    Arrays,
    LabelledRun,
    SampleCollector,
    SampleLabels,
)
from gazerig.storage.importers.contents import ImportedFile, Row, TrialNames, stated_geometry, variable_column
from gazerig.storage.importers.options import (
    EYE_PREFIXES,
    GAZE_NAMES,
    PUPIL_NAMES,
    US_PER_UNIT,
    NotGaze,
    ReadOptions,
    agreed_unit,
    time_unit_in,
)
from gazerig.storage.importers.rows import TableBlocks
from gazerig.storage.importers.table_format import VARIABLE, GazeHeader
from gazerig.storage.schema import TRIAL_KEY
from gazerig.storage.spool import Spool

_NUMERIC = ("t", "device_t", "confidence", *GAZE_NAMES, *PUPIL_NAMES)
_LABELS = ("participant", "recording", "trial", "stimulus", "page", "segment")
_TRACKER_STEPS_US = (250, 100_000)  # 4000 to 10 Hz
_IS_SIMULATED = pl.col("simulated").str.contains(IS_TRUE)
SLOW_GAZE = (
    f"Some of this gaze has under {SLOW_HZ} samples a second, as from a webcam. It can show how long large areas were "
    "looked at. It cannot show the fixations of reading: neighbours merge and short ones are missed, so counts are "
    "too low, durations too long, and measures of single words unsound."
)
PICTURE = re.compile(r"(?i).+\.(jpe?g|png|bmp|gif|tiff?|avi|wmv|mp4|rtf|pdf)")


def read_gaze_table(path: File, header: GazeHeader, options: ReadOptions, spool: Spool) -> ImportedFile:
    reader = _TableReader(path, header, options, spool)
    rows = TableBlocks(header, _NUMERIC)
    for table in one_ahead(iter(rows)):
        reader.add(table)
    contents = reader.finish()
    note_last_line(contents, rows)
    note_slow_gaze(contents)
    return contents


def note_slow_gaze(contents: ImportedFile) -> None:
    runs = contents.collector.runs
    if 0 < contents.collector.rate_hz < SLOW_HZ and sum(run.stop - run.start for run in runs) >= 20:
        contents.notes.append(SLOW_GAZE)


def note_last_line(contents: ImportedFile, rows: TableBlocks) -> None:
    contents.complete &= rows.last_line != "cut"
    contents.notes += rows.notes


class _TableReader:
    def __init__(self, path: File, header: GazeHeader, options: ReadOptions, spool: Spool) -> None:
        self._path, self._header, self._format, self._options = path, header, header.format, options
        self._collector = SampleCollector(path, spool)
        self._prepare = self._format.prepare(header)
        self._numeric = [name for name in _NUMERIC if name in header.columns]
        self._pupil_unit = next(
            (self._format.pupil_unit(header.heading(name)) for name in PUPIL_NAMES if name in header.columns),
            None,
        )
        self._time_unit = self._stated_time_unit()
        self._gaze_unit = agreed_unit(
            self._format.gaze_unit(header),
            options.gaze_unit,
            f"{header.gaze_heading} in {path}",
            "--gaze-unit",
        )
        self._names_trials = self._format.is_hand_made or "trial" in options.columns
        self._group_by = TRIAL_KEY if self._format.is_hand_made else ["participant", "recording"]
        self._decimal_mark: str | None = None
        self._facts: dict[str, str | None] | None = None
        self._messages: list[Row] = []
        self._variables: dict[tuple[Any, ...], Row] = defaultdict(dict)
        self._simulated: set[str | None] = set()

    def add(self, table: Table) -> None:
        if self._facts is None:
            self._facts = self._format.facts(self._header, table.cells.head(1000))
        rows = self._prepare(table.cells)
        is_sample = self._format.is_sample(rows.columns)
        samples = rows if is_sample is None else rows.filter(is_sample)
        if len(samples):
            samples, labels = _brought_together(samples, self._group_by)
            self._add_samples(replace(table, cells=samples), labels)
        for text in self._format.messages(rows.columns):
            found = rows.with_columns(value=text).drop_nulls(["value", "t"])
            if len(found):
                times = replace(table, cells=found).numbers(["t"], self._decimal_mark)
                self._messages += (
                    found.select(
                        times["t"],
                        "value",
                        *(name for name in _LABELS if name in found.columns),
                        line=pl.col(ROW).cast(pl.Int64) + table.header_line + 1,
                    )
                    .filter(pl.col("t").abs() < MAX_TIME_US)
                    .to_dicts()
                )

    def _add_samples(self, table: Table, labels: SampleLabels) -> None:
        cells = table.cells
        table.refuse_overlong_rows()
        if "simulated" in cells.columns and len(made := cells.filter(_IS_SIMULATED)):
            people = made["participant"].unique() if "participant" in made.columns else None
            self._simulated.update([None] if people is None else plain_labels(people))
        if self._header.variables:
            self._add_variables(cells)
        small = (
            ("confidence",)
            + (PUPIL_NAMES if self._pupil_unit == "mm" else ())
            + (GAZE_NAMES if self._gaze_unit == "fraction" else ())
        )
        self._decimal_mark = self._decimal_mark or table.decimal_mark(self._numeric, small)
        numbers = table.numbers(self._numeric, self._decimal_mark, small)
        values: Arrays = {column.name: _as_array(column) for column in numbers}
        self._time_unit = self._time_unit or self._proven_time_unit(values["t"])
        values["t_us"] = values["t"] * US_PER_UNIT[self._time_unit]
        if "device_t" in values:
            values["device_t_us"] = values["device_t"]
        for eye in EYE_PREFIXES:
            is_present = f"{eye}x" in values or f"{eye}pupil" in values
            if is_present and (is_valid := self._is_valid(eye, cells.columns)) is not None:
                values[f"{eye}is_valid"] = (
                    cells.with_columns(numbers).select(is_valid.fill_null(False)).to_series().to_numpy()
                )
        self._collector.add(
            values, np.add(cells[ROW].to_numpy(), table.header_line + 1, dtype=np.int64), labels
        )

    def _add_variables(self, cells: pl.DataFrame) -> None:
        labels = (pl.col(name) if name in cells.columns else pl.lit(None).alias(name) for name in _LABELS)
        for row in cells.group_by(labels).agg(steady(self._header.variables)).iter_rows(named=True):
            known = self._variables[tuple(row.pop(name) for name in _LABELS)[:4]]
            for name, value in row.items():
                known[name] = value if known.get(name, value) == value else None

    def _is_valid(self, eye: str, names: Sequence[str]) -> pl.Expr | None:
        given = [
            pl.col(name).str.to_lowercase().str.replace(r"[.,]0+$", "").is_in(codes)
            for name, codes in self._options.valid_codes.items()
            if name.startswith(eye) or name == "validity"
        ]
        if given:
            return pl.any_horizontal(given)
        flag = self._format.is_valid(eye, names)
        return self._format.is_place(eye) if flag is None and f"{eye}x" in names else flag

    def _stated_time_unit(self) -> str | None:
        heading = self._header.heading("t")
        possible = () if "t" in self._options.columns else self._format.time_units
        stated = time_unit_in(heading) or ("us" if squashed(heading) == "eyetrackertimestamp" else None)
        if possible and stated not in possible:
            stated = possible[0] if len(possible) == 1 else None
        unit = agreed_unit(stated, self._options.time_unit, f"{heading} in {self._path}", "--time-unit")
        if unit is None and not possible:
            raise self._time_unit_needed()
        return unit

    def _proven_time_unit(self, stamps: Any) -> str:
        """A vendor's units are a thousandfold apart, so at most one gives a rate that a tracker can have."""
        steps = np.diff(stamps)
        step = np.median(steps[steps > 0]) if (steps > 0).any() else 0
        for unit in self._format.time_units:
            if _TRACKER_STEPS_US[0] <= step * US_PER_UNIT[unit] <= _TRACKER_STEPS_US[1]:
                return unit
        raise self._time_unit_needed()

    def _time_unit_needed(self) -> InputError:
        return InputError(
            f"{self._path} does not say which unit {self._header.heading('t')} is in. "
            "Give --time-unit s, ms, us or ns."
        )

    def finish(self) -> ImportedFile:
        runs, facts = self._collector.runs, self._facts or {}
        if not runs:
            raise NotGaze(f"{self._path} has a header but no samples.")
        contents = ImportedFile(
            self._collector,
            self._format.name,
            rate_hz=float(rate) if re.fullmatch(r"\d+(\.\d+)?", rate := facts.get("rate_hz") or "") else None,
            pupil_unit=self._pupil_unit,
            gaze_unit=self._gaze_unit,
            screen=stated_geometry(**{field.name: facts.get(field.name) for field in fields(Geometry)}),
            notes=[f"{self._path} {facts['note']}"] if facts.get("note") else [],
            simulated=bool(self._simulated),
        )
        _gather(runs, self._group_by)
        owners = _owners(self._messages, runs)
        for message, run in zip(self._messages, owners, strict=True):
            if "stimulus" not in self._header.columns and run.trial and PICTURE.fullmatch(message["value"]):
                message["picture"] = message["value"]
        variables = [
            self._variables.get((run.participant, run.recording, run.trial, run.stimulus)) for run in runs
        ]
        _tidy_labels(runs, facts.get("participant"))
        if not self._names_trials:
            _name_showings(contents)
        elif all(run.trial is None for run in runs) and "segment" not in self._header.columns:
            for run in runs:
                run.trial = "0"
        self._check_clock(contents)
        for run, known in zip(runs, variables, strict=True):
            for name, value in (known or {}).items():
                _set_variable(contents, run, name.removeprefix(VARIABLE), value)
        if self._simulated and any(run.participant not in self._simulated for run in runs):
            contents.real_participants = {run.participant for run in runs} - self._simulated
        for message, run in zip(self._messages, owners, strict=True):
            t_us = round(message["t"] * US_PER_UNIT[self._time_unit or "us"])
            place = {"participant": run.participant, "trial": run.trial, "segment": run.segment}
            contents.events.append(place | {"t_us": t_us, "kind": "message", "value": message["value"]})
            if found := self._format.variable_in(message["value"]):
                _set_variable(contents, run, found["name"], found["value"])
            if "picture" in message:
                contents.trials.setdefault((run.participant, run.trial), {}).setdefault(
                    "doc_id", message["picture"]
                )
        return contents

    def _check_clock(self, contents: ImportedFile) -> None:
        if not self._format.is_hand_made:
            contents.split_where_clock_goes_back()
        elif steps_back := contents.steps_back():
            run = contents.collector.runs[steps_back[0]]
            raise InputError(
                f"{line_of(self._path, run.line)}: the clock runs backwards, to {run.first_us / 1000:.15g} ms. "
                "Sort the rows by time, or add a trial column if the clock restarts there."
            )


def steady(names: Sequence[str]) -> pl.Expr:
    """Of each of these columns, the one value that it has in a group, or else null."""
    values = pl.col(names).replace("UNDEFINEDnull", None)  # Data Viewer's word for "not set"
    return pl.when(values.n_unique() == 1).then(values.first()).name.keep()


def _set_variable(contents: ImportedFile, run: LabelledRun, name: str, value: str | None) -> None:
    if run.trial is not None and value is not None:
        contents.trials.setdefault((run.participant, run.trial), {})[variable_column(name)] = value


def _as_array(numbers: pl.Series) -> NDArray[np.float64]:
    """polars fills nulls five times as fast as it converts them."""
    return (numbers.fill_null(np.nan) if numbers.has_nulls() else numbers).to_numpy()


def _labels(rows: pl.DataFrame) -> SampleLabels:
    return SampleLabels.of(pl.DataFrame([rows[name] for name in _LABELS if name in rows.columns]))


def _brought_together(rows: pl.DataFrame, group_by: Sequence[str]) -> tuple[pl.DataFrame, SampleLabels]:
    """Each group's rows in one piece, should a spreadsheet have sorted the whole file by time."""
    labels, keys = _labels(rows), [name for name in group_by if name in rows.columns]
    # A few visits can be sorted as runs.
    if not keys or len(SampleLabels.of(labels.rows[keys]).starts) < 100:
        return rows, labels
    first_row = pl.col(ROW).min().over(keys)
    if "trial" in keys:  # rows outside trials stay behind the trial that they follow
        first_row = pl.when(pl.col("trial").is_not_null()).then(first_row).forward_fill()
    rows = rows.sort(first_row, maintain_order=True)
    return rows, _labels(rows)


def _gather(runs: list[LabelledRun], group_by: Sequence[str]) -> None:
    """Put each group's runs together, since a group may span several blocks."""
    groups: dict[tuple[Any, ...], list[LabelledRun]] = defaultdict(list)
    key: tuple[Any, ...] = ()
    for run in runs:
        if run.trial is not None or "trial" not in group_by:
            key = tuple(getattr(run, name) for name in group_by)
        groups[key].append(run)
    runs[:] = [run for group in groups.values() for run in group]


def _owners(messages: list[Row], runs: Sequence[LabelledRun]) -> list[LabelledRun]:
    """A message belongs with the sample above it, unless it opens what follows."""
    messages.sort(key=lambda message: message["line"])
    ordered = sorted(runs, key=lambda run: run.line)
    lines = [run.line for run in ordered]

    def fit(message: Row, run: LabelledRun) -> tuple[bool, ...]:
        agrees = (message.get(name) in (None, getattr(run, name)) for name in _LABELS)
        return (*agrees, run.stimulus is not None and message["value"].endswith(run.stimulus))

    owners = []
    for message in messages:
        after = bisect(lines, message["line"])
        owners.append(max(ordered[max(after - 1, 0) : after + 1], key=lambda run: fit(message, run)))
    return owners


def _tidy_labels(runs: Sequence[LabelledRun], participant: str | None) -> None:
    for name in TRIAL_KEY:
        labels = plain_labels(pl.Series([getattr(run, name) for run in runs], dtype=pl.String))
        for run, label in zip(runs, labels, strict=True):
            setattr(run, name, label)
    for run in runs:
        run.participant = run.participant or participant
        run.page, run.segment = (
            int(text) if str(text).isdecimal() else 0 for text in (run.page, run.segment)
        )


def _name_showings(contents: ImportedFile) -> None:
    """Each showing of a stimulus is a trial, as is a recording without any. Each recording is a segment."""
    runs = contents.collector.runs
    with_trials = {(run.participant, run.recording) for run in runs if run.trial or run.stimulus}
    names: dict[str | None, TrialNames] = defaultdict(TrialNames)
    segments: dict[str | None, dict[Any, int]] = defaultdict(dict)
    showing, name = None, None
    for run in runs:
        if showing != (showing := (run.participant, run.recording, run.trial, run.stimulus)):
            is_trial = run.trial or run.stimulus or (run.participant, run.recording) not in with_trials
            name = names[run.participant].next(run.trial) if is_trial else None
            if name is not None:
                contents.trials[run.participant, name] = {"recording": run.recording} if run.recording else {}
        known = segments[run.participant]
        run.trial, run.segment = name, known.setdefault(run.recording, len(known))
