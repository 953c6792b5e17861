"""Stimuli from a spreadsheet, with a row for each version of an item."""

from pathlib import Path
from typing import Any

from gazerig.core.errors import InputError
from gazerig.storage.delimited import plain_heading, read_table

QUESTION_NAME = "comprehension"
_OWN_KEYS = ("id", "item", "condition", "title", "label")
_REGION_PREFIX, _FILLER = "region_", "filler"
_SPELLINGS = {"text": ("text", "sentence"), "correct": ("correct", "answer"), "item": ("item", "item_id")}


def read_stimuli(path: Path) -> list[dict[str, Any]]:
    """Each row as the keys of a `Stimulus`. Columns that gazerig has no use for are ignored."""
    optional = (*_OWN_KEYS, "question", "options", "correct", "target")
    table = read_table(path, ["text"], optional, spellings=_SPELLINGS, keep_others=True)
    regions = {
        plain_heading(column).removeprefix(_REGION_PREFIX): column
        for column in table.columns
        if column == "target" or plain_heading(column).startswith(_REGION_PREFIX)
    }
    cells = table.cells.with_columns(table.labels(name) for name in (*_OWN_KEYS, "correct") if name in table)
    stimuli = []
    for number, row in enumerate(cells.iter_rows(named=True)):
        if row["text"] is None:
            raise InputError(f"{table.where(number)} has no text. Fill it in, or delete the row")
        stimulus = {name: row[name] for name in ("text", *_OWN_KEYS) if row.get(name) is not None}
        if stimulus.get("condition", _FILLER).casefold() == _FILLER and "item" in stimulus:
            stimulus.setdefault("id", stimulus.pop("item"))  # everyone sees it, so it is no part of the lists
        stimulus["regions"] = {name: row[column] for name, column in regions.items() if row[column]}
        stimuli.append(
            stimulus | {"questions": [_question(row, table.where(number))] if row.get("question") else []}
        )
    return stimuli


def _question(row: dict[str, Any], where: str) -> dict[str, Any]:
    options = [option.strip() for option in (row.get("options") or "Yes|No").split("|")]
    given = row.get("correct")
    correct = next((option for option in options if option.casefold() == (given or "").casefold()), None)
    if given and not correct:
        raise InputError(
            f"{where}: the correct answer {given!r} is not one of {', '.join(options)}. "
            "List the answers in a column called options, with | between them"
        )
    return {"name": QUESTION_NAME, "prompt": row["question"], "options": options, "correct": correct}
