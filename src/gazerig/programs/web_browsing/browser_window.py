"""The browser as the run sees it: a few orders, and a queue of news."""

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine, Iterator, Mapping
from concurrent.futures import Future
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

from gazerig.core.errors import InputError
from gazerig.core.page import Box
from gazerig.core.viewport import Viewport
from gazerig.presenter.web.browser import in_browser_thread, launched
from gazerig.programs.web_browsing.desktop import Desktop
from gazerig.programs.web_browsing.tabs import Tab, TabFailure
from gazerig.programs.web_browsing.watcher import PageWatcher
from gazerig.recorder.rigs import DisplaySetup

# So that a covered window says so, and pages behave as they do for anyone.
_NOT_FOR_PEOPLE = (
    "--disable-backgrounding-occluded-windows",
    "--disable-popup-blocking",
    "--enable-automation",
)
_REACTION_S, _LOADING_S, _CLOSING_S = 2, 30, 10


@contextmanager
def started_browser(selectors: Mapping[str, str], *, headless: bool) -> Iterator[Any]:
    """With no window yet, so that a missing browser is known before anyone sits down."""
    # Under Wayland, a window is not told where it is.
    arguments = [
        "--disable-pinch",
        *["--ozone-platform=x11"] * (sys.platform == "linux" and not headless and "DISPLAY" in os.environ),
    ]
    stack = AsyncExitStack()
    starting = stack.enter_async_context(
        launched(headless=headless, arguments=arguments, without=_NOT_FOR_PEOPLE)
    )
    try:
        browser = in_browser_thread(starting).result()
        if selectors:
            in_browser_thread(_check_selectors(selectors)).result()
        yield browser
    finally:
        with suppress(Exception):
            in_browser_thread(stack.aclose()).result(_CLOSING_S)


async def _check_selectors(selectors: Mapping[str, str]) -> None:
    """In a browser of its own, since any page of the other would open a window."""
    async with launched(headless=True) as browser:
        page = await browser.new_page()
        for name, selector in selectors.items():
            if not await page.evaluate(
                "text => { try { return !!document.querySelectorAll(text) } catch {} }", selector
            ):
                raise InputError(f"The area {name!r} has {selector!r}, which is no CSS selector.")


