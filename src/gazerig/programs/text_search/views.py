"""How the list of results and an open document answer keys, clicks and gaze."""

from gazerig.core.scene import Control, InputEvent
from gazerig.presenter.frame import Frame
from gazerig.presenter.interaction import Interaction
from gazerig.presenter.screens import CONFIRM_KEY, CONTINUE_KEY
from gazerig.presenter.stage import Stage
from gazerig.presenter.widgets import TextBox
from gazerig.programs.text_search.screens import LINKS_SHOWN, SearchScreens
from gazerig.programs.text_search.searches import Searches, Visit

_KEY_ALIASES = {"page down": "right", "down": "right", "page up": "left", "up": "left"}
_LONGEST_LATENCY_US, _PATIENCE_US = 300_000, 500_000
_GRACE_US = 1_500_000  # time to press the number of a title that one has just looked at


class ResultsView(Interaction):
    """Only the text box ever changes. `chosen` is what ended the screen; `Control.QUERY` is a new query."""

    def __init__(self, screens: SearchScreens, results: Frame, typed: str, *, has_focus: bool) -> None:
        self._screens, self._results, self._typed = screens, results, typed
        self.chosen: str | None = None
        self._set(TextBox(typed, is_selected=True), has_focus=has_focus)

    def frame(self) -> Frame:
        return self._frame

    def respond(self, event: InputEvent) -> bool:
        choice = self._frame.scene.choice_made_by(_unaliased(event))
        key = event.value if event.kind == "key" else None
        if not self._screens.look.takes_queries:
            self.chosen = choice
        elif choice == Control.QUERY or (key == "tab" and not self._has_focus):
            self._set(TextBox(self.box.text, is_selected=not self._has_focus), has_focus=True)
        elif choice or (key == CONFIRM_KEY and self._has_focus):
            self.chosen = choice or Control.QUERY
        elif key == "tab" or event.kind == "click":
            self._set(TextBox(self._typed, is_selected=True), has_focus=False)
        elif self._has_focus or (event.kind == "text" and event.value.strip()):
            self._set(self.box.after(event), has_focus=True)
        return self.chosen is not None

    def _set(self, box: TextBox, *, has_focus: bool) -> None:
        self.box, self._has_focus = box, has_focus
        self._frame = self._screens.with_query(self._results, box, has_focus=has_focus)


class WaitingView(Interaction):
    """Keeps `last` on display until the rankings are ready, and says so if that takes long."""

    follows_gaze = True

    def __init__(self, stage: Stage, screens: SearchScreens, searches: Searches, last: Frame) -> None:
        self._clock, self._searches, self._since_us = stage.rig.clock, searches, stage.rig.clock.now_us()
        self.first_frame, self._later_frame = screens.waiting(last)

    def respond(self, event: InputEvent) -> bool:
        return False

    def frame(self) -> Frame | None:
        waited_us = self._clock.now_us() - self._since_us
        if self._searches.settle(awaits_gaze=waited_us < _LONGEST_LATENCY_US):
            return None
        return self.first_frame if waited_us < _PATIENCE_US else self._later_frame


class DocumentView(Interaction):
    """Nothing changes unasked where the gaze is: underlines keep still on a page, and the panel while it is looked at.

    Attributes
    ----------
    chosen : str or None
        What ended the page: a `Control`, or the number of one of `related`.
    related : list of int
        The rows in the panel.
    """

    def __init__(
        self, stage: Stage, screens: SearchScreens, searches: Searches, visit: Visit, *, underlines: bool
    ) -> None:
        self._stage, self._screens, self._searches, self._visit = stage, screens, searches, visit
        self._search = visit.search
        self.underlines = underlines
        self._logged_related: list[int] = []
        self._is_on_panel, self._frozen_until_us = False, 0
        self._fill_panel()
        self.turn_to(0)

    def turn_to(self, number: int) -> None:
        self.number = number
        self.chosen: str | None = None
        self._weigh_words()
        self._draw()

    def frame(self) -> Frame:
        now_us = self._stage.rig.clock.now_us()
        if gaze_px := self._stage.recent.latest_px():  # lost gaze stays where it was last seen
            self._is_on_panel = self._screens.is_near_panel(gaze_px[0])
        if self._is_on_panel:
            self._frozen_until_us = now_us + _GRACE_US
        if self._search.ranking is not self._in_panel and now_us >= self._frozen_until_us:
            self._fill_panel()
            self._draw()
        return self._frame

    def appeared(self, flip_us: int) -> None:
        if self.related != self._logged_related:
            self._logged_related = self.related
            doc_ids = self._search.ids_of(self.related)
            self._stage.log.event(flip_us, "related", self._search.name, doc_ids=doc_ids)

    def respond(self, event: InputEvent) -> bool:
        choice = self._frame.scene.choice_made_by(_unaliased(event))
        if event.kind == "key" and event.value == CONTINUE_KEY:
            choice = Control.NEXT if self.number + 1 < len(self._visit.pages) else Control.RESULTS
        if choice in (Control.RELEVANT, Control.NOT_RELEVANT):
            self._searches.mark(event.t_us, choice == Control.RELEVANT)
            self._draw()
        elif choice == Control.UNDERLINE:
            self.underlines = not self.underlines
            self._searches.note(self._search, "underline", on=self.underlines)
            self._weigh_words()
            self._draw()
        else:
            self.chosen = choice
        return self.chosen is not None

    def _fill_panel(self) -> None:
        self._in_panel = ranking = self._search.ranking
        opened, documents = self._search.marks, self._search.ranker.documents
        self.related = [row for row in ranking.related if row not in opened][:LINKS_SHOWN]
        self._panel = self._screens.related_panel(ranking.terms, [documents[row] for row in self.related])

    def _weigh_words(self) -> None:
        words = [word.text for word in self._visit.pages[self.number].words]
        self._weights = self._search.ranking.weights_of(words).tolist() if self.underlines else None

    def _draw(self) -> None:
        assert self._visit.reading.row is not None
        mark = self._search.marks[self._visit.reading.row]
        self._frame = self._screens.document(self._visit.pages, self.number, self._panel, mark, self._weights)


def _unaliased(event: InputEvent) -> InputEvent:
    return event._replace(value=_KEY_ALIASES.get(event.value, event.value))
