"""One self-contained page about a recording or a study."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gazerig.core.screen import Geometry
from gazerig.storage.output import require_unused, write_text
from gazerig.workflows.data import Data, open_data
from gazerig.workflows.progress import Progress, quietly
from gazerig.workflows.report.findings import Findings
from gazerig.workflows.report.scanpaths import scanpaths

__all__ = ["Findings", "report", "write_report"]


def report(
    data: Data,
    out: str | Path,
    *,
    screen: Geometry | None = None,
    title: str = "Gaze report",
    progress: Progress = quietly,
) -> None:
    """Write a new HTML file: data quality, scanpaths and, given both tasks, reading against skimming.

    The page loads nothing from elsewhere. Without the screen's geometry it shows raw gaze, and asks for it.
    """
    require_unused(Path(out))
    opened = open_data(data, screen)
    write_report(Findings.of(opened, progress), Path(out), title)


def write_report(findings: Findings, out: Path, title: str, studies: Mapping[str, Any] | None = None) -> None:
    """`studies` are further sections, by heading, each with `tables` and `remarks`."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html.jinja")
    write_text(
        out, page.render(title=title, findings=findings, scanpaths=scanpaths(findings), studies=studies or {})
    )
