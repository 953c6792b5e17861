"""Opens a folder of gaze files. A recording counts once, in however many forms it was exported."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from gazerig.core.errors import InputError
from gazerig.storage.dataset import Source, without_participants
from gazerig.storage.delimited import has_column
from gazerig.storage.importers import data_viewer, plain, pupil
from gazerig.storage.importers.companions import with_own_fixations
from gazerig.storage.importers.eyelink import is_study_file
from gazerig.storage.importers.files import open_with_header, visible_files
from gazerig.storage.importers.options import NotGaze, ReadOptions
from gazerig.storage.importers.table_format import FixationFormat, GazeHeader
from gazerig.storage.importers.unscaled import UnscaledSource, with_tables
from gazerig.storage.schema import semi_join, table_from_rows
from gazerig.storage.spool import Spool

# The words by which the exports of one recording differ.
_ROLES = re.compile(r"all|data|events?|fix|fixations?|gaze|positions|raw|reports?|samples?")
_IN_PUPIL_EXPORT = re.compile(r"(^|/)((neon_player/)?exports/[^/]+|surfaces)(?=/)|_on_surface.*")
_SCREEN = re.compile("(?i)screen|monitor|display")
_SESSION = re.compile(r"^(?:.*/)?([^/]+)/\1$")  # Experiment Builder writes results/p01/p01.edf
_SAME_PLACE_PX = 100


@dataclass
class _GazeFile:
    source: Source
    header: GazeHeader | None
    name: str
    """Its path below the folder."""

    @property
    def is_pupil(self) -> bool:
        return self.header is not None and self.header.format in pupil.FORMATS

    @property
    def is_plain_fixations(self) -> bool:
        return self.header is not None and self.header.format is plain.FIXATIONS

    @property
    def rank(self) -> tuple[bool, ...]:
        """Of one recording's files, the lowest is read. Later come tables that gazerig may have written from the others."""
        if self.header is None:
            return (False,) * 5
        kind, is_plain = self.header.format, self.is_plain_fixations
        is_result = is_plain and not {"drift_px", "corrected_x_px"}.isdisjoint(self.header.cells)
        is_named = is_plain and bool(_named_people(self))
        return kind.in_scene, isinstance(kind, FixationFormat), is_plain, is_result, is_named

    @property
    def stem(self) -> str:
        name = _IN_PUPIL_EXPORT.sub("", self.name).lstrip("/") if self.is_pupil else self.name
        return Path(name.removesuffix(".gz")).with_suffix("").as_posix()

    @property
    def surface(self) -> str:
        return self.name.partition("_on_surface")[2]

    @property
    def recording(self) -> tuple[str, ...]:
        return _words(self.stem)

    def are_fixations_of(self, other: "_GazeFile") -> bool:
        """Whether, of one recording, these are the tracker's fixations and those its samples in the same frame."""
        if self.header is None or other.header is None or isinstance(other.header.format, FixationFormat):
            return False
        ours, theirs = ((kind.name, kind.in_scene) for kind in (self.header.format, other.header.format))
        return ours == theirs and self.surface == other.surface and not self.is_plain_fixations


def _words(name: str) -> tuple[str, ...]:
    return tuple(word for word in re.findall(r"[^\W_]+", name.casefold()) if not _ROLES.fullmatch(word))


def open_files(folder: Path, options: ReadOptions, spool: Spool) -> list[Source]:
    """Every gaze file in or below `folder`. One that names no participant is named after the file."""
    files, refusals = [], {}
    for path in visible_files(folder):
        try:
            files.append(
                _GazeFile(*open_with_header(path, options, spool), path.relative_to(folder).as_posix())
            )
        except NotGaze as refusal:
            if not is_study_file(path):
                refusals[path] = refusal
    if not files:
        reason = f" {next(iter(refusals.values()))}" if refusals else ""
        raise InputError(
            f"{folder} holds no recording or data set: there is no manifest.json and no gaze file in or "
            f"below it.{reason}"
        )
    used = {companion.path for file in files if file.header for companion in file.header.companions}
    kept, repeats = _each_recording_once(files)
    used |= _add_interest_areas(kept, refusals)
    sources, said = list(_named_by_file(kept, folder)), set[str]()
    for source in sources:  # what holds for many files is said once
        source.notes = [note for note in source.notes if note not in said]
        said.update(source.notes)
    if repeats:
        sources[0].notes.append(
            f"These files in {folder} repeat recordings that others hold, which count once: {', '.join(repeats)}."
        )
    if names := ", ".join(path.relative_to(folder).as_posix() for path in refusals if path not in used):
        sources[0].notes.append(
            f"These files in {folder} are not gaze in a form that gazerig knows, and were left out: {names}."
        )
    return sources


