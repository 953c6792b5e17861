"""Stores any data that gazerig can open as an ordinary data set."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from gazerig.analysis.data import Data
from gazerig.analysis.detection import TRACKER, trackers_fixations
from gazerig.analysis.joining.join import join
from gazerig.core.errors import InputError
from gazerig.core.inputs import TableLike
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.screen import Geometry
from gazerig.storage.copies import without_copies
from gazerig.storage.dataset import DataSet, Source, keep_participants_apart
from gazerig.storage.importers.exported import is_csv_export
from gazerig.storage.output import new_folder, require_unused, write_part
from gazerig.storage.parts import checksums, part_names
from gazerig.storage.salvage import salvage_folder
from gazerig.storage.schema import table_from_rows
from gazerig.storage.stored_folders import find_folders, open_folder
from gazerig.storage.views import copy_pictures


def import_data(
    gaze: Data | None = None,
    *,
    out: str | Path,
    fixations: TableLike | None = None,
    words: TableLike | None = None,
    areas: TableLike | None = None,
    labels: TableLike | None = None,
    scroll: TableLike | None = None,
    columns: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    gaze_unit: str | None = None,
    participant: str | None = None,
    y_up: bool = False,
    screen: Geometry | None = None,
    encoding: str | None = None,
    period_start: str | None = None,
    period_end: str | None = None,
    detector: str | None = None,
    salvage: bool = False,
    progress: Progress = quietly,
) -> DataSet:
    """Store outside gaze, with its word boxes, areas and labels, as a data set.

    It also turns the journal of a crashed run into tables that other programs can read.

    Parameters
    ----------
    gaze : path, DataFrame, DataSet or a list of those, optional
        Samples: a recording or data set, a tracker's export, a table of gaze, or a folder of them.
    out : path
        A new folder. Several files get a subfolder each.
    fixations, words, areas, labels : path or DataFrame, optional
        Tables with the columns that docs/how-to/importing.md lists. Given fixations replace detection.
    scroll : path or DataFrame, optional
        A log of how far the page had scrolled: `t_ms` on the gaze's clock, and `scroll_y_px`. Words and areas are
        then in the page's pixels. Gaze that has its height on the page too needs only `columns={"page_y": ...}`.
    columns : dict, optional
        Our column names to the tables' headings, such as `{"doc_id": "passage"}`.
    time_unit, gaze_unit : str, optional
        "s", "ms", "us" or "ns", and "px" or "fraction": of the columns whose headings state no unit.
    participant : str, optional
        The ID of gaze that has none, or in place of its one ID.
    y_up : bool
        In these tables, and in a plain table of samples, y points up from the bottom of the screen.
    screen : Screen, optional
        Replaces or completes the geometry that the data holds.
    encoding : str, optional
        Of files that are not Unicode, such as "cp1250". By default it is recognised.
    period_start, period_end : str, optional
        The messages between which a trial's gaze counts, or "none" for the trial's own edge. In an EyeLink
        file they are by default the usual ones, such as SYNCTIME and DISPLAY OFF.
    detector : {"tracker"}, optional
        Store the tracker's own fixations as the data set's, so that every later command uses them.
    salvage : bool
        Store what can be read of a damaged recording or data set. The trials in doubt are not `complete`.
    progress : callable, optional
        Called with the files done and the files in all.

    Returns
    -------
    DataSet
        What was stored.
    """
    folder = Path(out)
    require_unused(folder, folder=True)
    if detector not in (None, TRACKER) or (detector and fixations is not None):
        raise InputError(
            "Importing detects nothing. Its --detector can only be tracker, without --fixations."
        )
    sources = join(
        _salvaged(gaze) if salvage else gaze,
        fixations=fixations,
        words=words,
        areas=areas,
        labels=labels,
        scroll=scroll,
        columns=columns,
        time_unit=time_unit,
        gaze_unit=gaze_unit,
        participant=participant,
        y_up=y_up,
        screen=screen,
        encoding=encoding,
        period_start=period_start,
        period_end=period_end,
    ).sources
    if detector:
        sources = list(map(_with_trackers_fixations, sources))
    names = [source.name for source in sources]
    if len(sources) == 1:
        names = [""]
    elif len(set(names)) < len(names):  # files from different subfolders can share a name
        names = [f"{number:03d}-{name}" for number, name in enumerate(names)]
    with new_folder(folder) as partial:
        for done, (source, name) in enumerate(zip(sources, names, strict=True)):
            progress(done, len(sources))
            _store(source, partial / name)
    return DataSet([open_folder(folder / name) for name in names])


def _with_trackers_fixations(source: Source) -> Source:
    def read_parts(name: str) -> Iterator[pl.DataFrame]:
        return iter([chosen]) if name == "fixations" else source.read_parts(name)

    chosen = trackers_fixations(replace(source, renamed={}))
    return replace(source, read_parts=read_parts)


def _salvaged(gaze: Data | None) -> DataSet:
    root = Path(gaze) if isinstance(gaze, str | Path) else None
    folders = find_folders(root) if root and root.is_dir() else []
    if not folders or any(map(is_csv_export, folders)):
        raise InputError(
            "--salvage reads the folder of a recording or data set, with no CSV export in it. Name one."
        )
    sources = without_copies(list(map(salvage_folder, folders)))
    keep_participants_apart(sources, root)
    for note in (data := DataSet(sources)).notes:
        notes.warning(note)
    return data


def _store(source: Source, folder: Path) -> None:
    for name in source.table_names:
        count = 0
        for count, part in enumerate(source.parts(name), 1):
            write_part(folder, name, f"part-{count:05d}", part)
        if not count and name in ("trials", "words", "areas", "events"):
            write_part(folder, name, "part-00001", table_from_rows(name, []))
    copy_pictures(source.table("pictures"), source.picture_root, folder)
    segments = [
        segment.model_copy(update={"ended": segment.ended or "crash"}) for segment in source.manifest.segments
    ]
    settings = source.manifest.settings | {"imported_from": source.name, "import_notes": source.notes}
    parts = checksums(folder, part_names(folder))
    source.manifest.model_copy(update={"segments": segments, "settings": settings, "parts": parts}).write(
        folder
    )
