"""Opens whatever a command takes as DATA."""

from collections.abc import Mapping
from pathlib import Path

from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.storage.dataset import DataSet, find_folders, keep_participants_apart, open_folder
from gazerig.storage.plain_gaze import open_plain_gaze
from gazerig.workflows.progress import notes

Data = str | Path | DataSet


def open_data(
    data: Data,
    screen: Geometry | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    gaze_unit: str | None = None,
) -> DataSet:
    """Open a recording or data set, a folder of them, or a plain table of gaze.

    Parameters
    ----------
    screen : Screen, optional
        Replaces what the data says of its geometry, or supplies it.

    Raises
    ------
    InputError
        If there is nothing there that gazerig can read.
    """
    if isinstance(data, DataSet):
        return data.with_geometry(screen)
    path = Path(data)
    if path.is_dir():
        sources = [open_folder(folder) for folder in find_folders(path)]
        if not sources:
            raise InputError(
                f"{path} holds no recording or data set: there is no manifest.json in or below it."
            )
        keep_participants_apart(sources, path)
    else:
        sources = [open_plain_gaze(path)]
    opened = DataSet(sources).with_geometry(screen)
    for note in opened.notes:
        notes.warning(note)
    return opened
