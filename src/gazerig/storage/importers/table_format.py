"""How a kind of table is recognised, and where its columns are."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.inputs import File
from gazerig.storage.delimited import MAX_PREAMBLE_LINES, PREAMBLE_RULE, SEPARATORS, read_table, split_line
from gazerig.storage.headings import plain_heading, squashed
from gazerig.storage.importers.options import (
    EYE_PREFIXES,
    GAZE_NAMES,
    PUPIL_NAMES,
    US_PER_UNIT,
    NotGaze,
    ReadOptions,
)

Patterns = Mapping[str, str]
"""For each of our names, an expression that matches squashed headings. " or " parts choices, best first."""
# For a vendor's table that lacks what is needed, by a heading that only it has.
_ADVICE = {
    "currentfix.+": "is Data Viewer's fixation report, but needs CURRENT_FIX_X, CURRENT_FIX_Y and "
    "CURRENT_FIX_DURATION. Export it with these, and with CURRENT_FIX_START",
    "ia(left|label|dwelltime)": "is Data Viewer's interest area report, which holds no gaze. Give the fixation "
    "report, and this one as --words",
    "fpogid": "is Gazepoint's, but has one row for each fixation without all of FPOGX, FPOGY and FPOGD, or "
    "samples without TIME. Export it with these",
    "eventstart(trial|raw)timems": "is BeGaze's event statistics, but needs the columns Fixation Position X and Y, "
    "and the events' end or duration. Export it with these",
}
Step = Callable[[pl.DataFrame], pl.DataFrame]
VARIABLE = "variable:"
"""Stands before the heading of a trial's variable, to make its name among the columns."""


@dataclass(frozen=True)
class GazeHeader:
    """`columns` gives the index of each of our names that the file has."""

    path: File
    format: "TableFormat"
    cells: Sequence[str]
    columns: Mapping[str, int]
    separator: str
    line: int = 0
    preamble: Sequence[str] = ()

    def heading(self, name: str) -> str:
        return self.cells[self.columns[name]] if name in self.columns else ""

    @property
    def gaze_heading(self) -> str:
        return next(self.heading(name) for name in GAZE_NAMES if name in self.columns)

    @property
    def variables(self) -> list[str]:
        return [name for name in self.columns if name.startswith(VARIABLE)]

    @property
    def companions(self) -> list["Companion"]:
        listed = self.format.companions(self.path) if isinstance(self.path, Path) else []
        return [companion for companion in listed if companion.path.is_file()]

    def stated(self, key: str) -> list[str]:
        """The cells after "key:" in the lines above the header."""
        for line in self.preamble:
            first, *others = split_line(line, self.separator) or [""]
            name, colon, rest = first.partition(":")
            if colon and squashed(name) == key:
                return [cell for cell in (rest.strip(), *others) if cell]
        return []


class Companion(NamedTuple):
    """A table beside the gaze file, on its clock: of messages, or of blinks if `columns` has no "value".

    `columns` has the headings for "start_us", and for "value" or "end_us".
    """

    path: Path
    columns: Mapping[str, str]
    time_unit: str

    def read(self) -> pl.DataFrame:
        table = read_table(self.path, list(self.columns.values()))
        times = {name: heading for name, heading in self.columns.items() if name != "value"}
        numbers = table.numbers(list(times.values())) * US_PER_UNIT[self.time_unit]
        rows = numbers.select(
            pl.col(heading).round().cast(pl.Int64, strict=False).alias(name)
            for name, heading in times.items()
        )
        if "value" in self.columns:
            rows = rows.with_columns(value=table.cells[self.columns["value"]])
        return rows.drop_nulls().sort("start_us", maintain_order=True)


