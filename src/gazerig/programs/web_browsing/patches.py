"""Pieces a live page's picture together from what its window has shown. Picturing it whole would make it flicker."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
from PIL import Image

from gazerig.core.page import Box
from gazerig.core.views import PagePicture, Pane, View, places_on_screen
from gazerig.presenter.layout import around
from gazerig.presenter.sheets import grown

_CELL_PX = 24
_BLANK, _FIELD_MARGIN_PX = (225, 225, 225), 2
_Cell = tuple[int, int]


class PicturePatches:
    """Keeps count, on a coarse grid, of the parts of one page that have been pictured."""

    def __init__(self) -> None:
        self._pictured: set[_Cell] = set()

    def forget(self, boxes: Iterable[Box]) -> None:
        """Something new has appeared there."""
        for box in boxes if self._pictured else ():
            self._pictured.difference_update(_cells(box))

    def wanted(self, view: View) -> list[tuple[int, list[_Cell]]]:
        """The panes that show anything new, by their depth, with its cells."""
        found = []
        for depth, (box, scroll_px) in enumerate(view):
            cells = sorted(set(_cells(box.moved(*scroll_px))) - self._pictured) if scroll_px else []
            corners_px = _CELL_PX * np.array(cells, float).reshape(-1, 2)
            alone = (*(Pane(above, None) for above, _ in view[:depth]), view[depth])
            places_px = places_on_screen(alone, np.hstack([corners_px, corners_px + _CELL_PX]))
            if cells := [
                cell for cell, left_px in zip(cells, places_px[:, 0], strict=True) if not np.isnan(left_px)
            ]:
                found.append((depth, cells))
        return found

    def take(self, wanted: Sequence[tuple[int, list[_Cell]]]) -> None:
        self._pictured.update(cell for _, cells in wanted for cell in cells)


def cut_patches(
    png: bytes, shot: Box, view: View, wanted: Sequence[tuple[int, list[_Cell]]], typed: Iterable[Box]
) -> list[PagePicture]:
    """From a picture of the part `shot` of the screen. Where anything may have been `typed`, it is blank."""
    size_px = round(shot.right_px - shot.left_px), round(shot.bottom_px - shot.top_px)
    screen = Image.open(io.BytesIO(png)).convert("RGBA").resize(size_px, Image.Resampling.LANCZOS)

    def in_shot(box: Box) -> tuple[int, int, int, int]:
        left, top, right, bottom = map(round, box.moved(-shot.left_px, -shot.top_px))
        return left, top, right, bottom

    for box in filter(None, (grown(box, _FIELD_MARGIN_PX).within(shot) for box in typed)):
        screen.paste(_BLANK, in_shot(box))
    patches = []
    for depth, cells in wanted:
        pane, scroll_px = view[depth]
        assert scroll_px
        own = screen.copy()
        for above, above_px in view[:depth]:
            if above_px != scroll_px:
                own.paste((0, 0, 0, 0), in_shot(above))
        new = around([Box(x - 1, y - 1, x + 2, y + 2) for x, y in cells])
        if part := Box(*(_CELL_PX * edge for edge in new)).moved(-scroll_px[0], -scroll_px[1]).within(pane):
            own.crop(in_shot(part)).save(file := io.BytesIO(), "PNG", compress_level=1)
            patches.append(PagePicture(part.moved(*scroll_px), file.getvalue()))
    return patches


def _cells(box: Box) -> Iterator[_Cell]:
    left, top, right, bottom = (int(edge // _CELL_PX) for edge in box)
    return product(range(left, right + 1), range(top, bottom + 1))
