"""BIDS 1.11 eye tracking. A run is a stretch of one participant's samples over which time only rises."""

import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from isal.igzip import IGzipFile
from numpy.typing import NDArray

from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.storage.dataset import DataSet, Place, Source
from gazerig.storage.exporters.csv_tables import Advance, joint_manifest, table_names, write_tables
from gazerig.storage.importers.bids import DESCRIPTION_NAME, TABLES_FOLDER
from gazerig.storage.importers.exported import SOURCES_NAME
from gazerig.storage.manifest import Manifest
from gazerig.storage.origin import real_participants
from gazerig.storage.views import views_by_page

_TASK = "gaze"
_TRIAL_COLUMNS = {
    "trial": "The trial's ID, unique for a participant",
    "page": "The page of the stimulus, from 0",
    "doc_id": "The stimulus",
    "block": "The block of the experiment",
    "item": "The item",
    "condition": "The condition",
    "label": "The stimulus's label, such as its relevance",
}
_PARTICIPANT_COLUMNS = {
    "gazerig_id": {"Description": "The ID before export"},
    "simulated": {"Description": "Whether the gaze came from anything but a person's eyes"},
}
_PAGE_COLUMNS = {
    "page_x_coordinate": {
        "Description": "Gaze from the left edge of a page that may scroll",
        "Units": "pixel",
    },
    "page_y_coordinate": {
        "Description": "Gaze from the top edge of a page that may scroll",
        "Units": "pixel",
    },
}
_README = """Eye tracking, exported by gazerig. {origin}

Timestamps are microseconds, and gaze is in pixels from the top left corner of the stimulus area.
A run is a stretch of unbroken clock. Each row of an events file is a page of a trial on display.
{tables} holds the other tables, such as trials, words and responses, as CSV.
"""


class _Piece(NamedTuple):
    run: int
    place: Place
    samples: Samples


def write_bids(
    data: DataSet, folder: Path, advance: Advance, *, name: str, rates_hz: Sequence[float]
) -> None:
    """`rates_hz` has one for each source, and each source must have a whole geometry."""
    labels, runs, simulated = _Labels(), Counter[str](), dict[str, str]()
    for source, rate_hz in zip(data.sources, rates_hz, strict=True):
        writer = _RunWriter(source, rate_hz, advance)
        for (_, participant), pieces in groupby(
            _pieces(source), lambda piece: (piece.run, piece.place.participant)
        ):
            subject = labels.of(participant)
            runs[subject] += 1
            simulated[subject] = str(writer.is_simulated(participant)).lower()
            stem = folder / subject / "beh" / f"{subject}_task-{_TASK}_run-{runs[subject]}"
            stem.parent.mkdir(parents=True, exist_ok=True)
            writer.write(stem, pieces)

    generator = {"Name": "gazerig", "Version": version("gazerig")}
    description = {"Name": name, "BIDSVersion": "1.11.0", "DatasetType": "raw", "GeneratedBy": [generator]}
    _write_json(folder / DESCRIPTION_NAME, description)
    origin = "The gaze is simulated, wholly or in part." if data.simulated else "The gaze is real."
    (folder / "README").write_text(_README.format(origin=origin, tables=TABLES_FOLDER), encoding="utf-8")
    participants = {
        "participant_id": list(labels.given.values()),
        "gazerig_id": list(labels.given),
        "simulated": list(simulated.values()),
    }
    (folder / "participants.tsv").write_bytes(
        _tsv(pl.DataFrame(participants, dict.fromkeys(participants, pl.String)), header=True)
    )
    _write_json(folder / "participants.json", _PARTICIPANT_COLUMNS)
    names = [name for name in table_names(data) if name != "samples"]
    parts = write_tables(data, folder / TABLES_FOLDER, names, advance)
    joint_manifest(data).model_copy(update={"parts": parts}).write(folder / TABLES_FOLDER, SOURCES_NAME)


class _Labels:
    """Letters and digits only, and distinct even on a disk that ignores letter case."""

    def __init__(self) -> None:
        self.given: dict[str | None, str] = {}
        self._taken: set[str] = set()

    def of(self, participant: str | None) -> str:
        if participant not in self.given:
            plain = unicodedata.normalize("NFKD", participant or "").removeprefix("sub-")
            label = wanted = re.sub("[^A-Za-z0-9]", "", plain)[:60] or "01"
            copy = 1
            while label.lower() in self._taken:
                label = f"{wanted}x{(copy := copy + 1)}"
            self._taken.add(label.lower())
            self.given[participant] = f"sub-{label}"
        return self.given[participant]


