"""Entering, leaving and dwelling on an area.

They follow samples, not fixations, because a fixation is known only once it has ended, and a stall must be
answered while it lasts. Every time is a sample's, so a replay gives the same events.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pygame

from gazerig.core.page import Area, Box, Page
from gazerig.core.samples import Samples
from gazerig.presenter.frame import Caption, Mark, Patch
from gazerig.presenter.layout import Typesetter
from gazerig.presenter.widgets import Widgets

_NOWHERE = -1
_LONGEST_BLINK_US = 400_000
_SAMPLES_AT_ONCE = 2000


class Canvas:
    """What has been drawn on one page, under its words and over them."""

    def __init__(self, typesetter: Typesetter, widgets: Widgets) -> None:
        self._width_px, self._widgets = typesetter.size_px[0], widgets
        self._letters_px = typesetter.body.height_px
        self.under: tuple[Mark, ...] = ()
        self.over: tuple[Mark, ...] = ()
        self.unlogged: list[tuple[str, str]] = []

    def note(self, text: str, box: Box) -> None:
        """One line of text, just above the word or area in `box`."""
        widgets, pad_px = self._widgets, self._widgets.unit_px // 3
        shown = widgets.font.shortened(text, self._width_px - 4 * pad_px)
        width_px, height_px = widgets.font.width_px(shown) + 2 * pad_px, widgets.font.height_px + pad_px // 2
        left_px = max(0, min(box.centre_px[0] - width_px / 2, self._width_px - width_px))
        # A word's box is as high as its line, and so reaches well above its letters.
        room_px = min(self._letters_px / 2, max(0, (box.bottom_px - box.top_px - self._letters_px) / 2))
        top_px = max(0, box.top_px + room_px - height_px)
        outer = Box(left_px, top_px, left_px + width_px, top_px + height_px)
        self.over += (
            Patch(outer, widgets.accent, pad_px // 2),
            Caption(shown, outer._replace(left_px=left_px + pad_px), widgets.font, "#ffffff"),
        )
        self.unlogged.append(("note", text))

    def highlight(self, box: Box, colour: str | None = None) -> None:
        """Fill `box`, behind the words. `colour` is like "#ffe08a"."""
        self.under += _paintable(Patch(Box(*box), colour or self._widgets.tint, self._widgets.unit_px // 4))
        self.unlogged.append(("highlight", ""))

    def draw(self, mark: Mark) -> None:
        """Anything that has `paint(surface)`, for a pygame surface, over the words."""
        self.over += _paintable(mark)
        self.unlogged.append(("mark", type(mark).__name__))

    def erase(self) -> None:
        if self.under or self.over:
            self.under = self.over = ()
            self.unlogged.append(("erase", ""))


def _paintable(mark: Mark) -> tuple[Mark]:
    """A mistake in a mark is raised in the handler that made it, and not later, in the display."""
    mark.paint(pygame.Surface((1, 1)))
    return (mark,)


@dataclass(frozen=True)
class Look:
    """A visit to an area, so far.

    Parameters
    ----------
    trial, page, t_us : str, int, int
        The trial, its page from 0, and the time of the visit's latest sample.
    index : int
        In the list that `GazeEvents.areas` gave.
    area : Area
        Its `name` and `box`. A word's name is its text.
    visit_ms, total_ms : float
        Of this visit, and of all visits since the page appeared.
    canvas : Canvas
        What is drawn on it stays until it is erased, or the page goes.
    """

    trial: str
    page: int
    index: int
    area: Area
    t_us: int
    visit_ms: float
    total_ms: float
    canvas: Canvas = field(repr=False, compare=False)


class GazeEvents:
    """Subclass it, and give an instance to `present(on_gaze=...)`.

    Its methods are called from the loop that draws and records, so they must be quick. If one raises, it is
    reported, this object gets no more events, and the run goes on.

    Attributes
    ----------
    dwell_ms : float
        How long a visit lasts before `dwell` is called, once.
    settle_ms : float
        How long gaze must be in an area to enter it, or out of it to leave. Noise and blinks do neither.
    """

    dwell_ms: float = 500.0
    settle_ms: float = 50.0

    def areas(self, page: Page) -> Sequence[Area]:
        """What to watch: by default each word, with half of the space on either side.

        Return `page.areas` for paragraphs, titles and pictures. Where areas overlap, the first counts.
        """
        gaps_px = [b.box.left_px - a.box.right_px for a, b in zip(page.words, page.words[1:], strict=False)]
        half_px = min((gap_px for gap_px in gaps_px if gap_px >= 0), default=0) / 2
        return [
            Area("word", text, box._replace(left_px=box.left_px - half_px, right_px=box.right_px + half_px))
            for text, box, _, _ in page.words
        ]

    def enter(self, look: Look) -> None:
        pass

    def dwell(self, look: Look) -> None:
        pass

    def leave(self, look: Look) -> None:
        """Also called when the page goes, or the eyes are lost for longer than a blink."""


class Change(NamedTuple):
    kind: str
    area: int
    t_us: int
    visit_ms: float
    total_ms: float


@dataclass
class _Stay:
    """Samples in one area, with no long absence. `*_tracked_us` count only time in which gaze was tracked."""

    first_us: int
    first_tracked_us: int
    last_us: int = 0
    last_tracked_us: int = 0
    has_dwelt: bool = False


class Visits:
    """A stage from samples on one page to changes. Any chunking gives the same ones."""

    def __init__(self, areas: Sequence[Area], dwell_ms: float, settle_ms: float) -> None:
        self._edges_px = np.array([area.box for area in areas], float).reshape(-1, 4).T
        self._dwell_us, self._settle_us = 1000 * dwell_ms, 1000 * settle_ms
        self._runs: dict[int, _Stay] = {}
        self._inside = _NOWHERE
        self._totals_us: Counter[int] = Counter()
        self._tracked_us = self._seen_us = 0
        self._is_tracking = False

    def feed(self, samples: Samples) -> Iterator[Change]:
        for start in range(0, len(samples), _SAMPLES_AT_ONCE):
            block = samples[start : start + _SAMPLES_AT_ONCE]
            for t_us, is_lost, area in zip(
                block.t_us.tolist(), block.lost, self._areas_at(block), strict=True
            ):
                if t_us - self._seen_us > _LONGEST_BLINK_US:
                    yield from self.flush()
                if not is_lost:
                    yield from self._see(t_us, area)
                self._is_tracking = not is_lost

    def flush(self) -> Iterator[Change]:
        if self._inside != _NOWHERE:
            yield self._leave()
        self._runs.clear()

    def _areas_at(self, samples: Samples) -> list[int]:
        (left, top, right, bottom), (x, y) = self._edges_px, (axis[:, None] for axis in samples.gaze_px())
        holds = (left <= x) & (x < right) & (top <= y) & (y < bottom)
        if not holds.size:
            return [_NOWHERE] * len(samples)
        return np.where(holds.any(axis=1), holds.argmax(axis=1), _NOWHERE).tolist()

    def _see(self, t_us: int, area: int) -> Iterator[Change]:
        self._tracked_us += t_us - self._seen_us if self._is_tracking else 0
        self._seen_us = t_us
        run = self._runs.setdefault(area, _Stay(t_us, self._tracked_us))
        run.last_us, run.last_tracked_us = t_us, self._tracked_us
        for other in [other for other in self._runs if other != area]:
            if self._tracked_us - self._runs[other].last_tracked_us >= self._settle_us:
                if other == self._inside != _NOWHERE:
                    yield self._leave()
                del self._runs[other]
        if area == _NOWHERE:
            return
        if self._inside == _NOWHERE and self._tracked_us - run.first_tracked_us >= self._settle_us:
            self._inside = area
            yield self._change("enter")
        if area == self._inside and not run.has_dwelt and t_us - run.first_us >= self._dwell_us:
            run.has_dwelt = True
            yield self._change("dwell")

    def _leave(self) -> Change:
        change, run = self._change("leave"), self._runs[self._inside]
        self._totals_us[self._inside] += run.last_us - run.first_us
        self._inside = _NOWHERE
        return change

    def _change(self, kind: str) -> Change:
        run = self._runs[self._inside]
        visit_us = run.last_us - run.first_us
        total_us = self._totals_us[self._inside] + visit_us
        return Change(kind, self._inside, run.last_us, visit_us / 1000, total_us / 1000)
