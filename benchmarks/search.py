"""`gazerig search` over 100,000 documents: the time of an update, and whether the loop ever waits for one."""

import os
import tempfile
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from harness import Result, write_corpus

import gazerig
from gazerig.core.ranker import DocumentReading, Ranking
from gazerig.live.search_ranker import GazeRanker
from gazerig.presenter.stage import Stage

DOCUMENTS, TOPICS = 100_000, 500
REAL_SECONDS = float(os.environ.get("GAZERIG_BENCHMARK_SECONDS", 120))


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        corpus = write_corpus(Path(scratch, "corpus.jsonl"), DOCUMENTS, TOPICS)
        return [*_updates(corpus, Path(scratch, "virtual")), *_loop(corpus, Path(scratch, "real"))]


def _updates(corpus: Path, out: Path) -> list[Result]:
    """From the fixations so far to the new query, results and related documents."""
    rank, seconds = GazeRanker.rank, []

    def timed(ranker: GazeRanker, typed: str, readings: Sequence[DocumentReading], limit: int) -> Ranking:
        start = time.perf_counter()
        ranking = rank(ranker, typed, readings, limit)
        if typed and readings:
            seconds.append(time.perf_counter() - start)
        return ranking

    with patch.object(GazeRanker, "rank", timed):
        gazerig.search(corpus, tracker="sim", out=out, headless=True)
    return [
        Result(f"Update, {name} of {len(seconds)}: {1000 * value:.0f} ms", 1 / value, "50 ms", 20, "1/s", 1)
        for name, value in (("median", np.median(seconds)), ("95th percentile", np.quantile(seconds, 0.95)))
    ]


def _loop(corpus: Path, out: Path) -> list[Result]:
    """In real time at 1200 Hz; in a window if there is a screen. The tracker is due to be read every 8 ms."""
    pump, rank = Stage.pump, GazeRanker.rank
    reads_s: list[float] = []
    updates_s: list[tuple[float, float]] = []

    def timed_pump(stage: Stage, *first: Any) -> None:
        reads_s.append(time.perf_counter())
        pump(stage, *first)
        if updates_s and reads_s[-1] > updates_s[0][0] + REAL_SECONDS:
            stage.stop_reason = "escape"

    def timed_rank(
        ranker: GazeRanker, typed: str, readings: Sequence[DocumentReading], limit: int
    ) -> Ranking:
        start = time.perf_counter()
        ranking = rank(ranker, typed, readings, limit)
        if any(reading.is_open for reading in readings):  # the others come between two screens
            updates_s.append((start, time.perf_counter()))
        return ranking

    headless = os.name == "posix" and "DISPLAY" not in os.environ
    with patch.object(Stage, "pump", timed_pump), patch.object(GazeRanker, "rank", timed_rank):
        recording = gazerig.search(
            corpus, tracker="sim?device=ideal&rate=1200", out=out, headless=headless, real_time=True
        )
    gaps_ms = [
        1000 * (later - earlier)
        for earlier, later in pairwise(reads_s)
        if any(start < later and earlier < end for start, end in updates_s)
    ]
    t_us = recording.table("samples")["t_us"]
    due = round((t_us[-1] - t_us[0]) * 1200 / 1e6) + 1
    where, p95_ms = "headless" if headless else "in a window", float(np.quantile(gaps_ms, 0.95))
    job = f"Between reads during {len(updates_s)} updates, 95th percentile: {p95_ms:.1f} ms, at most {max(gaps_ms):.0f}"
    return [
        Result(f"Samples stored at 1200 Hz, {where}", len(t_us), "samples due", due, "samples", 1),
        Result(job, 1000 / p95_ms, "a frame", 60, "1/s", 1),
    ]
