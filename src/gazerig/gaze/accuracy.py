"""How well a tracker measures a steady look at a known point, in the terms of Holmqvist et al. (2012)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazerig.core.samples import Samples
from gazerig.core.screen import Screen


@dataclass(frozen=True)
class PointError:
    """All but `lost_fraction` are None where there is too little gaze to tell.

    Attributes
    ----------
    gaze_x_px, gaze_y_px
        The median gaze point, which the edges of a blink do not pull.
    accuracy_deg, left_accuracy_deg, right_accuracy_deg
        The angle from the target to that point, and to each eye's own.
    precision_rms_deg, precision_sd_deg
        The root mean square of the angle between successive samples, and of that from their mean.
    lost_fraction
        Of the samples that were due, those that were invalid or never came.
    """

    lost_fraction: float
    gaze_x_px: float | None = None
    gaze_y_px: float | None = None
    accuracy_deg: float | None = None
    left_accuracy_deg: float | None = None
    right_accuracy_deg: float | None = None
    precision_rms_deg: float | None = None
    precision_sd_deg: float | None = None


def point_error(
    samples: Samples, target_px: tuple[float, float], screen: Screen, samples_due: float
) -> PointError:
    """Angles are taken at an eye that is straight in front of the screen's centre."""

    def accuracy_deg(points_px: NDArray[np.float64]) -> float | None:
        seen = points_px[~np.isnan(points_px).any(axis=1)]
        return float(angle_deg(np.median(seen, axis=0), target_px, screen)) if len(seen) else None

    gaze, left, right = (
        np.column_stack(axes).astype(float)
        for axes in (
            samples.gaze_px(),
            (samples.left_x_px, samples.left_y_px),
            (samples.right_x_px, samples.right_y_px),
        )
    )
    valid = gaze[~samples.lost]
    # One sample more or fewer is only where the window's edges fell.
    due = len(samples) if len(samples) >= samples_due - 1 else samples_due
    lost_fraction = 1 - len(valid) / due if due else 1.0
    steps_deg = angle_deg(gaze[1:], gaze[:-1], screen)
    if np.isnan(steps_deg).all():
        return PointError(lost_fraction)
    x_px, y_px = np.median(valid, axis=0).tolist()
    return PointError(
        lost_fraction,
        x_px,
        y_px,
        accuracy_deg(gaze),
        accuracy_deg(left),
        accuracy_deg(right),
        float(np.sqrt(np.nanmean(steps_deg**2))),
        float(np.sqrt(np.mean(angle_deg(valid, valid.mean(axis=0), screen) ** 2))),
    )


def angle_deg(a_px: ArrayLike, b_px: ArrayLike, screen: Screen) -> NDArray[np.float64]:
    """The visual angle between points of shape (..., 2)."""

    def ray(points_px: ArrayLike) -> NDArray[np.float64]:
        mm_per_px = (screen.width_mm / screen.width_px, screen.height_mm / screen.height_px)
        across_mm = (np.asarray(points_px, float) - screen.centre_px) * mm_per_px
        return np.insert(across_mm, 2, screen.distance_mm, axis=-1)

    a, b = ray(a_px), ray(b_px)
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(axis=-1)))
