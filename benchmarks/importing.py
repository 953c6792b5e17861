"""Reading files: ASC against pymovements, and tables against polars' bare parse of the same columns."""

import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import pymovements
from harness import Result, best_seconds

import gazerig

_ASC_HEAD = "** DATE: Mon Mar  6 06:45:52 2017\n** TYPE: EDF_FILE\nMSG\t0 DISPLAY_COORDS 0 0 1919 1079\n"
_ASC_START = (
    "MSG\t{t} TRIALID {trial}\nMSG\t{t} RECCFG CR 1000 2 1 R\nMSG\t{t} GAZE_COORDS 0.00 0.00 1919.00 1079.00\n"
    "START\t{t} \tRIGHT\tSAMPLES\tEVENTS\nPUPIL\tAREA\nSAMPLES\tGAZE\tRIGHT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2\n"
)


def made_up_gaze(count: int) -> pl.DataFrame:
    """1000 Hz, in trials of 10 s, with 3% lost."""
    rng, t_ms = np.random.default_rng(0), np.arange(count)
    x_px, y_px = (
        rng.uniform(100, 900, count // 250 + 1).repeat(250)[:count] + rng.normal(0, 1, count) for _ in "xy"
    )
    gaze = pl.DataFrame({"trial": t_ms // 10_000, "t_ms": t_ms, "x_px": x_px, "y_px": y_px})
    return gaze.with_columns(pl.when(pl.col("t_ms") % 5000 < 4850).then(pl.col("x_px", "y_px").round(1)))


def write_plain(path: Path, gaze: pl.DataFrame) -> None:
    gaze.write_csv(path)


def _asc_events(start_ms: int, length_ms: int) -> str:
    """A trial's interest period, and the tracker's four fixations and saccades a second."""
    events = "".join(
        f"SFIX R   {t}\nEFIX R   {t}\t{t + 219}\t220\t  512.0\t  384.0\t   4191\nSSACC R  {t + 220}\n"
        f"ESACC R  {t + 220}\t{t + 249}\t30\t  512.0\t  384.0\t  590.0\t  384.0\t   2.10\t    180\n"
        for t in range(start_ms, start_ms + length_ms, 250)
    )
    return f"MSG\t{start_ms + 100} SYNCTIME\n{events}MSG\t{start_ms + length_ms - 100} DISPLAY OFF\n"


def write_asc(path: Path, gaze: pl.DataFrame) -> None:
    padded = pl.col("x_px", "y_px").cast(pl.String).fill_null(".").str.pad_start(7)
    with path.open("wb") as file:
        file.write(_ASC_HEAD.encode())
        for (trial,), rows in gaze.group_by("trial", maintain_order=True):
            file.write(_ASC_START.format(t=rows["t_ms"][0], trial=trial).encode())
            lines = rows.select("t_ms", padded, pupil=pl.lit(" 4191.0"), flags=pl.lit("..."))
            file.write(lines.write_csv(separator="\t", include_header=False).encode())
            file.write(_asc_events(rows["t_ms"][0], len(rows)).encode())
            file.write(f"END\t{rows['t_ms'][-1]} \tSAMPLES\tEVENTS\tRES\t 29.18\t 37.91\n".encode())


def write_pro_lab(path: Path, gaze: pl.DataFrame) -> None:
    columns = {
        "Recording timestamp [ms]": pl.col("t_ms"),
        "Sensor": pl.lit("Eye Tracker"),
        "Participant name": pl.lit("P01"),
        "Presented Stimulus name": pl.format("page{}", "trial"),
    }
    for eye in ("left", "right"):
        columns |= {
            f"Gaze point {eye} X [DACS px]": pl.col("x_px"),
            f"Gaze point {eye} Y [DACS px]": pl.col("y_px"),
            f"Pupil diameter {eye} [mm]": pl.lit(3.125),
            f"Validity {eye}": pl.when(pl.col("x_px").is_null())
            .then(pl.lit("Invalid"))
            .otherwise(pl.lit("Valid")),
        }
    gaze.select(**columns).write_csv(path, separator="\t")


def _compare(
    job: str,
    write: Callable[[Path, pl.DataFrame], None],
    count: int,
    peer_name: str,
    peer: Callable[[Path], object],
    target: float,
) -> Result:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pymovements warns of each field that a header lacks
        path = Path(folder, "gaze.asc" if write is write_asc else "gaze.txt")
        write(path, made_up_gaze(count))
        assert len(gazerig.open_data(path).table("samples")) == count
        megabytes = path.stat().st_size / 1e6
        ours = best_seconds(lambda: gazerig.open_data(path).table("samples"))
        theirs = best_seconds(lambda: peer(path))
    return Result(
        f"{job}, {count:,} samples", megabytes / ours, peer_name, megabytes / theirs, "MB/s", target
    )


def run() -> list[Result]:
    return [
        *(
            _compare("Read ASC", write_asc, count, "pymovements", pymovements.gaze.from_asc, 50)
            for count in (30_000, 300_000)
        ),
        _compare("Read plain CSV", write_plain, 3_000_000, "polars read_csv alone", pl.read_csv, 0.5),
        _compare(
            "Read Pro Lab",
            write_pro_lab,
            1_000_000,
            "polars read_csv alone",
            lambda path: pl.read_csv(path, separator="\t"),
            0.5,
        ),
    ]
