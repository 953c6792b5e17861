"""Runs a detector over stored samples, or takes the events that came with them."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.scrolling import PageViews, fixations_on_pages, saccades_on_pages
from gazerig.analysis.tracker_offsets import TrackerOffsets
from gazerig.core.errors import InputError
from gazerig.core.progress import notes
from gazerig.core.samples import Samples
from gazerig.core.screen import Geometry
from gazerig.gaze.events import DETECTORS, Events
from gazerig.gaze.events.scrolling import PageDetectors
from gazerig.storage.dataset import Place, Source
from gazerig.storage.periods import within_periods
from gazerig.storage.schema import PAGE_KEY, TRIAL_KEY, table_from_rows
from gazerig.storage.views import views_by_page

Listener = Callable[[Place, Samples], None]
TRACKER = "tracker"
"""The detector that stands for the tracker's own."""
_KINDS = ("fixations", "saccades", "blinks")
_TOO_FAST_HZ = 12_000
_WIDE_SCREEN = Geometry(2560, 1440, 597, 336, 650)


@dataclass(frozen=True)
class Detected:
    """Tables that start with `participant, trial, page, start_ms, end_ms`."""

    fixations: pl.DataFrame
    saccades: pl.DataFrame
    blinks: pl.DataFrame


def detect(
    source: Source,
    detector_name: str,
    *listeners: Listener,
    all_events: bool = False,
    on_page: bool = False,
    overhear: Listener | None = None,
) -> Detected:
    """Each listener gets every stretch of a trial's samples: as measured, or `on_page` where a page scrolls.

    `overhear` gets those between trials too.
    Fixations that were given with the data are taken as they are. The tracker's own stand in the trials that
    have no samples, or in all for the detector "tracker". Its blinks stand wherever it reported events. Beside
    fixations that are not ours, saccades and blinks are looked for only with `all_events`.
    """
    if detector_name not in (*DETECTORS, TRACKER):
        raise InputError(
            f"There is no event detector named {detector_name!r}. Choose from {', '.join(DETECTORS)}, {TRACKER}."
        )
    periods, offsets, sampled = source.table("periods"), TrackerOffsets(source), set()
    fixations, saccades, blinks = (
        within_periods(source.table(f"tracker_{kind}"), periods) for kind in _KINDS
    )
    views = views_by_page(source.table("views"))
    is_ours = detector_name != TRACKER
    given = source.table("fixations") if is_ours else trackers_fixations(source)

    def stretches() -> Iterator[tuple[Place, Samples]]:
        for place, samples in source.stretches():
            offsets.add(place, samples)
            if overhear:
                overhear(place, samples)
            if place.trial is not None:
                sampled.add(place[:2])
                own = views.get(place[:3]) if on_page else None
                heard = own.on_page(samples) if own else samples
                for listen in listeners:
                    listen(place, heard)
            yield place, samples

    if is_ours and given.is_empty():
        found = _detected(source, source.manifest.screen_for_degrees, stretches(), detector_name, views)
        unsampled = set(fixations.select(TRIAL_KEY).unique().iter_rows()) - sampled
        found = replace(
            found,
            fixations=_replaced(source, found.fixations, fixations, unsampled),
            saccades=_replaced(source, found.saccades, saccades, unsampled),
        )
    else:
        name = detector_name if is_ours else "adaptive"
        found = nothing_detected()
        if all_events and (saccades.is_empty() or blinks.is_empty()):
            found = _beside_given(source, stretches(), name, views, needs_saccades=saccades.is_empty())
        else:
            deque(stretches(), maxlen=0)
        found = replace(found, fixations=_in_milliseconds(given))
        if len(saccades):
            found = replace(found, saccades=_in_milliseconds(saccades))
    if len(blinks):
        reported = {key for table in (fixations, blinks) for key in table.select(TRIAL_KEY).unique().rows()}
        found = replace(found, blinks=_replaced(source, found.blinks, blinks, reported))
    placed = fixations_on_pages(offsets.with_offsets(found.fixations), views)
    return Detected(placed, saccades_on_pages(found.saccades, views), found.blinks)


def trackers_fixations(source: Source) -> pl.DataFrame:
    """Those within the interest periods. Data that came as fixations alone has no others."""
    if len(whole := source.table("tracker_fixations")):
        return within_periods(whole, source.table("periods"))
    if len(given := source.table("fixations")):
        return given
    raise InputError(f"{source.path} holds none of the tracker's own fixations. Leave out --detector.")


def _beside_given(
    source: Source,
    stretches: Iterator[tuple[Place, Samples]],
    detector_name: str,
    views: PageViews,
    *,
    needs_saccades: bool,
) -> Detected:
    screen = source.manifest.screen_for_degrees
    if not (missing := screen.missing_flags()):
        return _detected(source, screen, stretches, detector_name, views)
    # A blink is told by its length, so any screen that holds the gaze will do.
    found = _detected(source, _WIDE_SCREEN.updated(screen), stretches, detector_name, views)
    if needs_saccades and len(found.fixations):
        notes.warning(f"Saccades need the screen's geometry. Give your own values for {' '.join(missing)}.")
    return replace(nothing_detected(), blinks=found.blinks)


def _detected(
    source: Source,
    screen: Geometry,
    stretches: Iterator[tuple[Place, Samples]],
    detector_name: str,
    views: PageViews,
) -> Detected:
    events = list(_events_by_place(source, screen, stretches, detector_name, views))
    return Detected(*(_table(events, kind) for kind in _KINDS)) if events else nothing_detected()


def _replaced(source: Source, ours: pl.DataFrame, trackers: pl.DataFrame, trials: set[tuple]) -> pl.DataFrame:
    """Our events, with the tracker's in their place in `trials`. Trials keep their order."""
    if not trials:
        return ours
    order = source.table("trials").select(TRIAL_KEY)
    order = order.with_columns(
        is_trackers=pl.Series([key in trials for key in order.iter_rows()], dtype=pl.Boolean)
    )
    both = pl.concat(
        [ours.with_columns(is_trackers=False), _in_milliseconds(trackers).with_columns(is_trackers=True)],
        how="diagonal_relaxed",
    )
    return order.join(both, on=order.columns, nulls_equal=True, maintain_order="left_right").drop(
        "is_trackers"
    )


@cache
def nothing_detected() -> Detected:
    return Detected(*(_table([], kind) for kind in _KINDS))


def _events_by_place(
    source: Source,
    screen: Geometry,
    stretches: Iterator[tuple[Place, Samples]],
    detector_name: str,
    views: PageViews,
) -> Iterator[tuple[Place, Events]]:
    """Each showing of a page is detected by itself, so that no fixation spans two screens."""
    detectors = PageDetectors(lambda: screen.complete(f"Finding fixations in {source.path}"), detector_name)
    for place, pieces in groupby(stretches, key=lambda stretch: stretch[0]):
        if place.trial is None:
            continue
        detector = detectors.for_page(views.get(place[:3]))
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
