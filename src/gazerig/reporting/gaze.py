"""One pass over the samples: how many there are, and a thinned copy to draw."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gazerig.analysis.tallies import Tallies
from gazerig.core.cadence import cadence_of
from gazerig.core.samples import Samples
from gazerig.gaze.quality import Tally
from gazerig.storage.dataset import DataSet

FINEST_STEP_MS = 20
MAX_TRACE_POINTS = 1_000_000
MAX_TRACE_POINTS_PER_PAGE = 30_000
_LONGEST_JOINED_US = 100_000
TRACE = np.dtype([("t_ms", np.float64), ("x_px", np.float32), ("y_px", np.float32)])


@dataclass(frozen=True)
class RawGaze:
    """Tallies by participant, and each page's `TRACE`, in which lost gaze is NaN."""

    of_participants: dict[str | None, Tally]
    traces: dict[tuple, NDArray[np.void]]

    @classmethod
    def of(cls, data: DataSet) -> "RawGaze":
        tallies, pieces = Tallies(), defaultdict(list)
        for source in data.sources:
            for place, samples in source.stretches():
                tallies.add(place, samples)
                if place.trial is not None:
                    pieces[place[:3]].append(_trace(samples))
            tallies.end_source(source)
        stride = 1 + sum(len(piece) for page in pieces.values() for piece in page) // MAX_TRACE_POINTS
        traces = {key: _thinned(np.concatenate(page), stride) for key, page in pieces.items()}
        return cls(tallies.of_participants(), traces)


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