@dataclass(frozen=True)
class TableFormat:
    """A kind of table. Vendors that need more than a list of columns override the methods.

    The names `t`, `device_t`, `confidence`, gaze and pupil are read as numbers, and all others as text. `participant`,
    `recording`, `trial`, `stimulus`, `page` and `segment` label the samples.

    Attributes
    ----------
    gaze : sequence
        Sets of gaze columns. The first that the file has is used.
    time_units : sequence of str
        What `t` can be in. Empty if it could be anything.
    missing : str
        The usual word for an empty cell.
    is_hand_made : bool
        Rows name their trial, and their order can be mended. Otherwise a trial is one showing of a stimulus.
    marks : str
        Some heading must match this too, where time and gaze do not identify the kind. " and " parts several.
    foreign : str
        No heading may match this. It tells the kind from a sibling that has the same columns and more.
    y_up : bool
        Gaze is in fractions that count from the bottom.
    in_scene : bool
        Gaze lies in the picture of a camera on the head, and not on a screen.
    fixed_columns : mapping
        Cells that have no heading of their own, by index.
    """

    name: str
    columns: Patterns
    gaze: Sequence[Patterns]
    time_units: Sequence[str] = ()
    missing: str = "NA"
    is_hand_made: bool = False
    marks: str = ".*"
    foreign: str = "(?!)"
    y_up: bool = False
    in_scene: bool = False
    fixed_columns: Mapping[str, int] = field(default_factory=dict)

    def recognises(self, header: GazeHeader, rows: Iterable[Sequence[str]]) -> bool:
        """A last test, of a header that has the columns. `rows` are the first below it."""
        return True

    def variables(self, cells: Sequence[str]) -> list[int]:
        """The columns that may hold a trial's variables."""
        return []

    def variable_in(self, message: str) -> re.Match[str] | None:
        """With the groups `name` and `value`, if the message sets a variable of its trial."""
        return None

    def companions(self, path: Path) -> list[Companion]:
        """Those that do not exist are passed over."""
        return []

    def is_sample(self, names: Collection[str]) -> pl.Expr | None:
        """Which rows are gaze, if not all."""
        return None

    def messages(self, names: Collection[str]) -> Sequence[pl.Expr]:
        """Texts, which are null in rows that have none."""
        return []

    def prepare(self, header: GazeHeader) -> Step:
        """A step that every block of one file goes through, in order."""
        return lambda rows: rows

    def is_valid(self, eye: str, names: Collection[str]) -> pl.Expr | None:
        """For the gaze columns that start with `eye`. Codes that all trackers share are handled later."""
        return None

    def is_place(self, eye: str) -> pl.Expr | None:
        """The same, for a tracker that marks lost gaze in the coordinates themselves."""
        return None

    def gaze_unit(self, header: GazeHeader) -> str | None:
        return "px"

    def pupil_unit(self, heading: str) -> str | None:
        return "mm" if squashed(heading).endswith("mm") else None

    def facts(self, header: GazeHeader, first_rows: pl.DataFrame) -> dict[str, str | None]:
        """Any of `participant`, `rate_hz`, the fields of `Geometry`, and a `note`."""
        return {}


@dataclass(frozen=True)
class FixationFormat(TableFormat):
    """A table with a row for each fixation, for which `is_sample` says which rows those are.

    `t` is any of the times that it may have: `start`, `end` and `duration`. Of several rows with one `number`, the
    places are averaged. `eye` tells the eyes' rows apart, and `recording` the showings of one `trial`.

    Attributes
    ----------
    duration_units : sequence of str
        If not that of `start`. Of several, the first is taken that gives fixations a likely length.
    in_order : bool
        A trial's rows follow each other, so a label that comes again is another showing.
    """

    duration_units: Sequence[str] = ()
    in_order: bool = False

    def is_blink(self, names: Collection[str]) -> pl.Expr | None:
        """Which rows are blinks. A fixation's row can also name one by `blink_start` and `blink_end`."""
        return None

    def boxes(self, fixations: pl.DataFrame) -> dict[str, pl.DataFrame]:
        """The stored `words` or `areas`, from rows that have `participant`, `trial` and the format's columns."""
        return {}


def matches(name: str, pattern: str) -> pl.Expr:
    """As `str.contains`, and quicker for a column of codes, since each run of one code is tested once."""
    codes = pl.col(name).rle().struct.field("value")
    return pl.col(name).is_in(codes.filter(codes.str.contains(pattern)).unique().implode())


def eye_patterns(template: str, left: str, right: str) -> dict[str, str]:
    """Gaze columns for two eyes, from a template with {eye} and {axis}."""
    return {
        f"{prefix}{axis}": template.format(eye=eye, axis=axis)
        for prefix, eye in (("left_", left), ("right_", right))
        for axis in "xy"
    }


def point_patterns(template: str) -> dict[str, str]:
    return {axis: template.format(eye="", axis=axis) for axis in "xy"}


