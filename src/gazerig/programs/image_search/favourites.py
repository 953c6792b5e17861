"""Copies of the pictures that somebody chose to keep."""

from io import BytesIO
from itertools import count
from pathlib import Path

from gazerig.programs.image_search.collection import ImageCollection
from gazerig.storage.output import replacing, storage_errors

_DRAWN_SIZE_PX = (1600, 1200)


def save_favourite(collection: ImageCollection, row: int, folder: Path) -> Path:
    """Copy a picture's file, or save a drawn one. A name that holds something else gets a number.

    Raises
    ------
    StorageError
    """
    source = collection.file_of(row)
    name = Path(source.name if source else f"{Path(collection.ids[row]).stem}.png")
    numbered = (name.with_stem(f"{name.stem}-{number}") if number > 1 else name for number in count(1))
    with storage_errors(folder / name):
        content = source.read_bytes() if source else _drawn(collection, row)
        target = next(
            path for path in map(folder.joinpath, numbered) if not path.exists() or _holds(path, content)
        )
    if not target.exists():
        with replacing(target) as file:
            file.write(content)
    return target


def _drawn(collection: ImageCollection, row: int) -> bytes:
    file = BytesIO()
    collection.picture(row, _DRAWN_SIZE_PX).save(file, "PNG", compress_level=1)
    return file.getvalue()


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
