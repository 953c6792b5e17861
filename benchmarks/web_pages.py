"""Pages that scroll: whether gaze finds its word, how soon a long page is ready, and how it scrolls.

It needs a browser, and for the scrolling a screen. The window is small, since without a graphics card a large one
takes longer than a frame to flip.
"""

import runpy
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import Result

import gazerig
from gazerig.presenter.web.saved_page import lay_out_saved_page

READERS = 8
PAGES = ("article.html", "results.html", "hebrew.html", "paper.pdf")


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        (pages := Path(scratch, "pages")).mkdir()
        runpy.run_path(str(Path(__file__).parents[1] / "tests" / "sample_pages.py"))["write_pages"](pages)
        results = [
            _ready(pages / "long.html", name) for name in ("with the browser's start", "browser running")
        ]
        still = _shares(Path(scratch, "still"), pages / "paper.txt")
        print(f"Simulated readers, ideal tracker. Pages that turn: word {still[0]:.3f}, line {still[1]:.3f}")
        for name in PAGES:
            for zoom in (1, 2) if name.endswith("html") else (1, 1.4):
                word, line = _shares(Path(scratch, f"{name}-{zoom}"), pages / name, zoom=zoom)
                job = f"True word, {name} at zoom {zoom} (true line {line:.3f})"
                results.append(Result(job, word, "target", 0.98, "share", 1))
        return [*results, *_scrolling(Path(scratch, "window"), pages / "long.html")]


def _ready(page: Path, name: str) -> Result:
    began = time.perf_counter()
    long_page = lay_out_saved_page(page, (1920, 1080), 1, {})
    job = f"{len(long_page.page.words):,} words on {long_page.height_px:,} px ready, {name}"
    return Result(job, 1 / (time.perf_counter() - began), "target", 0.5, "pages/s", 1)


def _shares(folder: Path, page: Path, **block: float) -> tuple[float, float]:
    experiment = gazerig.Experiment(steps=[gazerig.Block(stimuli=[gazerig.Stimulus(file=page)], **block)])
    read = []
    for reader in map(str, range(READERS)):
        data = gazerig.present(
            experiment, tracker="sim?device=ideal", participant=reader, out=folder / reader, headless=True
        )
        truth = data.table("truth/fixations").select(
            "start_us", true_word="word_index", true_line="line", of="page"
        )
        found = gazerig.fixations(data).with_columns(
            start_us=(500 * (pl.col("start_ms") + pl.col("end_ms"))).cast(int)
        )
        read.append(found.join_asof(truth, on="start_us").drop_nulls("true_word").filter(of=pl.col("page")))
    same = (
        pl.col("word_index").eq_missing(pl.col("true_word")),
        pl.col("line").eq_missing(pl.col("true_line")),
    )
    return pl.concat(read).select(each.mean() for each in same).row(0)


def _scrolling(folder: Path, page: Path) -> list[Result]:
    block = gazerig.Block(stimuli=[gazerig.Stimulus(file=page)], task="skimming", duration_ms=60_000)
    data = gazerig.present(
        gazerig.Experiment(steps=[block], calibration={"points": 0}, display={"size_px": (960, 540)}),
        tracker="sim?device=ideal&rate=1200",
        participant="1",
        out=folder,
        fullscreen=False,
    )
    frame_us = data.sources[0].manifest.segments[0].display["frame_us"]
    steps_us = np.diff(data.table("views")["t_us"].to_numpy())
    steps_us = steps_us[steps_us < 6 * frame_us]
    gaps_us = np.diff(data.table("samples")["t_us"].to_numpy())
    return [
        Result(
            f"Views a second, over {len(steps_us)} steps",
            1e6 / steps_us.mean(),
            "monitor",
            1e6 / frame_us,
            "Hz",
            0.97,
        ),
        Result("Samples at 1200 Hz", len(gaps_us), "due", round(gaps_us.sum() * 1200 / 1e6), "samples", 1),
    ]
