"""Turns an outside log of scrolling into the table `views`."""

from collections.abc import Mapping

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import File
from gazerig.core.progress import notes
from gazerig.core.screen import Geometry
from gazerig.storage.page_names import PAGE_NAME
from gazerig.storage.schema import (
    BOX_COLUMNS,
    PAGE_KEY,
    SCROLL_COLUMNS,
    TRIAL_KEY,
    conform,
    inner_join,
    left_join,
)

LOG_ROW = "log_row"
_STATE = [*BOX_COLUMNS, *SCROLL_COLUMNS]
_LOADING_US = 10_000_000  # a page may log where it stands this long before its gaze starts


def logged_views(
    rows: pl.DataFrame, tables: Mapping[str, pl.DataFrame], screen: Geometry, path: File, *, in_gaze: bool
) -> pl.DataFrame:
    """`rows` are the log's, numbered in `LOG_ROW`, under each trial that their keys fit.

    A log that is `in_gaze` has a row wherever there is gaze, so no page needs to be taken for unscrolled.
    """
    trials = tables["trials"].select(*TRIAL_KEY, "segment", "start_us", "end_us", "pages")
    pages = trials.with_columns(page=pl.int_ranges(pl.col("pages").fill_null(1), dtype=pl.Int32)).explode(
        "page"
    )
    rows = _on_pages(_within_trials(inner_join(rows, trials), path), tables, pages, path)
    rows = rows.sort("t_us", LOG_ROW).select(*PAGE_KEY, "t_us", *_STATE)
    if not in_gaze:
        rows = pl.concat([_at_top(pages, rows), rows])
    rows = rows.unique([*PAGE_KEY, "t_us"], keep="last", maintain_order=True)
    rows = rows.filter(pl.any_horizontal(pl.col(_STATE).ne_missing(pl.col(_STATE).shift().over(PAGE_KEY))))
    views = inner_join(trials.select(*TRIAL_KEY, "segment").with_row_index(), _panes(rows, screen))
    return conform("views", views.sort("index", "page", "t_us", "pane").drop("index"))


def from_the_top(tables: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """`views` and tables of boxes, with each page's heights counted from the highest that it was scrolled to.

    Heights that counted up from the foot of a long page are negative once they are turned.
    """
    tops = tables["views"].group_by(PAGE_KEY).agg(page_top_px=pl.col("scroll_y_px").min().clip(None, 0))
    return {
        name: left_join(table, tops, PAGE_KEY)
        .with_columns(
            pl.col(["scroll_y_px"] if name == "views" else ["top_px", "bottom_px"])
            - pl.col("page_top_px").fill_null(0)
        )
        .drop("page_top_px")
        for name, table in tables.items()
    }


def _within_trials(rows: pl.DataFrame, path: File) -> pl.DataFrame:
    """A row that fits several of a person's trials goes by its time."""
    t_us, start_us, end_us = map(pl.col, ("t_us", "start_us", "end_us"))
    is_shared = pl.len().over(LOG_ROW, "participant") > 1
    own = rows.filter(~is_shared | t_us.is_between(start_us, end_us, "left"))
    misses = ~t_us.is_between(start_us - _LOADING_US, end_us).any().over(TRIAL_KEY)
    missed = own.filter(misses) if len(own) else rows
    count, logged = missed.n_unique(TRIAL_KEY), own.n_unique(TRIAL_KEY)
    if count:
        first = inner_join(missed, missed.select(TRIAL_KEY).head(1))
        times_us = first.select(t_us.min().alias("first"), t_us.max(), start_us.min(), end_us.max()).row(0)
        example = "{:.15g} to {:.15g} ms, and its gaze from {:.15g} to {:.15g} ms".format(
            *(each / 1000 for each in times_us)
        )
        said = f"The times in {path} miss the gaze's: in trial {first['trial'][0]} they run from {example}."
        if 2 * count >= logged:
            raise InputError(f"{said} Put the log on the gaze's clock, and check its unit.")
        notes.warning(f"{said} That is so in {count} of its {logged} trials.")
    if own[LOG_ROW].is_duplicated().any():
        notes.warning(
            f"Rows of {path} fit several trials, which are all taken to have scrolled alike. "
            "If they did not, add the columns participant and trial."
        )
    return own


def _on_pages(
    rows: pl.DataFrame, tables: Mapping[str, pl.DataFrame], pages: pl.DataFrame, path: File
) -> pl.DataFrame:
    """A row that names no page holds for whichever was on display."""
    if "page" in rows.columns:
        return rows.with_columns(pl.col("page").fill_null(0).cast(pl.Int32))
    if PAGE_NAME not in rows.columns:
        return inner_join(rows, pages.select(PAGE_KEY))
    named = [table.select(*PAGE_KEY, PAGE_NAME) for table in tables.values() if PAGE_NAME in table.columns]
    if (
        not named
        or (found := inner_join(rows, pl.concat(named).unique(), [*TRIAL_KEY, PAGE_NAME])).is_empty()
    ):
        raise InputError(
            f"{path} names a page {rows[PAGE_NAME][0]!r}, and no other table does. Write them alike."
        )
    return found


def _at_top(pages: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """A first view for the pages whose log starts late, or never. Those have the window of their reader's others."""
    firsts = left_join(pages, rows.unique(PAGE_KEY, keep="first", maintain_order=True), PAGE_KEY)
    window = pl.col(BOX_COLUMNS).forward_fill().backward_fill()
    return (
        firsts.with_columns(window.over("participant"))
        .with_columns(window)
        .filter((pl.col("t_us") > pl.col("start_us")).fill_null(True))
        .select(
            *PAGE_KEY,
            pl.coalesce("start_us", pl.col("t_us") - 1, 0).alias("t_us"),
            *BOX_COLUMNS,
            **dict.fromkeys(SCROLL_COLUMNS, 0.0),
        )
    )


def _panes(rows: pl.DataFrame, screen: Geometry) -> pl.DataFrame:
    """The window, from whose corner the page's pixels count, above whatever else is on the screen."""
    width_px, height_px = screen.width_px, screen.height_px
    left, top, right, bottom = map(pl.col, BOX_COLUMNS)
    windows = rows.with_columns(
        pl.col("scroll_x_px") - left,
        pl.col("scroll_y_px") - top,
        pl.col("left_px", "right_px").clip(0, width_px),
        pl.col("top_px", "bottom_px").clip(0, height_px),
        pane=0,
    )
    around = rows.filter((left > 0) | (top > 0) | (right < width_px) | (bottom < height_px)).select(
        *PAGE_KEY, "t_us", pane=1, left_px=0, top_px=0, right_px=width_px, bottom_px=height_px
    )
    return pl.concat([windows, around], how="diagonal_relaxed")
