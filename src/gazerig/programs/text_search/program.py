"""The search loop: from a query to its results, into documents, and back."""

from collections.abc import Sequence
from typing import Any

from gazerig.core.scene import Control
from gazerig.presenter.frame import Frame
from gazerig.presenter.interaction import Interaction
from gazerig.presenter.stage import ScreenOutcome, Stage, Stopped
from gazerig.presenter.widgets import Drawn
from gazerig.programs.text_search.screens import LINKS_SHOWN, TASK, SearchScreens
from gazerig.programs.text_search.searches import Search, Searches
from gazerig.programs.text_search.snippets import TypedTerms
from gazerig.programs.text_search.task import AssignedTask
from gazerig.programs.text_search.views import DocumentView, ResultsView, WaitingView

ENDED, OUT_OF_TIME = "ended", "time"
_OWN_SCREENS = ("results", "text", "waiting")


class _TaskOver(Exception):
    """The argument says why."""


class SearchProgram:
    """One task, in which any number of queries may be typed. Each list and each opened document is a trial."""

    def __init__(self, stage: Stage, screens: SearchScreens, searches: Searches, task: AssignedTask) -> None:
        self._stage, self._log, self._searches, self._task = stage, stage.log, searches, task
        self._screens, self._documents = screens.with_look(task.look), task.ranker.documents
        self._left_us, self._underlines = task.limit_us, False
        self._last_frame: Frame | None = None

    def run(self) -> str:
        """Returns `ENDED` or `OUT_OF_TIME`."""
        query, now_us = self._task.query, self._stage.rig.clock.now_us()
        if self._task.grades:
            self._log.event(now_us, "judgements", self._task.topic, grades=self._task.grades)
        try:
            while True:
                if query is None and self._task.look.is_study:
                    query = self._first_query()
                search = self._searches.begin(query or "", self._task.ranker)
                query = self._search(search, is_typing=query is None)
        except _TaskOver as over:
            self._end_trial()
            if self._task.look.is_study:  # so that its last ranking is stored before the next task
                self._searches.close_visits()
                self._wait("")
            return str(over)
        except Stopped as stop:
            # A free search has no last trial, so Escape is a proper end, unless it gives up on the tracker.
            is_own = self._stage.frame.scene.kind in _OWN_SCREENS
            if str(stop) != "escape" or not is_own or self._task.look.is_study:
                raise
            self._end_trial()
            return ENDED

    def _first_query(self) -> str:
        """In a study no sample is offered meanwhile, which could suggest words or hold an answer."""
        view = ResultsView(self._screens, self._screens.start(), "", has_focus=True)
        self._stage.hold(view.frame(), interaction=view)
        if view.chosen != Control.QUERY:
            raise _TaskOver(ENDED)
        return view.box.text.strip()

    def _search(self, search: Search, *, is_typing: bool) -> str:
        """Returns the next query. Lists that were paged through stay as they were, and the next has other results."""
        lists: list[Sequence[int]] = []
        number, per_page = 0, self._screens.results_per_page
        while True:
            first = number * per_page
            if search.limit <= first + per_page:
                search.limit, search.is_stale = 2 * search.limit, True
            self._wait(search.typed)
            listed = {row for rows in lists for row in rows}
            unlisted = [row for row in search.ranking.rows if row not in listed]
            if number == len(lists):
                lists.append(unlisted[:per_page])
                del unlisted[:per_page]
            ranked = dict(enumerate(lists[number], first + 1))
            offered = {str(rank): row for rank, row in ranked.items()} | _opened(search)
            has_next = bool(unlisted) or number + 1 < len(lists)
            view = self._show_list(search, ranked, has_next=has_next, is_typing=is_typing)
            is_typing = False
            if view.chosen == Control.QUERY:
                return view.box.text.strip()
            if view.chosen in (Control.FINISH, None):
                raise _TaskOver(ENDED)
            if view.chosen in (Control.NEXT, Control.PREVIOUS):
                number += 1 if view.chosen == Control.NEXT else -1
                continue
            row: int | None = offered[view.chosen]
            self._wait(search.typed)
            while row is not None:
                row = self._read(search, row)
            lists, number = [], 0

    def _wait(self, typed: str) -> None:
        """The last of the gaze is still on its way, and a list must not be reordered once it is shown.

        As in a browser, the last page stays on display until the next is ready.
        """
        last = self._last_frame or self._screens.unanswered(typed)
        view = WaitingView(self._stage, self._screens, self._searches, last)
        while self._stage.hold(view.first_frame, interaction=view).kind == "skip":
            pass

    def _show_list(
        self, search: Search, ranked: dict[int, int], *, has_next: bool, is_typing: bool
    ) -> ResultsView:
        """One trial. `ranked` has the row of each rank."""
        documents = {rank: self._documents[row] for rank, row in ranked.items()}
        first = min(ranked, default=1) - 1
        frame = self._stage.meanwhile(
            lambda: self._screens.results(
                documents,
                TypedTerms(search.typed, self._task.ranker.language),
                self._status(search, ranked),
                self._opened_panel(search),
                has_previous=first > 0,
                has_next=has_next,
            )
        )
        names = list(map(str, ranked))
        boxes_px = [choice.box for choice in frame.scene.choices if choice.value in names]
        doc_ids = [document.id for document in documents.values()]
        visit = self._searches.open(search, None, [frame.scene.page])
        title = f"Results for “{search.typed}”" if search.typed else "Documents to start from"
        self._log.begin_trial(
            visit.reading.trial,
            self._columns(search, kind="results", title=title),
            [frame.scene.page],
            {
                str(rank): {"doc_id": document.id, "label": self._task.label_of(document)}
                for rank, document in documents.items()
            },
        )
        self._searches.note(search, "results", first_rank=first, doc_ids=doc_ids, boxes_px=boxes_px)
        view = ResultsView(self._screens, frame, search.typed, has_focus=is_typing)
        outcome = self._hold(view.frame(), view)
        if view.chosen in names:
            self._log.response(outcome.t_us, "choice", view.chosen, None, outcome.shown_us / 1000)
        visit.close()
        self._end_trial()
        return view

    def _status(self, search: Search, ranked: dict[int, int]) -> str:
        ranking, look = search.ranking, self._task.look
        if ranking.failure:
            return "The search engine gave no answer. Please tell the experimenter."
        count = f"{ranking.hit_count:,} result{'s' * (ranking.hit_count != 1)}"
        if not ranked:
            advice = " Type another query." * look.takes_queries
            return f"{count}. You have opened all that this search finds.{advice}"
        # Where there are conditions, nothing may tell whether gaze counts.
        order = ", ranked by your reading" * bool(
            ranking.terms and look.shows_query and not self._task.condition
        )
        if not ranking.hit_count:
            return f"{'No results. ' * bool(search.typed)}Some documents to start from{order}"
        span = f"{min(ranked)} to {max(ranked)}" if len(ranked) > 1 else f"{min(ranked)}"
        others = ", then similar documents" * any(row in ranking.others for row in ranked.values())
        return f"{count}{others}  ·  {'Unopened' if search.marks else 'Showing'} {span}{order}"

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
        columns = self._columns(
            search,
            kind="text",
            doc_id=document.id,
            title=document.title or None,
            topic=document.topic or None,
            label=self._task.label_of(document),
            pages=len(pages),
        )
        self._log.begin_trial(visit.reading.trial, columns, [], {})
        view = DocumentView(self._stage, self._screens, self._searches, visit, underlines=self._underlines)
        while True:
            if view.number == len(visit.reading.pages):
                self._log.add_page(pages[view.number])
            self._hold(view.frame(), view)
            if view.chosen not in (Control.NEXT, Control.PREVIOUS):
                break
            view.turn_to(view.number + (1 if view.chosen == Control.NEXT else -1))
        self._underlines = view.underlines
        visit.close()
        self._end_trial()
        if view.chosen == Control.FINISH:
            raise _TaskOver(ENDED)
        return None if view.chosen in (Control.RESULTS, None) else view.related[int(view.chosen) - 1]

    def _hold(self, frame: Frame, view: Interaction) -> ScreenOutcome:
        """Only lists and documents use up the task's time: pauses, calibration and a slow engine do not."""
        outcome = self._stage.hold(frame, duration_us=self._left_us, interaction=view)
        self._last_frame = self._stage.frame
        if self._left_us is not None:
            self._left_us -= outcome.shown_us
        if outcome.kind == "timeout":
            self._log.event(self._stage.rig.clock.now_us(), "time_up", self._task.name)
            raise _TaskOver(OUT_OF_TIME)
        return outcome

    def _columns(self, search: Search, **own: Any) -> dict[str, Any]:
        task = self._task
        design = {"condition": task.condition, "details": {"item_task": task.name} if task.name else {}}
        return {"block": search.name, "task": TASK, "practice": task.is_practice} | design | own

    def _end_trial(self) -> None:
        if self._log.trial is not None:
            self._log.end_stimulus()
            self._log.end_trial()


def _opened(search: Search) -> dict[str, int]:
    """The rows that were opened last, by the values of their choices."""
    return {f"opened {row}": row for row in list(search.marks)[:LINKS_SHOWN]}
