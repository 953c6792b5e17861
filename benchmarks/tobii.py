"""The Tobii path over its emulator: stamps after an hour of drift, and loss at 1200 Hz on a busy machine."""

import os
import tempfile
import threading
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from harness import Result

import gazerig
from gazerig.core.tracker import Tracker
from gazerig.drivers.tobii.driver import TobiiTracker

REAL_SECONDS = float(os.environ.get("GAZERIG_BENCHMARK_SECONDS", 300))
RATE_HZ = 1200


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        return [*_an_hour_of_drift(), _beside_a_busy_presenter(Path(scratch, "run"))]


def _stamps_us(address: str, step_s: float) -> np.ndarray:
    clock, stamps = gazerig.VirtualClock(), []
    with gazerig.open_tracker(address, clock=clock) as tracker:
        tracker.start()
        for _ in range(round(3600 / step_s)):
            clock.advance(step_s)
            stamps.append(tracker.read().t_us)
        tracker.stop()
        return np.concatenate([*stamps, tracker.read().t_us])


def _an_hour_of_drift() -> list[Result]:
    true_us = _stamps_us("sim", 60)
    start = time.perf_counter()
    ours_us = _stamps_us("emulated:tobii?faults=drift:100,jitter:20", 0.2)
    speed = 3600 / (time.perf_counter() - start)
    assert len(true_us) - len(ours_us) in (0, 1), "samples are missing"
    worst_us = max(1, int(np.abs(ours_us - true_us[: len(ours_us)]).max()))
    job = f"An hour at 100 ppm and 0-20 ms of jitter, worst stamp: {worst_us} µs off"
    return [
        Result(job, 1000 / worst_us, "1 ms", 1, "1/ms", 1),
        Result("That hour, in lockstep at 120 Hz", speed, "real time", 1, "s/s"),
    ]


def _beside_a_busy_presenter(out: Path) -> Result:
    is_over = threading.Event()

    def keep_busy() -> None:
        while not is_over.is_set():
            sum(number * number for number in range(1000))

    def stop(tracker: TobiiTracker) -> None:
        stops_us.append(tracker._clock.now_us())
        Tracker.stop(tracker)

    stops_us: list[int] = []
    block = gazerig.Block(documents=max(1, round(REAL_SECONDS / 5)), duration_ms=4400, repeat_documents=True)
    threading.Thread(target=keep_busy, daemon=True).start()
    try:
        with patch.object(TobiiTracker, "stop", stop):
            recording = gazerig.present(
                gazerig.Experiment(steps=(block,)),
                tracker=f"emulated:tobii?device=ideal&rate={RATE_HZ}",
                participant="p1",
                out=out,
                headless=True,
                real_time=True,
            )
    finally:
        is_over.set()
    samples = recording.table("samples")
    device_us, t_us = samples["device_t_us"].to_numpy(), samples["t_us"].to_numpy()
    assert (np.diff(device_us) > 0).all(), "a sample came twice"
    # Samples are due from the first event until the tracker is told to stop; stamps may be 1 ms off.
    ends_us = np.array([t_us[0] - recording.table("events")["t_us"].min(), stops_us[0] - t_us[-1]])
    missing_at_ends = int(((ends_us - 1000).clip(0) * RATE_HZ // 10**6).sum())
    due = round((device_us[-1] - device_us[0]) * RATE_HZ / 1e6) + 1 + missing_at_ends
    job = (
        f"{(t_us[-1] - t_us[0]) / 1e6:.0f} real s at {RATE_HZ} Hz beside a busy thread, "
        f"stamps within {np.ptp(t_us - device_us) / 1000:.2f} ms"
    )
    return Result(job, len(device_us), "samples due", due, "samples", 1)
