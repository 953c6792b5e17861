"""Takes stored gaze from the screen to pages that scroll, and tells what of them was in view."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from gazerig.core.scene import STIMULUS_KINDS
from gazerig.core.views import Views
from gazerig.gaze.in_view import time_in_view_ms
from gazerig.gaze.line_moves import Floats, Ints
from gazerig.gaze.scanpaths import MEASURES, OFFSET_COLUMNS, SCROLLS
from gazerig.gaze.tables import boxes_of, runs
from gazerig.storage.dataset import DataSet, Source
from gazerig.storage.importers.unscaled import with_reader
from gazerig.storage.schema import PAGE_KEY, TRIAL_KEY, left_join
from gazerig.storage.views import views_by_page

ON_SCREEN = ("screen_x_px", "screen_y_px")
"""Where a fixation on a page that scrolls was measured. Its `x_px` and `y_px` are then the page's."""
IN_VIEW = "in_view_ms"
PageViews = Mapping[tuple, Views]


def fixations_on_pages(fixations: pl.DataFrame, views: PageViews) -> pl.DataFrame:
    """Each takes the view that there was halfway through it. One that cannot be placed has no `x_px` and `y_px`."""
    if not views:
        return fixations
    x_px, y_px = (
        (fixations[name] - fixations[offset].fill_null(0)).to_numpy()
        for name, offset in zip(("x_px", "y_px"), OFFSET_COLUMNS, strict=False)
    )
    middle_ms = (fixations["start_ms"] + fixations["end_ms"]).to_numpy() / 2
    scroll_px = _scroll_px(fixations, views, np.floor(1000 * middle_ms + 0.25), x_px, y_px)
    keys, spans = runs(fixations, PAGE_KEY)
    scrolls = np.repeat(np.array([key in views for key in keys.iter_rows()], bool), np.diff(spans)[:, 0])
    on_screen = fixations.with_columns(pl.Series(SCROLLS, scrolls), screen_x_px="x_px", screen_y_px="y_px")
    return _moved(on_screen, ("x_px", "y_px"), scroll_px).with_columns(on_page=pl.col("x_px").is_not_null())


def saccades_on_pages(saccades: pl.DataFrame, views: PageViews) -> pl.DataFrame:
    """Their ends. Amplitude and velocity stay the eye's own."""
    for edge in ("start", "end") if views else ():
        names = f"{edge}_x_px", f"{edge}_y_px"
        t_us = np.rint(1000 * saccades[f"{edge}_ms"].to_numpy())
        scroll_px = _scroll_px(saccades, views, t_us, *(saccades[name].to_numpy() for name in names))
        saccades = _moved(saccades, names, scroll_px)
    return saccades


def with_page_gaze(source: Source) -> Source:
    """Its samples also have `page_x_px` and `page_y_px`, if any of its pages scroll."""
    as_stored = replace(source, renamed={})
    if not (views := views_by_page(as_stored.table("views"))):
        return source

    def read_parts(name: str) -> Iterator[pl.DataFrame]:
        for part in as_stored.parts(name) if name == "samples" else source.read_parts(name):
            if name == "samples":
                eyes = (pl.col(f"left_{axis}_px", f"right_{axis}_px").fill_nan(None) for axis in "xy")
                gaze = part.select(
                    pl.when(pl.col("trial").is_not_null()).then(pl.mean_horizontal(both)).alias(column)
                    for both, column in zip(eyes, ("page_x_px", "page_y_px"), strict=True)
                )
                scroll_px = _scroll_px(part, views, part["t_us"].to_numpy(), *gaze.to_numpy().T)
                part = part.with_columns(_moved(gaze, gaze.columns, scroll_px).cast(pl.Float32))
            yield part

    return with_reader(source, read_parts, ["samples"])


