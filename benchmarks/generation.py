"""`gazerig simulate` from start to Parquet: 100 hours of two-eyed 300 Hz gaze, against numpy's random numbers."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from harness import Result, best_seconds, command_cost

HOURS = float(os.environ.get("GAZERIG_BENCHMARK_HOURS", 100))
_PAGES, _PAGE_SECONDS = 50, 30
_LIMIT_MB = 1500


def run() -> list[Result]:
    random = np.random.default_rng(0)
    numpy_rate = 1e6 / best_seconds(lambda: random.standard_normal(6_000_000), repeats=5)
    _simulate(1, 1)  # compiles
    readers = 2 * max(1, round(HOURS * 3600 / _PAGES / _PAGE_SECONDS / 2))
    (samples, one_s, peak_mb), (_, two_s, _) = _simulate(readers, 1), _simulate(readers, 2)
    with ThreadPoolExecutor(2) as pool:
        apart_s = max(seconds for _, seconds, _ in pool.map(_simulate, [readers // 2] * 2, [1, 1]))
    job = f"{samples / 300 / 3600:.0f} hours in {one_s:.0f} s, one job"
    return [
        Result(job, samples / one_s, "numpy, 6 normal values a sample", numpy_rate, "samples/s", 0.1),
        Result(f"Peak memory: {peak_mb:.0f} MB", 1000 / peak_mb, "1.5 GB", 1000 / _LIMIT_MB, "1/GB", 1),
        Result("Two jobs", samples / two_s, "one job", samples / one_s, "samples/s", 1.7),
        Result("Two jobs", samples / two_s, "two runs at once", samples / apart_s, "samples/s", 0.9),
    ]


def _simulate(readers: int, jobs: int) -> tuple[int, float, float]:
    """Samples, seconds, and the peak of the main process's memory in MB."""
    with tempfile.TemporaryDirectory() as out:
        arguments = (
            f"simulate --readers {readers} --pages {_PAGES} --jobs {jobs} --device tobii-tx300 --out".split()
        )
        seconds, _, peak_mb = command_cost([*arguments, out])
        return pl.scan_parquet(Path(out, "samples")).select(pl.len()).collect().item(), seconds, peak_mb
