"""Areas of interest in pictures, as people write them: in TOML, in a cell, or in a file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ValidationInfo

from gazerig.core.errors import InputError
from gazerig.core.inputs import DataFrame, File, as_file
from gazerig.core.page import Box
from gazerig.presenter.settings import beside_the_file

PICTURE_HEADINGS = ("image", "picture", "image_file", "picture_file", "img", "pic", "images", "pictures")
_SIZES = ("width_px", "height_px")
_SPELLINGS = {
    "area": ("area", "aoi", "name", "area_name", "aoi_name", "label", "ia_label", "region"),
    "image": (*PICTURE_HEADINGS, "file", "filename", "stimulus"),
    "left_px": ("left_px", "left", "ia_left", "x1", "xmin", "x_min", "x_px", "x"),
    "top_px": ("top_px", "top", "ia_top", "y1", "ymin", "y_min", "y_px", "y"),
    "right_px": ("right_px", "right", "ia_right", "x2", "xmax", "x_max"),
    "bottom_px": ("bottom_px", "bottom", "ia_bottom", "y2", "ymax", "y_max"),
    "width_px": ("width_px", "width", "w"),
    "height_px": ("height_px", "height", "h"),
}
_NUMBER = r"(-?\d+(?:\.\d+)?)"
_EDGES = re.compile(r"[\[(]?\s*" + r"(?:\s*[,;|]\s*|\s+)".join([_NUMBER] * 4) + r"\s*[\])]?")
_NAMED_EDGES = re.compile(rf"\s*([^:=;|\n]+?)\s*[:=]\s*{_EDGES.pattern}\s*(?:[;|,]|$|(?<=\n))")


class PictureArea(NamedTuple):
    """A rectangle in a picture's own pixels. `image` names the picture, in a list that is for several."""

    name: str
    left_px: float
    top_px: float
    right_px: float
    bottom_px: float
    image: str | None = None

    def is_of(self, picture: Path) -> bool:
        """It may be named with or without its folders and its ending, in any letter case."""
        if self.image is None:
            return True
        named = PureWindowsPath(self.image).parts
        return any(
            PureWindowsPath(*path.parts[-len(named) :]) == PureWindowsPath(*named)
            for path in (picture, picture.with_suffix(""))
        )


def edges_in(cell: str) -> tuple[float, ...] | None:
    """From "10 20 110 220" or "10, 20, 110, 220"."""
    return tuple(map(float, found.groups())) if (found := _EDGES.fullmatch(cell.strip())) else None


def areas_in(cell: str) -> list[tuple[Any, ...]] | None:
    """From "face: 10 20 110 220; hand: 300 400 380 470"."""
    if _NAMED_EDGES.sub("", cell).strip():
        return None
    return [(name, *map(float, edges)) for name, *edges in _NAMED_EDGES.findall(cell)]


def read_areas(path: File) -> list[PictureArea]:
    """A table with a row for each area, or Data Viewer's .ias file."""
    from gazerig.storage.delimited import read_table

    if isinstance(path, Path) and path.suffix.lower() == ".ias":
        return list(_data_viewer_areas(path))
    needed = ("area", "left_px", "top_px")
    table = read_table(
        path, needed, [name for name in _SPELLINGS if name not in needed], spellings=_SPELLINGS
    )
    far = next((pair for pair in (Box._fields[2:], _SIZES) if all(name in table for name in pair)), None)
    if far is None:
        raise InputError(f"{path} needs the columns right and bottom, or width and height.")
    images = table.labels("image") if "image" in table else [None] * len(table.cells)
    numbers = table.numbers([*needed[1:], *far]).rows()
    areas = []
    for row, (name, image, edges) in enumerate(zip(table.labels("area"), images, numbers, strict=True)):
        if None in (name, *edges) or (image is None and "image" in table):
            raise InputError(
                f"{table.where(row)} has an empty cell. Fill in every row, with no merged cells."
            )
        left, top, right, bottom = edges
        if far == _SIZES:
            right, bottom = left + right, top + bottom
        areas.append(PictureArea(name, left, top, right, bottom, image))
    if not areas:
        raise InputError(f"{path} lists no areas.")
    return areas


def _data_viewer_areas(path: Path) -> Iterator[PictureArea]:
    from gazerig.storage.importers.eyelink.area_files import AreaFiles

    if not (areas := AreaFiles(path, None).areas(path.name)):
        raise InputError(f"{path} does not exist, or lists no areas.")
    for area in areas:
        if area.outline:
            raise InputError(f"In {path}, the area {area.label or area.id} is no rectangle. Make it one.")
        yield PictureArea(area.label or area.id, area.left_px, area.top_px, area.right_px, area.bottom_px)


def areas_of(picture: Path, areas: Sequence[PictureArea]) -> tuple[PictureArea, ...]:
    """Those that are this picture's. Raises `InputError` if one is empty, or two have one name."""
    own = tuple(area._replace(image=None) for area in areas if area.is_of(picture))
    names = [picture.name]
    for name, left, top, right, bottom, _ in own:
        if name in names:
            raise InputError(f"Two areas of {picture.name} have the name {name!r}. Rename one.")
        if right <= left or bottom <= top:
            raise InputError(
                f"The area {name!r} of {picture.name} is {left:g}, {top:g}, {right:g}, {bottom:g}, which is empty. "
                "Give its left, top, right and bottom edges, and not its width and height."
            )
        names.append(name)
    return own


def _as_rows(given: Any, info: ValidationInfo) -> Any:
    if isinstance(given, str | Path | DataFrame):
        file = as_file(given, "areas")
        return read_areas(beside_the_file(file, info) if isinstance(file, Path) else file)
    if not isinstance(given, Mapping):
        return given
    for name, edges in given.items():
        if not (isinstance(edges, list | tuple) and len(edges) == 4):
            raise ValueError(f"the area {name!r} needs four numbers, as [left, top, right, bottom]")
    return [(name, *edges) for name, edges in given.items()]


PictureAreas = Annotated[tuple[PictureArea, ...], BeforeValidator(_as_rows)]