def _add_interest_areas(files: Sequence[_GazeFile], others: Iterable[Path]) -> set[Path]:
    """Give Data Viewer's reports the boxes of its interest area reports. Returns those that were used."""
    kinds = (data_viewer.FIXATIONS, data_viewer.SAMPLES)
    reports, used = [file for file in files if file.header and file.header.format in kinds], set()
    for path in (path for path in others if reports and has_column(path, "IA_LEFT")):
        with suppress(InputError):  # it is then listed as left out
            boxes = data_viewer.read_interest_areas(path)
            for file in reports:
                trials = file.source.table("trials")
                own = semi_join(boxes, trials)
                if len(semi_join(trials, own)) == len(trials):
                    empty = {name: table_from_rows(name, []) for name in ("words", "areas")}
                    file.source = with_tables(file.source, empty | data_viewer.FIXATIONS.boxes(own))
                    file.source.notes = [
                        note for note in file.source.notes if note != data_viewer.ONLY_FIXATED
                    ]
                    used.add(path)
    return used


def _each_recording_once(files: Sequence[_GazeFile]) -> tuple[list[_GazeFile], list[str]]:
    """The files to read, in order, and the names of those that were left out in whole or in part."""
    by_rank: dict[tuple[bool, ...], list[_GazeFile]] = defaultdict(list)
    for file in files:
        by_rank[file.rank].append(file)
    kept: list[_GazeFile] = []
    repeats: list[str] = []
    for rank in sorted(by_rank):
        better, people = list(kept), {person for file in kept for person in _people(file)}
        recordings = {file.recording: file for file in reversed(better)}
        for file in _latest_exports(by_rank[rank], recordings, repeats):
            named = _named_people(file) if better else set()
            rest = without_participants(file.source, {name for name in named if _words(name) in people})
            original = recordings.get(file.recording)
            if original and named and not file.is_pupil and original.source.manifest.participant:
                original = original if rest is None else None  # both say whose they are
            if original and file.are_fixations_of(original):
                original.source = with_own_fixations(original.source, file.source) or original.source
            if original or (file.is_plain_fixations and any(_is_made_from(file, other) for other in better)):
                rest = None
            if rest is not file.source:
                repeats.append(file.name)
            if rest is not None:
                file.source = rest
                kept.append(file)
    return sorted(kept, key=lambda file: file.source.path), repeats


def _named_people(file: _GazeFile) -> set[str]:
    return set(file.source.table("trials")["participant"].drop_nulls())


def _people(file: _GazeFile) -> set[tuple[str, ...]]:
    return {_words(name) for name in (*_named_people(file), file.stem, file.stem.rpartition("/")[2])} - {()}


def _latest_exports(
    files: Sequence[_GazeFile], taken: dict[tuple[str, ...], _GazeFile], repeats: list[str]
) -> Iterator[_GazeFile]:
    """Pupil Player keeps every export of a recording, and writes a file for each surface."""
    exports: dict[tuple[str, ...], list[_GazeFile]] = defaultdict(list)
    for file in files:
        if file.is_pupil and _IN_PUPIL_EXPORT.search(file.name):
            exports[file.recording].append(file)
        else:
            yield file
    for recording, alike in exports.items():
        latest = [file for file in alike if file.source.path.parent == alike[-1].source.path.parent]
        if recording in taken:
            latest = [file for file in latest if file.surface == taken[recording].surface] or latest
        latest = [file for file in latest if _SCREEN.search(file.surface)] or latest
        if len(latest) > 1 and recording not in taken:
            raise InputError(
                f"{latest[0].source.path.parent} has gaze on several surfaces: "
                f"{', '.join(file.source.path.name for file in latest)}. Give the file of the one that you want, or "
                'put "screen" in its name.'
            )
        repeats += [file.name for file in alike if file is not latest[0]]
        yield latest[0]


def _is_made_from(table: _GazeFile, other: _GazeFile) -> bool:
    """Whether most of a plain table's fixations start at a sample or fixation of `other`, and at its place."""
    ours = pl.concat(table.source.read_parts("fixations")).select("trial", "x_px", t_us="start_us")
    if not ours["trial"].is_in(other.source.table("trials")["trial"].implode()).any():
        return False
    gaze = {
        "samples": {
            "t_us": pl.col("t_us"),
            "at_px": pl.mean_horizontal(pl.col("left_x_px", "right_x_px").fill_nan(None)),
        },
        "fixations": {"t_us": pl.col("start_us"), "at_px": pl.col("x_px")},
    }
    is_near = (pl.col("x_px") - pl.col("at_px")).abs() < _SAME_PLACE_PX
    found = sum(
        len(
            ours.join(part.select("trial", **columns), on=["trial", "t_us"])
            .filter(is_near | isinstance(other.source, UnscaledSource))
            .unique(["trial", "t_us"])
        )
        for name, columns in gaze.items()
        for part in other.source.read_parts(name)
    )
    return found > 0.8 * len(ours)


def _named_by_file(files: Sequence[_GazeFile], folder: Path) -> Iterator[Source]:
    # Pupil's files all have one name, so it is the folder that tells recordings apart.
    stems = [
        re.sub("(^|/)(gaze(_positions)?|fixations)$", "", file.stem) or folder.resolve().name
        if file.is_pupil
        else _SESSION.sub(r"\1", file.stem)
        for file in files
    ]
    for file, stem in zip(files, stems, strict=True):
        name = stem if stems.count(stem) == 1 else file.name
        if not _named_people(file):
            file.source.manifest.participant = name
        yield file.source.with_columns(pl.col("participant").fill_null(name))
