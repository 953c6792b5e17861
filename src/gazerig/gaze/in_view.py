"""How long each word or area of a page that scrolls could be seen."""

import numpy as np

from gazerig.core.kernels import kernel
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
    """What a pane shows of a box is tried at its corners, its middle, and halfway along its edges."""
    counted = np.full(len(boxes_px), -1)
    for view in range(len(lasted_us)):
        for pane in range(firsts[view], firsts[view + 1]):
            for box in range(near[pane, 0], near[pane, 1]):
                left = max(boxes_px[box, 0] - scroll_px[pane, 0], panes_px[pane, 0])
                top = max(boxes_px[box, 1] - scroll_px[pane, 1], panes_px[pane, 1])
                right = min(boxes_px[box, 2] - scroll_px[pane, 0], panes_px[pane, 2] - 1e-3)
                bottom = min(boxes_px[box, 3] - scroll_px[pane, 1], panes_px[pane, 3] - 1e-3)
                for point in range(9 if left <= right and top <= bottom else 0):
                    x, y = left + (right - left) * (point % 3) / 2, top + (bottom - top) * (point // 3) / 2
                    is_free = counted[box] != view
                    for above in range(firsts[view], pane):
                        is_free &= not (
                            panes_px[above, 0] <= x <= panes_px[above, 2]
                            and panes_px[above, 1] <= y <= panes_px[above, 3]
                        )
                    if is_free:
                        counted[box] = view
                        totals_us[box] += lasted_us[view]
                        break
