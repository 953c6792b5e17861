"""Lays a saved web page out in a browser that has no window and no network, and pictures it."""

import asyncio
import atexit
import base64
import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from gazerig.core.page import Box, Page
from gazerig.core.progress import notes
from gazerig.core.views import PagePicture, overlaps
from gazerig.presenter.layout import Unshowable, around
from gazerig.presenter.scrolling.blocks import LaidBlock, PageBuilder
from gazerig.presenter.scrolling.long_page import MAX_HEIGHT_PX, LongPage, Pinned
from gazerig.presenter.scrolling.scroller import check_length
from gazerig.presenter.web.browser import WORLD, in_browser_thread, launched, with_survey
from gazerig.presenter.web.surveyed import SurveyedBlock, numbered
from gazerig.storage.page_files import is_archive
from gazerig.storage.text_files import read_text

_OFFLINE = ("--host-resolver-rules=MAP * ~NOTFOUND", "--webrtc-ip-handling-policy=disable_non_proxied_udp")
_PATIENCE_S, _IDLE_S = 30, 2
_STRIP_PX = 4096
_ASIDE_GAP_PX = 200


def lay_out_saved_page(
    path: Path, screen_px: tuple[int, int], zoom: float, selectors: Mapping[str, str]
) -> LongPage:
    # A browser would take a file that names no encoding for Western European.
    html = None if is_archive(path) or path.suffix.lower() == ".xhtml" else read_text(path)
    work = in_browser_thread(_SHARED.lay_out(_Layout(path, html, screen_px, zoom, selectors)))
    try:
        return work.result()
    finally:
        work.cancel()


class _SharedBrowser:
    """Starting one takes longer than most pages do, so it stays until no page has come for a moment."""

    def __init__(self) -> None:
        self._lock, self._stack = asyncio.Lock(), AsyncExitStack()
        self._browser: Any = None
        self._idling: asyncio.Task[None] | None = None

    async def lay_out(self, layout: "_Layout") -> LongPage:
        async with self._lock:
            if self._idling:
                self._idling.cancel()
            if not (self._browser and self._browser.is_connected()):
                self._browser = await self._stack.enter_async_context(
                    launched(headless=True, arguments=_OFFLINE)
                )
            from playwright.async_api import Error

            try:
                return await layout.run(self._browser)
            except asyncio.TimeoutError:
                raise Unshowable(f"the browser had not laid it out after {_PATIENCE_S} s") from None
            except Error as error:
                raise Unshowable(f"the browser failed on it ({error.message.splitlines()[0]})") from error
            finally:
                self._idling = asyncio.ensure_future(self.close(_IDLE_S))

    async def close(self, after_s: float = 0) -> None:
        await asyncio.sleep(after_s)
        async with self._lock:
            self._browser = self._idling = None
            with suppress(Exception):
                await self._stack.aclose()


