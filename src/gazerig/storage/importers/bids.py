"""Eye tracking in BIDS: a `_physio.tsv.gz` for each eye, with its sidecars and events."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.storage.cells import ROW, SPARE, CellReader
from gazerig.storage.dataset import Source
from gazerig.storage.delimited import split_line
from gazerig.storage.importers.collector import SampleCollector, SampleLabels, is_place
from gazerig.storage.importers.contents import ImportedFile, Row, stated_geometry, variable_column
from gazerig.storage.importers.exported import with_csv_tables
from gazerig.storage.importers.files import visible_files
from gazerig.storage.importers.options import US_PER_UNIT, ReadOptions, agreed_unit
from gazerig.storage.importers.rows import TableBlocks
from gazerig.storage.importers.table_format import GazeHeader, TableFormat
from gazerig.storage.importers.tables import note_last_line
from gazerig.storage.spool import Spool
from gazerig.storage.text_files import read_text

DESCRIPTION_NAME = "dataset_description.json"
TABLES_FOLDER = "sourcedata/gazerig"
_FORMAT = TableFormat("BIDS", {}, [], missing="n/a")
_COLUMNS = {
    "t": "timestamp",
    "x": "x_coordinate",
    "y": "y_coordinate",
    "pupil": "pupil_size",
    "device_t": "device_timestamp",
    "left_pupil": "left_pupil_size",
    "right_pupil": "right_pupil_size",
}
_PREFIXES = {"left": "left_", "right": "right_", "cyclopean": ""}
_NOT_RAW = {"sourcedata", "derivatives"}


def is_physio_file(path: Path) -> bool:
    """These files have no header, so BIDS identifies them by name."""
    return path.name.endswith(("_physio.tsv.gz", "_physio.tsv"))


def physio_files(folder: Path) -> list[Path]:
    paths = filter(is_physio_file, visible_files(folder, "*_physio.tsv*"))
    return [path for path in paths if not _NOT_RAW & set(path.relative_to(folder).parts)]


def open_bids(path: Path, options: ReadOptions, spool: Spool) -> list[Source]:
    """One source for each participant of a folder, or that of a single eye's file."""
    recordings: dict[Path, list[_EyeFile]] = defaultdict(list)
    others = []
    for file in physio_files(path) if path.is_dir() else [path]:
        sidecar = _sidecar(file)
        if sidecar.get("PhysioType") == "eyetrack" or "x_coordinate" in sidecar.get("Columns", ()):
            recordings[file.with_name(re.sub(r"(_recording-[^_]+)?_physio\..*", "", file.name))].append(
                _EyeFile(file, sidecar, options)
            )
        else:
            others.append(file.name)
    if not recordings:
        raise InputError(
            f'{path} holds no eye tracking: no _physio.json with "PhysioType": "eyetrack" goes with it.'
        )
    stems: dict[str, list[Path]] = defaultdict(list)
    for stem in sorted(
        recordings, key=lambda stem: re.sub(r"\d+", lambda digits: digits[0].zfill(9), str(stem))
    ):
        stems[stem.name.split("_")[0]].append(stem)
    sources = [
        _participant(label, {stem: recordings[stem] for stem in own}, spool) for label, own in stems.items()
    ]
    if others:
        sources[0].notes.append(
            f"These files in {path} are not eye tracking, and were left out: {', '.join(others)}."
        )
    tables = path / TABLES_FOLDER
    return with_csv_tables(sources, tables) if tables.is_dir() else sources


