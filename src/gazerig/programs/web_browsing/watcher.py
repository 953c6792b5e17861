"""Follows the page that is in front, and turns what its script reports into news. It lives in the browser's thread."""

import asyncio
import base64
import json
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gazerig.core.clock import Clock
from gazerig.core.page import Box
from gazerig.core.views import Pane, View
from gazerig.presenter.web.browser import with_survey
from gazerig.programs.web_browsing.canvas import PageCanvas
from gazerig.programs.web_browsing.desktop import Desktop
from gazerig.programs.web_browsing.news import ClickNews, LayoutNews, LeavingNews, News, PictureNews, ViewNews
from gazerig.programs.web_browsing.patches import PicturePatches, cut_patches
from gazerig.programs.web_browsing.tabs import BINDING, Tab, TabFailure, Tabs
from gazerig.storage.page_files import stored_address

_REST_S = 0.25
_BEAT_US = 100_000
_DELAYS_KEPT = 100


@dataclass(eq=False)
class _TabDocument:
    """Its clock is set against ours by the quickest of its latest messages."""

    tab: Tab
    world: int
    delays_us: deque[int] = field(default_factory=lambda: deque(maxlen=_DELAYS_KEPT))
    has_focus: bool = False
    heard_us: int = 0


class PageWatcher:
    """`news` may be emptied from another thread. `changed` is set with each piece."""

    def __init__(self, session: Any, clock: Clock, *, headless: bool, is_virtual: bool) -> None:
        self.tabs = Tabs(session, self._take_event)
        self.news: deque[News] = deque()
        self.changed = asyncio.Event()
        self.pages_begun = self.visits_begun = 0
        self.desktop: Desktop
        self._clock, self._headless, self._is_virtual = clock, headless, is_virtual
        self._documents: dict[Tab, _TabDocument] = {}
        self._front: _TabDocument | None = None
        self._view: View = ()
        self._geometry: dict[str, Any] | None = None
        self._resting: asyncio.TimerHandle | None = None
        self.is_over = False
        self.last_tab: Tab | None = None

    @property
    def front_tab(self) -> Tab | None:
        return self._front.tab if self._front else None

    def use_script(self, **settings: Any) -> None:
        script = with_survey(Path(__file__).with_name("watch.js"))
        self.tabs.script = f"const SETTINGS = {json.dumps(settings)};\n{script}"

    def in_page(self, place_px: tuple[float, float]) -> tuple[float, float, float] | None:
        """A place on the screen in the page's CSS pixels, and the size of one of those."""
        if not self._geometry:
            return None
        (left_px, top_px), scale = self.desktop.corner_and_scale(self._geometry)
        return (place_px[0] - left_px) / scale, (place_px[1] - top_px) / scale, scale

    def end(self, how: str) -> None:
        """Of the whole browser."""
        if not self.is_over:
            self._leave("crashed" if how == "died" else "left")
            self.is_over = True
            self._tell(LeavingNews(self._clock.now_us(), how))

    async def picture(self) -> None:
        """Of whatever is in view for the first time. A picture during which anything moved is thrown away."""
        if not (self._front and self._geometry and (wanted := self._patches.wanted(view := self._view))):
            return
        tab, geometry, number, patches = self._front.tab, self._geometry, self.pages_begun, self._patches
        with suppress(TabFailure):
            typed = await tab.call("typedPlaces()")
            shot = await tab.send("Page.captureScreenshot", optimizeForSpeed=True)
            typed_later = await tab.call("typedPlaces()")
            if self._view is not view or typed is None or typed_later is None:
                return
            patches.take(wanted)
            window, *fields = (
                self.desktop.on_screen(geometry, box) for box in (geometry["inner"], *typed, *typed_later)
            )
            pictures = await asyncio.to_thread(
                cut_patches, base64.b64decode(shot["data"]), window, view, wanted, fields
            )
            self._tell(PictureNews(number, pictures))

    def _take_event(self, tab: Tab, name: str, params: dict[str, Any]) -> None:
        is_front = tab is self.front_tab
        if name == "Runtime.bindingCalled" and params["name"] == BINDING:
            self._take_report(tab, params["executionContextId"], params["payload"])
        elif name == "Page.javascriptDialogOpening":
            if is_front:
                self._take_view(self._clock.now_us(), None)
            if self._headless:
                self.tabs.soon(tab.send("Page.handleJavaScriptDialog", accept=True))
        elif name == "Page.javascriptDialogClosed" and is_front:
            self.tabs.soon(tab.call("lookAgain()"))
        elif name in ("crashed", "closed", "Runtime.executionContextsCleared"):
            self._documents.pop(tab, None)
            if is_front:
                self._leave("crashed" if name == "crashed" else "left")
            if not self.tabs.open or (name == "crashed" and self._headless):
                self.end("quit" if name == "closed" else "died")

    def _take_report(self, tab: Tab, world: int, payload: str) -> None:
        now_us, report = self._clock.now_us(), json.loads(payload)
        document = self._documents.get(tab)
        if not document or document.world != world:
            document = self._documents[tab] = _TabDocument(tab, world)
        tab.world, document.has_focus = world, report["hasFocus"]
        document.delays_us.append(now_us - round(1000 * report["sent"]))
        t_us = document.heard_us = round(1000 * report["t"]) + min(document.delays_us)
        if "address" in report.get("layout", ()):
            self._leave("left", t_us)
            self._front, self.last_tab = document, tab
        if document is not self._front:
            if report.get("isVisited") and (not self._front or document.has_focus > self._front.has_focus):
                self.tabs.soon(tab.call("visit && restart()"))  # it is in another window
        elif report["kind"] == "hidden":
            self._leave("left", t_us)
        elif report["kind"] == "view":
            self._take_view(
                t_us, report["view"], self._take_layout(report["layout"]) if "layout" in report else None
            )
        elif report["kind"] == "click" and self._geometry:
            place = self.desktop.on_screen(self._geometry, 2 * report["place"])
            address = report.get("address") and stored_address(report["address"])
            self._tell(ClickNews(t_us, (place.left_px, place.top_px), address))

    def _take_layout(self, layout: dict[str, Any]) -> LayoutNews | None:
        if layout["isFresh"]:
            scale = self.desktop.px_per_point * layout["zoom"]
            links_before = 0 if "address" in layout else self._canvas.builder.link_count
            self._canvas: PageCanvas = PageCanvas(scale, scale * layout["width"], links_before)
            self._patches = PicturePatches()
            self.pages_begun += 1
            self.visits_begun += "address" in layout
        canvas, builder = self._canvas, self._canvas.builder
        if not ((gained := canvas.add(layout["blocks"])).areas or layout["isFresh"]):
            return None
        self._patches.forget(area.box for area in gained.areas)
        columns = {area.name: builder.area_columns[area.name] for area in gained.areas if area.kind == "link"}
        title = " ".join(layout.get("title", "").split())
        return LayoutNews(
            builder.page, gained, columns, canvas.links, layout["isFresh"], layout.get("address"), title
        )

    def _take_view(
        self, t_us: int, geometry: dict[str, Any] | None, layout: LayoutNews | None = None
    ) -> None:
        desktop = self.desktop
        self._geometry = geometry if geometry and desktop.holds(geometry) else None
        view: View = (Pane(desktop.monitor, None),)
        if geometry and self._geometry:
            corner_px, _ = desktop.corner_and_scale(geometry)
            if window := Box(*map(round, desktop.on_screen(geometry, geometry["whole"]))).within(
                desktop.monitor
            ):
                view = self._canvas.view(geometry["items"], corner_px, window, desktop.monitor)
        if layout or view != self._view:
            self._view = view
            self._tell(ViewNews(t_us, view, layout))
            if self._resting:
                self._resting.cancel()
            if not self._is_virtual:
                self._resting = asyncio.get_running_loop().call_later(
                    _REST_S, lambda: self.tabs.soon(self.picture())
                )

    def _leave(self, how: str, t_us: int | None = None) -> None:
        """A page that goes without a word was there until its last one, and at most a beat longer."""
        if self._front:
            latest_us = self._front.heard_us + _BEAT_US
            self._front, self._view, self._geometry = None, (), None
            self._tell(LeavingNews(min(latest_us, t_us or self._clock.now_us()), how))

    def _tell(self, news: News) -> None:
        self.news.append(news)
        self.changed.set()
