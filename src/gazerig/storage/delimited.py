"""Delimited tables as people really save them.

The header is the first line that holds the wanted columns, which also settles the separator. Cells are
read as text, and a number is never guessed: the file must show which mark is its decimal one.
"""

import csv
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import File, Sheet, TableInMemory, line_of
from gazerig.core.labels import YES_OR_NO
from gazerig.storage.cells import ROW, SPARE, CellReader
from gazerig.storage.headings import plain_heading, refuse_near_misses
from gazerig.storage.text_files import read_text, text_start
from gazerig.storage.workbooks import from_sheet

MAX_PREAMBLE_LINES = 200
PREAMBLE_RULE = f"A header can have at most {MAX_PREAMBLE_LINES} lines above it"
SEPARATORS = "\t,;| "
IS_TRUE = r"(?i)^(1([.,]0+)?|true)$"
_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "-nan(ind)", "-1.#ind"]
_ROWS_FOR_PROOF = 1000


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file, as text with blanks null."""

    path: File
    cells: pl.DataFrame
    header_line: int
    headings: Mapping[str, str] = field(default_factory=dict)
    """What the file calls each of our columns."""
    header: Sequence[str] = ()
    """All its headings, in its own order."""

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    @property
    def columns(self) -> list[str]:
        return [name for name in self.cells.columns if name not in (ROW, SPARE)]

    def where(self, row: int) -> str:
        """The file and line of a row, for a message."""
        return line_of(self.path, self.header_line + 1 + self.cells[ROW][row])

    def refuse_overlong_rows(self) -> None:
        if self.cells[SPARE].count():
            raise InputError(
                f"{self.where(self.cells[SPARE].is_not_null().arg_true()[0])} has more cells than the header. "
                "Put quotation marks round cells that hold the separator, or save with another one."
            )

    def _quoted(self, column: pl.Series, row: int) -> str:
        return f"{self.where(row)}: {self.headings.get(column.name, column.name)} is {column[row][:40]!r}"

    def labels(self, column: str) -> pl.Series:
        """IDs as text. Where a table library has written every whole number as "12.0", they are "12"."""
        return plain_labels(self.cells[column])

    def numbers(
        self, columns: Sequence[str], decimal_mark: str | None = None, below_1000: Sequence[str] = ()
    ) -> pl.DataFrame:
        """The columns as Float64, null where missing. Together they show which mark is the decimal one."""
        cells = self.cells.select(columns)
        if decimal_mark != ",":
            numbers = cells.cast(pl.Float64, strict=False)
            if not decimal_mark:
                self._refuse_doubtful_points(numbers)
            if numbers.null_count().equals(cells.null_count()):
                return numbers
        mark = decimal_mark or self.decimal_mark(columns) or self._unproven_mark(cells)
        return pl.DataFrame([self._numbers(column, mark, column.name in below_1000) for column in cells])

    def decimal_mark(self, columns: Sequence[str], below_1000: Sequence[str] = ()) -> str | None:
        """The mark that the cells prove, if any. In the columns `below_1000`, no mark groups thousands."""
        texts = [name for name in columns if self.cells[name].dtype == pl.String]

        def proofs(cells: pl.DataFrame, mark: str, other: str) -> int:
            count = 0
            for column in cells:
                is_decimal = column.str.contains(rf"[{mark}]\d+([eE][+-]?\d+)?$")
                if column.name not in below_1000:
                    is_decimal &= ~column.str.contains(rf"^[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+$")
                count += int(
                    (is_decimal | column.str.contains(rf"^[+-]?\d{{1,3}}([{other}]\d{{3}}){{2,}}$")).sum()
                )
            return count

        for cells in (self.cells.select(texts).head(_ROWS_FOR_PROOF), self.cells.select(texts)):
            points, commas = proofs(cells, ".", ","), proofs(cells, ",", ".")
            if points or commas:
                return "," if commas > points else "."
        return None

    def _refuse_doubtful_points(self, numbers: pl.DataFrame) -> None:
        """Among whole numbers such as 900, "1.200" may be the next thousand."""
        for column in self.cells.select(numbers.columns).select(pl.col(pl.String)):
            values = numbers[column.name]
            if not values.abs().is_between(100, 999).any() or (values.abs() >= 1000).any():
                continue
            rows = column.str.contains(r"^[+-]?[1-9]\d{0,2}\.\d{3}$").arg_true()
            if len(rows) and column.str.contains(r"^\d{3}$").any() and not self.decimal_mark(numbers.columns):
                raise InputError(
                    f"{self._quoted(column, rows[0])}, and the point could mark decimals or thousands. "
                    "Save the file with no thousands marks, and with as many decimals in every row."
                )

    def _unproven_mark(self, cells: pl.DataFrame) -> str:
        for column in cells.select(pl.col(pl.String)):
            if len(rows := column.str.contains(r"^[+-]?\d{1,3},\d{3}$").arg_true()):
                raise InputError(
                    f"{self._quoted(column, rows[0])}, and the comma could mark "
                    "decimals or thousands. Save the file with decimal points and no thousands marks."
                )
        return "."

    def _numbers(self, column: pl.Series, mark: str, is_small: bool) -> pl.Series:
        if column.dtype != pl.String:
            return column
        if (whole := column.cast(pl.Int64, strict=False)).null_count() == column.null_count():
            return whole.cast(pl.Float64)  # such as pixels and stamps, which have no marks to look for
        # Most cells need only a cast. Those with thousands marks or a word for "missing" are left for after.
        swapped = column.str.replace(",", ".", literal=True) if mark == "," else column
        numbers = swapped.cast(pl.Float64, strict=False)
        is_left = numbers.is_null() & column.is_not_null()
        rows = (is_left | column.str.contains(".", literal=True) if mark == "," else is_left).arg_true()
        if rows.is_empty():
            return numbers
        text = column[rows].str.replace("−", "-", literal=True)
        rest = text.to_frame().select(_as_number(pl.first(), mark)).to_series()
        if is_small:  # a pupil of "3,050" mm has the other decimal mark, and no thousands
            rest = rest.set((rest.abs() >= 1000).fill_null(False), None)
        if len(bad := rows.filter(rest.is_null() & ~text.str.to_lowercase().is_in(_MISSING))):
            raise InputError(
                f"{self._quoted(column, bad[0])}, which is not a number "
                "as the rest of the file writes them. Correct it, or leave the cell empty."
            )
        return numbers.scatter(rows, rest)


def plain_labels(labels: pl.Series) -> pl.Series:
    return labels.str.head(-2) if labels.str.contains(r"^\d+[.,]0$").all() else labels


def yes_or_no(labels: pl.Series) -> pl.Series:
    """True for 1, yes, relevant and the like, False for their opposites, and null for anything else."""
    return labels.str.to_lowercase().replace_strict(YES_OR_NO, default=None, return_dtype=pl.Boolean)


def _as_number(text: pl.Expr, decimal_mark: str) -> pl.Expr:
    group_marks = "[.'’ \u00a0\u202f]" if decimal_mark == "," else "[,'’ \u00a0\u202f]"
    is_grouped = text.str.contains(
        rf"^[+-]?[1-9]\d{{0,2}}({group_marks}\d{{3}})+({re.escape(decimal_mark)}\d*)?$"
    )
    plain = pl.when(is_grouped).then(text.str.replace_all(group_marks, "")).otherwise(text)
    return plain.str.replace(decimal_mark, ".", literal=True).cast(pl.Float64, strict=False)


class _HeaderRow(NamedTuple):
    line_number: int
    line: re.Match[str]
    separator: str
    cells: list[str]
    wanted: dict[str, int]


def read_table(
    path: File,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    spellings: Mapping[str, Sequence[str]] | None = None,
    keep_others: bool = False,
    unchecked: Collection[str] = (),
) -> Table:
    """Read the named columns, whatever their letter case. Empty rows and repeated headers are left out.

    Of a workbook, the sheet that has the `required` ones is read.

    `spellings` lists, for a name, the headings that it may have, best first. With `keep_others`, the
    remaining columns follow under their own headings. One that is nearly an absent optional one is refused,
    unless that is among the `unchecked`.
    """
    candidates = {name: (spellings or {}).get(name, (name,)) for name in (*required, *optional)}
    path, text, header = from_sheet(
        path, lambda file: (file, text := read_text(file), _find_header(file, text, required, candidates))
    )
    wanted = header.wanted
    others = {cell: index for index, cell in enumerate(header.cells) if cell and index not in wanted.values()}
    absent = {name: candidates[name] for name in optional if name not in (*wanted, *unchecked)}
    refuse_near_misses(path, others, absent)
    if keep_others:
        wanted = wanted | {cell: index for cell, index in others.items() if cell not in candidates}
    reader = CellReader(
        path,
        header.separator,
        len(header.cells),
        wanted,
        may_quote_speech=header.separator == "\t" and '"' not in header.line[0] and len(header.cells) > 1,
    )
    cells = reader.read(f"{text[header.line.end() :]}\n".encode(), header.line_number)
    is_blank = pl.all_horizontal(pl.col(*header.wanted).is_null())
    is_header = pl.all_horizontal(
        pl.col(name).eq_missing(header.cells[at]) for name, at in header.wanted.items()
    )
    headings = {name: header.cells[index] for name, index in header.wanted.items()}
    table = Table(path, cells.filter(~is_blank & ~is_header), header.line_number, headings, header.cells)
    table.refuse_overlong_rows()
    return replace(table, cells=table.cells.drop(SPARE))


def has_column(path: File, heading: str) -> bool:
    """Whether a table has this column, told from its first lines."""
    try:
        from_sheet(
            path,
            lambda file: _find_header(file, text_start(file, 20_000), [heading], {heading: [heading]}),
            rows=MAX_PREAMBLE_LINES + 1,
        )
    except InputError:
        return False
    return True


def split_line(line: str, separator: str) -> list[str]:
    cells = next(
        csv.reader(
            [line.strip(" \n")[:100_000].replace("\0", "")], delimiter=separator, skipinitialspace=True
        ),
        [],
    )
    return [cell.strip() for cell in cells]


def _find_header(
    path: File, text: str, required: Sequence[str], candidates: Mapping[str, Sequence[str]]
) -> _HeaderRow:
    closest: list[str] = []
    closest_score = (0, 0)
    lines = list(islice(re.finditer(r".*\n|.+", text), MAX_PREAMBLE_LINES + 1))
    # A title such as "Full text of the articles" must not pass for the header of a one-column table.
    separators = SEPARATORS if len(required) > 1 else SEPARATORS.rstrip()
    if isinstance(path, TableInMemory):
        lines, separators = lines if isinstance(path, Sheet) else lines[:1], ","
    for line_number, line in enumerate(lines, 1):
        for separator in separators:
            cells = split_line(line.group(), separator)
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
                return _HeaderRow(line_number, line, separator, cells, wanted)
            if separator != " " and (score := (found, len(cells))) > closest_score:
                closest, closest_score = cells, score
    found_text = f"Its columns seem to be {', '.join(closest)[:200]}" if closest else "It is empty"
    if len(lines) > MAX_PREAMBLE_LINES and not closest_score[0]:
        found_text += f". {PREAMBLE_RULE}"
    raise InputError(f"{path} needs the columns {', '.join(required)}. {found_text}.")
