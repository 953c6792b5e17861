"""One self-contained page about a recording or a study, and the same plots as matplotlib figures.

`Findings` works out every number. The page's script and `Figures` only draw them.
"""

from collections.abc import Collection
from pathlib import Path

from gazerig.analysis.data import Data, open_data
from gazerig.core.progress import Progress, quietly
from gazerig.core.screen import Geometry
from gazerig.reporting.findings import Findings
from gazerig.reporting.models import Models
from gazerig.reporting.page import write_report
from gazerig.storage.output import require_unused

__all__ = ["Findings", "report", "write_report"]


def report(
    data: Data,
    out: str | Path,
    *,
    screen: Geometry | None = None,
    title: str = "Gaze report",
    models: Models = (),
    trust: Collection[str] = (),
    progress: Progress = quietly,
) -> None:
    """Write a new HTML file: quality, calibration, scanpaths, heat maps, replay, reading mode, relevance, queries.

    The page loads nothing from elsewhere. Without the screen's geometry it shows raw gaze, and asks for it.

    Parameters
    ----------
    models : sequence of path or Model
        From `train`, at most one for each task.
    trust : collection of str
        As for `load_model`.

    Raises
    ------
    InputError
        If `out` exists, or a model cannot be read or has nothing to judge in this data.
    """
    require_unused(Path(out))
    write_report(Findings.of(open_data(data, screen), progress, models, trust), Path(out), title)
