"""Outside words and areas in the stored form: numbered, on lines and in reading order."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from gazerig.analysis.joining.options import UNITLESS, refuse_unused
from gazerig.analysis.joining.trial_rows import DESIGN
from gazerig.core.direction import LEFTWARD, mirrored
from gazerig.core.errors import InputError
from gazerig.core.inputs import File
from gazerig.core.progress import notes
from gazerig.core.screen import Geometry
from gazerig.gaze.tables import boxes_of, faced, runs, turns_of
from gazerig.gaze.words import NONE, number_lines, place_in_boxes
from gazerig.storage.outside_tables import (
    KEYS,
    OutsideTables,
    is_in_fractions,
)
from gazerig.storage.page_names import with_numbered_pages
from gazerig.storage.reading_order import in_reading_order
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY, TRIAL_KEY, conform, left_join


def read_word_boxes(
    words: File, screen: Geometry, columns: Mapping[str, str], y_up: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A table of word boxes without gaze: its rows as they are stored, and the keys of each of their trials."""
    columns = {ours.strip().lower(): theirs for ours, theirs in columns.items()}
    reader = OutsideTables(
        {UNITLESS.get(ours, ours): theirs for ours, theirs in columns.items()}, screen, y_up=y_up
    )
    rows = with_numbered_pages({"words": reader.words(words)}, KEYS)["words"]
    refuse_unused({name: heading for name, heading in reader.columns.items() if name not in reader.used})
    if is_in_fractions(rows, BOX_COLUMNS):
        raise InputError(f"The boxes in {words} seem to be in fractions of the screen. Give them in pixels.")
    keys = [name for name in KEYS if name in rows.columns and rows[name].count()]
    if "doc_id" in keys and "trial" not in keys and rows["doc_id"].has_nulls():
        word = rows.filter(pl.col("doc_id").is_null())["word"][0]
        raise InputError(f"In {words}, the word {word!r} has no doc_id. Fill it in on every row.")
    # Beside an ID, these may as well describe single words.
    design = [name for name in DESIGN if name in rows.columns]
    keys += [name for name in design if not keys or rows.n_unique([*keys, name]) == rows.n_unique(keys)]
    parts = rows.partition_by(keys) if keys else [rows]
    numbered = pl.concat(
        part.drop(*{*keys, *KEYS}, strict=False).with_columns(
            participant=pl.lit(None, pl.String), trial=pl.lit(str(number))
        )
        for number, part in enumerate(parts)
    )
    named = (
        pl.concat(part.select(keys).head(1) for part in parts) if keys else pl.DataFrame({"doc_id": ["1"]})
    )
    return numbered_boxes("words", numbered, words), named


def numbered_boxes(name: str, rows: pl.DataFrame, path: File) -> pl.DataFrame:
    rows = rows.with_columns(page=pl.col("page").fill_null(0) if "page" in rows.columns else 0)
    spans = runs(rows, TRIAL_KEY)[1]
    index = np.arange(len(rows)) - np.repeat(spans[:, 0], spans[:, 1] - spans[:, 0])
    page_keys, page_spans = runs(rows, PAGE_KEY)
    if page_keys.is_duplicated().any():
        raise InputError(f"The rows of {path} are not in reading order: a page comes twice. Sort them.")
    if name == "areas":
        defaults: dict[str, pl.Series | pl.Expr] = {
            "name": pl.Series(index).cast(pl.String),
            "kind": pl.lit("area"),
        }
        missing = {column: value for column, value in defaults.items() if column not in rows.columns}
        return conform(name, rows.with_columns(area_index=index, **missing))
    if _are_stacked(rows):
        raise InputError(
            f"Words in {path} lie on top of each other, so it holds several texts or pages. Add the column that "
            "tells them apart (trial, doc_id or page), or name it, as in --columns doc_id=passage."
        )
    lines = number_lines(boxes_of(rows), page_spans)
    rows = in_reading_order(rows.with_columns(line=lines), page_spans)
    _check_order(rows, path)
    return conform(name, rows.with_columns(word_index=index))


def _check_order(words: pl.DataFrame, path: File) -> None:
    text = faced(words)
    turned, written, (firsts, ends) = text.words, text.spelling.written, text.words.spans.T
    follows = np.diff(turned.line, prepend=-1) == 0
    follows[firsts] = False
    # A run of another script, and a number beside one, may go either way.
    has_leftward, direction = text.has_leftward, turned.direction * text.turn
    is_plain = ~has_leftward | (written == direction)
    steps = np.flatnonzero(follows & is_plain & np.roll(is_plain, 1))
    goes_back = turned.direction[steps] * (turned.boxes_px[steps, 0] - turned.boxes_px[steps - 1, 0]) < 0
    is_mirrored = (direction == LEFTWARD)[steps] & ~has_leftward[steps]
    if np.count_nonzero(goes_back | is_mirrored) <= 0.2 * len(steps):
        return
    climbs = turned.boxes_px[ends - 1, 3] <= turned.boxes_px[firsts, 1]
    if goes_back.mean() > 0.2 or climbs.any():
        raise InputError(
            f"The words in {path} do not run along and down their lines. Put them in reading order."
        )
    notes.warning(
        f"The words in {path} are listed from right to left, and are taken to be read so, although their "
        "script is not. If that is wrong, put them in reading order."
    )


def _are_stacked(words: pl.DataFrame) -> bool:
    """Whether another word starts just where its page's first does, after the text has gone on from there."""
    is_at_start = pl.all_horizontal(pl.col(name) == pl.col(name).first() for name in ("left_px", "top_px"))
    comes_back = (is_at_start & ~is_at_start.shift(fill_value=True)).over(PAGE_KEY)
    return words.select(comes_back.any()).item()


def in_areas(words: pl.DataFrame, areas: pl.DataFrame) -> pl.DataFrame:
    (pages, spans), (area_pages, area_spans) = runs(words, PAGE_KEY), runs(areas, PAGE_KEY)
    known = area_pages.with_columns(first=area_spans[:, 0], end=area_spans[:, 1])
    found = left_join(pages, known, PAGE_KEY).select("first", "end")
    text = faced(words)
    left, top, right, bottom = text.words.boxes_px.T
    rows = place_in_boxes(
        (left + right) / 2,
        (top + bottom) / 2,
        spans,
        mirrored(boxes_of(areas), turns_of(areas, words, text)),
        found.fill_null(0).to_numpy(order="c"),
        np.ones(len(areas), bool),
    )
    return words.with_columns(areas["area_index"].gather(pl.Series(rows).replace(NONE, None)))
