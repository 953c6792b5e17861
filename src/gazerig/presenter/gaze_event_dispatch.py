"""Calls one `GazeEvents` during a run, and logs what happened and what was drawn."""

import traceback
from collections.abc import Callable, Sequence

from gazerig.core.page import Area, Page
from gazerig.core.samples import Samples
from gazerig.presenter.gaze_events import Canvas, Change, GazeEvents, Look, Visits
from gazerig.presenter.layout import Typesetter
from gazerig.presenter.live_fixations import Showing
from gazerig.presenter.stage import Stage
from gazerig.presenter.widgets import Widgets


class GazeEventDispatcher:
    """`report` gets the handler's name and its error. `canvas` belongs to `showing`."""

    def __init__(
        self, handler: GazeEvents, stage: Stage, typesetter: Typesetter, report: Callable[[str, str], None]
    ) -> None:
        self._handler: GazeEvents | None = handler
        self._stage, self._report = stage, report
        self.canvas = Canvas(typesetter, Widgets(typesetter))
        self.showing: Showing | None = None
        self._areas: Sequence[Area] = ()
        self._visits = Visits((), 0, 0)
        self._awaiting_flip: list[tuple[str, str, int]] = []  # what was drawn, its text, and for which area
        self._has_marks_on_display = False

    def feed(self, showing: Showing, page: Page, samples: Samples) -> None:
        """No samples mean that the page has gone."""
        if not (handler := self._handler):
            return
        try:
            if self.showing is None:
                self.showing, self._areas = showing, list(handler.areas(page))
                self._visits = Visits(self._areas, handler.dwell_ms, handler.settle_ms)
            for change in self._visits.feed(samples) if len(samples) else self._visits.flush():
                self._tell(handler, showing, change)
        except (Exception, SystemExit) as error:
            self._handler = None
            self._report(
                type(handler).__name__, f"raised {traceback.format_exception_only(error)[-1].strip()}"
            )
        if not (len(samples) and self._handler):
            self.canvas.erase()
            self.canvas.unlogged.clear()
            self._awaiting_flip.clear()
            self.showing, self._has_marks_on_display = None, False

    def log_drawings(self, showing: Showing, flip_us: int) -> None:
        """The canvas of `showing` has been on display, as it is now, since `flip_us`."""
        for what, text, index in self._awaiting_flip:
            self._stage.log.trial_event(
                showing.trial, flip_us, "drawn", what, page=showing.page, index=index, text=text
            )
        self._awaiting_flip.clear()
        self._has_marks_on_display = bool(self.canvas.under or self.canvas.over)

    def _tell(self, handler: GazeEvents, showing: Showing, change: Change) -> None:
        log, area = self._stage.log, self._areas[change.area]
        name, place = str(area.name), {"page": showing.page, "index": change.area}
        log.trial_event(
            showing.trial, change.t_us, f"gaze_{change.kind}", name, **place, visit_ms=change.visit_ms
        )
        look = Look(*showing, change.area, area, change.t_us, change.visit_ms, change.total_ms, self.canvas)
        getattr(handler, change.kind)(look)
        for what, text in self.canvas.unlogged:
            if what == "erase":
                self._awaiting_flip.clear()  # nobody has seen those
            if what != "erase" or self._has_marks_on_display:
                self._awaiting_flip.append((what, text, change.area))
        self.canvas.unlogged.clear()
