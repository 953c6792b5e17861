"""Delimited tables as people really save them.

The header is the first line that holds the wanted columns, which also settles the separator. Cells are
read as text, and a number is never guessed: the file must show which mark is its decimal one.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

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


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the named columns, whatever their letter case. Empty rows and repeated headers are left out."""
    text = read_text(path)
    line_number, body_start, separator, names = _find_header(path, text, required)
    wanted = {name: names.index(name) for name in (*required, *optional) if name in names}
    if repeated := [name for name in wanted if names.count(name) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]}. Rename or remove one.")
    body = text[body_start:]
    if separator == " ":
        body = re.sub(r"(?m)^ +| +(?= )", "", body)
    # One spare column catches rows with too many cells, whose values would lie under the wrong names.
    columns = [str(index) for index in range(len(names) + 1)]
    try:
        cells = pl.read_csv(
            f"{separator.join(columns)}\n{body}".encode(),
            separator=separator,
            columns=[*sorted(wanted.values()), len(names)],
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"Cannot read {path} as a table ({str(error).splitlines()[0][:120]}). Check its quotation marks."
        ) from error
    cells = cells.select(pl.all().str.strip_chars().replace("", None)).with_row_index(_ROW)
    is_blank = pl.all_horizontal(pl.col(str(index)).is_null() for index in wanted.values())
    is_header = pl.all_horizontal(
        pl.col(str(wanted[name])).eq_missing(_cell(text, body_start, separator, wanted[name]))
        for name in required
    )
    cells = cells.filter(~is_blank & ~is_header)
    table = Table(
        path, cells.select(_ROW, **{name: str(index) for name, index in wanted.items()}), line_number
    )
    if len(overlong := cells[columns[-1]].is_not_null().arg_true()):
        raise InputError(
            f"{table.where(overlong[0])} has more cells than the header. "
            f"Put quotation marks round cells that hold {separator!r}, or save with another separator."
        )
    return table


def _cell(text: str, line_end: int, separator: str, index: int) -> str:
    return _split(text[text.rfind("\n", 0, line_end - 1) + 1 : line_end], separator)[index]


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


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[int, int, str, list[str]]:
    """The header's line number, where the rows start, the separator, and the names in lower case."""
    closest: list[str] = []
    closest_score = (0, 0)
    for line_number, line in enumerate(_first_lines(text), 1):
        # A title such as "Full text of the articles" must not pass for the header of a one-column table.
        for separator in _SEPARATORS if len(required) > 1 else _SEPARATORS.rstrip():
            cells = _split(line.group(), separator)
            names = [re.sub(r"[\s-]+", "_", cell.lower().lstrip("# ")) for cell in cells]
            found = len(set(required) & set(names))
            if found == len(required):
                return line_number, line.end(), separator, names
            if separator != " " and (score := (found, len(cells))) > closest_score:
                closest, closest_score = cells, score
    found_text = f"Its columns seem to be {', '.join(closest)[:200]}" if closest else "It is empty"
    raise InputError(f"{path} needs the columns {', '.join(required)}. {found_text}.")