def times_in_view(table: pl.DataFrame, data: DataSet, *, by_middle: bool) -> pl.Series | None:
    """For rows of `words` or `areas`: while their middle could be seen, or any part. None if nothing scrolled."""
    if not (views := views_by_page(data.table("views"))):
        return None
    boxes_px, times_ms, shown = boxes_of(table), np.full(len(table), np.nan), _showings(data)
    if by_middle:
        boxes_px = np.tile((boxes_px[:, :2] + boxes_px[:, 2:]) / 2, 2)
    keys, spans = runs(table, PAGE_KEY)
    for key, (first, end) in zip(keys.iter_rows(), spans, strict=True):
        if key in views and (spans_us := shown.get(key, shown.get(key[:2]))) is not None:
            times_ms[first:end] = time_in_view_ms(boxes_px[first:end], views[key], spans_us)
        elif key in shown:
            times_ms[first:end] = np.diff(shown[key]).sum() / 1000
    return pl.Series(IN_VIEW, times_ms, nan_to_null=True)


def seen_rows(data: DataSet, name: str) -> pl.DataFrame:
    """The table `words` or `areas` without what was never in view, as it is without pages that never appeared."""
    table = data.table(name)
    times_ms = times_in_view(table, data, by_middle=name == "words")
    return table if times_ms is None else table.filter(times_ms.ne_missing(0))


def with_time_in_view(measured: pl.DataFrame, data: DataSet, *, by_middle: bool) -> pl.DataFrame:
    times_ms = times_in_view(measured, data, by_middle=by_middle)
    return measured if times_ms is None else blank_unseen(measured.with_columns(times_ms))


def blank_unseen(measured: pl.DataFrame) -> pl.DataFrame:
    """What nobody could see was not skipped, and has no measures."""
    was_seen = pl.col(IN_VIEW).ne_missing(0) | (pl.col("fixation_count") > 0)
    return measured.with_columns(
        pl.when(was_seen).then(name).alias(name) for name in MEASURES if name in measured.columns
    )


def regions_in_view(measured: pl.DataFrame, spans: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """A region was in view for as long as the most of its words."""
    if IN_VIEW not in words.columns or measured.is_empty():
        return measured
    key = [*TRIAL_KEY, "region"]
    own = spans.with_columns(word_index=pl.int_ranges("first_word", pl.col("last_word") + 1, dtype=pl.Int32))
    own = own.explode("word_index").join(
        words.select(*TRIAL_KEY, "word_index", IN_VIEW), on=[*TRIAL_KEY, "word_index"], nulls_equal=True
    )
    times = own.group_by(key).agg(pl.col(IN_VIEW).max())
    return blank_unseen(left_join(measured, times, key))


def _showings(data: DataSet) -> dict[tuple, Ints]:
    """When each page was on display. Imported gaze may know that only of its trial, or of its fixations."""
    turned = data.table("fixations").filter(pl.col("page").n_unique().over(TRIAL_KEY) > 1)
    turned = turned.sort(*TRIAL_KEY, "start_us")
    firsts, ends = runs(turned, PAGE_KEY)[1].T
    tables = (
        (data.table("trials"), TRIAL_KEY),
        (turned[firsts].with_columns(turned["end_us"].gather(ends - 1)), PAGE_KEY),
        (data.table("periods"), PAGE_KEY),
        (data.table("screens").filter(pl.col("kind").is_in(STIMULUS_KINDS)), PAGE_KEY),
    )
    edges = ["start_us", "end_us"]
    return {
        key: np.array(rows, np.int64)
        for table, names in tables
        for key, rows in table.select(*names, *edges).drop_nulls(edges).rows_by_key(names).items()
    }


def _scroll_px(table: pl.DataFrame, views: PageViews, t_us: Floats, x_px: Floats, y_px: Floats) -> Floats:
    scroll_px = np.zeros((2, len(table)))
    keys, spans = runs(table, PAGE_KEY)
    for key, (first, end) in zip(keys.iter_rows(), spans, strict=True):
        if own := views.get(key):
            rows = slice(first, end)
            scroll_px[:, rows] = own.scroll_at(t_us[rows].astype(np.int64), x_px[rows], y_px[rows])
    return scroll_px


def _moved(table: pl.DataFrame, names: Sequence[str], scroll_px: Floats) -> pl.DataFrame:
    return table.with_columns(
        pl.col(name) + pl.Series(by_px, nan_to_null=True)
        for name, by_px in zip(names, scroll_px, strict=True)
    )
