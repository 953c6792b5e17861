"""The stored views and pictures of pages that scroll."""

import hashlib
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from gazerig.core.views import Views
from gazerig.storage.journal import Entry
from gazerig.storage.output import replacing, storage_errors
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY, SCROLL_COLUMNS, table_from_rows

PICTURE_FOLDER = "page_pictures"
_PICTURE_NAME = re.compile(r"[0-9a-f]{24}\.png")


def views_by_page(table: pl.DataFrame) -> dict[tuple, Views]:
    """From the table `views`, by participant, trial and page."""
    pages = table.sort("t_us", "pane").partition_by(PAGE_KEY, as_dict=True) if len(table) else {}
    return {
        key: Views(rows["t_us"], rows.select(BOX_COLUMNS).to_numpy(), rows.select(SCROLL_COLUMNS).to_numpy())
        for key, rows in pages.items()
    }


def view_table(entries: Iterable[Entry]) -> pl.DataFrame:
    """Of two views that were due at one flip, only the later appeared."""
    shown = {(entry["trial"], entry["page"], entry["t_us"]): entry for entry in entries}
    rows = (
        entry
        | {"pane": pane}
        | dict(zip(BOX_COLUMNS, map(float, box), strict=True))
        | dict(zip(SCROLL_COLUMNS, map(float, scroll_px or ()), strict=False))
        for entry in shown.values()
        for pane, (box, scroll_px) in enumerate(entry["panes"])
    )
    return table_from_rows("views", rows)


def picture_name(png: bytes) -> str:
    """By its content, so that it is stored once, and damage shows."""
    return f"{hashlib.sha256(png).hexdigest()[:24]}.png"


def store_picture(folder: Path, png: bytes) -> None:
    if not (path := folder / PICTURE_FOLDER / picture_name(png)).exists():
        with replacing(path) as file:
            file.write(png)


def stored_picture(folder: Path, name: str | None) -> bytes | None:
    """None if it is missing or has changed. A table may come from anyone, so no other file can be named."""
    if not _PICTURE_NAME.fullmatch(name or "") or not (path := folder / PICTURE_FOLDER / str(name)).is_file():
        return None
    return png if picture_name(png := path.read_bytes()) == name else None


def copy_pictures(table: pl.DataFrame, source: Path, target: Path) -> None:
    """Those that the table `pictures` names, from one stored folder to another."""
    for name in table["file"].drop_nulls().unique():
        if _PICTURE_NAME.fullmatch(name) and (path := source / PICTURE_FOLDER / name).is_file():
            with storage_errors(target):
                (target / PICTURE_FOLDER).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target / PICTURE_FOLDER / name)