class _EyeFile:
    def __init__(self, path: Path, sidecar: Row, options: ReadOptions) -> None:
        self.path, self.sidecar = path, sidecar
        headings = sidecar.get("Columns", [])
        columns = {name: headings.index(heading) for name, heading in _COLUMNS.items() if heading in headings}
        self.prefix = _PREFIXES.get(str(sidecar.get("RecordedEye")).lower())
        if not {"t", "x", "y"} <= columns.keys() or self.prefix is None:
            raise InputError(
                f"The sidecar of {path} needs RecordedEye, and Columns with timestamp, x_coordinate and y_coordinate."
            )
        if (system := sidecar.get("SampleCoordinateSystem", "gaze-on-screen")) != "gaze-on-screen":
            raise InputError(f"{path} holds {system} coordinates, and gazerig needs gaze-on-screen.")
        self.rows = TableBlocks(GazeHeader(path, _FORMAT, headings, columns, "\t"), _COLUMNS)
        self._names = list(columns)
        where, stated = f"The sidecar of {path}", self.unit("timestamp")
        time_unit = agreed_unit(
            stated if stated in US_PER_UNIT else None, options.time_unit, where, "--time-unit"
        )
        self.us_per_unit = US_PER_UNIT[time_unit] if time_unit else None
        stated = self.unit("x_coordinate")
        in_pixels = "px" if stated in ("px", "pixel", "pixels") else None
        self.gaze_unit = agreed_unit(in_pixels, options.gaze_unit, where, "--gaze-unit")
        if stated in ("m", "cm", "mm", "deg", "degrees", "rad"):
            raise InputError(
                f"{path} has gaze in {stated}, and gazerig needs pixels or fractions of the screen."
            )

    def unit(self, heading: str) -> str | None:
        described = self.sidecar.get(heading)
        unit = described.get("Units") if isinstance(described, dict) else None
        return re.sub("[µμ]", "u", unit.lower()) if isinstance(unit, str) else None

    def blocks(self) -> Iterator[pl.DataFrame]:
        for table in self.rows:
            numbers = table.numbers(self._names, ".")
            self.us_per_unit = self.us_per_unit or self._proven_unit(numbers["t"])
            yield numbers

    def _proven_unit(self, stamps: pl.Series) -> float:
        """The unit in which the stamps agree with the stated rate."""
        step: Any = stamps.head(1000).diff().mean()
        for us_per_unit in US_PER_UNIT.values():
            if 0.5 < (step or 0) * us_per_unit * self.sidecar.get("SamplingFrequency", 0) / 1e6 < 2:
                return us_per_unit
        raise InputError(
            f"{self.path} does not say which unit its timestamps are in. Give --time-unit s, ms, us or ns."
        )


def _participant(label: str, recordings: dict[Path, list[_EyeFile]], spool: Spool) -> Source:
    stem, (first, *_) = next(iter(recordings.items()))
    contents = ImportedFile(
        SampleCollector(first.path, spool),
        first.sidecar.get("ManufacturersModelName") or first.sidecar.get("Manufacturer") or "BIDS",
        rate_hz=first.sidecar.get("SamplingFrequency"),
        pupil_unit=(first.sidecar.get("pupil_size") or {}).get("Units"),
        gaze_unit=first.gaze_unit,
        complete=first.sidecar.get("Complete") is not False,
        simulated=any(eyes[0].sidecar.get("Simulated") is True for eyes in recordings.values()),
    )
    participant = _participant_id(label, stem)
    screens = set()
    for index, (stem, eyes) in enumerate(recordings.items()):
        # gazerig's own trial IDs hold across a participant's files. Others' may start again in each.
        is_ours = "ClockSegment" in eyes[0].sidecar
        prefix = "" if is_ours or len(recordings) == 1 else f"{stem.name.partition('_')[2]}/"
        place = {"participant": participant, "segment": eyes[0].sidecar.get("ClockSegment", index)}
        screens.add(_read_recording(contents, stem, eyes, place, prefix))
    if len(screens) == 1:
        contents.screen = screens.pop()
    else:
        contents.notes.append(
            f"The screen differs between the recordings of {label}, so none was taken from them."
        )
    contents.split_where_clock_goes_back()
    return contents.source()


