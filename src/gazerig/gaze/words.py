"""Which word a fixation is on."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazerig.core.kernels import kernel

OFF_TEXT = -1
_REACH_LINES = 1.5


def nearest_words(x_px: ArrayLike, y_px: ArrayLike, boxes_px: ArrayLike) -> NDArray[np.int64]:
    """The index of the nearest word box to each point, as in Hardoon et al. (2007).

    A point more than 1.5 times the box's height from it is `OFF_TEXT`. `boxes_px` has shape (words, 4):
    left, top, right, bottom. Vertical drift is not corrected.
    """
    x, y, boxes = (np.array(values, np.float64, order="C") for values in (x_px, y_px, boxes_px))
    return _nearest(x, y, boxes.reshape(-1, 4))


@kernel
def _nearest(x: NDArray[np.float64], y: NDArray[np.float64], boxes: NDArray[np.float64]) -> NDArray[np.int64]:
    nearest = np.empty(len(x), np.int64)
    for point in range(len(x)):
        best, best_squared = OFF_TEXT, np.inf
        for word in range(len(boxes)):
            left, top, right, bottom = boxes[word, 0], boxes[word, 1], boxes[word, 2], boxes[word, 3]
            squared = (
                max(left - x[point], x[point] - right, 0) ** 2
                + max(top - y[point], y[point] - bottom, 0) ** 2
            )
            # An edge that two boxes share belongs to the later one.
            is_inside = left <= x[point] < right and top <= y[point] < bottom
            if is_inside or (squared < best_squared and squared <= (_REACH_LINES * (bottom - top)) ** 2):
                best, best_squared = word, squared
        nearest[point] = best
    return nearest
