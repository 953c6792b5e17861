"""Stores any data that gazerig can open as an ordinary data set."""

from pathlib import Path
from typing import Any

from gazerig.analysis.data import Data
from gazerig.analysis.joining import join
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, notes, quietly
from gazerig.storage.copies import without_copies
from gazerig.storage.dataset import DataSet, Source, find_folders, keep_participants_apart, open_folder
from gazerig.storage.importers.exported import is_csv_export
from gazerig.storage.output import new_folder, require_unused, write_part
from gazerig.storage.parts import checksums, part_names
from gazerig.storage.salvage import salvage_folder
from gazerig.storage.schema import table_from_rows


def import_data(
    gaze: Data | None = None,
    *,
    out: str | Path,
    salvage: bool = False,
    progress: Progress = quietly,
    **joined: Any,
) -> DataSet:
    """Write what `gazerig.join(gaze, **joined)` gives to the new folder `out`; several files get a folder each.

    It also turns the journal of a crashed run into tables that other programs can read. With `salvage`, `gaze` is
    a damaged recording or data set: what can be read of it is stored, and the trials in doubt are not `complete`.
    """
    folder = Path(out)
    require_unused(folder, folder=True)
    sources = join(_salvaged(gaze) if salvage else gaze, **joined).sources
    names = [source.name for source in sources]
    # Numbered only if need be: files from different subfolders can share a name.
    names = (
        names
        if len(set(names)) == len(names)
        else [f"{number:03d}-{name}" for number, name in enumerate(names)]
    )
    names = names if len(sources) > 1 else [""]
    with new_folder(folder) as partial:
        for done, (source, name) in enumerate(zip(sources, names, strict=True)):
            progress(done, len(sources))
            _store(source, partial / name)
    return DataSet([open_folder(folder / name) for name in names])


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
    segments = [
        segment.model_copy(update={"ended": segment.ended or "crash"}) for segment in source.manifest.segments
    ]
    settings = source.manifest.settings | {"imported_from": source.name, "import_notes": source.notes}
    parts = checksums(folder, part_names(folder))
    source.manifest.model_copy(update={"segments": segments, "settings": settings, "parts": parts}).write(
        folder
    )
