"""How one screen of the image search answers keys, the pointer and gaze."""

from collections.abc import Callable

from gazerig.core.samples import Samples
from gazerig.core.scene import Control, InputEvent
from gazerig.presenter.frame import Frame
from gazerig.presenter.interaction import Interaction
from gazerig.presenter.stage import Stage
from gazerig.presenter.widgets import TextBox
from gazerig.programs.image_search.dwell import Dwell, Glances
from gazerig.programs.image_search.pictures import PictureLoader
from gazerig.programs.image_search.screens import ImageScreens
from gazerig.programs.image_search.state import TASK, SearchState

_DOUBLE_CLICK_US = 250_000


class View(Interaction):
    """A screen that lasts until the large pictures change: the grid's, the pop-up or the preview.

    Parameters
    ----------
    spent : int or None
        The place in the grid that was opened last.
    keep : callable
        Is given each picture that is dropped on the favourites.

    Attributes
    ----------
    chosen : str or None
        A `Control`, or a place in the grid. It stays None if a preview or a broken picture ended the screen.
    glances : Glances or None
        While a pop-up is open.
    """

    def __init__(
        self,
        stage: Stage,
        screens: ImageScreens,
        pictures: PictureLoader,
        state: SearchState,
        spent: int | None,
        keep: Callable[[int], None],
    ) -> None:
        self._stage, self._screens, self._pictures, self._state = stage, screens, pictures, state
        self._keep, self.follows_gaze = keep, screens.mode == "gaze"
        self._clock = stage.rig.clock
        self.chosen: str | None = None
        cells, period_us = screens.layout.cells[: len(state.rows)], 1e6 / stage.rig.tracker.info.rate_hz
        enlarged = state.enlarged
        self.glances = (
            Glances(enlarged.box, cells, period_us) if enlarged and enlarged.place == "popup" else None
        )
        self._previewed = enlarged.row if enlarged and not self.glances else None
        self._dwell = Dwell(cells, period_us, spent) if self.follows_gaze and not enlarged else None
        self._begun_us = self._clock.now_us()
        self.first_frame = screens.frame(state, pictures)
        self._frame, self._is_stale = self.first_frame, False

    @property
    def is_on_display(self) -> bool:
        """It is not during a pause or a calibration."""
        return self._stage.frame.scene.task == TASK

    def feed(self, block: Samples) -> None:
        if self.glances:
            self.glances.feed(block)
        elif self._dwell and not self._state.is_typing and self._state.bars.dragged is None:
            self._dwell.feed(block)

    def frame(self) -> Frame | None:
        state, pictures = self._state, self._pictures
        self._is_stale |= pictures.collect()
        if self._dwell and self._dwell.chosen is not None:
            self.chosen = str(self._dwell.chosen)
        if self.glances:
            self.chosen = Control.CLOSE if self.follows_gaze and self.glances.has_left else None
        elif (
            state.bars.previewed(self._clock.now_us()) != self._previewed
            or pictures.broken.keys() & state.rows
        ):
            return None
        if self._is_stale:
            self._frame, self._is_stale = self._screens.frame(state, pictures), False
        return None if self.chosen else self._frame

    def respond(self, event: InputEvent) -> bool:
        if self.glances and event.kind == "click" and not self.follows_gaze:
            is_second_click = event.t_us < self._begun_us + _DOUBLE_CLICK_US
            self.chosen = None if is_second_click else Control.CLOSE
            return not is_second_click
        if event.kind in ("click", "move", "release"):
            self._point(event)
        if event.kind in ("click", "key", "text") and not self.glances:
            self._steer(event)
        return self.chosen is not None

    def _point(self, event: InputEvent) -> None:
        bars = self._state.bars
        self._is_stale |= bars.dragged is not None or event.kind == "click"
        if (dropped := bars.respond(event)) is not None:
            self._keep(dropped)

    def _steer(self, event: InputEvent) -> None:
        state, choice = self._state, self._frame.scene.choice_made_by(event)
        whole = TextBox(state.query or "", is_selected=True)
        if choice == Control.QUERY:
            state.box = TextBox(state.box.text) if state.box and state.box.text else whole
        elif choice:
            self.chosen = choice
        elif event.kind == "click":
            state.box = None
        elif (typed := (state.box or whole).after(event)) != whole:
            state.box = typed
        self._is_stale = True