class BrowserWindow:
    """Orders return at once. On virtual time they return when the page has followed, so that a run repeats.

    Attributes
    ----------
    failure : str or None
        Why the first page did not load.
    """

    def __init__(self, browser: Any, setup: DisplaySetup, *, is_virtual: bool) -> None:
        self._browser, self._setup, self._is_virtual = browser, setup, is_virtual
        self._viewport = setup.viewport()
        self.failure: str | None = None
        self._turn = asyncio.Lock()
        self._orders: list[Future[None]] = []
        self._watcher = in_browser_thread(self._watch()).result()
        self.news = self._watcher.news

    def open(self, url: str, box: Box, selectors: Mapping[str, str], *, trusts_pointer: bool) -> None:
        """In a window that covers `box`."""
        monitor = self._setup.window.monitor_box if self._setup.window else None
        self._order(lambda: self._open(url, box, monitor, selectors, trusts_pointer))

    def scroll(self, place_px: tuple[float, float], down_px: float) -> None:
        async def scroll() -> None:
            if (tab := self._watcher.front_tab) and (place := self._watcher.in_page(place_px)):
                await tab.call(f"scrollAt({place[0]}, {place[1]}, {down_px / place[2]})")

        self._order(scroll)

    def click(self, place_px: tuple[float, float]) -> None:
        async def click() -> None:
            if (tab := self._watcher.front_tab) and (place := self._watcher.in_page(place_px)):
                visits, where = self._watcher.visits_begun, {"x": place[0], "y": place[1]}
                for kind in ("mousePressed", "mouseReleased"):
                    await tab.send(
                        "Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **where
                    )
                await self._next_visit(visits)

        self._order(click)

    def go_back(self) -> None:
        """From a tab's first page, that closes it."""

        async def go_back() -> None:
            if tab := self._watcher.front_tab:
                visits, history = self._watcher.visits_begun, await tab.send("Page.getNavigationHistory")
                if (index := history["currentIndex"]) > (tab is self._first_tab):  # that began empty
                    await tab.send("Page.navigateToHistoryEntry", entryId=history["entries"][index - 1]["id"])
                elif tab is self._first_tab:
                    self._watcher.end("quit")
                else:
                    await self._watcher.tabs.tell_browser("Target.closeTarget", targetId=tab.target)
                await self._next_visit(visits)

        self._order(go_back)

    def picture(self) -> None:
        """In real time, that happens by itself."""
        self._order(self._watcher.picture)

    def set_hidden(self, is_hidden: bool) -> None:
        """So that the tracker's screens can be seen. When the page comes back, it begins a new visit."""

        async def set_hidden() -> None:
            tabs = self._watcher.tabs
            for target in [*tabs.open] if self._setup.window else ():
                window = await tabs.tell_browser("Browser.getWindowForTarget", targetId=target)
                if is_hidden or window["bounds"]["windowState"] == "minimized":
                    bounds = {"windowState": "minimized" if is_hidden else "normal"}
                    await tabs.tell_browser(
                        "Browser.setWindowBounds", windowId=window["windowId"], bounds=bounds
                    )
            if not is_hidden and (tab := self._watcher.front_tab):
                await tab.call("restart()")

        self._order(set_hidden)

    def bring_to_front(self) -> None:
        async def bring_to_front() -> None:
            watcher = self._watcher
            if tab := watcher.front_tab or watcher.last_tab:
                await tab.send("Page.bringToFront")

        self._order(bring_to_front)

    def follow(self, viewport: Viewport) -> None:
        """Gaze is counted from our own window, which can be moved if it does not fill the monitor."""

        async def follow() -> None:
            self._watcher.desktop = replace(self._watcher.desktop, viewport=viewport)
            if tab := self._watcher.front_tab:
                await tab.call("lookAgain()")

        if viewport != self._viewport:
            self._viewport = viewport
            self._order(follow)

    def check(self) -> None:
        """Raise whatever has gone wrong in the browser's thread, other than the loss of a tab."""
        for order in [order for order in self._orders if order.done()]:
            self._orders.remove(order)
            order.result()

    def close(self) -> None:
        async def close() -> None:
            self._watcher.end("quit")
            self._watcher.tabs.close()

        for order in self._orders:
            order.cancel()
        in_browser_thread(close()).result()

    def _order(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        async def in_turn() -> None:
            async with self._turn:
                with suppress(TabFailure):
                    await work()

        self._orders.append(order := in_browser_thread(in_turn()))
        if self._is_virtual:
            order.result()

    async def _watch(self) -> PageWatcher:
        session = await self._browser.new_browser_cdp_session()
        await session.send("Browser.setDownloadBehavior", {"behavior": "deny"})
        watcher = PageWatcher(
            session, self._setup.clock, headless=not self._setup.window, is_virtual=self._is_virtual
        )
        self._browser.on("disconnected", lambda browser: watcher.end("died"))
        return watcher

    async def _open(
        self, url: str, box: Box, monitor: Box | None, selectors: Mapping[str, str], trusts_pointer: bool
    ) -> None:
        watcher = self._watcher
        try:
            tab = self._first_tab = await watcher.tabs.first()
            ratio = await self._place(tab, box, monitor)
            watcher.use_script(
                unzoomedRatio=ratio, selectors=[*selectors.items()], trustsPointer=trusts_pointer
            )
            await watcher.tabs.prepare(tab)
        except TabFailure:
            watcher.end("died")
            return
        with suppress(TabFailure):  # it may only be slow
            self.failure = (await tab.send("Page.navigate", url=url)).get("errorText")
        if not self.failure:
            await self._next_visit(0)

    async def _place(self, tab: Tab, box: Box, monitor: Box | None) -> float:
        """Put the window on the tracked monitor, and return the device's pixels for a point there."""
        tabs, viewport = self._watcher.tabs, self._viewport
        window = (await tabs.tell_browser("Browser.getWindowForTarget", targetId=tab.target))["windowId"]

        async def move(bounds: dict[str, int]) -> list[float]:
            await tabs.tell_browser("Browser.setWindowBounds", windowId=window, bounds=bounds)
            await asyncio.sleep(0.2 if monitor else 0)  # for the page to hear of it
            asked = "[screen.width, screen.height, devicePixelRatio]"
            return (await tab.send("Runtime.evaluate", expression=asked, returnByValue=True))["result"][
                "value"
            ]

        desktop = Desktop(viewport, (0, 0), (viewport.width_px, viewport.height_px), is_imagined=True)
        if monitor:
            *_, ratio = await move({"left": 0, "top": 0})
            # SDL counts in points on macOS, and elsewhere in pixels.
            left, top = (round(edge / (1 if sys.platform == "darwin" else ratio)) for edge in monitor[:2])
            width, height, _ = await move({"left": left, "top": top, "width": 600, "height": 400})
            desktop = Desktop(viewport, (left, top), (width, height), is_imagined=False)
        self._watcher.desktop = desktop
        return (await move(desktop.window_bounds(box)))[2]

    async def _next_visit(self, visits: int) -> None:
        """A page that has not begun to go after a moment is taken to stay."""
        watcher = self._watcher
        with suppress(asyncio.TimeoutError):
            while self._is_virtual and watcher.visits_begun == visits and not watcher.is_over:
                watcher.changed.clear()
                await asyncio.wait_for(
                    watcher.changed.wait(), _REACTION_S if watcher.front_tab else _LOADING_S
                )
