"""The search loop: from a query to its results, into documents, and back."""

from collections.abc import Callable
from typing import Any

from gazerig.core.document import Document
from gazerig.core.scene import Control
from gazerig.presenter.frame import Frame
from gazerig.presenter.stage import Stage, Stopped
from gazerig.presenter.widgets import Drawn
from gazerig.programs.text_search.screens import LINKS_SHOWN, TASK, SearchScreens
from gazerig.programs.text_search.searches import Search, Searches
from gazerig.programs.text_search.views import DocumentView, ResultsView

_OWN_SCREENS = ("results", "text", "blank")


class _Finished(Exception):
    """The reader has had enough."""


class SearchProgram:
    """`label_of` gives the label that is stored with a document's trial."""

    def __init__(
        self,
        stage: Stage,
        screens: SearchScreens,
        searches: Searches,
        label_of: Callable[[Document], str | None] = lambda document: None,
    ) -> None:
        self._stage, self._log, self._screens, self._searches = stage, stage.log, screens, searches
        self._documents, self._label_of = searches.ranker.documents, label_of
        self._underlines = False

    def run(self, query: str | None, farewell: Frame) -> str:
        """Without a `query`, the text box waits for one. Returns why the run ended, as `Stage.perform` does."""
        return self._stage.perform(lambda: self._until_finished(query), farewell)

    def _until_finished(self, query: str | None) -> None:
        try:
            while True:
                query = self._search(self._searches.begin(query or ""), is_typing=query is None)
        except _Finished:
            pass
        except Stopped as stop:
            # A search has no last trial, so Escape is a proper end, unless it gives up on the tracker.
            if str(stop) != "escape" or self._stage.frame.scene.kind not in _OWN_SCREENS:
                raise
        self._end_trial()

    def _search(self, search: Search, *, is_typing: bool) -> str:
        """Returns the next query."""
        first, per_page = 0, self._screens.results_per_page
        while True:
            if search.limit <= first + per_page:
                search.limit, search.is_stale = 2 * search.limit, True
            self._searches.settle()
            rows = search.ranking.rows[first : first + per_page]
            offered = {str(number): row for number, row in enumerate(rows, 1)} | _opened(search)
            frame = self._results(search, first)
            view = ResultsView(self._screens, frame, search.typed, has_focus=is_typing)
            self._stage.hold(view.frame(), interaction=view)
            is_typing = False
            if view.chosen == Control.QUERY:
                return view.box.text.strip()
            if view.chosen in (Control.FINISH, None):
                raise _Finished
            if view.chosen in (Control.NEXT, Control.PREVIOUS):
                first += per_page if view.chosen == Control.NEXT else -per_page
                continue
            row: int | None = offered[view.chosen]
            while row is not None:
                row = self._read(search, row)
            first = 0
            # The last of the gaze is still on its way, and a list must not be reordered once it is shown.
            self._stage.show(self._screens.waiting(search.typed, self._opened_panel(search)))

    def _results(self, search: Search, first: int) -> Frame:
        ranked, end = search.ranking.rows, first + self._screens.results_per_page
        rows = ranked[first:end]
        frame = self._screens.results(
            [self._documents[row] for row in rows],
            _status(search, first, len(rows)),
            self._opened_panel(search),
            has_previous=first > 0,
            has_next=end < len(ranked),
        )
        boxes_px = [area.box for area in frame.scene.page.areas]
        doc_ids = self._searches.ids_of(rows)
        self._searches.note(search, "results", first_rank=first, doc_ids=doc_ids, boxes_px=boxes_px)
        return frame

    def _opened_panel(self, search: Search) -> Drawn:
        marks = search.marks
        opened = {value: (self._documents[row], marks[row]) for value, row in _opened(search).items()}
        return self._screens.opened_panel(search.ranking.terms, opened)

    def _read(self, search: Search, row: int) -> int | None:
        """One trial. Returns the related document that the reader goes on to, if any."""
        document = self._documents[row]
        pages = self._stage.meanwhile(lambda: self._screens.pages(document))
        self._stage.attend("trial", self._stage.frame)
        visit = self._searches.open(search, row, pages)
        self._log.begin_trial(visit.reading.trial, self._columns(search, document, len(pages)), [], {})
        view = DocumentView(self._stage, self._screens, self._searches, visit, underlines=self._underlines)
        while True:
            if view.number == len(visit.reading.pages):
                self._log.add_page(pages[view.number])
            self._stage.hold(view.frame(), interaction=view)
            if view.chosen not in (Control.NEXT, Control.PREVIOUS):
                break
            view.turn_to(view.number + (1 if view.chosen == Control.NEXT else -1))
        self._underlines = view.underlines
        visit.close()
        self._end_trial()
        if view.chosen == Control.FINISH:
            raise _Finished
        return None if view.chosen in (Control.RESULTS, None) else view.related[int(view.chosen) - 1]

    def _columns(self, search: Search, document: Document, page_count: int) -> dict[str, Any]:
        return {
            "block": search.name,
            "task": TASK,
            "kind": "text",
            "doc_id": document.id,
            "title": document.title or None,
            "topic": document.topic or None,
            "label": self._label_of(document),
            "practice": False,
            "pages": page_count,
        }

    def _end_trial(self) -> None:
        if self._log.trial is not None:
            self._log.end_stimulus()
            self._log.end_trial()


def _opened(search: Search) -> dict[str, int]:
    """The rows that were opened last, by the values of their choices."""
    return {f"opened {row}": row for row in list(search.marks)[:LINKS_SHOWN]}


def _status(search: Search, first: int, count: int) -> str:
    span = f"{first + 1} to {first + count}" if count > 1 else f"{first + 1}"
    if not count:
        return "You have opened all that this search finds. Type another query."
    if search.ranking.terms:
        return f"Unopened results {span}, ranked by your reading"
    if search.ranking.has_hits:
        return f"Results {span}"
    return f"{'No document has those words. ' * bool(search.typed)}Some documents to start from"
