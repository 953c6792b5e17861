"""From any data to CSV or BIDS."""

from pathlib import Path

from gazerig.analysis.data import Data, open_data
from gazerig.analysis.scrolling import with_page_gaze
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, quietly
from gazerig.core.screen import Geometry
from gazerig.gaze.quality import Tally
from gazerig.storage.dataset import DataSet, Source
from gazerig.storage.exporters.bids import write_bids
from gazerig.storage.exporters.csv_tables import write_csv_export
from gazerig.storage.output import new_folder, require_unused

FORMATS = ("csv", "bids")


def export(
    data: Data,
    out: str | Path,
    *,
    format: str = "csv",
    screen: Geometry | None = None,
    progress: Progress = quietly,
) -> Path:
    """Write data as CSV tables or as BIDS, which `open_data` reads back.

    Parameters
    ----------
    data : path, DataFrame, DataSet or a list of those
        A recording or data set, a tracker's export, a table of gaze, or a folder of them.
    out : path
        A new folder. If writing fails, nothing is left under this name.
    format : {"csv", "bids"}
    screen : Screen, optional
        BIDS needs the whole geometry. CSV needs the size in pixels if gaze is in fractions of the screen.
    progress : callable, optional
        Called with the samples done and the samples in all.

    Returns
    -------
    Path
        The folder `out`.
    """
    out, format = Path(out), format.lower()
    if format not in FORMATS:
        raise InputError(f"There is no export format {format!r}. Choose {' or '.join(FORMATS)}.")
    require_unused(out, folder=True)
    opened = open_data(data, screen)
    if format == "bids":
        for source in opened.sources:
            source.manifest.screen.complete(f"BIDS for {source.path}")
    tallies = [_tally(source) for source in opened.sources]
    total, done = sum(tally.samples for tally in tallies), 0
    if format == "bids" and not total:
        raise InputError(f"BIDS holds samples, and {opened.sources[0].path} has none. Use --format csv.")

    def advance(samples: int) -> None:
        nonlocal done
        progress(done := done + samples, total)

    with new_folder(out) as folder:
        if format == "csv":
            write_csv_export(DataSet(list(map(with_page_gaze, opened.sources))), folder, advance)
        else:
            rates_hz = list(map(_rate_hz, opened.sources, tallies))
            write_bids(opened, folder, advance, name=out.absolute().name, rates_hz=rates_hz)
    return out


def _tally(source: Source) -> Tally:
    tally = Tally()
    for _, samples in source.stretches():
        tally.add(samples)
    return tally


def _rate_hz(source: Source, tally: Tally) -> float:
    rate_hz = (source.manifest.tracker and source.manifest.tracker.rate_hz) or tally.rate_hz
    if tally.samples and not rate_hz:
        raise InputError(
            f"BIDS needs a sampling rate, and {source.path} has too few samples. Use --format csv."
        )
    return round(rate_hz or 0, 2)
