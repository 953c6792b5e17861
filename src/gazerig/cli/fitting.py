"""The command that fits the simulator."""

from typing import Annotated

import typer

import gazerig
from gazerig.cli import options
from gazerig.cli.console import counted, progress_bar

app = typer.Typer()

Language = Annotated[
    str | None, typer.Option(metavar="CODE", help="Of the text, such as it. By default it is guessed.")
]


@app.command()
@options.reads_files
def fit(
    data: options.Data,
    out: options.OutFile,
    language: Language = None,
    seed: options.Seed = 0,
    *,
    reading: options.Reading,
) -> None:
    """Write simulator settings that match these readers and this tracker."""
    with progress_bar("Fitting") as progress:
        settings = gazerig.fit(
            gazerig.open_data(data, **reading), out, language=language, seed=seed, progress=progress
        )
    origin = settings.fitted_to
    assert origin
    print(
        f"Fitted to {counted(origin.fixations, 'fixation')} of {counted(origin.readers, f'{origin.data} reader')}, "
        f"in the language {settings.language!r}."
    )
    print(*settings.notes, "Not fitted:", *(f"  {part}" for part in settings.not_fitted), sep="\n")
    print(f"Use it with: gazerig simulate --settings {out} --out DIR")