def _read_recording(
    contents: ImportedFile, stem: Path, eyes: Sequence[_EyeFile], place: Row, prefix: str
) -> Geometry:
    events_path = stem.with_name(f"{stem.name}_events.tsv")
    screen, is_upside_down = _screen(events_path)
    shown = _shown(events_path, prefix)
    onsets_s, ends_s = (np.array([-np.inf, *(row[name] for row in shown)]) for name in ("onset_s", "end_s"))
    collector, first_run = contents.collector, len(contents.collector.runs)
    zero_us, line = None, 1

    def row_shown_at(t_us: Any) -> Any:
        """An index into `shown`, or -1."""
        since_us = np.rint(t_us) - zero_us
        rows = np.searchsorted(np.rint(onsets_s * 1e6), since_us, side="right") - 1
        return np.where(since_us < np.rint(ends_s * 1e6)[rows], rows, 0) - 1

    for blocks in _in_step(eyes):
        values = {"t_us": blocks[0]["t"].to_numpy() * eyes[0].us_per_unit}
        if "device_t" in blocks[0].columns:
            values["device_t_us"] = blocks[0]["device_t"].to_numpy() * eyes[0].us_per_unit
        for eye, block in zip(eyes, blocks, strict=True):
            for column in block.drop("t", "device_t", strict=False):
                prefix_of_eye = eye.prefix if column.name in ("x", "y", "pupil") else ""
                values[f"{prefix_of_eye}{column.name}"] = column.to_numpy()
            if is_upside_down:
                x, y = values[f"{eye.prefix}x"], values[f"{eye.prefix}y"]
                height = screen.height_px if eye.gaze_unit == "px" else 1
                values[f"{eye.prefix}y"] = np.where(is_place(x, y), height - y, np.nan)
        if zero_us is None:
            zero_us = np.rint(values["t_us"][0] - 1e6 * eyes[0].sidecar.get("StartTime", 0))
        lines = np.arange(line, line := line + len(blocks[0]))
        collector.add(
            values, lines, SampleLabels.of(pl.DataFrame({"recording": row_shown_at(values["t_us"])}))
        )
    if zero_us is None:
        raise InputError(f"{eyes[0].path} has no samples. Remove it from the data set.")
    note_last_line(contents, eyes[0].rows)

    met = {run.recording for run in collector.runs[first_run:]} - {-1}
    is_ours = "ClockSegment" in eyes[0].sidecar
    outside = None if met or is_ours else f"{prefix}0"
    if len(met) < len(shown) and not is_ours:
        contents.notes.append(
            f"{len(shown) - len(met)} of the {len(shown)} events in {events_path} lie outside the samples, and are "
            "no trials. Onsets count in seconds from the recording's start."
            + (" The whole recording is one trial." if outside else "")
        )
    for run in collector.runs[first_run:]:
        run.participant, run.segment, run.trial = place["participant"], place["segment"], outside
        if run.recording >= 0:
            row = shown[run.recording]
            run.trial, run.page, run.stimulus = row["trial"], row["page"], row["doc_id"]
            contents.trials.setdefault((run.participant, run.trial), row["variables"])
    for t_us, kind, value in _device_events(eyes[0], zero_us):
        trial = shown[index]["trial"] if (index := int(row_shown_at(t_us))) >= 0 else outside
        contents.events.append(place | {"trial": trial, "t_us": t_us, "kind": kind, "value": value})
    return screen


def _in_step(eyes: Sequence[_EyeFile]) -> Iterator[list[pl.DataFrame]]:
    """Equally long blocks from each eye's file."""
    streams, held = [eye.blocks() for eye in eyes], [pl.DataFrame() for _ in eyes]
    while True:
        held = [
            block if len(block) else next(stream, block) for block, stream in zip(held, streams, strict=True)
        ]
        if not any(map(len, held)):
            return
        count = min(map(len, held))
        if not count or not all(block["t"][:count].equals(held[0]["t"][:count]) for block in held):
            names = " and ".join(eye.path.name for eye in eyes)
            raise InputError(f"{names} differ in their timestamps. Open one of these files by itself.")
        yield [block[:count] for block in held]
        held = [block[count:] for block in held]


def _shown(path: Path, prefix: str) -> list[Row]:
    """The task's events that last, by onset. Each is a trial, unless a `trial` column joins several."""
    shown = []
    for number, row in enumerate(_tsv(path)):
        try:
            onset_s, duration_s = float(row.pop("onset") or "nan"), float(row.pop("duration") or 0)
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{path}, line {number + 2} needs an onset and a duration in seconds."
            ) from error
        trial, page = row.pop("trial", str(number)), row.pop("page", None) or ""
        if duration_s > 0 and np.isfinite(onset_s) and trial is not None:
            shown.append(
                {
                    "onset_s": onset_s,
                    "end_s": onset_s + duration_s,
                    "trial": prefix + trial,
                    "page": int(page) if page.isdecimal() else 0,
                    "doc_id": row.pop("doc_id", None) or row.pop("stim_file", None),
                    "variables": {variable_column(name): value for name, value in row.items()},
                }
            )
    return sorted(shown, key=lambda row: row["onset_s"])


