"""Runs a detector over stored samples."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.tracker_offsets import TrackerOffsets
from gazerig.core.errors import InputError
from gazerig.core.progress import notes
from gazerig.core.samples import Samples
from gazerig.core.screen import Geometry
from gazerig.gaze.events import Events, make_detector
from gazerig.storage.dataset import Place, Source
from gazerig.storage.schema import PAGE_KEY, table_from_rows

Listener = Callable[[Place, Samples], None]
_TOO_FAST_HZ = 12_000
_WIDE_SCREEN = Geometry(2560, 1440, 597, 336, 650)


@dataclass(frozen=True)
class Detected:
    """Tables that start with `participant, trial, page, start_ms, end_ms`."""

    fixations: pl.DataFrame
    saccades: pl.DataFrame
    blinks: pl.DataFrame


def detect(source: Source, detector_name: str, listen: Listener, *, all_events: bool = False) -> Detected:
    """`listen` gets every stretch of a trial's samples.

    Fixations that came with the data are taken as they are. Saccades and blinks are then looked for only
    with `all_events`.
    """
    given, offsets = source.table("fixations"), TrackerOffsets(source)

    def stretches() -> Iterator[tuple[Place, Samples]]:
        for place, samples in source.stretches():
            offsets.add(place, samples)
            if place.trial is not None:
                listen(place, samples)
            yield place, samples

    missing = source.manifest.screen.missing_flags()
    if given.is_empty() or (all_events and not missing):
        events = list(_events_by_place(source, source.manifest.screen, stretches(), detector_name))
        found = Detected(*(_table(events, kind) for kind in ("fixations", "saccades", "blinks")))
    elif all_events:
        # A blink is told by its length, so any screen that holds the gaze will do.
        events = list(
            _events_by_place(source, _WIDE_SCREEN.updated(source.manifest.screen), stretches(), detector_name)
        )
        found = replace(nothing_detected(), blinks=_table(events, "blinks"))
        if events:
            notes.warning(
                f"Saccades need the screen's geometry. Give your own values for {' '.join(missing)}."
            )
    else:
        deque(stretches(), maxlen=0)
        found = nothing_detected()
    fixations = _in_milliseconds(given) if len(given) else found.fixations
    return replace(found, fixations=offsets.with_offsets(fixations))


@cache
def nothing_detected() -> Detected:
    return Detected(*(_table([], kind) for kind in ("fixations", "saccades", "blinks")))


def _events_by_place(
    source: Source, screen: Geometry, stretches: Iterator[tuple[Place, Samples]], detector_name: str
) -> Iterator[tuple[Place, Events]]:
    """Each showing of a page is detected by itself, so that no fixation spans two screens."""
    detector = None
    for place, pieces in groupby(stretches, key=lambda stretch: stretch[0]):
        if place.trial is None:
            continue
        detector = detector or make_detector(
            screen.complete(f"Finding fixations in {source.path}"), detector_name
        )
        events, lost_us = [], []
        for _, samples in pieces:
            if source.manifest.segments:
                lost_us.append(samples.t_us[np.isnan(samples.gaze_px()[0])])
            _check_units(source, samples)
            events.append(detector.feed(samples))
        found = Events.concatenate([*events, detector.flush()])
        yield place, _without_stalls(found, np.concatenate(lost_us)) if lost_us else found


def _without_stalls(events: Events, lost_us: NDArray[np.int64]) -> Events:
    """A tracker goes on sending while the eyes are shut, and a recording keeps all. Only files omit such rows."""
    first, last = (np.searchsorted(lost_us, events.blinks[edge]) for edge in ("start_us", "end_us"))
    return Events(events.fixations, events.saccades, events.blinks[last > first])


def _check_units(source: Source, samples: Samples) -> None:
    """Seconds or screen fractions under the wrong heading would otherwise just give too few fixations."""
    if len(samples) < 50 or source.manifest.segments:
        return
    span_us = int(samples.t_us[-1] - samples.t_us[0])
    if (
        0 <= span_us < (len(samples) - 1) * 1e6 / _TOO_FAST_HZ
        or np.median(np.diff(samples.t_us[:50])) > 900_000
    ):
        raise InputError(
            f"{source.path} has {len(samples):,} samples in {span_us / 1000:,.3f} ms, which no tracker gives. "
            "Check the unit of its times."
        )
    x_px, y_px = samples[:: 1 + len(samples) // 200].gaze_px()
    reach_px = np.maximum(np.abs(x_px), np.abs(y_px))
    if int((reach_px <= 1.5).sum()) > max(20, 9 * int((reach_px > 1.5).sum())):
        raise InputError(
            f"The gaze in {source.path} lies within one pixel of the corner, so it may be in fractions of the "
            "screen. Check its unit."
        )


def _table(found: list[tuple[Place, Events]], kind: str) -> pl.DataFrame:
    rows = [getattr(events, kind) for _, events in found]
    joined = np.concatenate([getattr(Events.concatenate([]), kind), *rows])
    places = table_from_rows("screens", [place._asdict() for place, _ in found]).select(PAGE_KEY)
    places = places[np.repeat(np.arange(len(found)), [len(part) for part in rows]).astype(np.int64)]
    columns = pl.DataFrame({name: joined[name] for name in joined.dtype.names or ()}, nan_to_null=True)
    return _in_milliseconds(places.hstack(columns).cast({pl.Float32: pl.Float64}))


def _in_milliseconds(table: pl.DataFrame) -> pl.DataFrame:
    # numpy divides exactly, where polars multiplies by 0.001.
    times = {name: table[name].to_numpy() / 1000 for name in ("start_us", "end_us")}
    return table.with_columns(**times).rename({"start_us": "start_ms", "end_us": "end_ms"})