def find_header(
    path: File, lines: Sequence[str], formats: Sequence[TableFormat], options: ReadOptions
) -> GazeHeader:
    """The first line that has a format's time and gaze. That also settles the separator."""
    widest: list[str] = []
    for number, line in enumerate(lines[: MAX_PREAMBLE_LINES + 1], 1):
        if not re.search("[A-Za-z]", line) and not options.columns:
            continue
        for separator in (separator for separator in SEPARATORS if separator in line):
            cells = split_line(line, separator)
            names = [squashed(cell) for cell in cells]
            given = _given_columns(cells, options)
            for table_format in formats if len(cells) >= 3 and len(given) == len(options.columns) else ():
                if columns := _match(table_format, names, given):
                    columns |= {
                        name: at for name, at in table_format.fixed_columns.items() if at < len(cells)
                    }
                    columns |= {VARIABLE + cells[at]: at for at in table_format.variables(cells)}
                    header = GazeHeader(
                        path, table_format, cells, columns, separator, number, lines[: number - 1]
                    )
                    if table_format.recognises(
                        header, (split_line(row, separator) for row in lines[number:])
                    ):
                        _refuse_twins(path, cells, columns)
                        return header
            if separator != " " and sum(map(_is_word, cells)) > sum(map(_is_word, widest)):
                widest = cells
    raise NotGaze(_no_header_message(path, lines, widest, options))


def _is_word(cell: str) -> bool:
    return cell[:1].isalpha()


def _given_columns(cells: Sequence[str], options: ReadOptions) -> dict[str, int]:
    found = {}
    for name, heading in options.columns.items():
        for form in (str.strip, plain_heading, squashed):
            if form(heading) and form(heading) in (forms := [form(cell) for cell in cells]):
                found[name] = forms.index(form(heading))
                break
    return found


def _match(
    table_format: TableFormat, names: Sequence[str], given: Mapping[str, int]
) -> dict[str, int] | None:
    def find(patterns: Patterns) -> dict[str, int]:
        found: dict[str, int] = {}
        for name, choices in patterns.items():
            for choice in map(re.compile, choices.split(" or ")):
                if hits := [index for index, cell in enumerate(names) if choice.fullmatch(cell)]:
                    found[name] = hits[0]
                    break
        return found

    if "t" not in given and not find({"t": table_format.columns["t"]}):
        return None
    marks = {mark: mark for mark in table_format.marks.split(" and ")}
    if len(find(marks)) < len(marks) or find({"foreign": table_format.foreign}):
        return None
    for gaze in [given] if given.keys() & GAZE_NAMES else map(find, table_format.gaze):
        if eyes := [eye for eye in EYE_PREFIXES if {f"{eye}x", f"{eye}y"} <= gaze.keys()]:
            pairs = {eye + axis: gaze[eye + axis] for eye in eyes for axis in "xy"}
            found = find(table_format.columns)
            if "pupil" in given:  # or else each eye's own would be taken before it
                found = {name: index for name, index in found.items() if name not in PUPIL_NAMES}
            return found | {name: gaze[name] for name in gaze.keys() - GAZE_NAMES} | pairs | dict(given)
    return None


def _refuse_twins(path: File, cells: Sequence[str], columns: Mapping[str, int]) -> None:
    for name in ("t", *GAZE_NAMES):
        if name in columns and cells.count(cells[columns[name]]) > 1:
            raise InputError(f"{path} has two columns named {cells[columns[name]]}. Rename or remove one.")


def _no_header_message(path: File, lines: Sequence[str], widest: Sequence[str], options: ReadOptions) -> str:
    if not any(line.strip() for line in lines):
        return f"{path} holds no gaze. It is empty."
    found = f"Its columns seem to be {', '.join(widest)[:600]}" if widest else "It has no header of a table"
    if len(lines) > MAX_PREAMBLE_LINES:
        found += f". {PREAMBLE_RULE}"
    if absent := [
        options.columns[name] for name in sorted(options.columns.keys() - _given_columns(widest, options))
    ]:
        return f"{path} has no column {', '.join(absent)}, which --columns names. {found}."
    for pattern, advice in _ADVICE.items():
        if any(re.fullmatch(pattern, squashed(cell)) for cell in widest):
            return f"{path} {advice}."
    return (
        f"{path} is no tracker's export that gazerig knows, so it needs the columns t_ms, x_px, y_px. {found}. "
        "Name yours like --columns t=Time,x=GazeX,y=GazeY. Fixations need start_ms and end_ms in place of t_ms."
    )
