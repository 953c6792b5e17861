"""From lines of delimited text to cells, for every table that users bring.

Excel, R and pandas put quotation marks round cells. Trackers and scripts that write tabs do not, so there a
mark may be part of a word, and must not swallow the rows up to the next one.
"""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import File

ROW = "__row"
"""How many lines of the block lie above the row."""
SPARE = "__spare"
"""The cell after the header's last. A row that fills it has its values under the wrong names."""
# polars would take these for the start of a packed file, or a byte order mark. Other blocks are spared a copy.
_MAGIC_STARTS = (b"x", "\ufeff".encode())


@dataclass(frozen=True)
class CellReader:
    """Reads the `columns` (names to indices) of a table whose header has `width` cells.

    Attributes
    ----------
    numeric : collection of str
        Columns that come as numbers, if all can be read as they are. Others come as text, with blanks null.
    missing : mapping
        For a column, the word that stands for an empty cell.
    may_quote_speech : bool
        Whether the marks round a whole cell may be part of its text.
    """

    path: File
    separator: str
    width: int
    columns: Mapping[str, int]
    numeric: Collection[str] = ()
    missing: Mapping[str, str] = field(default_factory=dict)
    may_quote_speech: bool = False

    def read(self, block: bytes, lines_above: int) -> pl.DataFrame:
        """`block` is whole lines, each with its ending."""
        if self.separator == " ":
            block = re.sub(rb"(?m)^ +| +(?= )", b"", block)
        if b'"' in block and isinstance(self.path, Path) and not self._is_plainly_quoted(block):
            block = self._requoted(block, lines_above)
        columns, cells = {**self.columns, SPARE: self.width}, None
        texts = {index for name, index in columns.items() if name not in self.numeric}
        if numeric := set(columns.values()) - texts:
            with suppress(pl.exceptions.PolarsError):
                cells = self._parsed(block, numeric)
        if cells is None:
            cells = self._parsed(block, ())
        if not self.numeric or b'"' in block or b" " in block:
            labels = {f"c{index}" for index in texts} if self.numeric else ()
            if padded := [each.name for each in cells if _may_be_padded(each, each.name in labels)]:
                text = pl.col(padded).str.strip_chars()
                cells = cells.with_columns(pl.when(text != "").then(text).name.keep())
        named = pl.DataFrame({name: cells[f"c{index}"] for name, index in columns.items()})
        return named.with_row_index(ROW)

    def _parsed(self, block: bytes, numeric: Collection[int]) -> pl.DataFrame:
        names = [f"c{index}" for index in range(self.width + 1)]
        # Testing every cell for a word takes a tenth longer, and most files have none.
        words = {word for word in set(self.missing.values()) if word[:1].encode() in block}
        missing = {names[self.columns[name]]: word for name, word in self.missing.items() if word in words}
        needs_header = block.startswith(_MAGIC_STARTS)
        return pl.read_csv(
            self.separator.join(names).encode() + b"\n" + block if needs_header else block,
            has_header=needs_header,
            separator=self.separator,
            columns=sorted({*self.columns.values(), self.width}),
            schema={name: pl.Float64 if index in numeric else pl.String for index, name in enumerate(names)},
            null_values=missing or None,
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        )

    def _is_plainly_quoted(self, block: bytes) -> bool:
        """Whether every mark belongs to a quoted cell that ends on its line, as in nearly every file."""
        lines = pl.read_lines(b"\n" + block if block.startswith(_MAGIC_STARTS) else block).to_series()
        if self.may_quote_speech and not lines.str.contains(r'"|^\s*$').all():
            return False
        cell = rf'("([^"\t]|"")*"|[^"{self.separator}]*)'
        return lines.str.contains(rf"^{cell}([{self.separator}]{cell})*$").all()

    def _requoted(self, block: bytes, lines_above: int) -> bytes:
        """In standard quoting. A row of several lines is followed by as many empty ones, to keep the count."""
        found = self._cells_with_marks(block, lines_above)
        texts = [text for *_, text in found if text is not None]
        keeps_marks = (
            self.may_quote_speech
            and not any(re.search(rb'["\t\n]', text) for text in texts)
            # Excel quotes only what holds punctuation, and other programs all text or none.
            and (len(texts) < len(found) or not all(re.search(rb"[,;]|^[\d\W]*$", text) for text in texts))
        )
        pieces: list[bytes] = []
        done = owed = 0
        for start, end, text in found:
            between = block[done:start]
            if owed and b"\n" in between:
                between, owed = between.replace(b"\n", b"\n" * (owed + 1), 1), 0
            if text is None or keeps_marks:
                text = block[start:end].replace(b'"', b'""')
            pieces += (between, b'"', text, b'"')
            done, owed = end, owed + text.count(b"\n")
        return b"".join([*pieces, block[done:].replace(b"\n", b"\n" * (owed + 1), 1)])

    def _cells_with_marks(self, block: bytes, lines_above: int) -> list[tuple[int, int, bytes | None]]:
        """The start and end of each, and what is between its marks. That is None if they are part of the text."""
        separator, padding = self.separator.encode(), b"" if self.separator == " " else b" *"
        # R's write.table escapes a mark with a backslash, and other programs double it.
        quoted = re.compile(
            rb'%b"(?:(?P<text>[^"]*(?:""[^"]*)*)|(?P<r>[^"]*(?:(?<=\\)"[^"]*)+))"%b(?![^%b\n])'
            % (padding, padding, separator)
        )
        cell_end = re.compile(rb"[%b\n]" % separator)
        found: list[tuple[int, int, bytes | None]] = []
        end = 0
        while (mark := block.find(b'"', end)) >= 0:
            start = max(block.rfind(separator, end, mark), block.rfind(b"\n", end, mark)) + 1
            end = next(cell_end.finditer(block, mark)).start()
            if match := quoted.match(block, start):
                is_text = self._spans_cells(block, *match.span())
            else:
                cell = block[start:end].strip()
                is_left_open = cell.startswith(b'"') and (cell.count(b'"') % 2 or cell.endswith(b'"'))
                is_text = None if is_left_open and self.separator != "\t" else True
            if is_text is None:
                line = lines_above + block.count(b"\n", 0, start) + 1
                raise InputError(
                    f"{self.path}, line {line}: a quotation mark opens a cell, and it is not clear where that "
                    'ends. If the mark is part of the text, write the cell as a spreadsheet does: """Go" for "Go.'
                )
            text = None
            if match and not is_text:
                text, end = match["r"].replace(b'\\"', b'""') if match["r"] else match["text"], match.end()
            found.append((start, end, text))
        return found

    def _spans_cells(self, block: bytes, start: int, end: int) -> bool | None:
        """Whether what looks like one quoted cell is several, with a mark in the first and the last. None: unsure."""
        separator, inside = self.separator.encode(), block[start + 1 : end - 1]
        is_prose = separator != b"\t" and (b"\n" not in inside or separator + b" " in inside)
        if is_prose or separator not in inside or self.width == 1:
            return False
        lines = block[block.rfind(b"\n", 0, start) + 1 : block.find(b"\n", end)]
        rows = [line.split(separator) for line in lines.split(b"\n") if line.strip()]
        if b'""' in inside or any(b"".join(row[self.width :]).strip() for row in rows):
            return False
        if len(rows) == 1:
            return len(rows[0]) == self.width
        # Without tabs, quoting is the rule, so only whole rows with a column of numbers raise doubt.
        if separator != b"\t":
            has_numbers = any(
                all(cell[:1].isdigit() for cell in column) for column in zip(*rows, strict=False)
            )
            return None if has_numbers and self.width > 2 and {*map(len, rows)} == {self.width} else False
        alike = sum(2 * len(row) > self.width and _kind(row[0]) == _kind(rows[0][0]) for row in rows[1:])
        if 2 * alike >= len(rows):
            return True
        return None if all(len(row) > 1 and row[0] for row in rows) else False


def _may_be_padded(column: pl.Series, has_labels: bool) -> bool:
    """Labels come in long runs, so looking at each run is far quicker than stripping them."""
    if column.dtype != pl.String or column.null_count() == len(column):
        return False
    return not has_labels or column.rle().struct.unnest()["value"].str.contains(r"^\s|\s$|^$").any()


def _kind(cell: bytes) -> tuple[bool, bool]:
    return bool(cell), cell[:1].isdigit()
