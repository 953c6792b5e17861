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
            self.showing = None

    def _tell(self, handler: GazeEvents, showing: Showing, change: Change) -> None:
        log, area = self._stage.log, self._areas[change.area]
        name, place = str(area.name), {"page": showing.page, "index": change.area}
        log.trial_event(
            showing.trial, change.t_us, f"gaze_{change.kind}", name, **place, visit_ms=change.visit_ms
        )
        look = Look(*showing, change.area, area, change.t_us, change.visit_ms, change.total_ms, self.canvas)
        getattr(handler, change.kind)(look)
        for what, text in self.canvas.unlogged:
            log.trial_event(showing.trial, self._stage.rig.clock.now_us(), "drawn", what, **place, text=text)
        self.canvas.unlogged.clear()
