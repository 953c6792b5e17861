"""What a detector reports."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.void]


def _event_type(*measures: str) -> np.dtype[np.void]:
    return np.dtype(
        [("start_us", np.int64), ("end_us", np.int64), *((name, np.float32) for name in measures)]
    )


FIXATION = _event_type("x_px", "y_px", "pupil")
SACCADE = _event_type(
    "start_x_px", "start_y_px", "end_x_px", "end_y_px", "amplitude_deg", "peak_velocity_deg_s"
)
BLINK = _event_type()


@dataclass(frozen=True, eq=False, slots=True)
class Events:
    """Three structured arrays, each in order of time. Times are int64 and measures float32.

    Attributes
    ----------
    fixations
        `start_us`, `end_us`: the first and the last sample. `x_px`, `y_px`: the centroid.
        `pupil`: the mean, or NaN.
    saccades
        `start_us`, `end_us`: the last sample of one fixation and the first of the next. `start_x_px`,
        `start_y_px`, `end_x_px`, `end_y_px`, `amplitude_deg`, `peak_velocity_deg_s`.
    blinks
        `start_us`, `end_us`: the tracked samples on either side of a loss of blink-like length.
    """

    fixations: Table
    saccades: Table
    blinks: Table

    @classmethod
    def empty(cls) -> "Events":
        return _EMPTY

    @classmethod
    def concatenate(cls, parts: Sequence["Events"]) -> "Events":
        """Join the events of successive blocks."""
        parts = [part for part in parts if part]
        if len(parts) < 2:
            return parts[0] if parts else _EMPTY
        return cls.from_bytes([part.as_bytes() for part in parts])

    def as_bytes(self) -> tuple[bytes, bytes, bytes]:
        """numpy copies and joins structured arrays a field at a time, which is far slower."""
        return self.fixations.tobytes(), self.saccades.tobytes(), self.blinks.tobytes()

    @classmethod
    def from_bytes(cls, parts: Sequence[tuple[bytes, bytes, bytes]]) -> "Events":
        if not parts:
            return _EMPTY
        fixations, saccades, blinks = map(bytearray().join, zip(*parts, strict=True))
        return cls(
            np.frombuffer(fixations, FIXATION), np.frombuffer(saccades, SACCADE), np.frombuffer(blinks, BLINK)
        )

    def __len__(self) -> int:
        """The number of events of all kinds."""
        return len(self.fixations) + len(self.saccades) + len(self.blinks)

    def __eq__(self, other: object) -> bool:
        """Equal values, with an unknown pupil equal to an unknown pupil."""
        if not isinstance(other, Events):
            return NotImplemented
        pairs = (
            (self.fixations, other.fixations),
            (self.saccades, other.saccades),
            (self.blinks, other.blinks),
        )
        return all(
            np.array_equal(ours[name], theirs[name], equal_nan=True)
            for ours, theirs in pairs
            for name in ours.dtype.names or ()
        )


_EMPTY = Events(np.empty(0, FIXATION), np.empty(0, SACCADE), np.empty(0, BLINK))
