"""Opens whatever a command takes as DATA."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from gazerig.analysis.interest_periods import with_periods
from gazerig.core.errors import InputError
from gazerig.core.inputs import File, TableInMemory, TableLike, as_file
from gazerig.core.progress import notes
from gazerig.core.screen import Geometry
from gazerig.storage.copies import without_copies
from gazerig.storage.damage import DamagedData
from gazerig.storage.dataset import DataSet, Source, keep_participants_apart
from gazerig.storage.importers.bids import is_physio_file, open_bids, physio_files
from gazerig.storage.importers.exported import SAMPLES_NAME, is_csv_export, open_csv_export
from gazerig.storage.importers.files import is_gaze_file, open_file, visible_files
from gazerig.storage.importers.folders import open_files
from gazerig.storage.importers.options import ReadOptions
from gazerig.storage.importers.unscaled import takes_y_up, with_y_up
from gazerig.storage.manifest import MANIFEST_NAME
from gazerig.storage.schema import TRACKER_ACCURACY
from gazerig.storage.spool import Spool
from gazerig.storage.stored_folders import find_folders, open_folder
from gazerig.storage.text_files import text_encoding

Data = TableLike | DataSet | Sequence[TableLike | DataSet]


def open_data(
    data: Data,
    screen: Geometry | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    gaze_unit: str | None = None,
    y_up: bool = False,
    encoding: str | None = None,
    period_start: str | None = None,
    period_end: str | None = None,
) -> DataSet:
    """Open gaze of any kind that gazerig reads. A file is recognised by its content, and is read once, here.

    Parameters
    ----------
    data : path, DataFrame, DataSet or a list of those
        A recording or data set, a tracker's export, a table of gaze, or a folder of them.
        A list is read as one data set.
    screen : Screen, optional
        Replaces or completes the geometry that the data holds.
    columns : dict, optional
        A table's headings for `t`, `x`, `y`, `pupil`, `validity` (these four also with `left_` or `right_`
        before them), `trial` and `participant`; for a table of fixations, `start`, `end` or `duration` in
        place of `t`. The keys `t_ms`, `x_px` and `y_px` also state the unit.
        A validity heading is followed by its valid codes, as in "Validity:0/1".
    time_unit, gaze_unit : str, optional
        "s", "ms", "us" or "ns", and "px" or "fraction". Needed where the file does not say.
    y_up : bool
        In a plain table, y points up from the bottom of the screen.
    encoding : str, optional
        Of files that are not Unicode, such as "cp1250". By default it is recognised.
    period_start, period_end : str, optional
        The messages between which a trial's gaze counts, or "none" for the trial's own edge. In an EyeLink
        file they are by default the usual ones, such as SYNCTIME and DISPLAY OFF.

    Returns
    -------
    DataSet

    Examples
    --------
    >>> import polars as pl
    >>> gaze = pl.DataFrame({"Time": [0.0, 0.004], "X": [510, 512], "Y": [300, 301]})
    >>> data = gazerig.open_data(gaze, columns={"t_s": "Time", "x_px": "X", "y_px": "Y"})
    >>> data.table("samples")["t_us"].to_list()
    [0, 4000]
    """
    options, spool = ReadOptions.parse(columns, time_unit, gaze_unit), Spool()
    with text_encoding(encoding):
        if isinstance(data, DataSet):
            _refuse_options(options, "The DataSet is open already")
            sources = data.sources
        elif isinstance(data, Sequence) and not isinstance(data, str):
            sources = _open_several(data, options, spool)
        else:
            sources = _open(path := as_file(data, "data"), options, spool)
            if isinstance(path, Path) and path.is_dir():
                keep_participants_apart(sources := without_copies(sources), path)
    sources = with_periods(sources, period_start, period_end)
    opened = DataSet(sources).with_geometry(screen)
    opened = DataSet(list(map(_with_degrees_rescaled, opened.sources, sources)))
    if y_up:
        if not any(map(takes_y_up, opened.sources)):
            raise InputError(f"The form of {sources[0].path} settles which way y points. Leave --y-up out.")
        opened = DataSet([with_y_up(source) for source in opened.sources])
    told = data.notes if isinstance(data, DataSet) else []
    for note in opened.notes:
        if note not in told:
            notes.warning(note)
    return opened


def _with_degrees_rescaled(source: Source, stored: Source) -> Source:
    """Validations hold degrees, which were worked out with the geometry that `stored` has."""
    before, now = stored.manifest.screen, source.manifest.screen
    if before == now or before.missing_flags():
        return source
    before_px, now_px = (sum(each.complete("A validation").px_per_deg) for each in (before, now))
    if TRACKER_ACCURACY in stored.table("validations").columns:  # the tracker had its own geometry
        return source
    return source.with_columns(pl.col("^.*_deg$") * before_px / now_px, only="validations")


def _refuse_options(options: ReadOptions, reason: str) -> None:
    if options != ReadOptions():
        raise InputError(f"{reason}. Leave out --columns, --time-unit and --gaze-unit.")


def _open_several(listed: Sequence[TableLike | DataSet], options: ReadOptions, spool: Spool) -> list[Source]:
    if listed and all(isinstance(data, DataSet) for data in listed):
        _refuse_options(options, "The DataSets are open already")
    sources: list[Source] = []
    for index, data in enumerate(listed):
        if isinstance(data, DataSet):
            opened = [replace(source, notes=list(source.notes), renamed={}) for source in data.sources]
            for source in opened:  # DataFrames that were opened one by one are all called `data`
                source.argument = source.argument and f"data[{index}]{source.argument.removeprefix('data')}"
        else:
            opened = _open(as_file(data, f"data[{index}]"), options, spool)
        earlier = {source.path.resolve() for source in sources if not source.argument}
        is_again = any(data is other for other in listed[:index])
        if twice := [source.path for source in opened if is_again or source.path.resolve() in earlier]:
            raise InputError(f"The list of data holds {twice[0]} twice. Give it once.")
        sources += opened
    if not sources:
        raise InputError("The list of data is empty. Check the paths that it was made from.")
    sources = without_copies(sources)
    keep_participants_apart(sources)
    return sources


def _open(path: File, options: ReadOptions, spool: Spool) -> list[Source]:
    if isinstance(path, TableInMemory):
        return [open_file(path, options, spool)]
    if path.is_dir():
        return _open_folder(path, options, spool)
    if is_physio_file(path) and path.exists() and not options.columns:
        return open_bids(path, options, spool)
    if path.name == SAMPLES_NAME and path.exists() and is_csv_export(path.parent) and not options.columns:
        _refuse_options(options, f"{path} is gazerig's own data")
        return open_csv_export(path.parent, spool)
    return [open_file(path, options, spool)]


def _open_folder(path: Path, options: ReadOptions, spool: Spool) -> list[Source]:
    if folders := find_folders(path):
        _refuse_options(options, f"{path} is gazerig's own data")
        sources, faults = [], dict[Path, Sequence[str]]()
        for folder in folders:
            try:
                sources += open_csv_export(folder, spool) if is_csv_export(folder) else [open_folder(folder)]
            except DamagedData as error:  # one message names them all
                faults |= error.faults
        # As when the drive that holds a participant is not mounted.
        faults |= {
            link: [f"it is a link to {link.readlink()}, which is missing"]
            for link in path.glob("[!.]*")
            if link.is_symlink() and not link.exists() and not link.suffix
        }
        if faults:
            raise DamagedData(faults)
        sources[0].notes += _loose_gaze_notes(path, folders)
    elif physio_files(path) and not options.columns:
        sources = open_bids(path, options, spool)
    else:
        sources = open_files(path, replace(options, study=path), spool)
    return sources


def _loose_gaze_notes(root: Path, folders: list[Path]) -> list[str]:
    """Files beside recordings are mostly exports of them, which must not count twice."""
    stored = set(folders)
    files = (
        [] if root in stored else [path for path in visible_files(root) if stored.isdisjoint(path.parents)]
    )
    names = [
        path.relative_to(root).as_posix()
        for path in files
        if is_physio_file(path) or is_gaze_file(path) or _is_zipped_recording(path)
    ]
    return [f"Only the recordings in {root} were read, and not {', '.join(names)}."] if names else []


def _is_zipped_recording(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith(MANIFEST_NAME) for name in archive.namelist())
    except (zipfile.BadZipFile, OSError):
        return False
