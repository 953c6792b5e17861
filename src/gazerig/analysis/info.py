"""What a recording or data set holds."""

from typing import Any

from gazerig.analysis.data import Data, open_data
from gazerig.analysis.tallies import Tallies
from gazerig.gaze.quality import Tally
from gazerig.storage.dataset import DataSet


def info(data: Data) -> dict[str, Any]:
    """Count samples and trials, and measure the rate and the loss.

    Parameters
    ----------
    data : path, DataFrame, DataSet or a list of those
        A recording or data set, a tracker's export, a table of gaze, or a folder of them.

    Returns
    -------
    dict
        `samples`, `trials`, `participants`, `duration_s`, `rate_hz`, `lost_fraction`, `complete` and `simulated`.
        The rate is measured from the stamps. A sample is lost when neither eye is valid, or when it was due
        during a trial and never arrived. Both are None where there are too few samples to tell.
    """
    opened, tallies = open_data(data), Tallies()
    for source in opened.sources:
        for place, samples in source.stretches():
            tallies.add(place, samples)
        tallies.end_source(source)
    return summarise(opened, tallies.of_participants())


def summarise(data: DataSet, tallies: dict[str | None, Tally]) -> dict[str, Any]:
    total, trials = sum(tallies.values(), Tally()), data.table("trials")
    return {
        "samples": total.samples,
        "trials": len(trials),
        "participants": len(tallies.keys() | set(trials["participant"])),
        "duration_s": total.duration_us / 1e6,
        "rate_hz": total.rate_hz and round(total.rate_hz, 2),
        "lost_fraction": total.lost_fraction,
        "complete": data.complete,
        "simulated": data.simulated,
    }
