"""The image search loop: from a grid into a pop-up, and back to a grid that has learnt from it."""

from collections.abc import Callable
from itertools import count
from typing import Any

from gazerig.core.live import LiveTrial
from gazerig.core.samples import Samples
from gazerig.core.scene import Control
from gazerig.presenter.stage import Stage, Stopped
from gazerig.presenter.widgets import TextBox
from gazerig.proactive.tags import TagModel
from gazerig.programs.image_search.bars import Bars
from gazerig.programs.image_search.dwell import Glances
from gazerig.programs.image_search.layout import GRID_COUNT
from gazerig.programs.image_search.model_ranking import ModelRanking
from gazerig.programs.image_search.pictures import PictureLoader
from gazerig.programs.image_search.screens import TAGS_SHOWN, ImageScreens
from gazerig.programs.image_search.state import FREE, TASK, Enlarged, SearchState, SearchTask
from gazerig.programs.image_search.view import View
from gazerig.programs.study import PRACTICE


class ImageProgram:
    """Each screen is a trial. It is also the `Watcher` that brings gaze to the screen.

    `save` is given each new favourite, and returns what to tell of it.
    """

    def __init__(
        self,
        stage: Stage,
        screens: ImageScreens,
        pictures: PictureLoader,
        ranker: TagModel | ModelRanking,
        save: Callable[[int], str] = lambda row: "",
        first_trial: int = 0,
    ) -> None:
        self._stage, self._screens, self._pictures, self._ranker = stage, screens, pictures, ranker
        self._collection, self._save, self._trials = screens.collection, save, count(first_trial)
        self._view: View | None = None
        self._onset_us, self._searches = 0, -1
        self._named_broken: set[int] = set()
        stage.watchers.append(self)

    def see(self, onset_us: int, trial: str | None, page: int | None) -> None:
        self._onset_us = onset_us

    def hear(self, block: Samples, now_us: int) -> None:
        if len(block) and self._view and self._view.is_on_display:
            self._view.feed(block if block.t_us[0] >= self._onset_us else block[block.t_us >= self._onset_us])

    def finish(self) -> None:
        pass

    def search(self, search_task: SearchTask, query: str | None = None) -> None:
        """One task, with a new model and empty bars. Without a `query`, the text box waits for one."""
        self._stage.attend("trial", self._stage.frame)
        self._state = SearchState(search_task, Bars(self._screens.layout))
        self._spent: int | None = None
        self._forget()
        self._note("task", task_kind=search_task.kind, mode=self._screens.mode, brief=search_task.brief)
        self._begin(query)
        left_us = search_task.minutes and round(search_task.minutes * 60e6)
        try:
            while left_us is None or left_us > 0:
                chosen, shown_us = self._screen(left_us)
                if chosen == Control.FINISH:
                    break
                self._follow(chosen)
                left_us = left_us and left_us - shown_us
        except Stopped as stop:
            # A free search has no last trial, so Escape is a proper end, unless it gives up on the tracker.
            if search_task.kind != FREE or str(stop) != "escape" or self._stage.frame.scene.task != TASK:
                raise
            self._end_trial()
        finally:
            self._pictures.want(())
        example = search_task.example and search_task.example[0]
        self._note("task_end", found=None if example is None else example in self._state.favourites)

    def _screen(self, left_us: float | None) -> tuple[str | None, int]:
        """Returns what was chosen on it, and how long it was shown."""
        state = self._state
        self._load()
        view = self._view = View(self._stage, self._screens, self._pictures, state, self._spent, self._keep)
        areas = {self._collection.ids[row]: self._labels(row) for row in self._large_rows()}
        areas |= {name: {"doc_id": name} for name in state.bars.rows}  # or they would take the pop-up's
        self._begin_trial(areas)
        try:
            duration_us = None if left_us is None else int(left_us)
            reply = self._stage.hold(view.first_frame, interaction=view, duration_us=duration_us)
        finally:
            self._view = None
        trial = self._end_trial()
        if view.glances:
            self._learn(trial, view.glances, reply.shown_us / 1e6)
        return Control.FINISH if reply.kind == "skip" else view.chosen, reply.shown_us

    def _begin_trial(self, areas: dict[str, dict[str, Any]]) -> None:
        """The tags are stored too, so that `score` can tell a model all that it would have been told live."""
        log, trial, columns = self._stage.log, str(next(self._trials)), self._columns()
        page, rows = (
            self._screens.page(self._state),
            {self._collection.ids[row]: row for row in self._large_rows()},
        )
        tags = {name: tuple(self._collection.tags_of(row)) for name, row in rows.items()}
        log.begin_trial(trial, columns, [page], areas)
        self._note("pictures", tags=tags, search=self._searches)
        if isinstance(self._ranker, ModelRanking):
            labels = {name: own.get("label") for name, own in areas.items()}
            about = TASK, columns.get("label"), labels, columns["practice"], tags, self._searches
            self._ranker.begin_trial(LiveTrial(trial, columns.get("doc_id"), [page], *about), rows)

    def _end_trial(self) -> str | None:
        """Returns its ID."""
        log, trial = self._stage.log, self._stage.log.trial
        log.end_stimulus()
        log.end_trial()
        return trial

    def _forget(self) -> None:
        self._searches += 1
        self._ranker.reset()

    def _follow(self, chosen: str | None) -> None:
        state, layout = self._state, self._screens.layout
        previewed = state.bars.previewed(self._stage.rig.clock.now_us())
        state.enlarged = None if previewed is None else Enlarged("preview", previewed, layout.preview)
        if chosen == Control.SEARCH:
            self._begin(state.box.text.strip() if state.box else state.query or "")
        elif chosen in (Control.NEXT, Control.PREVIOUS):
            self._list(state.first + (GRID_COUNT if chosen == Control.NEXT else -GRID_COUNT))
        elif chosen == Control.FORGET:
            self._note("forget")
            self._forget()
            self._look_up(state.query)
        elif chosen and chosen.isdigit():
            self._spent = place = int(chosen)
            state.enlarged = Enlarged("popup", state.rows[place], layout.popup_over(layout.cells[place]))
            state.box, state.news = None, ""

    def _begin(self, query: str | None) -> None:
        if query is not None:
            self._note("query", text=query)
        self._look_up(query)

    def _look_up(self, query: str | None) -> None:
        """What was opened before can be found again."""
        state = self._state
        state.query, state.news, self._spent = query, "", None
        state.opened.clear()
        self._ranker.search(query or "")
        self._list(0)
        state.box = None if query is not None and state.rows else TextBox(query or "", is_selected=True)

    def _learn(self, trial: str | None, glances: Glances, open_s: float) -> None:
        state, ids = self._state, self._collection.ids
        assert state.enlarged
        row = state.enlarged.row
        counted = glances.seconds if self._screens.mode == "megaze" else {}
        glances_s = {state.rows[place]: seconds for place, seconds in counted.items()}
        self._ranker.update(row, open_s, glances_s)
        state.bars.add("history", row)
        state.opened.add(row)
        by_id = {ids[other]: seconds for other, seconds in glances_s.items()}
        tags = dict(self._ranker.top_tags(TAGS_SHOWN))
        detail = {"doc_id": ids[row], "open_s": open_s, "glances_s": by_id, "tags": tags}
        self._stage.log.trial_event(
            trial, self._stage.rig.clock.now_us(), "iteration", state.search_task.name, **detail
        )
        self._list(0, trial)

    def _list(self, first: int, trial: str | None = None) -> None:
        state, rows = self._state, self._unopened(first + GRID_COUNT + 1)
        state.first = first if first < len(rows) else 0
        state.rows, state.has_next = rows[state.first :][:GRID_COUNT], len(rows) > state.first + GRID_COUNT
        state.match_count, state.tags = self._ranker.match_count, list(self._ranker.top_tags(TAGS_SHOWN))
        state.ranked_by = self._ranker.ranked_by if isinstance(self._ranker, ModelRanking) else None
        self._note_results(trial)

    def _unopened(self, limit: int) -> list[int]:
        passed = self._state.opened | self._pictures.broken.keys()
        return [row for row in self._ranker.ranking(limit + len(passed)).tolist() if row not in passed][
            :limit
        ]

    def _load(self) -> None:
        """A broken picture gives its place to the next result, so that the others keep still."""
        state, broken = self._state, self._pictures.broken
        while True:
            self._pictures.want(self._screens.wanted(state))
            self._pictures.collect()
            for row in sorted(broken.keys() - self._named_broken):
                self._named_broken.add(row)
                self._note("broken_picture", doc_id=self._collection.ids[row], message=broken[row])
                state.news = f"Skipped {self._collection.ids[row]}, which cannot be read."
            if not broken.keys() & state.rows or (state.enlarged and state.enlarged.place == "popup"):
                return
            listed = self._unopened(state.first + GRID_COUNT)[state.first :]
            spare = (row for row in listed if row not in state.rows)
            mended = (next(spare, None) if row in broken else row for row in state.rows)
            state.rows = [row for row in mended if row is not None]
            self._note_results()

    def _keep(self, row: int) -> None:
        state = self._state
        state.bars.add("favourites", row)
        if row not in state.favourites:
            state.favourites.add(row)
            self._note("favourite", doc_id=self._collection.ids[row])
            state.news = self._save(row)
        self._pictures.want(self._screens.wanted(state))

    def _large_rows(self) -> list[int]:
        return [*self._state.rows, *([self._state.enlarged.row] if self._state.enlarged else [])]

    def _columns(self) -> dict[str, Any]:
        state = self._state
        return {
            "block": state.search_task.name,
            "task": TASK,
            "kind": "image",
            "item": state.enlarged.place if state.enlarged else "grid",
            "condition": self._screens.mode,
            "practice": state.search_task.kind == PRACTICE,
            **(self._labels(state.enlarged.row) if state.enlarged else {}),
        }

    def _labels(self, row: int) -> dict[str, str | None]:
        """The label says whether the task wants the picture, where that is known."""
        search_task, is_wanted = self._state.search_task, None
        if search_task.example:
            is_wanted = row == search_task.example[0]
        elif search_task.sought and (contents := self._collection.contents_of(row)):
            is_wanted = contents.issuperset(search_task.sought)
        return {
            "doc_id": self._collection.ids[row],
            "label": None if is_wanted is None else str(int(is_wanted)),
        }

    def _note_results(self, trial: str | None = None) -> None:
        """`trial` is the pop-up that brought them."""
        state, now_us = self._state, self._stage.rig.clock.now_us()
        doc_ids = [self._collection.ids[row] for row in state.rows]
        detail = {"first_rank": state.first, "doc_ids": doc_ids, "model": state.ranked_by}
        self._stage.log.trial_event(trial, now_us, "results", state.search_task.name, **detail)

    def _note(self, kind: str, **detail: Any) -> None:
        self._stage.log.event(self._stage.rig.clock.now_us(), kind, self._state.search_task.name, **detail)
