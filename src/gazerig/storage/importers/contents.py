"""From what an importer found to a `Source`."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import polars as pl

from gazerig.core.screen import Geometry
from gazerig.core.tracker import Eyes, TrackerInfo
from gazerig.storage.dataset import Source
from gazerig.storage.importers.collector import SampleCollector
from gazerig.storage.importers.last_line import cut_note
from gazerig.storage.importers.unscaled import UnscaledSource
from gazerig.storage.manifest import Manifest
from gazerig.storage.schema import ADDED_TO_TRIALS, SCHEMAS, table_from_rows

Row = dict[str, Any]
TrialKey = tuple[str | None, str]
_OPEN_TRIAL_COLUMNS = ("block", "item", "condition", "label", "title", "topic")


@dataclass
class ImportedFile:
    """All that one file holds. The collector's runs carry their final labels.

    Attributes
    ----------
    trials : dict
        Columns to add to a trial's row. A trial that has no samples must be here, with its span.
    fixations, saccades, blinks : list of dict
        The tracker's own, of one eye, as rows of `tracker_fixations` and so on. The fixations are used in the
        trials that have no samples, and in all with `--detector tracker`.
    tables : dict
        Further tables of the stored format, such as `words`.
    made_when_read : dict
        The same, as functions that give them.
    needs_periods : bool
        Whether to look among the messages for the time in which each stimulus was on display.
    gaze_unit : str or None
        "px", "fraction", or None if nothing says which.
    real_participants : set
        The exceptions, in a file that is otherwise `simulated`.
    """

    collector: SampleCollector
    tracker: str
    rate_hz: float | None = None
    eyes: Eyes | None = None
    pupil_unit: str | None = None
    gaze_unit: str | None = "px"
    screen: Geometry = field(default_factory=Geometry)
    trials: dict[TrialKey, Row] = field(default_factory=dict)
    events: list[Row] = field(default_factory=list)
    fixations: list[Row] = field(default_factory=list)
    saccades: list[Row] = field(default_factory=list)
    blinks: list[Row] = field(default_factory=list)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    made_when_read: dict[str, Callable[[], pl.DataFrame]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    needs_periods: bool = False
    notes: list[str] = field(default_factory=list)
    complete: bool = True
    simulated: bool = False
    real_participants: set[str | None] = field(default_factory=set)

    def note_cut(self, line: int) -> None:
        self.complete = False
        self.notes.append(cut_note(self.collector.path, line))

    def steps_back(self) -> list[int]:
        """Where a trial's clock goes back, as indices of runs."""
        last_us: dict[tuple[Any, ...], int] = {}
        found = []
        for index, run in enumerate(self.collector.runs):
            key = (run.participant, run.trial, run.segment)
            if run.trial is not None and run.first_us < last_us.get(key, run.first_us):
                found.append(index)
            last_us[key] = run.last_us
        return found

    def split_where_clock_goes_back(self) -> None:
        """A tracker's own file cannot be put right by its user, so the trial goes on in a new segment."""
        runs, steps_back = self.collector.runs, self.steps_back()
        if not steps_back:
            return
        more = f" and in {len(steps_back) - 1} more places" if len(steps_back) > 1 else ""
        self.notes.append(
            f"The clock of {self.collector.path} runs backwards in line {runs[steps_back[0]].line}{more}. "
            "Every sample was kept, and no fixation spans the step."
        )
        last_segment, breaks = max(run.segment for run in runs), set(steps_back)
        moved: dict[tuple[Any, ...], int] = {}
        for index, run in enumerate(runs):
            key = (run.participant, run.trial, run.segment)
            if index in breaks:
                moved[key] = last_segment = last_segment + 1
            run.segment = moved.get(key, run.segment)

    def source(self) -> Source:
        collector = self.collector
        for run in collector.runs:
            run.page = None if run.trial is None else run.page or 0
        tables = {"trials": self._trial_table(), "events": table_from_rows("events", self.events)}
        if self.real_participants:
            is_real = pl.col("participant").is_in(list(self.real_participants), nulls_equal=True)
            tables["trials"] = tables["trials"].with_columns(simulated=~is_real)
        own_events = {
            "tracker_fixations" if collector.runs else "fixations": self.fixations,
            "tracker_saccades": self.saccades,
            "tracker_blinks": self.blinks,
        }
        tables |= {name: table_from_rows(name, rows) for name, rows in own_events.items() if rows}
        tables |= self.tables

        makers = {name: cache(make) for name, make in self.made_when_read.items()}

        def read_parts(name: str) -> Iterator[pl.DataFrame]:
            if name in makers:
                return filter(len, [makers[name]()])
            return (
                collector.samples() if name == "samples" else iter([tables[name]] if name in tables else [])
            )

        rate_hz, eyes = self.rate_hz or collector.rate_hz, self.eyes or collector.eyes
        participants = {run.participant for run in collector.runs}
        manifest = Manifest(
            simulated=self.simulated,
            complete=self.complete,
            screen=self.screen,
            settings=self.settings,
            tracker=TrackerInfo(self.tracker, rate_hz, eyes, self.pupil_unit, self.simulated),
            participant=participants.pop() if len(participants) == 1 else None,
        )
        source = Source.of(collector.path, manifest, read_parts, self.notes)
        source.needs_periods = self.needs_periods
        return source if self.gaze_unit == "px" else UnscaledSource(**vars(source), gaze_unit=self.gaze_unit)

    def _trial_table(self) -> pl.DataFrame:
        spans: dict[TrialKey, Row] = {}
        for run in self.collector.runs:
            if run.trial is not None:
                first = {"doc_id": run.stimulus, "segment": run.segment, "pages": 1}
                row = spans.setdefault(
                    (run.participant, run.trial), first | {"start_us": run.first_us, "end_us": run.last_us}
                )
                row["start_us"], row["end_us"] = (
                    min(row["start_us"], run.first_us),
                    max(row["end_us"], run.last_us + 1),
                )
                row["pages"] = max(row["pages"], run.page + 1)
        rows = [
            {
                "participant": key[0],
                "trial": key[1],
                "segment": 0,
                "pages": 1,
                "practice": False,
                "complete": True,
            }
            | self.trials.get(key, {})
            | {name: value for name, value in spans.get(key, {}).items() if value is not None}
            for key in self.trials | spans
        ]
        others = dict.fromkeys(name for row in rows for name in row if name not in SCHEMAS["trials"])
        return table_from_rows("trials", rows).hstack(
            [pl.Series(name, [row.get(name) for row in rows], pl.String) for name in others]
        )


class TrialNames:
    """Keeps the file's own trial IDs. A repeated one becomes "7_2", and an absent one a count from 0."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._uses: Counter[str] = Counter()

    def next(self, wanted: str | None) -> str:
        name = wanted = str(len(self._taken)) if wanted is None else wanted
        while name in self._taken:
            self._uses[wanted] += 1
            name = f"{wanted}_{self._uses[wanted] + 1}"
        self._taken.add(name)
        return name


def variable_column(name: str) -> str:
    """The column of `trials` for an experiment's variable, which must not replace one of ours."""
    if name.lower() in _OPEN_TRIAL_COLUMNS:
        return name.lower()
    return f"var_{name}" if name.lower() in SCHEMAS["trials"] or name in ADDED_TO_TRIALS else name


def stated_geometry(**values: Any) -> Geometry:
    """The values that a screen can have. Trackers write zero, or nothing, for what they were not told."""
    geometry = Geometry()
    for name, value in values.items():
        with suppress(TypeError, ValueError, OverflowError):
            number = float(str(value).replace(",", "."))
            known: dict[str, Any] = {name: round(number) if name.endswith("_px") else number}
            geometry = replace(geometry, **known)
    return geometry
