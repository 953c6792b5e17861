"""From a browser's units to the pixels of the stimulus.

The browser counts the desktop in points, of which a scaled display has fewer than pixels. A page counts in CSS pixels,
which are points times its zoom.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gazerig.core.page import Box
from gazerig.core.viewport import Viewport

_LARGEST_TASKBAR = 250


@dataclass(frozen=True)
class Desktop:
    """`start` and `size` are the tracked monitor's, in points. Without a window, any monitor is the right one."""

    viewport: Viewport
    start: tuple[float, float]
    size: tuple[float, float]
    is_imagined: bool

    @property
    def px_per_point(self) -> float:
        return self.viewport.monitor_in_stimulus_px[0] / self.size[0]

    @property
    def monitor(self) -> Box:
        return Box(*map(round, (*self.viewport.to_pixels(0.0, 0.0), *self.viewport.to_pixels(1.0, 1.0))))

    def window_bounds(self, box: Box) -> dict[str, int]:
        """For a window that covers `box`."""
        left, top, right, bottom = (
            edge / self.px_per_point for edge in box.moved(*(-each for each in self.monitor[:2]))
        )
        bounds = self.start[0] + left, self.start[1] + top, right - left, bottom - top
        return dict(zip(("left", "top", "width", "height"), map(round, bounds), strict=True))

    def holds(self, geometry: Mapping[str, Any]) -> bool:
        """Whether the window is on the tracked monitor."""
        *free_corner, width = geometry["monitor"]
        is_near = all(
            -2 <= free - start <= _LARGEST_TASKBAR
            for free, start in zip(free_corner, self.start, strict=True)
        )
        return self.is_imagined or (is_near and width == self.size[0])

    def corner_and_scale(self, geometry: Mapping[str, Any]) -> tuple[tuple[float, float], float]:
        """Where the page's corner is, and how large a CSS pixel."""
        (x, y), (left_px, top_px, _, _), unit_px = geometry["corner"], self.monitor, self.px_per_point
        corner_px = left_px + unit_px * (x - self.start[0]), top_px + unit_px * (y - self.start[1])
        return corner_px, unit_px * geometry["zoom"]

    def on_screen(self, geometry: Mapping[str, Any], edges: Sequence[float]) -> Box:
        corner_px, scale = self.corner_and_scale(geometry)
        return Box(*(scale * edge for edge in edges)).moved(*corner_px)
