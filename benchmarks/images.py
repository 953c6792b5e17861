"""`gazerig images` in a real window: the frame rate during a drag, while grids of large photographs load.

It needs a screen, such as that of `xvfb-run -s "-screen 0 1920x1080x24"`.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
from harness import Result
from PIL import Image

import gazerig
from gazerig.core.scene import InputEvent
from gazerig.presenter.renderer import WindowRenderer
from gazerig.presenter.window import Window
from gazerig.programs.image_search import pictures

PHOTOGRAPHS, PHOTOGRAPH_PX = 400, (4000, 3000)
SECONDS, PAGE_SECONDS = 15, 1.5


def run() -> list[Result]:
    if sys.platform == "linux" and "DISPLAY" not in os.environ:
        print("The benchmark images needs a screen, and was left out. Run it under xvfb-run.")
        return []
    with tempfile.TemporaryDirectory() as scratch:
        return _frames(_write_photographs(Path(scratch, "photographs")), Path(scratch, "recording"))


def _write_photographs(folder: Path) -> Path:
    """One grainy picture under many names, which the program cannot know."""
    folder.mkdir()
    grain = np.random.default_rng(0).integers(256, size=(750, 1000, 3), dtype=np.uint8)
    Image.fromarray(grain).resize(PHOTOGRAPH_PX).save(folder / "0.jpg", quality=85)
    for number in range(1, PHOTOGRAPHS):
        os.link(folder / "0.jpg", folder / f"{number}.jpg")
    rows = (f"{number}.jpg,grain tag{number % 7}\n" for number in range(PHOTOGRAPHS))
    (folder / "tags.csv").write_text("image,tags\n" + "".join(rows))
    return folder


def _hand(window: Window, began_s: list[float]) -> Iterator[list[InputEvent]]:
    """Opens a picture, takes it from the history, and carries it about while turning pages."""
    clock, (width_px, height_px) = window.clock, window.size_px
    for x, y in ((0.1, 0.2), (0.1, 0.2), (0.12, 0.85)):
        until_us = clock.now_us() + 500_000
        while clock.now_us() < until_us:
            yield []
        yield [InputEvent(clock.now_us(), "click", position_px=(x * width_px, y * height_px))]
    began_s.append(time.perf_counter())
    pages = 0
    while (elapsed_s := time.perf_counter() - began_s[0]) < SECONDS:
        position_px = (0.5 + 0.4 * np.sin(2 * elapsed_s)) * width_px, height_px / 2
        events = [InputEvent(clock.now_us(), "move", position_px=position_px)]
        if elapsed_s >= pages * PAGE_SECONDS:
            pages += 1
            events.append(InputEvent(clock.now_us(), "key", "right"))
        yield events
    began_s.append(time.perf_counter())
    yield [InputEvent(clock.now_us(), "quit")]


def _frames(collection: Path, out: Path) -> list[Result]:
    draw, load = WindowRenderer.draw, pictures.load
    drawn_s: list[float] = []
    span_s: list[float] = []
    loads_s: list[float] = []
    hands: dict[Window, Iterator[list[InputEvent]]] = {}

    def timed_draw(renderer: WindowRenderer, gaze_px: tuple[float, float] | None = None) -> None:
        draw(renderer, gaze_px)
        drawn_s.append(time.perf_counter())

    def timed_load(*arguments: object) -> object:
        start = time.perf_counter()
        picture = load(*arguments)
        loads_s.append(time.perf_counter() - start)
        return picture

    def acted(window: Window) -> list[InputEvent]:
        return next(hands.setdefault(window, _hand(window, span_s)), [])

    with (
        patch.object(WindowRenderer, "draw", timed_draw),
        patch.object(Window, "discard", acted),
        patch.object(pictures, "load", timed_load),
    ):
        (source,) = gazerig.images(collection, tracker="mouse", out=out, query="grain").sources
    gaps_ms = 1000 * np.diff([t for t in drawn_s if span_s[0] <= t <= span_s[1]])
    size = f"{source.manifest.screen.width_px}x{source.manifest.screen.height_px}"
    job = (
        f"Dragging at {size} while {len(loads_s)} photographs load: "
        f"{np.quantile(gaps_ms, 0.99):.0f} ms between frames at the 99th percentile"
    )
    blank = 1 / np.median(np.diff(drawn_s[:20]))  # the window's own test of its refresh
    return [
        Result(job, 1000 / gaps_ms.mean(), "60 a second", 60, "frames/s", 1),
        Result("The same", 1000 / gaps_ms.mean(), "an unchanging window", blank, "frames/s"),
    ]