def _pieces(source: Source) -> Iterator[_Piece]:
    """Within a run, a time names one place, so that trials can be told by their onsets."""
    run, last_us, last = 0, 0, None
    for place, stretch in source.stretches():
        edges = [0, *(np.flatnonzero(np.diff(stretch.t_us) < 0) + 1).tolist(), len(stretch)]
        for start, stop in pairwise(edges):
            samples = stretch[start:stop]
            same_clock = last and last.participant == place.participant and last.segment == place.segment
            if not same_clock or samples.t_us[0] < last_us + (place != last):
                run += 1
            yield _Piece(run, place, samples)
            last, last_us = place, int(samples.t_us[-1])


class _RunWriter:
    def __init__(self, source: Source, rate_hz: float, advance: Advance) -> None:
        self._manifest, self._rate_hz, self._advance = source.manifest, rate_hz, advance
        self._screen = source.manifest.screen.complete(f"BIDS for {source.path}")
        self._eyes = _recorded_eyes(source.manifest)
        self._trials = {(row["participant"], row["trial"]): row for row in source.table("trials").to_dicts()}
        self._real = set(real_participants(source.table("trials")))
        self._events = source.table("events").partition_by("participant", "segment", as_dict=True)
        self._views = views_by_page(source.table("views"))

    def is_simulated(self, participant: str | None) -> bool:
        return self._manifest.simulated and participant not in self._real

    def write(self, stem: Path, pieces: Iterable[_Piece]) -> None:
        eye_stems = {eye: f"{stem}_recording-eye{number}_physio" for number, eye in enumerate(self._eyes, 1)}
        spans: list[tuple[Place, int, int]] = []
        with ExitStack() as stack:
            files = {eye: stack.enter_context(_packed(f"{name}.tsv.gz")) for eye, name in eye_stems.items()}
            for _, place, samples in pieces:
                for file, table in zip(files.values(), self._tables(place, samples), strict=True):
                    file.write(_tsv(table))
                first_us = spans.pop()[1] if spans and spans[-1][0] == place else int(samples.t_us[0])
                spans.append((place, first_us, int(samples.t_us[-1]) + 1))
                self._advance(len(samples))
        for eye, name in eye_stems.items():
            _write_json(Path(f"{name}.json"), self._sidecar(eye, spans[0][0]))
        self._write_trials(stem, spans)
        self._write_events(eye_stems[self._eyes[0]], spans)

    def _tables(self, place: Place, samples: Samples) -> list[pl.DataFrame]:
        """One for each eye, with `_PAGE_COLUMNS` if any page scrolls."""
        tables = [_eye_table(samples, eye) for eye in self._eyes]
        if not self._views:
            return tables
        on_page = views.on_page(samples) if (views := self._views.get(place[:3])) else samples
        gaze = pl.when(place.trial is not None).then(pl.col("x_coordinate", "y_coordinate"))
        return [
            table.hstack(_eye_table(on_page, eye).select(gaze.name.prefix("page_")))
            for table, eye in zip(tables, self._eyes, strict=True)
        ]

    def _sidecar(self, eye: str, place: Place) -> dict[str, Any]:
        tracker = self._manifest.tracker
        unit = (tracker and tracker.pupil_unit) or "arbitrary"
        measure = "area" if "area" in unit else "diameter or area" if unit == "arbitrary" else "diameter"
        on_page = _PAGE_COLUMNS if self._views else {}
        columns = [*_eye_table(Samples.empty(), eye).columns, *on_page]
        return {
            "TaskName": _TASK,
            "PhysioType": "eyetrack",
            "RecordedEye": eye,
            "SampleCoordinateSystem": "gaze-on-screen",
            "SamplingFrequency": self._rate_hz,
            "StartTime": 0,
            **({"ManufacturersModelName": tracker.name} if tracker else {}),
            "Simulated": self.is_simulated(place.participant),
            "Complete": self._manifest.complete,
            "ClockSegment": place.segment,
            "Columns": columns,
            "timestamp": {"Description": "Time on the clock of the run", "Units": "us"},
            "device_timestamp": {"Description": "Time on the tracker's own clock", "Units": "us"},
            "x_coordinate": {"Description": "Gaze from the left edge", "Units": "pixel"},
            "y_coordinate": {"Description": "Gaze from the top edge", "Units": "pixel"},
            **on_page,
            **{
                name: {"Description": f"Pupil {measure}", "Units": unit}
                for name in columns
                if "pupil" in name
            },
        }

    def _write_trials(self, stem: Path, spans: Sequence[tuple[Place, int, int]]) -> None:
        zero_us = spans[0][1]
        rows = [
            self._trials.get((place.participant, place.trial), {})
            | {"onset": f"{(start_us - zero_us) / 1e6:.6f}", "duration": f"{(end_us - start_us) / 1e6:.6f}"}
            | {"trial": place.trial, "page": str(place.page or 0)}
            for place, start_us, end_us in spans
            if place.trial is not None
        ]
        described = [name for name in _TRIAL_COLUMNS if any(row.get(name) is not None for row in rows)]
        columns = {name: [row.get(name) for row in rows] for name in ("onset", "duration", *described)}
        Path(f"{stem}_events.tsv").write_bytes(
            _tsv(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), header=True)
        )
        sidecar = {"TaskName": _TASK, "StimulusPresentation": _presentation(self._screen)}
        _write_json(
            Path(f"{stem}_events.json"),
            sidecar | {name: {"Description": _TRIAL_COLUMNS[name]} for name in described},
        )

    def _write_events(self, eye_stem: str, spans: Sequence[tuple[Place, int, int]]) -> None:
        """The events of this run's trials, and those between its trials."""
        place = spans[0][0]
        if (events := self._events.get((place.participant, place.segment))) is None:
            return
        trials = [place.trial for place, *_ in spans if place.trial is not None]
        is_within = pl.col("t_us").is_between(spans[0][1], spans[-1][2])
        events = events.filter(
            pl.when(pl.col("trial").is_null()).then(is_within).otherwise(pl.col("trial").is_in(trials))
        )
        if events.is_empty():
            return
        table = events.sort("t_us", maintain_order=True).select(
            onset="t_us", duration=0, trial_type="kind", message="value"
        )
        with _packed(f"{eye_stem}events.tsv.gz") as file:
            file.write(_tsv(table))
        sidecar = {
            "TaskName": _TASK,
            "Description": "Messages and input",
            "Columns": table.columns,
            "OnsetSource": "timestamp",
        }
        _write_json(Path(f"{eye_stem}events.json"), sidecar)


