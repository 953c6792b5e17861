"""Whether a last line that has no line ending is whole. The rows before it show what whole ones look like."""

import re
from collections.abc import Sequence
from typing import Literal

from gazerig.core.inputs import File

Verdict = Literal["whole", "cut", "unsure"]
Cells = Sequence[str]

_ROWS_TO_COMPARE = 300
_ENOUGH_ROWS = 5
_NUMBER = re.compile(r"[+-]?(\d*)([.,]\d*)?")


def cut_note(path: File, line: int) -> str:
    return f"{path} is cut off in line {line}, which was left out. Every whole row was read."


def split_last_line(block: bytes) -> tuple[bytes, str, list[str]]:
    """The block's ended lines, what follows them, and the last lines before that."""
    end = block.rfind(b"\n") + 1
    if not block[end:].strip():
        return block[:end], "", []
    earlier = block[:end].rsplit(b"\n", _ROWS_TO_COMPARE + 1)[-_ROWS_TO_COMPARE - 1 :]
    return block[:end], block[end:].decode(), [line.decode() for line in earlier if line.strip()]


def judge(cells: Cells, earlier: Sequence[Cells]) -> Verdict:
    """`earlier` holds the rows before, or the header if there are none."""
    last = len(cells) - 1
    if 2 * sum(any(row[last + 1 :]) for row in earlier) > len(earlier):
        return "cut"
    peers = [row for row in earlier if len(row) > last]
    if not cells[last]:
        # A lost sample has several empty cells. One alone is a cut, unless other rows end so too.
        ends_alike = not (last and cells[last - 1]) or any(row[last - 1] and not row[last] for row in peers)
        return "whole" if ends_alike or not peers else "cut"
    return _judge_cell(cells[last], [row[last] for row in peers if row[last]])


def _judge_cell(cell: str, others: Sequence[str]) -> Verdict:
    if cell in others:
        return "whole"
    if not (_NUMBER.fullmatch(cell) and re.search(r"\d", cell)):
        is_begun = cell in "+-" or (cell[-1] in "eE+-" and cell[0].isdigit())
        return "cut" if is_begun or any(other.startswith(cell) for other in others) else "whole"
    lengths = [_length(other) for other in others if _NUMBER.fullmatch(other) and other.strip("+-0.,")]
    if cell[-1] in ".," or (len(lengths) >= _ENOUGH_ROWS and _length(cell) < min(lengths)):
        return "cut"
    return "unsure" if lengths and _length(cell) < max(lengths) else "whole"


def _length(number: str) -> tuple[int, int]:
    """How far a number was written out: its decimals or, without any, its digits."""
    digits, *decimals = re.split("[.,]", number.lstrip("+-"))
    return (len(decimals[0]), 0) if decimals else (0, len(digits))
