"""The rows of a delimited file of any length, block by block."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl

from gazerig.core.errors import InputError
from gazerig.storage.delimited import ROW, Table, split_line
from gazerig.storage.importers.last_line import Verdict, judge, split_last_line
from gazerig.storage.importers.layout import Header
from gazerig.storage.text_files import text_blocks

SPARE = "__spare"
"""The cell after the header's last. A row that fills it has its values under the wrong names."""
_ROW_OF_UNITS = re.compile(rb"\A[^\d\n]*\n")
_ROW_OF_TOTALS = re.compile(rb'(?i)"?(grand )?(totals?|sum)"?[,;|\t]')


class Rows:
    """Tables of the header's columns, without empty rows and repeated headers.

    Where polars can read the `numeric` columns as they are, they are numbers already. Otherwise they are
    text, and `Table.numbers` takes either. Once all is read, `last_line` says how the file ended.
    """

    def __init__(self, path: Path, header: Header, numeric: Collection[str]) -> None:
        self._path, self._header = path, header
        self._columns = {**header.columns, SPARE: len(header.cells)}
        texts = {index for name, index in self._columns.items() if name not in numeric}
        self._numeric = set(self._columns.values()) - texts
        self.last_line: Verdict = "whole"
        self.lines = 0

    def __iter__(self) -> Iterator[Table]:
        headings = {name: self._header.heading(name) for name in self._header.columns}
        for block in text_blocks(self._path):
            if (above := self._header.line - self.lines) > 0:
                *skipped, block = block.split(b"\n", above)
                self.lines += len(skipped)
                if len(skipped) < above:
                    continue
                block = _ROW_OF_UNITS.sub(b"\n", block[:5000], count=1) + block[5000:]
            block = _without_totals(block)
            if not block.endswith(b"\n"):
                block = self._without_cut_line(block)
            if block:
                cells = self._cells(block)
                table = Table(self._path, self._filled(cells), self.lines, headings)
                self.lines += block.count(b"\n") if b'"' in block else len(cells)
                if len(table.cells):
                    yield table

    def _without_cut_line(self, block: bytes) -> bytes:
        ended, line, earlier = split_last_line(block)
        if not line:
            return ended
        cells, *rows = (split_line(text, self._header.separator) for text in (line, *earlier))
        if "MSG" in cells[:2]:
            self.last_line = "whole" if len(cells) > 3 else "cut"
        elif line.count('"') % 2 and line.rpartition('"')[0][-1:] in ("", self._header.separator):
            self.last_line = "cut"
        else:
            self.last_line = judge(cells, rows or [self._header.cells])
        if self.last_line == "unsure" and len(cells) - 1 not in self._header.columns.values():
            self.last_line = "whole"
        return ended if self.last_line == "cut" else block + b"\n"

    def _cells(self, block: bytes) -> pl.DataFrame:
        if self._header.separator == " ":
            block = re.sub(rb"(?m)^ +| +(?= )", b"", block)
        has_quotes = b'"' in block
        # Trackers put no quotation marks round cells, so one that a participant typed must not open a cell.
        quote = '"' if has_quotes and not self._has_stray_quote(block) else None
        cells = None
        if self._numeric:
            with suppress(pl.exceptions.PolarsError):
                cells = self._parse(block, quote, self._numeric)
        if cells is None:
            try:
                cells = self._parse(block, quote, ())
            except pl.exceptions.PolarsError as error:
                raise InputError(
                    f"Cannot read {self._path} as a table ({str(error).splitlines()[0][:120]}). "
                    "Check its quotation marks."
                ) from error
        if has_quotes or b" " in block:
            text = pl.col(pl.String).str.strip_chars()
            cells = cells.with_columns(pl.when(text != "").then(text).name.keep())
        return cells.select(pl.col(f"c{index}").alias(name) for name, index in self._columns.items())

    def _has_stray_quote(self, block: bytes) -> bool:
        if self._header.separator != "\t":
            return False
        cell = r'("([^"]|"")*"|[^"\t]*)'
        return not pl.read_lines(block).to_series().str.contains(rf"^{cell}(\t{cell})*$").all()

    def _parse(self, block: bytes, quote: str | None, numeric: Collection[int]) -> pl.DataFrame:
        names = [f"c{index}" for index in range(self._columns[SPARE] + 1)]
        used = sorted(set(self._columns.values()))
        return pl.read_csv(
            self._header.separator.join(names).encode() + b"\n" + block,
            separator=self._header.separator,
            quote_char=quote,
            columns=used,
            schema={name: pl.Float64 if index in numeric else pl.String for index, name in enumerate(names)},
            # Someone's initials may be NA.
            null_values={
                names[index]: self._header.layout.missing
                for index in used
                if index != self._columns.get("participant")
            },
            truncate_ragged_lines=True,
        )

    def _filled(self, cells: pl.DataFrame) -> pl.DataFrame:
        cells = cells.with_row_index(ROW)
        if cells["t"].has_nulls():
            cells = cells.filter(pl.any_horizontal(pl.col(*self._header.columns).is_not_null()))
        if cells["t"].dtype == pl.String:
            cells = cells.filter(pl.col("t").ne_missing(self._header.heading("t")))
        return cells


def _without_totals(block: bytes) -> bytes:
    """A spreadsheet's last row of sums would pass for a sample. A trial of that name has more than one row."""
    *_, before, last = [b"", *block[-20_000:].rstrip(b"\n").split(b"\n")]
    if _ROW_OF_TOTALS.match(last) and not _ROW_OF_TOTALS.match(before):
        return block[: block.rindex(last)] + b"\n"
    return block