def _recorded_eyes(manifest: Manifest) -> list[str]:
    trackers = [manifest.tracker, *(segment.tracker for segment in manifest.segments)]
    eyes = {tracker.eyes for tracker in trackers if tracker}
    return [*eyes] if len(eyes) == 1 and eyes != {"both"} else ["left", "right"]


def _eye_table(samples: Samples, eye: str) -> pl.DataFrame:
    side = "right" if eye == "right" else "left"
    table = _with_nulls(
        timestamp=samples.t_us,
        x_coordinate=getattr(samples, f"{side}_x_px"),
        y_coordinate=getattr(samples, f"{side}_y_px"),
        pupil_size=getattr(samples, f"{side}_pupil"),
        device_timestamp=samples.device_t_us,
    )
    if eye != "cyclopean":
        return table
    # One gaze point may still come with two pupils.
    pupils = _with_nulls(left_pupil_size=samples.left_pupil, right_pupil_size=samples.right_pupil)
    return table.hstack(pupils).with_columns(pupil_size=pl.mean_horizontal(pupils.columns))


def _with_nulls(**columns: NDArray[Any]) -> pl.DataFrame:
    """Column by column, since a `DataFrame` that is asked for nulls starts a pool of threads each time."""
    return pl.DataFrame([pl.Series(name, values, nan_to_null=True) for name, values in columns.items()])


def _presentation(screen: Screen) -> dict[str, Any]:
    return {
        "ScreenDistance": screen.distance_mm / 1000,
        "ScreenSize": [screen.width_mm / 1000, screen.height_mm / 1000],
        "ScreenResolution": [screen.width_px, screen.height_px],
        "ScreenOrigin": ["top", "left"],
    }


def _tsv(table: pl.DataFrame, *, header: bool = False) -> bytes:
    """A cell can hold no tab or line break, and cannot be empty."""
    if pl.String in table.dtypes:
        table = table.with_columns(pl.col(pl.String).str.replace_all(r"[\t\r\n]", " ").replace("", None))
    written = io.BytesIO()
    table.write_csv(written, separator="\t", null_value="n/a", include_header=header, quote_style="never")
    return written.getvalue()


@contextmanager
def _packed(path: str) -> Iterator[IGzipFile]:
    """Without the name and time that gzip would store, which the validator warns of."""
    with Path(path).open("wb") as file, IGzipFile("", "wb", 1, file, mtime=0) as packed:
        yield packed


def _write_json(path: Path, values: dict[str, Any]) -> None:
    path.write_text(json.dumps(values, indent=2) + "\n", encoding="utf-8")
