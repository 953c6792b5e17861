"""How long each word or area of a page that scrolls could be seen."""

import numpy as np

from gazerig.core.kernels import inlined, kernel
from gazerig.core.views import Views
from gazerig.gaze.line_moves import Floats, Ints


def time_in_view_ms(boxes_px: Floats, views: Views, shown_us: Ints) -> Floats:
    """For each box of the page, while any of it was uncovered on the screen. A box may be a single point.

    `shown_us` has the start and end of each showing of the page, in rows.
    """
    edges_us = np.append(views.t_us, shown_us.max(initial=0))
    edges_us[0] = shown_us.min(initial=0)
    lasted_us = sum(np.diff(edges_us.clip(*span)) for span in shown_us) + np.zeros(len(views))
    order, totals_us = np.argsort(boxes_px[:, 1]), np.zeros(len(boxes_px))
    tops_px, tallest_px = boxes_px[order, 1], (boxes_px[:, 3] - boxes_px[:, 1]).max(initial=0)
    reach_px = views.boxes_px[:, 1::2] + views.scroll_px[:, 1:] - (tallest_px, 0)
    near = np.ascontiguousarray(tops_px.searchsorted(reach_px))
    _add_time(totals_us, boxes_px[order], near, views.firsts, views.boxes_px, views.scroll_px, lasted_us)
    return totals_us[np.argsort(order)] / 1000


@kernel
def _add_time(
    totals_us: Floats,
    boxes_px: Floats,
    near: Ints,
    firsts: Ints,
    panes_px: Floats,
    scroll_px: Floats,
    lasted_us: Floats,
) -> None:
    counted = np.full(len(boxes_px), -1)
    for view in range(len(lasted_us)):
        for pane in range(firsts[view], firsts[view + 1]):
            across, down = scroll_px[pane, 0], scroll_px[pane, 1]
            for box in range(near[pane, 0], near[pane, 1]):
                left, right = boxes_px[box, 0] - across, boxes_px[box, 2] - across
                top, bottom = boxes_px[box, 1] - down, boxes_px[box, 3] - down
                if counted[box] != view and _shows(panes_px, firsts[view], pane, left, top, right, bottom):
                    counted[box] = view
                    totals_us[box] += lasted_us[view]


@kernel
def _shows(
    panes_px: Floats, first: int, pane: int, left: float, top: float, right: float, bottom: float
) -> bool:
    """If any of the box is uncovered, so is a corner where it or the pane begins, or where a pane above ends."""
    for beside in range(first, pane + 1):
        x = max(left, panes_px[pane, 0] if beside == pane else panes_px[beside, 2])
        for below in range(first, pane + 1):
            y = max(top, panes_px[pane, 1] if below == pane else panes_px[below, 3])
            is_free = (x == left or x < right) and (y == top or y < bottom) and _holds(panes_px, pane, x, y)
            for above in range(first, pane if is_free else first):
                is_free &= not _holds(panes_px, above, x, y)
            if is_free:
                return True
    return False


@inlined
def _holds(panes_px: Floats, pane: int, x: float, y: float) -> bool:
    return panes_px[pane, 0] <= x < panes_px[pane, 2] and panes_px[pane, 1] <= y < panes_px[pane, 3]
