"""Commands that read gaze."""

from typing import Annotated

import typer

import gazerig
from gazerig.cli import options
from gazerig.cli.console import print_values, progress_bar

app = typer.Typer()


@app.command()
def info(
    data: options.Data,
    json: options.Json = False,
    screen: options.ScreenPx = None,
    screen_mm: options.ScreenMm = None,
    distance_mm: options.DistanceMm = None,
) -> None:
    """Count samples and trials, and measure the rate and the loss."""
    print_values(
        gazerig.info(gazerig.open_data(data, options.geometry(screen, screen_mm, distance_mm))), as_json=json
    )


@app.command()
def fixations(
    data: options.Data,
    out: options.OutFile,
    detector: Annotated[str, typer.Option(metavar="NAME", help="adaptive, ivt or idt.")] = "adaptive",
    screen: options.ScreenPx = None,
    screen_mm: options.ScreenMm = None,
    distance_mm: options.DistanceMm = None,
) -> None:
    """Detect fixations, and write them as CSV with the words that they are on."""
    geometry = options.geometry(screen, screen_mm, distance_mm)
    with progress_bar("Trials") as progress:
        found = gazerig.fixations(data, out, screen=geometry, detector=detector, progress=progress)
    print(f"Wrote {len(found):,} fixations to {out}.")


@app.command()
def report(
    data: options.Data,
    out: options.OutFile,
    screen: options.ScreenPx = None,
    screen_mm: options.ScreenMm = None,
    distance_mm: options.DistanceMm = None,
) -> None:
    """Write one self-contained HTML page: data quality and scanpaths."""
    with progress_bar("Trials") as progress:
        gazerig.report(data, out, screen=options.geometry(screen, screen_mm, distance_mm), progress=progress)
    print(f"Open {out}")
