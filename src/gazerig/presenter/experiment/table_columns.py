"""Tells the columns of a table of stimuli that steer the run from a lab's own columns of the same names.

`preview` may hold the word to show, or only say "valid" and "invalid". The cells decide. Either way the column is
also stored, as `item_preview`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from gazerig.core.progress import notes
from gazerig.presenter.experiment.answer_keys import keys_in
from gazerig.presenter.experiment.picture_areas import PICTURE_HEADINGS
from gazerig.storage.delimited import Table
from gazerig.storage.headings import is_near_miss, plain_heading, refuse_near_misses

Row = dict[str, Any]

_SHORT_FOR_EXPERIMENT = ("exp", "expt")
NEWER_COLUMNS = {
    "experiment": (
        *("experiment", "sub_experiment", "subexperiment", "sub_exp", "subexp"),
        *("experiment_name", "experiment_id", *_SHORT_FOR_EXPERIMENT),
    ),
    "preview": ("preview", "preview_word", "preview_text"),
    "moving_window": ("moving_window",),
    "moving_mask": ("moving_mask",),
    "keys": ("keys", "answer_keys", "response_keys", "allowed_keys"),
    "image": PICTURE_HEADINGS,
    "areas": ("areas", "aois", "aoi", "interest_areas", "area_file", "aoi_file", "ia_file"),
}
_KIND_OF_PREVIEW = re.compile(
    r"(?i)[\d.,]+|(in)?valid|(un|non-?)?(related|identical|masked)|identity|(dis)?similar|same|different|(in)?correct"
    r"|yes|no|y|n|true|false|none|mask|denied|full|partial|random|(non|pseudo)-?word|(ortho|phono|seman)\w*"
)


def options_of(row: Row) -> list[str]:
    return [option.strip() for option in (row.get("options") or "Yes|No").split("|")]


def answer_keys(row: Row) -> list[str] | None:
    return keys_in(row["keys"], options_of(row)) if row.get("keys") else None


def columns_in_use(table: Table, rows: Sequence[Row]) -> set[str]:
    """Those of `NEWER_COLUMNS` whose cells can be what the name says. Refuses a misspelling of such a column."""
    in_use = set()
    for name, spellings in NEWER_COLUMNS.items():
        if name in table:
            heading = table.headings[name]
            if not (doubt := _doubt(name, heading, rows)):
                in_use.add(name)
            elif any(row[name] for row in rows):
                notes.warning(
                    f"In {table.path}, the column {heading!r} is only stored, as item_{plain_heading(heading)}, "
                    f"since {doubt}."
                )
            continue
        for heading in table.columns:
            if heading in table.headings or not is_near_miss(heading, spellings[0]):
                continue
            if not _doubt(name, heading, [row | {name: row[heading]} for row in rows]):
                refuse_near_misses(table.path, [heading], {name: spellings})
    return in_use


def _doubt(name: str, heading: str, rows: Sequence[Row]) -> str | None:
    """Why the column cannot mean `name`."""

    def every(is_so: Callable[[Row], object]) -> bool:
        return all(is_so(row) for row in rows if row[name])

    if not any(row[name] for row in rows):
        return "it is empty"
    match name:
        case "experiment" if plain_heading(heading) in _SHORT_FOR_EXPERIMENT and _varies_within_items(rows):
            return "it differs between an item's conditions. If it names sub-experiments, call it experiment"
        case "preview" if every(_names_kind_of_preview) and not every(_is_as_long_as_target):
            return "it names kinds of preview, and holds no words to show in the target's place"
        case "keys" if every(
            lambda row: not (row.get("question") and (answer_keys(row) or _is_list(row[name])))
        ):
            return "it lists no keys for a question's answers, such as F|J"
        case "image" if every(lambda row: row.get("text")):
            return "a row that has a text shows the text"
        case "areas" if every(lambda row: row.get("text")):
            return "areas are for pictures. For words, use target or region_NAME"
    return None


def _names_kind_of_preview(row: Row) -> bool:
    return bool(_KIND_OF_PREVIEW.fullmatch(row["preview"])) or row["preview"] == row.get("condition")


def _is_as_long_as_target(row: Row) -> bool:
    return len(row["preview"]) == len(row.get("target") or "")


def _is_list(cell: str) -> bool:
    """Of keys, though perhaps a faulty one."""
    return "|" in cell or bool(re.fullmatch(r"\S([ ,;/]+\S)+|(?i:.*(shift|arrow).*)", cell))


def _varies_within_items(rows: Sequence[Row]) -> bool:
    """As a factor of one experiment does. Sub-experiments that share an item's number and condition cannot be one."""
    versions = defaultdict(list)
    for row in rows:
        if row.get("item") and row.get("condition"):
            versions[row["item"]].append(row)
    designs = {tuple(sorted(row["condition"] for row in each)) for each in versions.values() if len(each) > 1}
    is_one_design = len(designs) == 1 and all(len(set(design)) == len(design) for design in designs)
    return is_one_design and any(len({row["experiment"] for row in each}) > 1 for each in versions.values())
