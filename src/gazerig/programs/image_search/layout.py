"""Where the parts of the image search lie. Lengths are in units of the text's size."""

from gazerig.core.page import Box
from gazerig.presenter.sheets import grown
from gazerig.presenter.widgets import Widgets

COLUMNS, ROWS = 5, 4
GRID_COUNT, BAR_COUNT = COLUMNS * ROWS, 15
_PANEL_WIDTH, _BAR_HEIGHT, _BAR_LABEL_WIDTH = 14, 3.4, 5.4
_POPUP_CELLS, _PREVIEW_SHAPE = (2.2, 2.6), 1.35


class GridLayout:
    """`cells` tile the grid and `slots` a bar, without gaps. All of a kind have one size."""

    def __init__(self, widgets: Widgets, size_px: tuple[int, int]) -> None:
        px, (width_px, height_px) = widgets.px, size_px
        self.screen = Box(0, 0, width_px, height_px)
        inside = Box(px(0.8), px(0.6), width_px - px(0.8), height_px - px(0.6))
        self.header = widgets.row(inside, 0, 1.9)
        favourites = inside._replace(top_px=inside.bottom_px - px(_BAR_HEIGHT))
        history = favourites.moved_down(-px(_BAR_HEIGHT + 0.3))
        self.bars = {"history": history, "favourites": favourites}
        self.slots = {
            name: _tiled(bar._replace(left_px=bar.left_px + px(_BAR_LABEL_WIDTH)), BAR_COUNT, 1)
            for name, bar in self.bars.items()
        }
        body = inside._replace(top_px=px(4), bottom_px=history.top_px - px(0.5))
        self.panel = body._replace(left_px=body.right_px - px(_PANEL_WIDTH))
        self.grid = body._replace(right_px=self.panel.left_px - px(0.6))
        self.status = self.grid._replace(top_px=self.header.bottom_px, bottom_px=body.top_px)
        self.cells = _tiled(self.grid, COLUMNS, ROWS)
        half_px = round(_PREVIEW_SHAPE * (self.grid.bottom_px - self.grid.top_px - px(2)) / 2)
        middle_px = round(self.grid.centre_px[0])
        self.preview = inset(self.grid, px(1))._replace(
            left_px=max(self.grid.left_px, middle_px - half_px),
            right_px=min(self.grid.right_px, middle_px + half_px),
        )

    def popup_over(self, cell: Box) -> Box:
        """It covers its cell, or the gaze that opened it would at once have left it."""
        room = self.grid
        width_px = round(_POPUP_CELLS[0] * (cell.right_px - cell.left_px))
        height_px = round(_POPUP_CELLS[1] * (cell.bottom_px - cell.top_px))
        left_px = min(max(round(cell.centre_px[0] - width_px / 2), room.left_px), room.right_px - width_px)
        top_px = min(max(round(cell.centre_px[1] - height_px / 2), room.top_px), room.bottom_px - height_px)
        return Box(left_px, top_px, left_px + width_px, top_px + height_px)


def inset(box: Box, by_px: float) -> Box:
    return grown(box, -by_px)


def visible_part(box: Box, cover: Box) -> Box | None:
    """The largest rectangle of `box` that lies clear of `cover`."""
    parts = (
        box._replace(right_px=min(box.right_px, cover.left_px)),
        box._replace(left_px=max(box.left_px, cover.right_px)),
        box._replace(bottom_px=min(box.bottom_px, cover.top_px)),
        box._replace(top_px=max(box.top_px, cover.bottom_px)),
    )
    return max(filter(_square_px, parts), key=_square_px, default=None)


def _square_px(box: Box) -> float:
    return max(0, box.right_px - box.left_px) * max(0, box.bottom_px - box.top_px)


def _tiled(box: Box, columns: int, rows: int) -> list[Box]:
    wide, high = (box.right_px - box.left_px) // columns, (box.bottom_px - box.top_px) // rows
    corners = [(box.left_px + x * wide, box.top_px + y * high) for y in range(rows) for x in range(columns)]
    return [Box(left, top, left + wide, top + high) for left, top in corners]