def _device_events(eye: _EyeFile, zero_us: float) -> Iterator[tuple[int, str, str]]:
    path = eye.path.with_name(eye.path.name.replace("_physio.", "_physioevents."))
    if not path.exists():
        return
    sidecar = _sidecar(path)
    source = sidecar.get("OnsetSource", sidecar.get("ForeignIndexColumn"))
    for number, row in enumerate(_tsv(path, sidecar.get("Columns", [])), 1):
        if row.get("message") is not None:
            try:
                onset = float(row["onset"])
                t_us = round(
                    onset * (eye.us_per_unit or 1) if source == "timestamp" else zero_us + onset * 1e6
                )
            except (KeyError, TypeError, ValueError) as error:
                raise InputError(f"{path}, line {number} needs an onset.") from error
            yield t_us, "message", row["message"]


def _screen(events_path: Path) -> tuple[Geometry, bool]:
    """The geometry, and whether y counts from the bottom."""
    shown = _sidecar(events_path).get("StimulusPresentation", {})
    values = dict(zip(("width_px", "height_px"), _numbers(shown.get("ScreenResolution")), strict=False))
    for names, key in ((("width_mm", "height_mm"), "ScreenSize"), (("distance_mm",), "ScreenDistance")):
        if len(metres := _numbers(shown.get(key))) == len(names):
            values |= {name: round(1000 * value, 6) for name, value in zip(names, metres, strict=True)}
    screen, origin = stated_geometry(**values), shown.get("ScreenOrigin", ["top", "left"])
    if origin != ["top", "left"] and not (origin == ["bottom", "left"] and screen.height_px):
        raise InputError(
            f"The sidecar of {events_path} has the ScreenOrigin {origin}. gazerig reads gaze from the top left, "
            "or from the bottom left with a ScreenResolution."
        )
    return screen, origin[0] == "bottom"


def _numbers(value: Any) -> list[float]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, int | float)]


def _participant_id(label: str, stem: Path) -> str | None:
    """The ID that an export had to turn into a label, or else the label."""
    for row in _tsv(_folders(stem)[0] / "participants.tsv"):
        if row.get("participant_id") == label and "gazerig_id" in row:
            return row["gazerig_id"]
    return label.removeprefix("sub-")


def _folders(path: Path) -> list[Path]:
    """From the data set's root down to the file's own folder."""
    parents = list(path.absolute().parents)[:4]
    depth = next((index for index, folder in enumerate(parents) if (folder / DESCRIPTION_NAME).exists()), 0)
    return parents[depth::-1]


def _sidecar(path: Path) -> Row:
    """By the inheritance principle: every JSON file above whose name's parts are among the file's."""
    *entities, suffix = path.name.partition(".")[0].split("_")
    merged: Row = {}
    for folder in _folders(path):
        for candidate in sorted(folder.glob(f"*{suffix}.json"), key=lambda candidate: len(candidate.name)):
            *own, own_suffix = candidate.stem.split("_")
            if own_suffix == suffix and set(own) <= set(entities):
                try:
                    merged |= json.loads(read_text(candidate))
                except (ValueError, TypeError, RecursionError) as error:
                    raise InputError(f"{candidate} is not a JSON object ({error}). Correct it.") from error
    return merged


def _tsv(path: Path, headings: Sequence[str] | None = None) -> list[Row]:
    if not path.exists():
        return []
    text, is_headed = read_text(path).strip("\n"), headings is None
    if headings is None:
        header, _, text = text.partition("\n")
        headings = split_line(header, "\t")
    if not headings:
        return []
    columns = {name: index for index, name in enumerate(headings)}
    reader = CellReader(path, "\t", len(headings), columns, missing=dict.fromkeys(columns, "n/a"))
    cells = reader.read(f"{text}\n".encode(), is_headed).drop(ROW, SPARE)
    return cells.filter(pl.any_horizontal(pl.all().is_not_null())).to_dicts()
