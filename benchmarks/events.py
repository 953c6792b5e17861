"""Pixels to fixations: speed against pymovements and I2MC, and agreement with the Lund coders."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import I2MC
import numpy as np
import polars as pl
import pymovements
from harness import Result, best_seconds
from numpy.typing import NDArray
from sklearn.metrics import cohen_kappa_score

from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.gaze.events import detect_events, make_detector

SCREEN = Screen()
LUND_SCREEN = Screen(1024, 768, 380, 300, 670)
SAMPLES = 1_000_000
Labels = NDArray[np.bool_]


def made_up_gaze(count: int, rate_hz: int) -> Samples:
    """Fixations of 150 to 350 ms, 30 ms saccades, 0.02 degrees of noise, and a blink every 5 s."""
    rng = np.random.default_rng(0)
    t_ms = np.arange(count) * 1000 / rate_hz
    launches_ms = np.cumsum(rng.uniform(180, 380, int(t_ms[-1] / 180) + 1))
    knots_ms = np.stack([launches_ms, launches_ms + 30], axis=1).ravel()
    x_px, y_px = (
        np.interp(t_ms, knots_ms, rng.normal(centre, 100, len(launches_ms) + 1).repeat(2)[1:-1])
        + rng.normal(0, 0.02 * px_per_deg, count)
        for centre, px_per_deg in zip(SCREEN.centre_px, SCREEN.px_per_deg, strict=True)
    )
    x_px[t_ms % 5000 > 4850] = np.nan
    return Samples.from_gaze(np.rint(1000 * t_ms), x_px, y_px)


def pymovements_job(samples: Samples, screen: Screen, rate_hz: float) -> Callable[[], pl.DataFrame]:
    """`pix2deg`, `pos2vel` and I-VT on a loaded table."""
    x_px, y_px = samples.gaze_px()
    table = pl.DataFrame(
        {"time": np.rint(np.arange(len(samples)) * 1000 / rate_hz).astype(int), "x": x_px, "y": y_px}
    ).cast({"x": pl.Float64, "y": pl.Float64})
    centimetres = screen.width_mm / 10, screen.height_mm / 10, screen.distance_mm / 10
    experiment = pymovements.Experiment(
        screen.width_px, screen.height_px, *centimetres, "upper left", rate_hz
    )
    loaded = pymovements.Gaze(table, experiment, time_column="time", time_unit="ms", pixel_columns=["x", "y"])

    def detect() -> pl.DataFrame:
        gaze = loaded.clone()
        gaze.pix2deg()
        gaze.pos2vel()
        gaze.detect("ivt")
        return gaze.events.frame

    return detect


def i2mc_per_second(rate_hz: int) -> float:
    samples = made_up_gaze(4 * rate_hz, rate_hz)
    x_px, y_px = (column.astype(float) for column in samples.gaze_px())
    data = {"time": samples.t_us / 1000, "average_X": x_px, "average_Y": y_px}
    options = {"xres": SCREEN.width_px, "yres": SCREEN.height_px, "missingx": np.nan, "missingy": np.nan}
    seconds = best_seconds(lambda: I2MC.I2MC(data, options | {"freq": rate_hz}, logging=False), repeats=2)
    return len(samples) / seconds


def streamed_per_second(samples: Samples, times: int) -> float:
    """The speed near the end of one stretch that is `times` as long as `samples`."""
    detector, seconds = make_detector(SCREEN), []
    for turn in range(times):
        t_us = samples.t_us + turn * (samples.t_us[-1] + 1000)
        block = Samples.from_columns(samples.columns() | {"t_us": t_us})
        seconds.append(best_seconds(lambda block=block: detector.feed(block), repeats=1))
    return len(samples) / min(seconds[-7:])


def speed() -> Iterator[Result]:
    for rate_hz in (125, 500, 1000):
        samples = made_up_gaze(SAMPLES, rate_hz)
        ours = SAMPLES / best_seconds(lambda samples=samples: detect_events(samples, SCREEN), repeats=7)
        peer = SAMPLES / best_seconds(pymovements_job(samples, SCREEN, rate_hz))
        job = f"Pixels to fixations, 1e6 samples at {rate_hz} Hz"
        yield Result(job, ours, "pymovements I-VT", peer, "samples/s", 12)
    yield Result(job, ours, "I2MC", i2mc_per_second(rate_hz), "samples/s", 500)
    streamed = streamed_per_second(samples, 100)
    yield Result(
        "Pixels to fixations, after 1e8 samples", streamed, "ourselves on 1e6", ours, "samples/s", 0.5
    )


def lund_recordings(folder: Path) -> Iterator[tuple[Samples, NDArray[np.bool_]]]:
    """Each `img` recording, and for both coders whether each sample is in a fixation."""
    table = pl.read_csv(folder / "samples.csv.gz", infer_schema_length=None).filter(stimulus="img")
    for rows in table.partition_by("recording"):
        x_px = np.where((rows["x"] == 0) & (rows["y"] == 0), np.nan, rows["x"])
        samples = Samples.from_gaze((1000 * rows["t_ms"]).round(), x_px, rows["y"])
        yield samples, rows.select("label_RA", "label_MN").to_numpy() == 1


def within(times: NDArray[np.int64], starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Labels:
    return np.searchsorted(starts, times, "right") > np.searchsorted(ends, times, "left")


def our_labels(samples: Samples) -> Labels:
    fixations = detect_events(samples, LUND_SCREEN).fixations
    return within(samples.t_us, fixations["start_us"], fixations["end_us"])


def pymovements_labels(samples: Samples) -> Labels:
    period_ms = round(np.median(np.diff(samples.t_us)) / 1000)
    events = pymovements_job(samples, LUND_SCREEN, 1000 / period_ms)()
    return within(
        period_ms * np.arange(len(samples)), events["onset"].to_numpy(), events["offset"].to_numpy()
    )


def pooled_kappa(found: list[Labels], coded: list[Labels]) -> float:
    """Cohen's kappa over the samples of all recordings at once, averaged over the coders."""
    return float(np.mean([cohen_kappa_score(np.concatenate(found), one) for one in np.concatenate(coded).T]))


def agreement(folder: Path) -> Result:
    recordings, coded = zip(*lund_recordings(folder), strict=True)
    ours, peer = (
        pooled_kappa([labels(samples) for samples in recordings], list(coded))
        for labels in (our_labels, pymovements_labels)
    )
    return Result("Agreement with the Lund coders (real data)", ours, "pymovements I-VT", peer, "kappa", 1)


def run() -> list[Result]:
    results = list(speed())
    if data := os.environ.get("GAZERIG_DATA"):
        results.append(agreement(Path(data) / "lund2013"))
    return results
