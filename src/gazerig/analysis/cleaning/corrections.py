"""Lines that a person chose: in files of corrections, or in a column that came with the fixations."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from gazerig.analysis.cleaning.durations import FixationStep
from gazerig.analysis.cleaning.matching import FixationFinder
from gazerig.core.errors import InputError
from gazerig.core.inputs import File
from gazerig.core.progress import notes
from gazerig.gaze.line_moves import Ints
from gazerig.gaze.scanpaths import Scanpaths
from gazerig.gaze.words import NONE
from gazerig.storage.delimited import Table, read_table

DISCARD = "discard"
_FEWEST_FOR_DOUBT = 20


def apply_corrections(scanpaths: Scanpaths, files: Sequence[File]) -> None:
    """Every row must fit one fixation, and no two may disagree."""
    finder, line_counts = FixationFinder(scanpaths.given), scanpaths.line_counts()
    chosen: dict[int, tuple[int, Table, int]] = {}
    for file in files:
        table = read_table(file, ["trial", "start_ms", "line"], ["participant"])
        lines, is_valid = _lines_in(table.cells["line"], first_line=0)
        is_valid &= (lines != NONE) | _is_discard(table.cells["line"])
        if not is_valid.all():
            row = int(np.argmin(is_valid))
            raise InputError(
                f"{table.where(row)}: the line is {table.cells['line'][row] or 'empty'}. Give a line's number, "
                f"counted from 0, or the word {DISCARD}; or delete the row."
            )
        for row, (fixation, line) in enumerate(zip(finder.rows_of(table), lines.tolist(), strict=True)):
            if line >= line_counts[fixation]:
                raise InputError(
                    f"{table.where(row)} moves {finder.name(fixation)} to line {line}, but "
                    f"{_lines_of_page(line_counts[fixation], 0)}."
                )
            earlier, earlier_table, earlier_row = chosen.setdefault(fixation, (line, table, row))
            if earlier != line:
                raise InputError(
                    f"The corrections disagree about {finder.name(fixation)}: {earlier_table.where(earlier_row)} "
                    f"says {_said(earlier)}, and {table.where(row)} says {_said(line)}. Delete one of the two."
                )
    lines = np.array([line for line, *_ in chosen.values()], np.int64)
    scanpaths.set_lines(np.array(list(chosen), np.int64), lines, "corrected")


def apply_given_lines(scanpaths: Scanpaths, column: str, first_line: int) -> None:
    """The number below `first_line` discards a fixation, and an empty cell leaves it to the automatic method."""
    given = scanpaths.given
    cells = _own_column(given, column).cast(pl.String).replace(["NA", "NaN"], None)
    rows = cells.is_not_null().arg_true().to_numpy().astype(np.int64)
    lines, is_valid = _lines_in(cells[rows], first_line)
    line_counts = scanpaths.line_counts()[rows]
    if len(bad := np.flatnonzero(~is_valid | (lines >= line_counts))):
        row = int(rows[bad[0]])
        why = (
            f"{_lines_of_page(line_counts[bad[0]], first_line)}. Check --first-line"
            if is_valid[bad[0]]
            else f"it must be a line's number, empty, or {first_line - 1} or {DISCARD} to discard it"
        )
        raise InputError(f"`{column}` is {cells[row]} for {FixationFinder(given).name(row)}, but {why}.")
    automatic, other = scanpaths.automatic_lines().fill_null(-9).to_numpy()[rows], 1 - first_line
    agreeing, shifted = (int(np.sum(lines + shift == automatic)) for shift in (0, first_line - other))
    if shifted > max(2 * agreeing, len(rows) / 2, _FEWEST_FOR_DOUBT):
        notes.warning(
            f"`{column}` seems to count from {other}: {shifted:,} of its {len(rows):,} lines would then agree with "
            f"the automatic ones, and now {agreeing:,} do. Check --first-line."
        )
    scanpaths.set_lines(rows, lines, "given")


def correction_steps(scanpaths: Scanpaths, *, given: bool, corrected: bool) -> list[FixationStep]:
    """What the lines that were set have done, before any cleaning."""
    if not (given or corrected):
        return []
    found = scanpaths.fixations()
    is_discarded = found["left_out"].is_not_null()
    is_moved = found["line"].ne_missing(scanpaths.automatic_lines()) & ~is_discarded
    marks = [
        (
            given,
            "given",
            "were put on another line than the automatic one by the lines given",
            is_moved & (found["line_source"] == "given"),
        ),
        (
            corrected,
            "moved",
            "were moved to another line on review",
            is_moved & (found["line_source"] == "corrected"),
        ),
        (True, "discarded", "were discarded" + " on review" * (not given), is_discarded),
    ]
    return [
        FixationStep(name, rule, mark.arg_true().to_numpy())
        for is_asked, name, rule, mark in marks
        if is_asked
    ]


def _own_column(fixations: pl.DataFrame, column: str) -> pl.Series:
    standard = ("participant", "trial", "page", "start_ms", "end_ms", "x_px", "y_px", "pupil")
    own = {name.lower(): name for name in fixations.columns if name not in standard}
    if name := own.get(f"given_{column.lower()}", own.get(column.lower())):
        return fixations[name]
    others = f"Their own columns are {', '.join(own.values())}" if own else "They have none of their own"
    raise InputError(f"--line-column names {column!r}, which the fixations lack. {others}.")


def _is_discard(cells: pl.Series) -> np.ndarray:
    return cells.str.to_lowercase().is_in([DISCARD, "discarded"]).fill_null(False).to_numpy()


def _lines_in(cells: pl.Series, first_line: int) -> tuple[Ints, np.ndarray]:
    """Lines from 0, with `NONE` to discard; and which cells could be read."""
    numbers = cells.str.extract(r"^(-?\d{1,9})(?:[.,]0{1,2})?$").cast(pl.Int64) - first_line
    lines = np.where(_is_discard(cells), NONE, numbers.fill_null(NONE - 1).to_numpy())
    return lines, lines >= NONE


def _lines_of_page(count: int, first_line: int) -> str:
    if count < 2:
        return f"its page has only line {first_line}" if count else "its page has no words"
    return f"its page has lines {first_line} to {first_line + count - 1}"


def _said(line: int) -> str:
    return DISCARD if line == NONE else f"line {line}"
