"""The history and favourites bars, and what the pointer does with them."""

from collections import deque
from collections.abc import Mapping

from gazerig.core.scene import InputEvent
from gazerig.programs.image_search.layout import BAR_COUNT, GridLayout

_HOVER_US = 250_000  # a pointer that only crosses a bar shows nothing


class Bars:
    """`rows` has each bar's pictures, newest first. `dragged` is the one that the pointer carries."""

    def __init__(self, layout: GridLayout) -> None:
        self.rows: Mapping[str, deque[int]] = {name: deque(maxlen=BAR_COUNT) for name in layout.bars}
        self.dragged: int | None = None
        self.pointer_px = (0.0, 0.0)
        self._layout = layout
        self._under: int | None = None
        self._hovered: int | None = None
        self._hover_us = 0

    def add(self, bar: str, row: int) -> None:
        if row in self.rows[bar]:
            self.rows[bar].remove(row)
        self.rows[bar].appendleft(row)
        self._under, self._hovered = self._row_at(self.pointer_px), None

    def previewed(self, now_us: int) -> int | None:
        return self._hovered if self.dragged is None and now_us >= self._hover_us else None

    def respond(self, event: InputEvent) -> int | None:
        """Take a click, move or release. Returns the picture that was dropped on the favourites, if any."""
        self.pointer_px = event.position_px or self.pointer_px
        under, dropped = event.position_px and self._row_at(event.position_px), None
        if event.kind == "click":
            self.dragged = under if event.is_in(self._layout.bars["history"]) else None
        elif event.kind == "release":
            dropped = self.dragged if event.is_in(self._layout.bars["favourites"]) else None
            self.dragged = None
        if self.dragged is not None:
            self._hovered = None
        elif event.kind == "move" and under != self._under:
            if self._hovered is None:
                self._hover_us = event.t_us + _HOVER_US
            self._hovered = under
        self._under = under
        return dropped

    def _row_at(self, position_px: tuple[float, float]) -> int | None:
        for name, slots in self._layout.slots.items():
            for row, slot in zip(self.rows[name], slots, strict=False):
                if slot.contains(*position_px):
                    return row
        return None
