"""What some trackers can do besides giving samples. No call here blocks, or raises for a device's fault."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

Point = tuple[float, float]


class ShowPoint(NamedTuple):
    """Draw the target here, in stimulus pixels. A tracker may choose another place than it was asked for."""

    number: int
    """From 0, in the points given to `begin_calibration`."""
    position_px: Point


@dataclass(frozen=True)
class CalibrationOutcome:
    """The end of one attempt. It says nothing of any earlier one.

    Attributes
    ----------
    failure : str or None
        Why there is no new calibration, in words for the operator; None if there is one.
    failed_points : tuple of int
        Points that gave no usable data. A calibration can succeed without some.
    detail : mapping
        Whatever else the device said, ready for JSON.
    """

    failure: str | None = None
    failed_points: tuple[int, ...] = ()
    detail: Mapping[str, Any] = field(default_factory=dict)


@runtime_checkable
class Calibrates(Protocol):
    """A started tracker is calibrated by `begin_calibration`, then `collect_point` for each `ShowPoint`.

    Keep calling `read` meanwhile, which moves the conversation on. Every attempt reaches an outcome by
    itself: a device that stops answering is a failure after a time.
    """

    can_redo_point: bool

    def begin_calibration(self, points_px: Sequence[Point], redo: int | None = None) -> None:
        """Start an attempt, dropping any outcome so far. With `redo`, only that point is collected again."""

    def calibration_step(self) -> ShowPoint | CalibrationOutcome | None:
        """What is wanted now: the same `ShowPoint` until its collection is over, or None between steps."""

    def collect_point(self) -> None:
        """The gaze has had time to land on the point that is shown."""

    def end_calibration(self) -> None:
        """Abandon any attempt, and leave the device's calibration mode. It is safe at any time."""


class HeadPosition(NamedTuple):
    """Each eye as in a mirror: x to the right and y down, from 0 to 1 across the space that is tracked, and
    z from 0 (near) to 1 (far). 0.5 is ideal, and None is an eye that is not seen.
    """

    left: tuple[float, float, float] | None
    right: tuple[float, float, float] | None
    distance_mm: float | None = None
    """From the eyes to the centre of the screen, where the device can tell."""


@runtime_checkable
class SeesHead(Protocol):
    def head_position(self) -> HeadPosition | None:
        """As of the last `read`; None if this device, as it is set up, does not measure it."""


@runtime_checkable
class TakesMarkers(Protocol):
    def mark(self, text: str) -> None:
        """Put a note into the device's own recording."""
