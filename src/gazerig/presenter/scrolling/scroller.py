"""Scrolls a long page by wheel and keys, and logs each view at the flip that showed it."""

from bisect import bisect_right
from dataclasses import replace
from functools import partial

from gazerig.core.page import Page
from gazerig.core.samples import Samples
from gazerig.core.scene import InputEvent, Scene
from gazerig.core.views import View
from gazerig.presenter.frame import Frame
from gazerig.presenter.kinds.protocol import Material
from gazerig.presenter.layout import Typesetter, Unshowable
from gazerig.presenter.presentation import PageFollower, Presentation
from gazerig.presenter.screens import CONFIRM_KEY, CONTINUE_KEY
from gazerig.presenter.scrolling.long_page import MAX_HEIGHT_PX, MAX_WORDS, LongPage
from gazerig.presenter.scrolling.painting import PagePainter, ShownView, scrolled_px

_GLIDE_US = 100_000
# As shares of the screen's height. A touchpad sends many small steps, which are smooth as they are.
_ARROW_STEP, _LEAST_GLIDE = 1 / 24, 1 / 30


def scrolling_material(long_page: LongPage, typesetter: Typesetter) -> Material:
    check_length(long_page.height_px, long_page.page)
    painter, view = PagePainter(long_page, typesetter), long_page.view(0)
    scene = Scene("text", long_page.page, continue_key=CONFIRM_KEY, view=view)
    frame = Frame(
        scene,
        typesetter,
        marks=(ShownView(painter, view),),  # type: ignore[arg-type]
        paints_page=False,
        is_slow_to_paint=bool(long_page.pictures),
        has_free_margin=False,
    )
    return Material(
        [frame],
        partial(_present, long_page, painter),
        title=long_page.title or None,
        area_columns=long_page.area_columns,
        pictures=long_page.pictures,
    )


def check_length(height_px: float, page: Page) -> None:
    if height_px > MAX_HEIGHT_PX or len(page.words) > MAX_WORDS:
        raise Unshowable(f"it is longer than the limit of {MAX_HEIGHT_PX:,} px or {MAX_WORDS:,} words")


def _present(long_page: LongPage, painter: PagePainter, presentation: Presentation) -> None:
    (frame,) = presentation.frames
    presentation.followers[0] = _Scroller(long_page, painter, frame, presentation)
    presentation.hold(frame)


class _Scroller(PageFollower):
    """The space bar goes down a screenful, and ends the page only at its foot."""

    def __init__(
        self, long_page: LongPage, painter: PagePainter, frame: Frame, presentation: Presentation
    ) -> None:
        self._long_page, self._painter, self._stage = long_page, painter, presentation.stage
        self._frame = self._first_frame = frame
        self._goal_px = 0.0
        self._glides: list[tuple[int, float]] = []  # when each began, and its length
        self._flip_us = 0
        self._logged: View | None = None
        self._recorded: list[tuple[int, View]] | None = None

    def opening(self, gaze: Samples, now_us: int) -> None:
        self._glides = []

    def hear(self, block: Samples, now_us: int) -> None:
        self.is_settled = not self._glides and self._scroll_px() == scrolled_px(self._frame.scene.view)

    def respond(self, event: InputEvent) -> bool:
        long_page, height_px = self._long_page, self._long_page.screen_px[1]
        if event.kind == "key" and event.value == CONTINUE_KEY and self._goal_px >= long_page.furthest_px:
            return True
        screenful_px, arrow_px = long_page.screenful_px(round(self._goal_px)), _ARROW_STEP * height_px
        by_key = {
            **{"down": arrow_px, "up": -arrow_px, "end": MAX_HEIGHT_PX, "home": -MAX_HEIGHT_PX},
            **{CONTINUE_KEY: screenful_px, "page down": screenful_px, "page up": -screenful_px},
        }
        step_px = float(event.value) if event.kind == "wheel" else by_key.get(event.value, 0)
        step_px = min(max(step_px, -self._goal_px), long_page.furthest_px - self._goal_px)
        self._goal_px += step_px
        if abs(step_px) >= _LEAST_GLIDE * height_px:
            self._glides.append((event.t_us, step_px))
        return False

    def frame(self) -> Frame:
        if (scroll_px := self._scroll_px()) != scrolled_px(self._frame.scene.view):
            view, first = self._long_page.view(scroll_px), self._first_frame
            marks = (ShownView(self._painter, view),)
            self._frame = replace(first, scene=replace(first.scene, view=view), marks=marks)  # type: ignore[arg-type]
        return self._frame

    def appeared(self, flip_us: int) -> None:
        log, view, self._flip_us = self._stage.log, self._frame.scene.view, flip_us
        if self._logged is None:
            # Replayed gaze belongs to the views that were recorded with it, whenever this display flips.
            self._recorded = self._stage.maintenance.recorded_views(log.trial)
            for t_us, recorded in self._recorded or ():
                log.view(t_us, 0, self._long_page.view(round(scrolled_px(recorded))))
        if view != self._logged and not self._recorded:
            log.view(flip_us, 0, view)
        self._logged = view

    def close(self) -> None:
        self._painter.release()

    def _scroll_px(self) -> int:
        """At the next refresh."""
        frame_us, now_us = self._stage.rig.display.frame_us, self._stage.rig.clock.now_us()
        next_us = now_us + frame_us - (now_us - self._flip_us) % frame_us
        if self._recorded:
            latest = max(0, bisect_right(self._recorded, next_us, key=lambda each: each[0]) - 1)
            return round(scrolled_px(self._recorded[latest][1]))
        left_px = sum(step * min(1, max(0, 1 - (next_us - t_us) / _GLIDE_US)) for t_us, step in self._glides)
        self._glides = self._glides if left_px else []
        return round(self._goal_px - left_px)
