"""Where calibration targets go, and what was measured at them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from gazerig.core.abilities import Point
from gazerig.gaze.accuracy import PointError

_CENTRE_AND_CORNERS = [(0.5, 0.5), (0.1, 0.1), (0.9, 0.1), (0.1, 0.9), (0.9, 0.9)]
_EDGES = [(0.1, 0.5), (0.5, 0.1), (0.9, 0.5), (0.5, 0.9)]
_INNER = [(0.3, 0.3), (0.7, 0.3), (0.3, 0.7), (0.7, 0.7)]
# A calibration fits its own points best, so validation also visits places that it never saw.
_BETWEEN = [(0.3, 0.5), (0.5, 0.3), (0.7, 0.5), (0.5, 0.7)]
_MOST_LOSS = 0.5


def calibration_points(count: int, size_px: tuple[int, int]) -> list[Point]:
    return _in_pixels([*_CENTRE_AND_CORNERS, *_EDGES, *_INNER][:count], size_px)


def points_between(size_px: tuple[int, int]) -> list[Point]:
    return _in_pixels(_BETWEEN, size_px)


def _in_pixels(fractions: Sequence[Point], size_px: tuple[int, int]) -> list[Point]:
    return [(round(x * size_px[0]), round(y * size_px[1])) for x, y in fractions]


@dataclass(frozen=True)
class CheckedPoint:
    """`number` is that of the calibration point, from 0, or None for a place between them."""

    number: int | None
    target_px: Point
    error: PointError

    def is_within(self, limit_deg: float) -> bool:
        accuracy_deg = self.error.accuracy_deg
        return (
            accuracy_deg is not None and accuracy_deg <= limit_deg and self.error.lost_fraction <= _MOST_LOSS
        )


@dataclass(frozen=True)
class Validation:
    points: Sequence[CheckedPoint]

    def mean(self, measure: str) -> float | None:
        """Of one of `PointError`'s measures, over the points that have it."""
        values = [value for point in self.points if (value := getattr(point.error, measure)) is not None]
        return fmean(values) if values else None

    def is_good(self, limit_deg: float) -> bool:
        """Within the limit on average, and within twice the limit everywhere."""
        return (
            all(point.is_within(2 * limit_deg) for point in self.points)
            and (self.mean("accuracy_deg") or 0) <= limit_deg
        )
