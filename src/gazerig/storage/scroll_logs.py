"""Reads a log of scrolling that was made elsewhere."""

from collections.abc import Mapping

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import File
from gazerig.storage.delimited import Table
from gazerig.storage.headings import plain_heading
from gazerig.storage.importers.collector import MAX_TIME_US, is_place
from gazerig.storage.importers.options import US_PER_UNIT, time_unit_in
from gazerig.storage.outside_tables import KEYS, OutsideTables, numbers_in, require
from gazerig.storage.page_names import PAGE_NAME
from gazerig.storage.schema import BOX_COLUMNS, SCROLL_COLUMNS

PAGE_Y = "page_y_px"
"""The gaze's height on the page. Beside its height on the screen, it tells how far the page had scrolled."""
_WINDOW = [f"window_{edge}" for edge in BOX_COLUMNS]
_CLOCKS = [f"{clock}_{unit}" for clock in ("scroll_t", "t") for unit in US_PER_UNIT]
SCROLL_LOG_NAMES = ("scroll_t", *_CLOCKS[: len(US_PER_UNIT)], *SCROLL_COLUMNS, *_WINDOW, PAGE_Y)
"""Those that `columns` may give for a log alone."""
_TIMES = [
    f"{word}{form.format(unit)}"
    for units, forms in ((US_PER_UNIT, ("_{}", "{}", "_[{}]", "_({})", "[{}]", "({})")), ([""], ["{}"]))
    for word in ("t", "time", "timestamp")
    for unit in units
    for form in forms
]
_SPELLINGS = {
    **{
        f"scroll_{axis}_px": [
            f"{owner}{joint.join(words)}{unit}"
            for words in (("scroll", axis), ("scroll", edge), ("page", axis, "offset"))
            for joint in ("_", "")
            for owner in ("", "window.")
            for unit in ("_px", "", "_[px]", "_(px)")
        ]
        for axis, edge in (("x", "left"), ("y", "top"))
    },
    **{name: [name, name.removesuffix("_px")] for name in _WINDOW},
}
_MAX_SCROLL_PX = 1e7


def read_scroll_log(path: File, reader: OutsideTables) -> pl.DataFrame:
    """Its keys, `t_us`, the window's box on the screen, and how far the page in it had scrolled."""
    size_px = reader.screen.width_px, reader.screen.height_px
    if None in size_px:
        raise InputError(
            "What was in view on a page that scrolls depends on the screen's size. "
            "Give your own values for --screen 1920x1080."
        )
    table, numbers = (_from_gaze if PAGE_Y in reader.columns else _logged)(path, reader)
    numbers = numbers.with_columns(t_us=(pl.col("time") * _us_per_unit(table, reader)).round())
    is_logged = pl.any_horizontal(pl.col("^(scroll|window)_.*$").is_not_null())
    require(table, numbers, ~is_logged | (pl.col("t_us").abs() < MAX_TIME_US), "it has no usable time")
    is_near = pl.all_horizontal(pl.col("^scroll_.*$").fill_null(0).abs() < _MAX_SCROLL_PX)
    require(table, numbers, is_near, "no page scrolls that far")
    keys = [table.labels(name) for name in (*KEYS, PAGE_NAME) if name in table]
    named = [name for name in (*KEYS, PAGE_NAME, "page") if name in table]

    def standing(name: str, value: pl.Expr, otherwise: float | None) -> pl.Expr:
        """An empty cell changes nothing."""
        if name not in numbers.columns:
            return pl.lit(otherwise, pl.Float64)
        held = value.forward_fill()
        return (
            (held.backward_fill() if name in _WINDOW else held)
            .over(named or pl.lit(0), order_by="t_us")
            .fill_null(otherwise)
        )

    edges = zip(BOX_COLUMNS, _WINDOW, (False, True) * 2, (0, 0, *size_px), strict=True)
    log = numbers.with_columns(*keys, is_logged=is_logged).with_columns(
        **{name: standing(name, pl.col(name), 0) for name in SCROLL_COLUMNS},
        **{
            edge: standing(
                name, reader.down(name) if is_height and name in table else pl.col(name), of_screen
            )
            for edge, name, is_height, of_screen in edges
        },
    )
    left, top, right, bottom = map(pl.col, BOX_COLUMNS)
    require(
        table,
        log,
        (left < right) & (top < bottom),
        "a window needs its left before its right and its top above its bottom (--y-up if y points up)",
    )
    if not log["is_logged"].any():
        raise InputError(f"No row of {path} says how far the page had scrolled.")
    return log.filter("is_logged").select(
        *named, pl.col("t_us").cast(pl.Int64), *BOX_COLUMNS, *SCROLL_COLUMNS
    )


def _logged(path: File, reader: OutsideTables) -> tuple[Table, pl.DataFrame]:
    optional = ["page", "scroll_x_px", *_WINDOW]
    spellings = _SPELLINGS | {"time": [*_named_clocks(reader.columns), *_TIMES]}
    table = reader.read(path, ["time", "scroll_y_px"], optional, spellings)
    numbers = numbers_in(table, ["time", "scroll_y_px", *optional])
    if numbers["scroll_y_px"].abs().le(1).all() and numbers["scroll_y_px"].is_between(0, 1, "none").any():
        raise InputError(f"The scrolling in {path} seems to be in fractions of the page. Give it in pixels.")
    return table, numbers


def _from_gaze(path: File, reader: OutsideTables) -> tuple[Table, pl.DataFrame]:
    """In whole pixels, since the two heights were rounded one by one."""
    columns = reader.columns
    spellings = {
        PAGE_Y: [],
        "time": [*_named_clocks(columns), columns.get("start_ms", "start_ms"), *_TIMES],
        **{
            f"{axis}_px": [columns[axis]] if axis in columns else [f"{axis}_px", axis, f"gaze_{axis}"]
            for axis in "xy"
        },
    }
    table = reader.read(path, ["time", "y_px", PAGE_Y], ["page", "x_px"], spellings)
    numbers = numbers_in(table, ["time", "x_px", "y_px", PAGE_Y, "page"])
    gaze = [numbers[name if name in table else "y_px"].to_numpy() for name in ("x_px", "y_px")]
    in_px = reader.in_px(table, numbers)
    scale = 1 if in_px is numbers else reader.screen.height_px
    heights = in_px.with_columns(pl.col(PAGE_Y) * scale)
    scroll_px = (reader.down(PAGE_Y) - reader.down("y_px")).round()
    return table, heights.with_columns(scroll_y_px=pl.when(pl.Series(is_place(*gaze))).then(scroll_px))


def _named_clocks(columns: Mapping[str, str]) -> list[str]:
    """The log's own, or else the gaze's, which it may share."""
    return [columns[name] for name in ("scroll_t", *_CLOCKS, "t") if name in columns]


def _us_per_unit(table: Table, reader: OutsideTables) -> float:
    """Never guessed: seconds that passed for milliseconds would still lie within their trial."""
    heading = table.headings["time"]
    names = [
        name for name, theirs in reader.columns.items() if plain_heading(theirs) == plain_heading(heading)
    ]
    reader.used.update(names)
    stated = time_unit_in(heading) or next((time_unit_in(name) for name in names if name in _CLOCKS), None)
    if stated in (None, reader.time_unit):
        reader.used.add("--time-unit")
    if unit := stated or reader.time_unit or ("start_ms" in names and "ms"):
        return US_PER_UNIT[unit]
    raise InputError(
        f"{table.path} does not say which unit {heading} is in. Give it as in --columns scroll_t_ms={heading}, "
        "with s, ms, us or ns."
    )
