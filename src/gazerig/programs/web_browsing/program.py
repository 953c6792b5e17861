"""Records free browsing: each page that comes to the front is a trial."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import urlsplit

from gazerig.core.live import LiveTrial
from gazerig.core.page import Page
from gazerig.core.progress import notes
from gazerig.core.scene import NEVER_US, InputEvent, Scene
from gazerig.core.viewport import Viewport
from gazerig.core.views import View
from gazerig.live.run import LiveRun
from gazerig.presenter.frame import Frame
from gazerig.presenter.interaction import Interaction
from gazerig.presenter.stage import Stage, Stopped
from gazerig.programs.web_browsing.backdrop import Backdrop
from gazerig.programs.web_browsing.browser_window import BrowserWindow
from gazerig.programs.web_browsing.news import ClickNews, LayoutNews, LeavingNews, PictureNews, ViewNews
from gazerig.storage.page_files import stored_address

_BACK_KEY = "backspace"
_NEWS_LAG_US = 150_000
_STILL_US, _PATIENCE_US = 100_000, 35_000_000


@dataclass(frozen=True)
class BrowsingTask:
    """It ends after `pages` visits or `limit_us`. A stand-in keeps to the site of `url`."""

    url: str
    selectors: dict[str, str]
    interest: str
    pages: int | None
    limit_us: int | None
    has_stand_in: bool
    is_virtual: bool

    @property
    def name(self) -> str:
        return "search" if self.interest else "reading"

    def is_own(self, address: str) -> bool:
        start, other = urlsplit(self.url), urlsplit(address)
        is_below = start.scheme != "file" or other.path.startswith(start.path.rpartition("/")[0] + "/")
        return start[:2] == other[:2] and is_below and not other.fragment


class BrowsingProgram(Interaction):
    """The stage holds one screen for each page, and one between two. The browser does the showing."""

    follows_gaze = True

    def __init__(
        self,
        stage: Stage,
        browser: BrowserWindow,
        backdrop: Backdrop,
        task: BrowsingTask,
        live: LiveRun | None,
        first_trial: int,
        viewport: Callable[[], Viewport],
        progress: Callable[[int], None],
    ) -> None:
        self._stage, self._log, self._browser, self._backdrop = stage, stage.log, browser, backdrop
        self._task, self._live, self._viewport, self._progress = task, live, viewport, progress
        self._first_trial, self._visits = first_trial, 0
        self._scene = self._waiting = Scene("waiting", takes_any_click=True)
        self._shown: LiveTrial | None = None
        self._pages: list[tuple[str, int] | None] = []  # the trial and number of each that has begun
        self._latest_us = self._acted_us = 0
        self._first_view: View = ()
        self._is_hidden = False
        self.follows_gaze = not task.is_virtual
        stage.news_lag_us = 0 if task.is_virtual else _NEWS_LAG_US
        # When the browser is minimised for a pause, the rest of a password comes to our own window.
        stage.names_keys = task.has_stand_in

    def run(self) -> None:
        stage, task, clock = self._stage, self._task, self._stage.rig.clock
        self._browser.open(
            task.url, self._backdrop.browser_box, task.selectors, trusts_pointer=not task.has_stand_in
        )
        end_us = clock.now_us() + task.limit_us if task.limit_us else NEVER_US
        try:
            while self._next_screen():
                left_us = end_us - clock.now_us()
                if is_stuck := task.has_stand_in and not self._shown and left_us > _PATIENCE_US:
                    left_us = 0 if self._browser.failure else _PATIENCE_US
                outcome = stage.hold(self._framed(), duration_us=left_us, interaction=self)
                if outcome.kind == "timeout":
                    if is_stuck:
                        notes.warning(
                            f"No page came ({self._browser.failure or 'it did not load'}). Check the address."
                        )
                        raise Stopped("browser")
                    break
        except Stopped as stop:
            # Free browsing has no last trial, so Escape is a proper end, unless it gives up on the tracker.
            if str(stop) != "escape" or self._is_hidden:
                raise
        finally:
            self._browser.close()
            self._take_small_news()
        self._end_trial(is_whole=True)

    def opening(self, frame: Frame) -> Frame:
        if self._is_hidden:
            self._is_hidden = False
            queue = self._browser.news
            while queue and not (isinstance(queue[0], LeavingNews) and queue[0].how in ("quit", "died")):
                self._pages += [None] * _begins_page(queue.popleft())
            self._browser.set_hidden(False)
        return self._framed()

    def interrupted(self) -> None:
        self._take_small_news()
        self._end_trial(is_whole=False)
        self._is_hidden = True
        self._browser.set_hidden(True)

    def appeared(self, flip_us: int) -> None:
        if self._first_view:
            self._latest_us = flip_us
            self._log.view(flip_us, self._scene.page_number, self._first_view)
            self._first_view = ()

    def respond(self, event: InputEvent) -> bool:
        if not self._task.has_stand_in:
            if event.kind == "click":  # on our own window, which has thereby come in front of the browser
                self._browser.bring_to_front()
            return False
        if self._task.is_virtual and event.t_us - self._acted_us > _STILL_US:
            self._browser.picture()
        self._acted_us = event.t_us
        if event.kind == "wheel" and event.position_px:
            self._browser.scroll(event.position_px, float(event.value))
        elif event.kind == "click" and event.position_px:
            self._browser.click(event.position_px)
        elif event.value == _BACK_KEY:
            self._browser.go_back()
        return False

    def frame(self) -> Frame | None:
        self._browser.check()
        self._browser.follow(self._viewport())
        if self._take_small_news():
            return None
        if self._backdrop.has_changed(self._log.event, self._stage.rig.clock.now_us()):
            return self._framed()
        # Only a stand-in needs to be shown what the browser shows.
        return (
            self._framed()
            if self._task.has_stand_in and self._scene is not self._stage.frame.scene
            else self._stage.frame
        )

    def _framed(self) -> Frame:
        return self._backdrop.frame(self._scene)

    def _when(self, t_us: int) -> int:
        now_us = self._stage.rig.clock.now_us()
        self._latest_us = max(self._latest_us, now_us if self._task.is_virtual else min(t_us, now_us))
        return self._latest_us

    def _take_small_news(self) -> bool:
        """Up to any that needs a new screen. Returns whether there is such."""
        queue, log = self._browser.news, self._log
        while queue:
            if isinstance(queue[0], LeavingNews) or _begins_page(queue[0]):
                return True
            news = queue.popleft()
            if isinstance(news, PictureNews) and (page := self._pages[news.number - 1]):
                self._stage.meanwhile(partial(log.store_pictures, news.pictures))
                log.pictures(*page, news.pictures)
            elif isinstance(news, ClickNews) and self._shown:
                t_us, (x_px, y_px) = self._when(news.t_us), news.place_px
                if not self._task.has_stand_in:  # or the stage has logged it
                    log.event(t_us, "click", x_px=x_px, y_px=y_px)
                if news.address:
                    log.event(t_us, "link", news.address)
            elif isinstance(news, ViewNews) and self._shown:
                if layout := news.layout:
                    log.extend_page(self._scene.page_number, layout.gained, layout.area_columns)
                    self._show(layout, self._shown.pages[:-1])
                log.view(self._when(news.t_us), self._scene.page_number, news.view)
                self._scene = replace(self._scene, view=news.view)
        return False

    def _next_screen(self) -> bool:
        """Take the news that ended the last one. False if that was the end."""
        self._first_view, self.began_us = (), None
        while self._take_small_news():
            news = self._browser.news.popleft()
            if isinstance(news, LeavingNews):
                self.began_us = self._when(news.t_us) if self._shown else self.began_us
                self._end_trial(is_whole=news.how == "left")
                if news.how in ("crashed", "died"):
                    self._log.event(self._when(news.t_us), "browser", news.how)
                if news.how == "died":
                    notes.warning("The browser has crashed.")
                    self._stage.show(self._framed(), appeared_us=self.began_us)
                    raise Stopped("browser")
                if news.how == "quit" or self._visits == self._task.pages:
                    self._stage.show(self._framed(), appeared_us=self.began_us)
                    return False
                if self.began_us is not None and not self._task.is_virtual:
                    break
            elif isinstance(news, ViewNews) and news.layout and self._begin_page(news.layout):
                self._first_view, self._scene = news.view, replace(self._scene, view=news.view)
                self.began_us = self._when(news.t_us)
                break
        if self._task.is_virtual:
            self.began_us = None
        return True

    def _begin_page(self, layout: LayoutNews) -> bool:
        if layout.address is not None:
            self._visits += 1
            trial, doc_id = str(self._first_trial + self._visits - 1), _doc_id(layout.address, layout.whole)
            columns = {
                "task": self._task.name,
                "kind": "text",
                "doc_id": doc_id,
                "title": layout.title or None,
            }
            self._log.begin_trial(trial, columns | {"practice": False}, [layout.whole], layout.area_columns)
            self._shown = LiveTrial(trial, doc_id, [])
            if self._live:
                self._live.begin_trial(self._shown)
            if operator := self._stage.rig.operator:
                operator.progress = f"Page {self._visits}\n{doc_id}"
        elif self._shown:
            self._log.add_page(Page())
            self._log.extend_page(len(self._shown.pages), layout.whole, layout.area_columns)
            self._log.amend_trial(self._shown.trial, pages=len(self._shown.pages) + 1)
        if self._shown:
            self._show(layout, self._shown.pages)
        self._pages.append((self._shown.trial, self._scene.page_number) if self._shown else None)
        return self._shown is not None

    def _show(self, layout: LayoutNews, earlier: Sequence[Page]) -> None:
        assert self._shown
        task, self._shown = self._task, replace(self._shown, pages=[*earlier, layout.whole])
        if self._live:
            self._live.extend_trial(self._shown)
        links = tuple(link for link in layout.links if task.has_stand_in and task.is_own(link.value))
        self._scene = Scene(
            "text",
            layout.whole,
            task.name,
            len(earlier),
            None,
            links,
            _BACK_KEY,
            task.interest,
            takes_any_click=True,
        )

    def _end_trial(self, *, is_whole: bool) -> None:
        if self._shown:
            if is_whole:
                self._log.end_stimulus()
            self._log.end_trial()
            self._progress(self._visits)
        self._shown, self._scene = None, self._waiting


def _begins_page(news: object) -> bool:
    return isinstance(news, ViewNews) and bool(news.layout and news.layout.is_fresh)


def _doc_id(address: str, page: Page) -> str:
    """Pages that differ only in what follows a question mark are told apart by their words."""
    stored = stored_address(address)
    words = " ".join(word.text for word in page.words).encode()
    return stored + hashlib.sha256(words).hexdigest()[:8] * bool(urlsplit(address).query)
