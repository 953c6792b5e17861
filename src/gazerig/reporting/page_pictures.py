"""The picture of a page that scrolls, as tiles of a fixed grid, so that no more than one is ever in memory."""

import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image

from gazerig.core.page import Box
from gazerig.storage.dataset import Source
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY
from gazerig.storage.views import stored_picture

_TILE_WIDTH_PX, _TILE_HEIGHT_PX = 2048, 1024
_OVERLAP_PX = 4  # tiles that only touched would show a seam when scaled
_LONGEST_SIDE_PX = 32_768
_COVER_STEP_PX = 8


class Cover(NamedTuple):
    """Where in its `box` a tile has a picture, on a coarse grid."""

    box: Box
    is_opaque: NDArray[np.bool_]


class DrawnTile(NamedTuple):
    """`missing` names the files that could not be read. Their places are transparent."""

    image: Image.Image
    cover: Cover
    missing: set[str]


@dataclass(frozen=True)
class Tile:
    """`parts` are the stored pictures that reach into `box`, from the bottom one. A file's name stands for its content."""

    box: Box
    parts: tuple[tuple[str, Box], ...]
    folder: Path = field(compare=False)

    def drawn(self) -> DrawnTile:
        image, missing = Image.new("RGBA", _size_px(self.box)), set()
        for name, box in self.parts:
            if (picture := self._opened(name)) is None:
                missing.add(name)
            elif shown := box.within(self.box):
                scale = np.divide(picture.size, _size_px(box))
                left, top, right, bottom = shown.moved(-box.left_px, -box.top_px) * np.tile(scale, 2)
                within = left, top, min(right, picture.width), min(bottom, picture.height)
                corner = int(shown.left_px - self.box.left_px), int(shown.top_px - self.box.top_px)
                image.alpha_composite(picture.resize(_size_px(shown), box=within), corner)
        is_opaque = np.asarray(image.getchannel("A"))[::_COVER_STEP_PX, ::_COVER_STEP_PX] > 127
        return DrawnTile(image, Cover(self.box, is_opaque), missing)

    def _opened(self, name: str) -> Image.Image | None:
        try:
            png = stored_picture(self.folder, name) or b""
            return Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGBA")
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
            return None


def tiles_by_page(source: Source) -> dict[tuple, list[Tile]]:
    sides_px = (pl.col("right_px") - pl.col("left_px"), pl.col("bottom_px") - pl.col("top_px"))
    table = source.table("pictures").with_columns(pl.col(BOX_COLUMNS).round(), pl.col("file").fill_null(""))
    table = table.filter(side_px.is_between(1, _LONGEST_SIDE_PX) for side_px in sides_px)
    pages = table.select(*PAGE_KEY, "file", *BOX_COLUMNS).rows_by_key(PAGE_KEY)
    return {
        key: _tiles([(name, Box(*box)) for name, *box in rows], source.picture_root)
        for key, rows in pages.items()
    }


def are_pictured(boxes_px: NDArray[np.float64], covers: Iterable[Cover]) -> NDArray[np.bool_]:
    """For boxes of shape (boxes, 4), whether there is a picture at their middle."""
    middles_px, found = (boxes_px[:, :2] + boxes_px[:, 2:]) / 2, np.zeros(len(boxes_px), bool)
    for box, is_opaque in covers:
        rows = np.flatnonzero(((middles_px >= box[:2]) & (middles_px < box[2:])).all(axis=1))
        across, down = ((middles_px[rows] - box[:2]) // _COVER_STEP_PX).astype(int).T
        found[rows] |= is_opaque[down, across]
    return found


def _tiles(parts: list[tuple[str, Box]], folder: Path) -> list[Tile]:
    cells = defaultdict(list)
    for name, box in parts:
        downs = _starts_px(box.top_px, box.bottom_px, _TILE_HEIGHT_PX)
        for corner in product(downs, _starts_px(box.left_px, box.right_px, _TILE_WIDTH_PX)):
            cells[corner].append((name, box))
    tiles = []
    for (top, left), own in sorted(cells.items()):
        edges = np.array([box for _, box in own])
        filled = Box(*edges[:, :2].min(axis=0).tolist(), *edges[:, 2:].max(axis=0).tolist())
        cell = Box(left, top, left + _TILE_WIDTH_PX + _OVERLAP_PX, top + _TILE_HEIGHT_PX + _OVERLAP_PX)
        if (tile_box := filled.within(cell)) and min(_size_px(tile_box)) > _OVERLAP_PX:
            tiles.append(Tile(tile_box, tuple(own), folder))
    return tiles


def _starts_px(low_px: float, high_px: float, step_px: int) -> range:
    """Of the cells along one axis that reach into this span."""
    return range(int((low_px - _OVERLAP_PX) // step_px) * step_px, int(high_px), step_px)


def _size_px(box: Box) -> tuple[int, int]:
    return int(box.right_px - box.left_px), int(box.bottom_px - box.top_px)
