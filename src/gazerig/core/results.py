"""Results as people read them."""

import textwrap
from typing import Any

from gazerig.core.flag_names import for_caller


class Results(dict[str, Any]):
    """A dict, ready for JSON, that prints as its `tables` and `remarks`. `dict(results)` shows every key."""

    def __repr__(self) -> str:
        if not {"tables", "remarks"} <= self.keys():
            return super().__repr__()
        lines = [line for table in self["tables"] for line in _lines_of(table)]
        return "\n".join([*lines, *(textwrap.fill(for_caller(remark), 100) for remark in self["remarks"])])


def _lines_of(table: dict[str, Any]) -> list[str]:
    rows = [
        list(map(str, table["columns"])),
        *(["–" if cell is None else readable(cell) for cell in row] for row in table["rows"]),
    ]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("   ".join([f"  {name:<{first}}", *map(str.rjust, cells, others)]) for name, *cells in rows)
    return [table["title"], "", *lines, ""]


def readable(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and 0 < value < 0.0005:
        return "<0.001"
    if isinstance(value, float):
        return f"{value:,.3f}".rstrip("0").rstrip(".")
    return "unknown" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
