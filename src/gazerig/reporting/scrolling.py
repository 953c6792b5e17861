"""What is drawn of one showing of a page that scrolls, beyond what any page has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.scrolling import ON_SCREEN
from gazerig.core.page import Box
from gazerig.core.screen import Geometry
from gazerig.core.views import Views
from gazerig.reporting.gaze import TRACE
from gazerig.reporting.page_pictures import Tile, tiles_by_page
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import PAGE_KEY
from gazerig.storage.views import views_by_page


@dataclass(frozen=True, eq=False)
class Scrolling:
    """`trace` is the raw gaze on the screen. `unplaced` are the fixations that have a place only there."""

    views: Views
    geometry: Geometry
    tiles: list[Tile]
    trace: NDArray[np.void]
    unplaced: pl.DataFrame

    @cached_property
    def screen(self) -> Box:
        _, _, right_px, bottom_px = self.views.boxes_px.max(axis=0).tolist()
        return Box(0, 0, self.geometry.width_px or right_px, self.geometry.height_px or bottom_px)

    @cached_property
    def panes_px(self) -> NDArray[np.float64]:
        """Shape (panes, 4): the boxes of all views' panes, cut to the screen."""
        return np.nan_to_num(self.views.boxes_px).clip(0, self.screen[2:] * 2)

    @property
    def shown_px(self) -> NDArray[np.float64]:
        """Shape (panes, 4): the parts of the page that the panes held."""
        boxes_px = self.panes_px + np.tile(self.views.scroll_px, 2)
        return boxes_px[np.isfinite(boxes_px).all(axis=1)]

    @cached_property
    def page_trace(self) -> NDArray[np.void]:
        """Gaze that cannot be placed is lost."""
        trace = self.trace.copy()
        t_us = np.rint(1000 * trace["t_ms"]).astype(np.int64)
        across_px, down_px = self.views.scroll_at(t_us, trace["x_px"], trace["y_px"])
        trace["x_px"] += across_px
        trace["y_px"] += down_px
        return trace


def unplaced_fixations(fixations: pl.DataFrame) -> pl.DataFrame:
    """Those at which the screen showed something other than the page, with their `x_px` and `y_px` on the screen."""
    if "on_page" in fixations.columns:
        fixations = fixations.filter(~pl.col("on_page")).with_columns(x_px=ON_SCREEN[0], y_px=ON_SCREEN[1])
    else:
        fixations = fixations.clear()
    known = fixations.filter((pl.col("x_px") + pl.col("y_px")).is_finite())
    return known.select(*PAGE_KEY, "start_ms", "end_ms", "x_px", "y_px").sort("start_ms")


def scrolling_by_page(
    data: DataSet, traces: dict[tuple, NDArray[np.void]], unplaced: pl.DataFrame
) -> dict[tuple, Scrolling]:
    found, off_page = {}, unplaced.partition_by(PAGE_KEY, as_dict=True)
    for source in data.sources:
        if pages := views_by_page(source.table("views")):
            tiles = tiles_by_page(source)
            for key, views in pages.items():
                gaze = traces.get(key, np.empty(0, TRACE)), off_page.get(key, unplaced.clear())
                found[key] = Scrolling(views, source.manifest.screen, tiles.get(key, []), *gaze)
    return found
