"""The presenter and recorder: on virtual time, and in real time at 1200 Hz. The peer is the clock."""

import os
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
from harness import Result

import gazerig
from gazerig.presenter.window import Window

REAL_SECONDS = float(os.environ.get("GAZERIG_BENCHMARK_SECONDS", 120))
FRAME_NS = 16_666_667


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        _virtual_speed(Path(scratch, "warm-up"), 1)
        results = [_virtual_speed(Path(scratch, str(documents)), documents) for documents in (10, 100)]
        return results + _real_time(Path(scratch, "real"))


def _virtual_speed(out: Path, documents: int) -> Result:
    rating = gazerig.Question(name="relevance", prompt="How relevant was it?", scale=5)
    experiment = gazerig.Experiment(steps=(gazerig.Block(documents=documents, questions=(rating,)),))
    start = time.perf_counter()
    recording = gazerig.present(experiment, tracker="sim?rate=120", participant="p1", out=out, headless=True)
    wall_s = time.perf_counter() - start
    speed = gazerig.info(recording)["duration_s"] / wall_s
    return Result(
        f"Headless at 120 Hz, {documents} documents, start to Parquet", speed, "real time", 1, "s/s", 500
    )


def _real_time(out: Path) -> list[Result]:
    """In a window if there is a screen. Work is the time that the loop spends outside sleeps and flips."""
    work_ns: Counter[int] = Counter()
    memory_mb: list[float] = []
    resumed_ns = 0

    def resting(wait):  # noqa: ANN001, ANN202
        def timed(*arguments: object) -> object:
            nonlocal resumed_ns
            if resumed_ns:
                work_ns[resumed_ns // FRAME_NS] += time.perf_counter_ns() - resumed_ns
            result = wait(*arguments)
            resumed_ns = time.perf_counter_ns()
            return result

        return timed

    documents = max(4, round(REAL_SECONDS / 5))
    experiment = gazerig.Experiment(
        steps=(gazerig.Block(documents=documents, duration_ms=4400, repeat_documents=True),)
    )
    headless = os.name == "posix" and "DISPLAY" not in os.environ
    with (
        patch.object(gazerig.SystemClock, "sleep_until", resting(gazerig.SystemClock.sleep_until)),
        patch.object(Window, "_flip", resting(Window._flip)),
    ):
        recording = gazerig.present(
            experiment,
            tracker="sim?device=ideal&rate=1200",
            participant="p1",
            out=out,
            headless=headless,
            real_time=True,
            progress=lambda done, total: memory_mb.append(psutil.Process().memory_info().rss / 1e6),
        )
    (segment,) = recording.sources[0].manifest.segments
    t_us = recording.table("samples")["t_us"]
    due = round((t_us[-1] - t_us[0]) * 1200 / 1e6) + 1
    assert segment.end_us - segment.start_us - (t_us[-1] - t_us[0]) < 5000, "samples are missing at an end"
    p99_ms = float(np.quantile(list(work_ns.values()), 0.99)) / 1e6
    where = "headless" if headless else "in a window"
    settled_mb = memory_mb[len(memory_mb) // 4]
    return [
        Result(f"Samples stored at 1200 Hz, {where}", len(t_us), "samples due", due, "samples", 1),
        Result(f"Loop's work a frame, 99th percentile: {p99_ms:.2f} ms", 1 / p99_ms, "2 ms", 0.5, "1/ms", 1),
        Result("Memory after a quarter of the run", settled_mb, "at its end", memory_mb[-1], "MB", 0.95),
    ]
