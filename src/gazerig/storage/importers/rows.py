"""The rows of a delimited file of any length, block by block."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, pairwise

import polars as pl

from gazerig.storage.cells import CellReader
from gazerig.storage.delimited import Table, split_line
from gazerig.storage.importers.last_line import Verdict, cut_note, judge, split_last_line
from gazerig.storage.importers.table_format import GazeHeader
from gazerig.storage.text_files import text_blocks

_ROW_OF_UNITS = re.compile(rb'\A(?:[^\d\n"]|"[^\d\n"]*")*\n')
_ROW_OF_TOTALS = re.compile(rb'(?i)"?(grand )?(totals?|sum)"?[,;|\t]')
_TAIL_BYTES = 20_000


class TableBlocks:
    """Tables of the header's columns, without empty rows and repeated headers.

    Where polars can read the `numeric` columns as they are, they are numbers already. Otherwise they are
    text, and `Table.numbers` takes either. Once all is read, `last_line` says how the file ended.
    """

    def __init__(self, header: GazeHeader, numeric: Collection[str]) -> None:
        self._path, self._header = header.path, header
        # Someone's initials may be NA.
        missing = {name: header.format.missing for name in header.columns if name != "participant"}
        self._reader = CellReader(
            self._path, header.separator, len(header.cells), header.columns, numeric, missing
        )
        self.last_line: Verdict = "whole"
        self.lines = 0

    @property
    def notes(self) -> list[str]:
        """What there is to say of how the file ended."""
        notes = {
            "cut": cut_note(self._path, self.lines + 1),
            "unsure": f"{self._path}, line {self.lines} has no line ending. It was read as it is: "
            "check its last number if the file may have been cut off.",
        }
        return [notes[self.last_line]] if self.last_line in notes else []

    def __iter__(self) -> Iterator[Table]:
        headings = {name: self._header.heading(name) for name in self._header.columns}
        for block in _without_totals(text_blocks(self._path)):
            if (above := self._header.line - self.lines) > 0:
                *skipped, block = block.split(b"\n", above)
                self.lines += len(skipped)
                if len(skipped) < above:
                    continue
                block = _ROW_OF_UNITS.sub(b"\n", block[:5000], count=1) + block[5000:]
            if not block.endswith(b"\n"):
                block = self._without_cut_line(block)
            if block:
                cells = self._reader.read(block, self.lines)
                table = Table(self._path, self._filled(cells), self.lines, headings)
                self.lines += len(cells)
                if len(table.cells):
                    yield table

    def _without_cut_line(self, block: bytes) -> bytes:
        ended, line, earlier = split_last_line(block)
        if not line:
            return ended
        cells, *rows = (split_line(text, self._header.separator) for text in (line, *earlier))
        if self._header.columns.get("kind") == 0:  # each kind of event has its own columns
            rows = [row for row in rows if row[0] == cells[0]] or [cells]
        if "MSG" in cells[:2]:
            self.last_line = "whole" if len(cells) > 3 else "cut"
        elif line.count('"') % 2 and line.rpartition('"')[0][-1:] in ("", self._header.separator):
            self.last_line = "cut"
        else:
            self.last_line = judge(cells, rows or [self._header.cells])
        if self.last_line == "unsure" and len(cells) - 1 not in self._header.columns.values():
            self.last_line = "whole"
        return ended if self.last_line == "cut" else block + b"\n"

    def _filled(self, cells: pl.DataFrame) -> pl.DataFrame:
        if cells["t"].has_nulls():
            cells = cells.filter(pl.any_horizontal(pl.col(*self._header.columns).is_not_null()))
        if cells["t"].dtype == pl.String:
            cells = cells.filter(pl.col("t").ne_missing(self._header.heading("t")))
        return cells


def _without_totals(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """A spreadsheet's last row of sums would pass for a sample. A trial of that name has more than one row."""
    tail = b""
    for block, following in pairwise(chain(blocks, [b""])):
        tail = (tail + block[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        if not following or following.isspace():
            *_, before, last = [b"", *tail.rstrip(b"\n").split(b"\n")]
            if _ROW_OF_TOTALS.match(last) and not _ROW_OF_TOTALS.match(before) and last in block:
                block = block[: block.rindex(last)] + b"\n"
        yield block
