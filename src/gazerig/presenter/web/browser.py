"""Starts an installed Chrome, Edge or Chromium through Playwright, in a thread of its own.

The thread keeps the browser off the loop that reads the tracker, and off a notebook's event loop.
"""

import asyncio
import os
import shutil
import threading
from collections.abc import AsyncIterator, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from gazerig.core.errors import InputError
from gazerig.storage.page_files import WEB_EXTRA

if TYPE_CHECKING:
    from playwright.async_api import Browser

BROWSER_VARIABLE = "GAZERIG_BROWSER"
WORLD = "gazerig"
"""The name of the isolated world that our scripts run in."""
_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
_MAC_CHROMIUM = "/Applications/Chromium.app/Contents/MacOS/Chromium"
_Answer = TypeVar("_Answer")


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="gazerig-browser", daemon=True).start()
    return loop


def in_browser_thread(work: Coroutine[Any, Any, _Answer]) -> Future[_Answer]:
    return asyncio.run_coroutine_threadsafe(work, _loop())


def with_survey(script: Path) -> str:
    """The text of a script, after survey.js, whose functions it calls."""
    return "\n".join(
        path.read_text(encoding="utf-8") for path in (Path(__file__).with_name("survey.js"), script)
    )


@asynccontextmanager
async def launched(
    *, headless: bool, arguments: Sequence[str] = (), without: Sequence[str] = ()
) -> AsyncIterator["Browser"]:
    """With a fresh profile, which is deleted afterwards. `without` are arguments that Playwright would add."""
    try:
        from playwright.async_api import Error, async_playwright
    except ImportError:
        raise InputError(f"Web pages need the extra `web`. Run: {WEB_EXTRA}") from None
    async with async_playwright() as playwright:
        failures = []
        for which in _candidates():
            try:
                browser = await playwright.chromium.launch(
                    **which,
                    headless=headless,
                    args=list(arguments),
                    ignore_default_args=list(without),
                    chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),  # it refuses root
                    handle_sigint=False,
                )
            except Error as error:
                failures += [error.message.splitlines()[0]] * ("executable_path" in which)
                continue
            try:
                yield browser
            finally:
                with suppress(Exception):  # it may have crashed, or died with the terminal's Ctrl-C
                    await browser.close()
            return
    why = f" One was found, but did not start ({failures[0]})." if failures else ""
    raise InputError(
        f"Web pages need Chrome, Edge or Chromium.{why} Install one, or set {BROWSER_VARIABLE} to its program."
    )


def _candidates() -> list[dict[str, Any]]:
    if named := os.environ.get(BROWSER_VARIABLE):
        return [{"executable_path": shutil.which(named) or named}]
    found = filter(None, map(shutil.which, (*_COMMANDS, _MAC_CHROMIUM)))
    return [*({"executable_path": path} for path in found), {"channel": "chrome"}, {"channel": "msedge"}, {}]