class _Layout:
    def __init__(
        self,
        path: Path,
        html: str | None,
        screen_px: tuple[int, int],
        zoom: float,
        selectors: Mapping[str, str],
    ) -> None:
        self._path, self._html, self._screen_px = path, html, screen_px
        self._zoom, self._selectors = zoom, list(selectors.items())
        self._unfetched: set[str] = set()
        self._has_begun = False

    async def run(self, browser: Any) -> LongPage:
        width, height = (int(np.ceil(side / self._zoom)) for side in self._screen_px)
        context = await browser.new_context(
            viewport={"width": width, "height": height},
            device_scale_factor=self._zoom,
            offline=True,
            service_workers="block",
            accept_downloads=False,
            reduced_motion="reduce",
        )
        try:
            await context.route("**/*", self._serve)
            found = await asyncio.wait_for(self._survey(context), _PATIENCE_S)
            return await self._pictured(found)
        finally:
            await context.close()

    async def _serve(self, route: Any) -> None:
        from playwright.async_api import Error

        request = route.request
        is_top = request.is_navigation_request()
        with suppress(Error):  # a new window has no frame yet
            is_top = is_top and not request.frame.parent_frame
        if is_top and not self._has_begun:
            self._has_begun = True
            html = {"body": self._html, "content_type": "text/html; charset=utf-8"}
            await (route.continue_() if self._html is None else route.fulfill(**html))
        elif is_top:
            await route.fulfill(status=204)  # the page stays as it is
        elif request.url.startswith("file:"):
            await route.continue_()
        else:
            if request.resource_type in ("stylesheet", "image", "font"):
                self._unfetched.add(request.url)
            await route.abort()

    async def _survey(self, context: Any) -> dict[str, Any]:
        page = await context.new_page()
        await page.goto(self._path.absolute().as_uri(), timeout=0)
        self._session = session = await context.new_cdp_session(page)
        frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        world = await session.send("Page.createIsolatedWorld", {"frameId": frame, "worldName": WORLD})
        self._world = world["executionContextId"]
        await self._call(with_survey(Path(__file__).with_name("still.js")) + "\nsettle()")
        await session.send("Emulation.setScriptExecutionDisabled", {"value": True})
        found = json.loads(await self._call(f"JSON.stringify(stillPage({json.dumps(self._selectors)}))"))
        if "wrong" in found:
            raise Unshowable("the area {!r} has {!r}, which is no CSS selector".format(*found["wrong"]))
        if self._unfetched:
            notes.warning(
                f"{self._path.name} is shown without {len(self._unfetched)} pictures, styles or fonts that are on "
                "the web. To have them, save it as a complete page or as a single file."
            )
        return found

    async def _call(self, code: str) -> Any:
        asked = {"expression": code, "contextId": self._world, "awaitPromise": True, "returnByValue": True}
        if failure := (answer := await self._session.send("Runtime.evaluate", asked)).get("exceptionDetails"):
            why = failure.get("exception", {}).get("description", failure["text"]).splitlines()[0]
            raise Unshowable(f"its words could not be found ({why})")
        return answer["result"].get("value")

    async def _pictured(self, found: Mapping[str, Any]) -> LongPage:
        (width_px, screen_height_px), zoom = self._screen_px, self._zoom
        height_px = max(screen_height_px, int(zoom * found["height"]))
        check_length(height_px, Page())
        surveyed = [SurveyedBlock.of(row, zoom, order) for order, row in enumerate(found["blocks"])]
        body, parts, left_out = _parted(surveyed, dict(found["pins"]), self._screen_px, zoom)
        if left_out:
            notes.warning(f"{self._path.name} is shown without a fixed part that would hide most of it.")
        blocks = _uncovered(body, Box(0, 0, width_px, height_px))
        words_px = np.array([box for block in blocks for _, box in block.words]).reshape(-1, 4)
        in_place, aside, pinned = [], dict[int, tuple[Box, Box]](), list[Pinned]()
        aside_blocks: list[LaidBlock] = []
        for number, (part, members) in parts.items():
            own = _uncovered(members, part.box)
            is_free = not overlaps(words_px, part.box).any() and not any(
                part.box.within(each.box) for each in pinned
            )
            if part.top_px <= 0 and is_free:  # so it always hides the place that it has left
                in_place += own
            else:
                top_px = max((kept.bottom_px + _ASIDE_GAP_PX for _, kept in aside.values()), default=0)
                by_px = width_px + _ASIDE_GAP_PX - part.box.left_px, top_px - part.box.top_px
                aside[number] = part.box, part.box.moved(*by_px)
                aside_blocks += [block.moved(*by_px) for block in own]
                part = part._replace(box=aside[number][1])
            pinned.append(part)
        blocks = sorted([*in_place, *blocks], key=lambda block: block.order)
        (builder := PageBuilder()).add(numbered([*blocks, *aside_blocks]))

        await self._call(f"showPins({[*aside, *left_out]}, false)")
        strips = [
            Box(0, top, width_px, min(height_px, top + _STRIP_PX)) for top in range(0, height_px, _STRIP_PX)
        ]
        pictures = [PagePicture(box, await self._shot(box)) for box in strips]
        for number, (box, kept) in aside.items():
            await self._call(f"hideText(); showPins({[*parts]}, false); showPins([{number}], true)")
            pictures.append(PagePicture(kept, await self._shot(box)))
        title = " ".join(found["title"].split())
        return LongPage(
            builder.page,
            height_px,
            self._screen_px,
            tuple(pictures),
            tuple(pinned),
            title,
            builder.area_columns,
        )

    async def _shot(self, box: Box) -> bytes:
        left, top, right, bottom = (edge / self._zoom for edge in box)
        clip = {"x": left, "y": top, "width": right - left, "height": bottom - top, "scale": self._zoom}
        asked = {"clip": clip, "captureBeyondViewport": True, "optimizeForSpeed": True}
        answer = await asyncio.wait_for(self._session.send("Page.captureScreenshot", asked), _PATIENCE_S)
        return base64.b64decode(answer["data"])


def _parted(
    surveyed: list[SurveyedBlock], pins: Mapping[int, Any], screen_px: tuple[int, int], zoom: float
) -> tuple[list[SurveyedBlock], dict[int, tuple[Pinned, list[SurveyedBlock]]], list[int]]:
    """The body's blocks; the pinned parts from the top one, by their numbers; and the numbers of those left out."""
    members = defaultdict(list)
    for each in surveyed:
        members[each.pin if pins.get(each.pin) else 0].append(each)
    body, parts, left_out = members.pop(0, []), {}, []
    for number, own in sorted(members.items(), key=lambda part: -max(each.level for each in part[1])):
        pin, (width_px, height_px) = pins[number], screen_px
        room = Box(0, 0, width_px, height_px if pin["isFixed"] else MAX_HEIGHT_PX)
        if pin["isBehind"] or not (
            box := Box(*map(round, around([each.block.box for each in own]))).within(room)
        ):
            continue
        left, top, right, bottom = box
        if pin["isFixed"] and (right - left) * (bottom - top) > width_px * height_px / 2:
            if any(each.block.words for each in body):
                left_out.append(number)
            else:
                body += own
        elif pin["isFixed"]:
            parts[number] = Pinned(box, left, top), own
        else:
            stuck_px, last_px = round(top - zoom * pin["sticksAfter"]), round(top + zoom * pin["travel"])
            parts[number] = Pinned(box, left, stuck_px, top, max(top, last_px)), own
    return body, parts, left_out


def _uncovered(members: list[SurveyedBlock], room: Box) -> list[LaidBlock]:
    """Without the words that lie outside `room` or under something else. A block that only covers is no area."""
    covers = [each for each in members if each.covers]
    covers_px = np.array([each.block.box for each in covers]).reshape(-1, 4)
    blocks = []
    for each in members:
        block = each.block
        near = (covers[row] for row in np.flatnonzero(overlaps(covers_px, block.box)))
        above = [cover.block.box for cover in near if cover.level > each.level]
        if not (block.kind and (within := block.box.within(room))):
            continue
        if block.words and (above or within != block.box):
            block = block.only(
                [
                    room.contains(*box.centre_px)
                    and not any(cover.contains(*box.centre_px) for cover in above)
                    for _, box in block.words
                ]
            )
        blocks += [block] * bool(block.words or not each.block.words)
    return blocks


_SHARED = _SharedBrowser()


@atexit.register
def _close() -> None:
    if _SHARED._browser:
        with suppress(Exception):
            in_browser_thread(_SHARED.close()).result(5)
