"""Stimuli from a spreadsheet, with a row for each version of an item."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import File
from gazerig.presenter.experiment.answer_keys import NAMED_KEYS, key_name
from gazerig.presenter.experiment.picture_areas import PictureArea, areas_in, edges_in, read_areas
from gazerig.presenter.experiment.stimulus import is_filler_name
from gazerig.presenter.experiment.table_columns import (
    NEWER_COLUMNS,
    Row,
    answer_keys,
    columns_in_use,
    options_of,
)
from gazerig.storage.delimited import Table, read_table
from gazerig.storage.headings import is_near_miss, plain_heading

QUESTION_NAME = "comprehension"
_OWN_KEYS = ("text", "id", "item", "condition", "title", "label")
_NEWER_KEYS = ("experiment", "preview", "moving_window", "moving_mask")
_KNOWN = (*_OWN_KEYS, "question", "options", "correct", "target")
_REGION_PREFIX, _AREA_PREFIXES = "region_", ("area_", "aoi_")
_SPELLINGS = {
    "text": ("text", "sentence"),
    "item": ("item", "item_id"),
    "condition": ("condition", "cond"),
    "target": ("target", "target_word"),
    "correct": ("correct", "answer", "correct_answer"),
    **NEWER_COLUMNS,
}
_INITIALS = {"y": "yes", "n": "no"}


def read_stimuli(path: File) -> list[Row]:
    """Each row as the keys of a `Stimulus`. Columns that gazerig has no use for become its `details`."""
    table = _table(path)
    regions = {
        plain_heading(column).removeprefix(_REGION_PREFIX): column
        for column in table.columns
        if column == "target" or plain_heading(column).startswith(_REGION_PREFIX)
    }
    others = [column for column in table.columns if column not in (*_KNOWN, *regions.values())]
    others.sort(key=lambda column: table.header.index(table.headings.get(column, column)))
    _check_own_columns(table, others)
    labels = (*_OWN_KEYS, "correct", "experiment", "moving_window", "moving_mask")
    given = table.cells.rows(named=True)
    rows = table.cells.with_columns(table.labels(name) for name in labels if name in table).rows(named=True)
    unused = NEWER_COLUMNS.keys() - columns_in_use(table, rows)
    rows = [{name: cell for name, cell in row.items() if name not in unused} for row in rows]
    versions = Counter(map(_item, rows))
    _check_design(table, rows, versions, list(regions.values()))
    folder = (path.parent if isinstance(path, Path) else Path()).absolute()
    area_file = cache(lambda name: read_areas(_beside(folder, name)))
    stimuli = []
    for number, row in enumerate(rows):
        stimulus = {name: row[name] for name in (*_OWN_KEYS, *_NEWER_KEYS) if row.get(name) is not None}
        if _is_filler(row, versions) and "item" in stimulus:
            stimulus.setdefault("id", stimulus.pop("item"))  # everyone sees it, so it is no part of the lists
        details = {column: cell for column in others if (cell := given[number][column])}
        if row.get("text") is None:
            stimulus["image"] = _beside(folder, row["image"])
            stimulus["areas"] = _areas(row, table.where(number), area_file)
            details = {column: cell for column, cell in details.items() if not _area_name(column)}
        stimulus["regions"] = {name: row[column] for name, column in regions.items() if row[column]}
        stimulus["details"] = {
            plain_heading(table.headings.get(column, column)): cell for column, cell in details.items()
        }
        stimulus["questions"] = [_question(row, table.where(number))] if row.get("question") else []
        stimuli.append(stimulus)
    return stimuli


def _table(path: File) -> Table:
    def with_column(needed: str) -> Table:
        optional = [name for name in (*_KNOWN, *NEWER_COLUMNS) if name != needed]
        return read_table(
            path, [needed], optional, spellings=_SPELLINGS, keep_others=True, unchecked=NEWER_COLUMNS
        )

    try:
        table = with_column("text")
    except InputError as no_text:
        try:
            table = with_column("image")
        except InputError:
            raise no_text from None
    # A row with nothing but a remark in another column is no stimulus.
    filled = [pl.col(name).is_not_null() for name in (*_KNOWN, "image") if name in table]
    return replace(table, cells=table.cells.filter(pl.any_horizontal(filled)))


def _beside(folder: Path, name: str) -> Path:
    return folder / Path(name.replace("\\", "/")).expanduser()


def _check_own_columns(table: Table, headings: list[str]) -> None:
    """Refuse those that were meant to be a region or a question, and would silently be a detail."""
    has_answers_alone = "question" not in table and ("options" in table or "correct" in table)
    for heading in headings:
        first, _, rest = plain_heading(heading).partition("_")
        if rest and is_near_miss(first, "region") and first != "region1":
            meant = _REGION_PREFIX + rest
        elif has_answers_alone and "question" in heading.lower():
            meant = "question"
        else:
            continue
        raise InputError(
            f"{table.path} has a column {heading!r}. Rename it to {meant}, or to something unlike that."
        )


def _item(row: Row) -> tuple[str | None, str | None]:
    return row.get("experiment"), row.get("item")


def _is_filler(row: Row, versions: Counter[tuple[str | None, str | None]]) -> bool:
    has_versions = row.get("item") and versions[_item(row)] > 1
    is_among_fillers = is_filler_name(row.get("experiment") or "") and not has_versions
    return is_among_fillers or is_filler_name(row.get("condition") or "filler")


def _check_design(
    table: Table, rows: list[Row], versions: Counter[tuple[str | None, str | None]], region_columns: list[str]
) -> None:
    """Refuse the slips that would show both versions of an item, or leave a hole in the design."""
    with_items = {experiment for experiment, item in versions if item}
    named_in: dict[str | None, set[str]] = defaultdict(set)
    for row in rows:
        if row.get("experiment") and not _is_filler(row, versions):
            named_in[row.get("item")].add(row["experiment"])
    spelt: dict[str, str] = {}
    first_version: dict[tuple[str | None, str | None], Row] = {}
    for number, row in enumerate(rows):
        (experiment, item), is_filler, problem = _item(row), _is_filler(row, versions), None
        if row.get("text") is None and row.get("image") is None:
            problem = "there is no text. Fill it in, or delete the row"
        elif experiment and (usual := spelt.setdefault(experiment.casefold(), experiment)) != experiment:
            problem = f"the experiment is {experiment!r}, and above it is {usual!r}. Spell it one way"
        elif item and versions[experiment, item] > 1 and not row.get("condition"):
            problem = f"item {item} has several rows, so each needs a condition, in a column of that name"
        elif not item and not is_filler and (experiment in with_items or (with_items and not experiment)):
            problem = "there is a condition but no item. Write the item on every row, with no merged cells"
        elif item and not is_filler and not experiment and named_in[item]:
            problem = (
                f"item {item} has no experiment here, and has one on another row. "
                "Write it on every row, with no merged cells"
            )
        elif item and not is_filler:
            first = first_version.setdefault((experiment, item), row)
            if uneven := [name for name in region_columns if bool(row[name]) != bool(first[name])]:
                problem = f"only some versions of item {item} have a {uneven[0]}. Give it in all or none"
        if problem:
            raise InputError(f"{table.where(number)}: {problem}.")


def _area_name(heading: str) -> str | None:
    plain = plain_heading(heading)
    return plain.partition("_")[2] if plain.startswith(_AREA_PREFIXES) else None


def _areas(row: Row, where: str, area_file: Callable[[str], list[PictureArea]]) -> list[Any]:
    areas: list[Any] = []
    if listed := row.get("areas"):
        is_file = Path(listed).suffix[1:].isalpha()
        if not (found := area_file(listed) if is_file else areas_in(listed)):
            raise InputError(
                f"{where}: cannot read the areas {listed[:60]!r}. Name a file, or write each one's name and its "
                "left, top, right and bottom edges, as in 'face: 10 20 110 220; hand: 300 400 380 470'."
            )
        areas += found
    for column, cell in row.items():
        if cell and (name := _area_name(column)):
            if not (edges := edges_in(cell)):
                raise InputError(
                    f"{where}: {column} is {cell[:60]!r}. Write its left, top, right and bottom edges, "
                    "as in '10 20 110 220'."
                )
            areas.append((name, *edges))
    return areas


def _question(row: Row, where: str) -> Row:
    options, keys = options_of(row), answer_keys(row)
    if row.get("keys") and not keys:
        raise InputError(
            f"{where}: the keys {row['keys']!r} are not one for each of {', '.join(options)}. Write them as in "
            f"F|J. A key is a letter, digit or sign, or one of {', '.join(NAMED_KEYS)}."
        )
    by_name, given = {option.casefold(): option for option in options}, (row.get("correct") or "").casefold()
    named = by_name.get(given) or by_name.get(_INITIALS.get(given, ""))
    pressed = dict(zip(keys or (), options, strict=False)).get(key_name(given))
    if named and pressed and named != pressed and given not in by_name:
        raise InputError(
            f"{where}: the correct answer {row['correct']!r} could be {named}, or the key of {pressed}. "
            "Write the answer in full."
        )
    if given and not (named or pressed):
        raise InputError(
            f"{where}: the correct answer {row['correct']!r} is not one of {', '.join(options)}. Write one of "
            "those, or list the answers in a column called options, with | between them."
        )
    question = {"name": QUESTION_NAME, "prompt": row["question"], "options": options}
    return question | {"correct": named or pressed, "keys": keys or ()}
