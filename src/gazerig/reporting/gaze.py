"""One pass over the samples: how many there are, and a thinned copy to draw."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gazerig.analysis.tallies import Tallies
from gazerig.core.cadence import cadence_of
from gazerig.core.samples import Samples
from gazerig.core.threads import Tell, in_threads
from gazerig.gaze.quality import Tally
from gazerig.storage.dataset import DataSet, Source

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
        tallies: dict[str | None, Tally] = defaultdict(Tally)
        traces: dict[tuple, NDArray[np.void]] = {}
        points, stride = 0, 1
        for own in in_threads(cls._of_source, data.in_shards().sources):
            for participant, tally in own.of_participants.items():
                tallies[participant] += tally
            points += sum(map(len, own.traces.values()))
            # Thinned as they come, so that a large study takes no more room than a small one.
            if (wanted := 1 << (points // MAX_TRACE_POINTS).bit_length()) > stride:
                traces = {key: _thinned(trace, wanted // stride) for key, trace in traces.items()}
                stride = wanted
            traces |= {key: _thinned(trace, stride) for key, trace in own.traces.items()}
        return cls(dict(tallies), traces)

    @classmethod
    def _of_source(cls, source: Source, tell: Tell) -> "RawGaze":
        tallies, pieces = Tallies(), defaultdict(list)
        for place, samples in source.stretches():
            tell(place)
            tallies.add(place, samples)
            if place.trial is not None:
                pieces[place[:3]].append(_trace(samples))
        tallies.end_source(source)
        return cls(tallies.of_participants(), {key: np.concatenate(page) for key, page in pieces.items()})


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
