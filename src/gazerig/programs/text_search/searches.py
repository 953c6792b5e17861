"""Keeps each search's ranking up with what has been read, and stores both."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from gazerig.core.checks import Checks
from gazerig.core.page import Page
from gazerig.core.progress import notes
from gazerig.core.ranker import DocumentReading, PageGaze, Ranker, Ranking
from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.gaze.events import Events
from gazerig.presenter.live_fixations import LiveFixations, Showing
from gazerig.presenter.stage import Stage
from gazerig.presenter.workers import Worker

MARK_QUESTION = "relevant"
UPDATE_US = 2_000_000
_FIRST_LIMIT, _STORED_RANKS = 100, 20
_MOST_LOOSE_BLOCKS = 200


@dataclass(eq=False)
class Search:
    """One typed query, which may be empty, and the lists and documents that were shown under it."""

    number: int
    typed: str
    ranker: Ranker
    visits: list["Visit"] = field(default_factory=list)
    ranking: Ranking = field(default_factory=Ranking)
    limit: int = _FIRST_LIMIT
    is_stale: bool = True
    is_answered: bool = False
    stored_rows: Sequence[int] | None = None

    @property
    def name(self) -> str:
        return f"search {self.number}"

    @property
    def marks(self) -> dict[int, bool | None]:
        """For the row of each opened document, the latest first."""
        given = [
            (row, visit.reading.is_relevant)
            for visit in self.visits
            if (row := visit.reading.row) is not None
        ]
        marks = dict.fromkeys(row for row, _ in reversed(given))
        return marks | {row: mark for row, mark in given if mark is not None}

    def ids_of(self, rows: Sequence[int]) -> list[str]:
        return [self.ranker.documents[row].id for row in rows]


class Visit:
    """Gathers the `DocumentReading` of one trial. `shown_us` counts its screens that have ended."""

    def __init__(self, search: Search, trial: str, row: int | None, pages: Sequence[Page]) -> None:
        self.search, self.pages, self.reading = search, pages, DocumentReading(trial, row, is_open=True)
        self.shown_us = 0
        self._loose: list[Samples] = []

    def show(self, page: int) -> None:
        if page >= len(self.reading.pages):
            self._change(pages=tuple(self.pages[: page + 1]))

    def mark(self, is_relevant: bool) -> None:
        self._change(is_relevant=is_relevant)

    def correct_by(self, checks: Checks, screen: Screen) -> None:
        if checks is not self.reading.checks:
            self._change(checks=checks, screen=screen)

    def close(self) -> None:
        if self.reading.is_open:
            self._change(is_open=False)

    def add(self, page: int, samples: Samples, events: Events) -> None:
        self._loose.append(samples)
        has_page_ended = not len(samples)
        if len(events.fixations) or has_page_ended or len(self._loose) > _MOST_LOOSE_BLOCKS:
            stretch, self._loose = PageGaze(page, Samples.concatenate(self._loose), events.fixations), []
            self._change(gaze=(*self.reading.gaze, stretch))

    def _change(self, **changes: Any) -> None:
        self.reading = replace(self.reading, **changes)
        self.search.is_stale = True


class Searches:
    """A `Watcher`. One ranking at a time is with the worker, and the loop only ever asks whether it is done.

    `first_number` and `first_trial` follow on from an earlier recording session.
    """

    def __init__(
        self,
        stage: Stage,
        detector_name: str,
        worker: Worker,
        screen: Callable[[], Screen],
        first_number: int = 1,
        first_trial: int = 0,
    ) -> None:
        self._stage, self._log, self._clock, self._worker = stage, stage.log, stage.rig.clock, worker
        self._fixations = LiveFixations(screen, detector_name, self._take_gaze)
        self._screen = screen
        self._next_number, self._first_trial = first_number, first_trial
        self._searches: list[Search] = []
        self._visits: dict[str, Visit] = {}
        self._on_display: tuple[Visit, int] | None = None  # and since when
        self._pending: tuple[Search, Future[Ranking]] | None = None
        self._due_us = 0
        stage.watchers.append(self)

    def begin(self, typed: str, ranker: Ranker) -> Search:
        """An empty query under which nothing was opened was no search. It passes its number on, and its lists lose it."""
        if self._searches and not (self._searches[-1].typed or self._searches[-1].marks):
            self._next_number -= 1
            for visit in self._searches.pop().visits:
                self._log.amend_trial(visit.reading.trial, block=None)
        search = Search(self._next_number, typed, ranker)
        self._next_number += 1
        self._searches.append(search)
        self.note(search, "query", text=typed)
        return search

    def open(self, search: Search, row: int | None, pages: Sequence[Page]) -> Visit:
        """A list has no `row`."""
        visit = Visit(search, str(self._first_trial + len(self._visits)), row, pages)
        self._visits[visit.reading.trial] = visit
        search.visits.append(visit)
        self._due_us = self._clock.now_us() + UPDATE_US
        return visit

    def mark(self, t_us: int, is_relevant: bool) -> None:
        """Of the document on display. It holds for every opening of it in this search."""
        assert self._on_display
        current, onset_us = self._on_display
        for visit in current.search.visits:
            if visit.reading.row == current.reading.row:
                visit.mark(is_relevant)
                after_ms = (current.shown_us + t_us - onset_us) / 1000 if visit is current else None
                answer = "Yes" if is_relevant else "No"
                self._log.revisable_response(visit.reading.trial, t_us, MARK_QUESTION, answer, after_ms)
        self._due_us = 0

    def settle(self, *, awaits_gaze: bool) -> bool:
        """Work towards rankings that reflect all that has been read, and return whether they do."""
        if awaits_gaze and self._searches and self._searches[-1].visits and not self._fixations.has_caught_up:
            return False
        while self._update(is_due=True):
            if self._pending and not self._pending[1].done():
                return False
        self._store_runs()
        return True

    def note(self, search: Search, kind: str, **detail: Any) -> None:
        self._log.event(self._clock.now_us(), kind, search.name, **detail)

    def see(self, onset_us: int, trial: str | None, page: int | None) -> None:
        self._fixations.see(onset_us, trial, page)
        if self._on_display:
            visit, since_us = self._on_display
            visit.shown_us += onset_us - since_us
        self._on_display = None
        if trial is not None and page is not None:
            self._on_display = self._visits[trial], onset_us
            self._visits[trial].show(page)
            for visit in self._visits[trial].search.visits:
                visit.correct_by(self._log.checks, self._screen())

    def hear(self, block: Samples, now_us: int) -> None:
        self._fixations.hear(block, now_us)
        # A list never changes while it is shown, so what it tells is worked out once, when it is left.
        is_on_list = self._on_display is not None and self._on_display[0].reading.row is None
        self._update(is_due=now_us >= self._due_us and not is_on_list)

    def finish(self) -> None:
        self._fixations.finish()
        self.close_visits()
        while self._update(is_due=True) and self._pending:
            self._pending[1].result()
        self._store_runs()

    def close_visits(self) -> None:
        for visit in self._visits.values():
            visit.close()

    def _store_runs(self) -> None:
        """Whole rankings are long, so they are stored before each list and at the end, and not at each update."""
        for search in self._searches:
            if search.ranking.retrieved and search.ranking.reranked != search.stored_rows:
                search.stored_rows = search.ranking.reranked
                self.note(search, "reranked", doc_ids=search.ids_of(search.stored_rows))

    def _take_gaze(self, showing: Showing, samples: Samples, events: Events) -> None:
        self._visits[showing.trial].add(showing.page, samples, events)

    def _update(self, *, is_due: bool) -> bool:
        """Take a finished ranking, and ask for the next. Returns whether one is being made."""
        if self._pending and self._pending[1].done():
            (search, future), self._pending = self._pending, None
            self._publish(search, future.result())
        stale = (search for search in self._searches if search.is_stale)
        if is_due and not self._pending and (wanting := next(stale, None)):
            wanting.is_stale, self._due_us = False, self._clock.now_us() + UPDATE_US
            readings = [visit.reading for visit in wanting.visits]
            job = partial(wanting.ranker.rank, wanting.typed, readings, wanting.limit)
            self._pending = wanting, self._worker.submit(job)
        return self._pending is not None

    def _publish(self, search: Search, ranking: Ranking) -> None:
        search.ranking = ranking
        if search not in self._searches:  # its number has passed on
            return
        if not search.is_answered and ranking.failure:
            self.note(search, "retrieval_failed", message=ranking.failure)
            notes.warning(f"{ranking.failure} The search for {search.typed!r} had no results.")
        elif not search.is_answered and ranking.retrieved:
            self.note(search, "retrieved", doc_ids=search.ids_of(ranking.retrieved), hits=ranking.hit_count)
        search.is_answered = True
        if search.visits:
            self.note(search, "inferred_query", terms=dict(ranking.terms))
        self.note(search, "ranking", doc_ids=search.ids_of(ranking.rows[:_STORED_RANKS]))
