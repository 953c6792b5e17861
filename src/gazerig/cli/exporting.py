"""The command that writes data for other programs."""

from typing import Annotated

import typer

from gazerig.cli import options
from gazerig.cli.console import progress_bar

app = typer.Typer()


@app.command()
@options.reads_files
def export(
    data: options.Data,
    out: options.OutFolder,
    format: Annotated[str, typer.Option(metavar="csv|bids", help="A file for each table, or BIDS.")] = "csv",
    *,
    reading: options.Reading,
) -> None:
    """Write a recording, data set or tracker's file as CSV tables or as BIDS."""
    from gazerig.analysis import exporting
    from gazerig.analysis.data import open_data
    from gazerig.storage.output import require_unused

    require_unused(out, folder=True)
    with progress_bar("Samples") as progress:
        exporting.export(open_data(data, **reading), out, format=format, progress=progress)
    print(f"Wrote {out}.")
