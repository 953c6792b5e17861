"""Delimited tables as people really save them.

The header is the first line that holds the wanted columns, which also settles the separator. Cells are
read as text, and a number is never guessed: the file must show which mark is its decimal one.
"""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from gazerig.core.errors import InputError
from gazerig.storage.text_files import read_text

MAX_PREAMBLE_LINES = 200
_SEPARATORS = ",\t;| "
_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-"]
_ROW = "__row"


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file, as text with blanks null."""

    path: Path
    cells: pl.DataFrame
    header_line: int

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    @property
    def columns(self) -> list[str]:
        return [name for name in self.cells.columns if name != _ROW]

    def where(self, row: int) -> str:
        """The file and line of a row, for a message."""
        return f"{self.path}, line {self.header_line + 1 + self.cells[_ROW][row]}"

    def labels(self, column: str) -> pl.Series:
        """IDs as text. Where a table library has written every whole number as "12.0", they are "12"."""
        cells = self.cells[column]
        return cells.str.head(-2) if cells.str.contains(r"^\d+[.,]0$").all() else cells

    def numbers(self, columns: Sequence[str]) -> pl.DataFrame:
        """The columns as Float64, null where missing. Together they show which mark is the decimal one."""
        cells = self.cells.select(columns)
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count().equals(cells.null_count()):
            return numbers
        text = pl.all().str.replace("−", "-", literal=True)
        cells = cells.select(pl.when(~text.str.to_lowercase().is_in(_MISSING)).then(text))
        numbers = cells.select(_as_number(pl.all(), self._decimal_mark(cells)))
        for name in columns:
            if len(rows := (numbers[name].is_null() & cells[name].is_not_null()).arg_true()):
                raise InputError(
                    f"{self.where(rows[0])}: {name} is {cells[name][rows[0]][:40]!r}, which is not a number "
                    "as the rest of the file writes them. Correct it, or leave the cell empty."
                )
        return numbers

    def _decimal_mark(self, cells: pl.DataFrame) -> str:
        def proofs(mark: str) -> int:
            """Cells that end in this mark and digits, and cannot be a whole number with thousands marks."""
            pattern = re.escape(mark)
            is_decimal = pl.all().str.contains(rf"{pattern}\d+([eE][+-]?\d+)?$")
            may_be_grouped = pl.all().str.contains(rf"^[+-]?[1-9]\d{{0,2}}({pattern}\d{{3}})+$")
            return int(cells.select(pl.sum_horizontal((is_decimal & ~may_be_grouped).sum())).item())

        points, commas = proofs("."), proofs(",")
        if points or commas:
            return "," if commas > points else "."
        for column in cells:
            if len(rows := column.str.contains(r"^[+-]?\d{1,3},\d{3}$").arg_true()):
                raise InputError(
                    f"{self.where(rows[0])}: {column.name} is {column[rows[0]]!r}, and the comma could mark "
                    "decimals or thousands. Save the file with decimal points and no thousands marks."
                )
        return "."


def _as_number(text: pl.Expr, decimal_mark: str) -> pl.Expr:
    group_marks = "[.'’ \u00a0\u202f]" if decimal_mark == "," else "[,'’ \u00a0\u202f]"
    is_grouped = text.str.contains(
        rf"^[+-]?[1-9]\d{{0,2}}({group_marks}\d{{3}})+({re.escape(decimal_mark)}\d*)?$"
    )
    plain = pl.when(is_grouped).then(text.str.replace_all(group_marks, "")).otherwise(text)
    return plain.str.replace(decimal_mark, ".", literal=True).cast(pl.Float64, strict=False)


class _Header(NamedTuple):
    line_number: int
    body_start: int
    separator: str
    cells: list[str]
    wanted: dict[str, int]


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    spellings: Mapping[str, Sequence[str]] | None = None,
    keep_others: bool = False,
) -> Table:
    """Read the named columns, whatever their letter case. Empty rows and repeated headers are left out.

    `spellings` lists, for a name, the headings that it may have, best first. With `keep_others`, the
    remaining columns follow under their own headings.
    """
    text = read_text(path)
    candidates = {name: (spellings or {}).get(name, (name,)) for name in (*required, *optional)}
    header = _find_header(path, text, required, candidates)
    separator, wanted, width = header.separator, header.wanted, len(header.cells)
    if keep_others:
        others = {
            cell: index for index, cell in enumerate(header.cells) if cell and index not in wanted.values()
        }
        wanted = wanted | {cell: index for cell, index in others.items() if cell not in candidates}
    body = text[header.body_start :]
    if separator == " ":
        body = re.sub(r"(?m)^ +| +(?= )", "", body)
    # One spare column catches rows with too many cells, whose values would lie under the wrong names.
    columns = [str(index) for index in range(width + 1)]
    try:
        cells = pl.read_csv(
            f"{separator.join(columns)}\n{body}".encode(),
            separator=separator,
            columns=[*sorted(set(wanted.values())), width],
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"Cannot read {path} as a table ({str(error).splitlines()[0][:120]}). Check its quotation marks."
        ) from error
    cells = cells.select(pl.all().str.strip_chars().replace("", None)).with_row_index(_ROW)
    is_blank = pl.all_horizontal(pl.col(str(index)).is_null() for index in header.wanted.values())
    is_header = pl.all_horizontal(
        pl.col(str(index)).eq_missing(header.cells[index]) for index in wanted.values()
    )
    cells = cells.filter(~is_blank & ~is_header)
    named = cells.select(
        _ROW, *(pl.nth(cells.columns.index(str(index))).alias(name) for name, index in wanted.items())
    )
    table = Table(path, named, header.line_number)
    if len(overlong := cells[columns[-1]].is_not_null().arg_true()):
        raise InputError(
            f"{table.where(overlong[0])} has more cells than the header. "
            f"Put quotation marks round cells that hold {separator!r}, or save with another separator."
        )
    return table


def plain_heading(heading: str) -> str:
    """The form in which headings are compared."""
    return re.sub(r"[\s-]+", "_", heading.strip().lower().lstrip("# "))


def _split(line: str, separator: str) -> list[str]:
    cells = next(
        csv.reader(
            [line.strip(" \n")[:100_000].replace("\0", "")], delimiter=separator, skipinitialspace=True
        ),
        [],
    )
    return [cell.strip() for cell in cells]


def _first_lines(text: str) -> Iterator[re.Match[str]]:
    for _, line in zip(range(MAX_PREAMBLE_LINES), re.finditer(r".*\n|.+", text), strict=False):
        yield line


def _find_header(
    path: Path, text: str, required: Sequence[str], candidates: Mapping[str, Sequence[str]]
) -> _Header:
    closest: list[str] = []
    closest_score = (0, 0)
    for line_number, line in enumerate(_first_lines(text), 1):
        # A title such as "Full text of the articles" must not pass for the header of a one-column table.
        for separator in _SEPARATORS if len(required) > 1 else _SEPARATORS.rstrip():
            cells = _split(line.group(), separator)
            names = [plain_heading(cell) for cell in cells]
            wanted = {
                name: names.index(present[0])
                for name, headings in candidates.items()
                if (present := [heading for heading in map(plain_heading, headings) if heading in names])
            }
            found = len(set(required) & set(wanted))
            if found == len(required):
                if repeated := [names[index] for index in wanted.values() if names.count(names[index]) > 1]:
                    raise InputError(f"{path} has two columns named {repeated[0]}. Rename or remove one.")
                return _Header(line_number, line.end(), separator, cells, wanted)
            if separator != " " and (score := (found, len(cells))) > closest_score:
                closest, closest_score = cells, score
    found_text = f"Its columns seem to be {', '.join(closest)[:200]}" if closest else "It is empty"
    raise InputError(f"{path} needs the columns {', '.join(required)}. {found_text}.")
