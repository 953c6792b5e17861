"""The samples: how many there are, and a thinned copy to draw."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from gazerig.analysis.tallies import Tallies
from gazerig.core.cadence import cadence_of
from gazerig.core.samples import Samples
from gazerig.gaze.quality import Tally
from gazerig.storage.dataset import Place, Source

FINEST_STEP_MS = 20
MAX_TRACE_POINTS = 1_000_000
MAX_TRACE_POINTS_PER_PAGE = 30_000
_LONGEST_JOINED_US = 100_000
TRACE = np.dtype([("t_ms", np.float64), ("x_px", np.float32), ("y_px", np.float32)])


class SourceGaze:
    """An `Overhearer`, whose `tallies` and `traces` are ready when its source has ended."""

    def __init__(self) -> None:
        self.tallies = Tallies()
        self.traces: dict[tuple, NDArray[np.void]] = {}
        self._pieces: dict[tuple, list[NDArray[np.void]]] = defaultdict(list)

    @classmethod
    def of(cls, source: Source) -> "SourceGaze":
        gaze = cls()
        for place, samples in source.stretches():
            gaze.add(place, samples)
        gaze.end_source(source)
        return gaze

    def add(self, place: Place, samples: Samples) -> None:
        self.tallies.add(place, samples)
        if place.trial is not None:
            self._pieces[place[:3]].append(_trace(samples))

    def end_source(self, source: Source) -> None:
        self.tallies.end_source(source)
        self.traces = {key: np.concatenate(self._pieces.pop(key)) for key in list(self._pieces)}


class RawGaze:
    """Tallies by participant, and each page's `TRACE`, in which lost gaze is NaN."""

    def __init__(self) -> None:
        self.of_participants: dict[str | None, Tally] = {}
        self.traces: dict[tuple, NDArray[np.void]] = {}
        self._points, self._stride = 0, 1

    def add(self, gaze: SourceGaze) -> None:
        for participant, tally in gaze.tallies.of_participants().items():
            self.of_participants[participant] = self.of_participants.get(participant, Tally()) + tally
        self._points += sum(map(len, gaze.traces.values()))
        # Thinned as they come, so that a large study takes no more room than a small one.
        if (wanted := 1 << (self._points // MAX_TRACE_POINTS).bit_length()) > self._stride:
            self.traces = {key: _thinned(trace, wanted // self._stride) for key, trace in self.traces.items()}
            self._stride = wanted
        self.traces |= {key: _thinned(trace, self._stride) for key, trace in gaze.traces.items()}


def _trace(samples: Samples) -> NDArray[np.void]:
    """The first sample in each step of time; a lost one keeps the line off a hole, and off the next showing."""
    steps = samples.t_us // (1000 * FINEST_STEP_MS)
    kept = samples[np.flatnonzero(np.diff(steps, prepend=steps[0] - 1))]
    trace = np.empty(len(kept) + 1, TRACE)
    trace["t_ms"][:-1] = kept.t_us / 1000
    trace["x_px"][:-1], trace["y_px"][:-1] = kept.gaze_px()
    trace[-1] = samples.t_us[-1] / 1000, np.nan, np.nan
    steps_us = np.diff(kept.t_us).clip(0)
    holes = cadence_of(steps_us).holes
    holes = holes[steps_us[holes] > _LONGEST_JOINED_US]
    breaks = trace[holes]
    breaks["x_px"] = breaks["y_px"] = np.nan
    return np.insert(trace, holes + 1, breaks)


def _thinned(trace: NDArray[np.void], stride: int) -> NDArray[np.void]:
    """The start of every loss is kept, so that it still shows as a break."""
    lost = ~np.isfinite(trace["x_px"] + trace["y_px"])
    keep = lost & ~np.append(False, lost[:-1])
    keep[:: max(stride, 1 + len(trace) // MAX_TRACE_POINTS_PER_PAGE)] = True
    return (
        np.sort(trace[keep], order="t_ms", kind="stable")
        if (np.diff(trace["t_ms"]) < 0).any()
        else trace[keep]
    )
