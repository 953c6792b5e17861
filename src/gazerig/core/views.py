"""Which part of a page that scrolls is where on the screen, at each moment.

Words and areas lie on the page, and gaze is measured on the screen. A view joins the two. It is a stack of panes, and
a place on the screen belongs to the first pane that holds it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazerig.core.page import Box
from gazerig.core.samples import Samples

_Floats = NDArray[np.float64]
_COVERED = (np.nan, np.nan)


class Pane(NamedTuple):
    """A part of the screen, such as the body of a page or its fixed header.

    Parameters
    ----------
    box : Box
        On the screen.
    scroll_px : (x, y) or None
        Added to a place in `box`, it gives the place on the page. None where the screen shows anything else.
    """

    box: Box
    scroll_px: tuple[float, float] | None


View = tuple[Pane, ...]
"""From the top pane to the bottom one."""


class PagePicture(NamedTuple):
    """A PNG of the part `box` of a page."""

    box: Box
    png: bytes


class Views:
    """The views of one page in order of time. Each holds until the next, and the first also before it.

    Attributes
    ----------
    t_us : (views,)
    firsts : (views + 1,)
        Each view's first row in `boxes_px` and `scroll_px`, which have a row for each pane.
    """

    def __init__(self, t_us: ArrayLike = (), boxes_px: ArrayLike = (), scroll_px: ArrayLike = ()) -> None:
        """From a row for each pane. Those of one view have one time."""
        t_us = np.asarray(t_us, np.int64)
        firsts = np.flatnonzero(np.diff(t_us, prepend=t_us[:1] - 1))
        self.t_us, self.firsts = t_us[firsts], np.append(firsts, len(t_us))
        self.boxes_px = np.array(boxes_px, float, order="C").reshape(-1, 4)
        self.scroll_px = np.array(scroll_px, float, order="C").reshape(-1, 2)

    def __len__(self) -> int:
        return len(self.t_us)

    def add(self, t_us: int, view: Sequence[Pane]) -> None:
        """It replaces any view that was due at that time or later."""
        kept = int(self.t_us.searchsorted(t_us))
        rows = self.firsts[kept]
        self.t_us = np.append(self.t_us[:kept], t_us)
        self.firsts = np.append(self.firsts[: kept + 1], rows + len(view))
        self.boxes_px = np.concatenate([self.boxes_px[:rows], [pane.box for pane in view]])
        self.scroll_px = np.concatenate(
            [self.scroll_px[:rows], [pane.scroll_px or _COVERED for pane in view]]
        )

    def listed(self) -> list[tuple[int, View]]:
        """Each view, with its time."""
        panes = [
            Pane(Box(*box), None if np.isnan(down_px) else (across_px, down_px))
            for box, (across_px, down_px) in zip(self.boxes_px.tolist(), self.scroll_px.tolist(), strict=True)
        ]
        spans = zip(self.t_us.tolist(), self.firsts, self.firsts[1:], strict=False)
        return [(t_us, tuple(panes[first:end])) for t_us, first, end in spans]

    def scroll_at(self, t_us: ArrayLike, x_px: ArrayLike, y_px: ArrayLike) -> _Floats:
        """Shape (2, places): that of the pane under each place on the screen, or NaN.

        Gaze beyond all panes has left the screen, mostly by the tracker's error, and belongs to the pane at that edge.
        """
        x_px, y_px = np.asarray(x_px, float), np.asarray(y_px, float)
        view = (self.t_us.searchsorted(t_us, "right") - 1).clip(0)
        found, open_rows = np.full((2, len(x_px)), np.nan), np.flatnonzero(np.isfinite(x_px + y_px))
        if not len(open_rows):
            return found
        first, end = view.min(), view.max() + 1
        own = self.boxes_px[self.firsts[first] : self.firsts[end]]
        starts = self.firsts[first:end] - self.firsts[first]
        low = np.minimum.reduceat(own[:, :2], starts)[view - first]
        high = np.nextafter(np.maximum.reduceat(own[:, 2:], starts), -np.inf)[view - first]
        x_px, y_px = x_px.clip(low[:, 0], high[:, 0]), y_px.clip(low[:, 1], high[:, 1])
        pane = self.firsts[view[open_rows]]
        while len(open_rows):
            (left, top, right, bottom), x, y = self.boxes_px[pane].T, x_px[open_rows], y_px[open_rows]
            holds = (left <= x) & (x < right) & (top <= y) & (y < bottom)
            found[:, open_rows[holds]] = self.scroll_px[pane[holds]].T
            goes_on = ~holds & (pane + 1 < self.firsts[view[open_rows] + 1])
            open_rows, pane = open_rows[goes_on], pane[goes_on] + 1
        return found

    def on_page(self, samples: Samples) -> Samples:
        """The same samples in the page's pixels. Those that cannot be placed are lost."""
        return shifted(samples, *self.scroll_at(samples.t_us, *samples.gaze_px()))


def shifted(samples: Samples, across_px: _Floats, down_px: _Floats) -> Samples:
    moved = {
        name: (getattr(samples, name) + by_px).astype(np.float32)
        for eye in ("left", "right")
        for name, by_px in ((f"{eye}_x_px", across_px), (f"{eye}_y_px", down_px))
    }
    return replace(samples, **moved)


def places_on_screen(view: View, boxes_px: _Floats) -> _Floats:
    """Boxes of the page, of shape (boxes, 4), as they lie on the screen. NaN unless all of one can be seen."""
    found = np.full(boxes_px.shape, np.nan)
    for depth, (box, scroll_px) in enumerate(view):
        if scroll_px is not None:
            moved = boxes_px - np.tile(scroll_px, 2)
            inner = moved + np.array([0.5, 0.5, -0.5, -0.5])  # panes have whole pixels
            is_seen = (inner[:, :2] >= box[:2]).all(axis=1) & (inner[:, 2:] <= box[2:]).all(axis=1)
            for above, _ in view[:depth]:
                is_seen &= ~overlaps(inner, above)
            found[is_seen] = moved[is_seen]
    return found


def overlaps(boxes_px: _Floats, box: Sequence[float]) -> NDArray[np.bool_]:
    left, top, right, bottom = boxes_px.T
    return (left < box[2]) & (top < box[3]) & (right > box[0]) & (bottom > box[1])
