"""Fixations while the run goes on: to the last bit those that are later found in its recording."""

from collections import deque
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.core.views import Views
from gazerig.gaze.events import Detector, Events
from gazerig.gaze.events.scrolling import PageDetectors


class Showing(NamedTuple):
    """One page of one trial's stimulus."""

    trial: str
    page: int


class LiveFixations:
    """A `Watcher`. As offline, samples go to screens by their stamps, and no fixation spans two screens.

    Parameters
    ----------
    screen : callable
        Asked when the first stimulus appears.
    detector_name : str or None
        None finds no events, and so needs no screen.
    listener : callable
        Is given each stimulus's samples as they come, with the events that have become final; and no
        samples when the stimulus has gone. Both lie on the screen.
    views : mapping
        Of the pages that scroll. Each view must be there before the samples from its time.
    """

    def __init__(
        self,
        screen: Callable[[], Screen],
        detector_name: str | None,
        listener: Callable[[Showing, Samples, Events], None],
        views: Mapping[Any, Views] = MappingProxyType({}),
    ) -> None:
        self._listener, self._views = listener, views
        self._detectors = PageDetectors(screen, detector_name) if detector_name else None
        self._detector: Detector | None = None
        self._onsets: deque[tuple[int, Showing | None]] = deque()
        self._on_display: Showing | None = None  # when the next sample was taken
        self._detecting: Showing | None = None
        self._early = Samples.empty()

    @property
    def has_caught_up(self) -> bool:
        """Whether the listener has had all the gaze on every screen but the current one."""
        return not self._onsets and self._detecting == self._on_display

    def see(self, onset_us: int, trial: str | None, page: int | None) -> None:
        self._onsets.append((onset_us, None if trial is None or page is None else Showing(trial, page)))

    def hear(self, block: Samples, now_us: int) -> None:
        block = Samples.concatenate([self._early, block])
        self._early = Samples.empty()
        # A device's stamps can run a little ahead, into the time of a screen that has yet to appear.
        if len(block) and block.t_us[-1] >= now_us:
            block, self._early = _split(block, now_us)
        self._share_out(block)

    def finish(self) -> None:
        self._share_out(self._early)
        self._flush()

    def _share_out(self, block: Samples) -> None:
        while len(block) and self._onsets and block.t_us[-1] >= self._onsets[0][0]:
            onset_us, showing = self._onsets.popleft()
            before, block = _split(block, onset_us)
            self._feed(before)
            self._on_display = showing
        self._feed(block)

    def _feed(self, block: Samples) -> None:
        if not len(block):
            return
        if self._detecting != self._on_display:
            self._flush()
            self._detecting = self._on_display
        if self._detecting:
            if self._detectors:
                self._detector = self._detectors.for_page(self._views.get(self._detecting))
            self._listener(
                self._detecting, block, self._detector.feed(block) if self._detector else Events.empty()
            )

    def _flush(self) -> None:
        if self._detecting:
            events = self._detector.flush() if self._detector else Events.empty()
            self._listener(self._detecting, Samples.empty(), events)
        self._detecting = None


def _split(block: Samples, t_us: int) -> tuple[Samples, Samples]:
    count = int(np.searchsorted(block.t_us, t_us))
    return block[:count], block[count:]
