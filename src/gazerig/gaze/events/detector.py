"""The streaming stage, its methods by name, and their settings."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazerig.core.arguments import guarded
from gazerig.core.errors import InputError
from gazerig.core.samples import EYE_COLUMNS, Samples
from gazerig.core.screen import Screen
from gazerig.gaze.events.adaptive import Adaptive
from gazerig.gaze.events.assembly import ASSEMBLING, assemble_events
from gazerig.gaze.events.classic import DispersionThreshold, VelocityThreshold
from gazerig.gaze.events.eyes import FUSING, GAZE, Eyes
from gazerig.gaze.events.layout import BATCH, POINT, PROGRESS, RING_SIZE, SPAN, VIEW, Rows
from gazerig.gaze.events.losses import WATCHING
from gazerig.gaze.events.points import GATHERING, gather_points
from gazerig.gaze.events.tables import BLINK, FIXATION, SACCADE, Events

#: Each method's settings, with their defaults.
DETECTORS: Mapping[str, Mapping[str, float]] = {
    "adaptive": {"min_saccade_deg": 0.4, "min_duration_ms": 30.0, "max_gap_ms": 70.0},
    "ivt": {"velocity_deg_s": 30.0, "min_duration_ms": 60.0, "max_gap_ms": 70.0},
    "idt": {"dispersion_deg": 1.0, "min_duration_ms": 100.0, "max_gap_ms": 70.0},
}
_RANGES = {
    "min_saccade_deg": (0.05, 10),
    "velocity_deg_s": (1, 1000),
    "dispersion_deg": (0.01, 30),
    "min_duration_ms": (0, 2000),
    "max_gap_ms": (1, 500),
}
# Gaze further than this beyond the edge of the screen is a tracker's way to say "lost".
_OFF_SCREEN_DEG = 60


def _read_only(column: ArrayLike, dtype: type[np.generic]) -> NDArray[Any]:
    """So that kernels meet one kind of array, and compile once."""
    view = np.ascontiguousarray(column, dtype).view()
    view.setflags(write=False)
    return view


_LOST_SAMPLE = (_read_only([np.nan], np.float32),) * len(EYE_COLUMNS)  # every stretch ends on one


class _Method(Protocol):
    def mark(self, ring: Rows, progress: Rows, run_stops: NDArray[np.int64], spans: Rows) -> int:
        """Write the spans that the new points decide, and return their number."""


class Detector:
    """A stage that turns blocks of samples into events. `make_detector` makes one."""

    def __init__(self, screen: Screen, name: str, settings: Sequence[float | None]) -> None:
        self._name, self._settings = name, _checked(name, settings)
        self._view = _view_of(screen.complete("Finding fixations"))
        self._seen, self._gaze = np.empty(BATCH, np.uint8), np.empty(BATCH, GAZE)
        self._ring = np.empty(RING_SIZE, POINT)
        self._run_stops = np.empty(BATCH + 1, np.int64)
        self._spans = np.empty(2 * RING_SIZE, SPAN)
        self._fixations, self._saccades = np.empty(RING_SIZE, FIXATION), np.empty(RING_SIZE, SACCADE)
        self._held_saccade, self._blinks = np.empty(1, SACCADE), np.empty(BATCH + 1, BLINK)
        self._reset()

    @property
    def settings(self) -> dict[str, Any]:
        """The name and every setting, fit for JSON and for `make_detector(screen, **settings)`."""
        return {"name": self._name, **self._settings}

    @guarded
    def feed(self, block: Samples) -> Events:
        """Take the next samples, and return the events that became final.

        Raises
        ------
        InputError
            If time runs backwards. The block is then not taken.
        """
        if not len(block):
            return Events.empty()
        self._check_clock(block.t_us)
        eyes = tuple([_read_only(getattr(block, column), np.float32) for column in EYE_COLUMNS])
        return self._take(_read_only(block.t_us, np.int64), eyes)

    def flush(self) -> Events:
        """End the stretch and return its last events. The stage is then as new."""
        if self._latest_us is None:
            return Events.empty()
        self._progress["flushed"] = True
        events = self._take(_read_only([self._latest_us], np.int64), _LOST_SAMPLE)
        self._reset()
        return events

    def _reset(self) -> None:
        self._latest_us: int | None = None
        self._progress = np.zeros(1, PROGRESS)
        self._fusing, self._watching = np.zeros(1, FUSING), np.zeros(1, WATCHING)
        self._gathering, self._assembling = np.zeros(1, GATHERING), np.zeros(1, ASSEMBLING)
        self._watching["max_gap_us"] = round(1000 * self._settings["max_gap_ms"])
        self._gathering["despike"] = self._name == "adaptive"
        min_duration_us = round(1000 * self._settings["min_duration_ms"])
        self._assembling["min_duration_us"] = min_duration_us
        self._method: _Method
        if self._name == "ivt":
            self._method = VelocityThreshold(self._settings["velocity_deg_s"])
        elif self._name == "idt":
            self._method = DispersionThreshold(self._settings["dispersion_deg"], min_duration_us)
        else:
            self._method = Adaptive(self._settings["min_saccade_deg"])

    def _check_clock(self, t_us: NDArray[np.int64]) -> None:
        if self._latest_us is not None and t_us[0] < self._latest_us:
            raise _backwards(self._latest_us, t_us[0])
        steps_back = t_us[1:] < t_us[:-1]
        if np.count_nonzero(steps_back):
            row = steps_back.argmax()
            raise _backwards(t_us[row], t_us[row + 1])
        self._latest_us = t_us[-1]

    def _take(self, t_us: NDArray[np.int64], eyes: Eyes) -> Events:
        ring, progress, run_stops = self._ring, self._progress, self._run_stops
        found: list[tuple[bytes, bytes, bytes]] = []
        for start in range(0, len(t_us), BATCH):
            blinks = gather_points(
                self._gathering, self._fusing, self._watching, self._view, t_us, eyes, start,
                self._seen, self._gaze, ring, progress, run_stops, self._blinks,
            )  # fmt: skip
            fixations = saccades = 0
            if spans := self._method.mark(ring, progress, run_stops, self._spans):
                fixations, saccades = assemble_events(
                    self._assembling,
                    self._view,
                    ring,
                    self._spans,
                    spans,
                    self._held_saccade,
                    self._fixations,
                    self._saccades,
                )
            if fixations or blinks:
                tables = self._fixations[:fixations], self._saccades[:saccades], self._blinks[:blinks]
                found.append(Events(*tables).as_bytes())
        return Events.from_bytes(found)


def make_detector(
    screen: Screen,
    name: str = "adaptive",
    *,
    min_saccade_deg: float | None = None,
    velocity_deg_s: float | None = None,
    dispersion_deg: float | None = None,
    min_duration_ms: float | None = None,
    max_gap_ms: float | None = None,
) -> Detector:
    """Make a streaming event detector.

    Parameters
    ----------
    screen : Screen
        Relates pixels to degrees.
    name : {"adaptive", "ivt", "idt"}
        Our own method, which needs no tuning, or a classic threshold on velocity or dispersion.
    min_saccade_deg, velocity_deg_s, dispersion_deg : float, optional
        The threshold of "adaptive" (0.4), of "ivt" (30) and of "idt" (1).
    min_duration_ms, max_gap_ms : float, optional
        The shortest fixation (30, 60 and 100 for the three methods), and the longest loss that one bridges (70).

    Returns
    -------
    Detector
        Give it blocks of samples with `feed`, and end each stretch with `flush`.
    """
    return Detector(
        screen, name, (min_saccade_deg, velocity_deg_s, dispersion_deg, min_duration_ms, max_gap_ms)
    )


def detect_events(
    samples: Samples,
    screen: Screen,
    name: str = "adaptive",
    *,
    min_saccade_deg: float | None = None,
    velocity_deg_s: float | None = None,
    dispersion_deg: float | None = None,
    min_duration_ms: float | None = None,
    max_gap_ms: float | None = None,
) -> Events:
    """Find the fixations, saccades and blinks in one whole stretch of samples.

    Parameters
    ----------
    samples : Samples
        In order of time.
    screen : Screen
        Relates pixels to degrees.
    name : {"adaptive", "ivt", "idt"}
        Our own method, which needs no tuning, or a classic threshold on velocity or dispersion.
    min_saccade_deg, velocity_deg_s, dispersion_deg : float, optional
        The threshold of "adaptive" (0.4), of "ivt" (30) and of "idt" (1).
    min_duration_ms, max_gap_ms : float, optional
        The shortest fixation (30, 60 and 100 for the three methods), and the longest loss that one bridges (70).

    Returns
    -------
    Events
        A structured array for each kind of event.

    Examples
    --------
    >>> samples = gazerig.Samples.from_gaze(range(0, 600_000, 2000), [200] * 150 + [400] * 150, [300] * 300)
    >>> gazerig.detect_events(samples, gazerig.Screen()).fixations["x_px"].round().tolist()
    [200.0, 400.0]
    """
    detector = Detector(
        screen, name, (min_saccade_deg, velocity_deg_s, dispersion_deg, min_duration_ms, max_gap_ms)
    )
    return Events.concatenate([detector.feed(samples), detector.flush()])


def _checked(name: str, values: Sequence[float | None]) -> dict[str, float]:
    """The method's settings. `values` are in the order of `_RANGES`, and None where not given."""
    if name not in DETECTORS:
        raise InputError(f"There is no event detector named {name!r}. Choose from {', '.join(DETECTORS)}.")
    settings = dict(DETECTORS[name])
    for (setting, (low, high)), value in zip(_RANGES.items(), values, strict=True):
        if value is None:
            continue
        if setting not in settings:
            raise InputError(f"The {name} detector has no setting {setting!r}. It has {', '.join(settings)}.")
        if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
            raise InputError(
                f"The detector's {setting} is {value!r}, but must be a number from {low} to {high}."
            )
        settings[setting] = float(value)
    return settings


def _view_of(screen: Screen) -> Rows:
    view = np.zeros(1, VIEW)
    for axis, centre_px, px_per_deg in zip("xy", screen.centre_px, screen.px_per_deg, strict=True):
        view[f"centre_{axis}_px"], view[f"px_per_deg_{axis}"] = centre_px, px_per_deg
        view[f"reach_{axis}_px"] = centre_px + _OFF_SCREEN_DEG * px_per_deg
    return view


def _backwards(earlier_row_us: int, later_row_us: int) -> InputError:
    return InputError(
        f"The clock runs backwards, from {earlier_row_us / 1000:.3f} ms to {later_row_us / 1000:.3f} ms. "
        "Sort the samples by time or, if the clock restarts there, put them in separate trials."
    )
