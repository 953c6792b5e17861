"""Commands that run studies and models."""

from pathlib import Path
from typing import Annotated

import typer

import gazerig
from gazerig.cli import options
from gazerig.cli.console import print_study, progress_bar

app = typer.Typer()


@app.command()
def reproduce(
    study: Annotated[str, typer.Argument(metavar="STUDY", help="realism.")],
    corpus: options.Corpus = None,
    gain: Annotated[
        float | None, typer.Option(metavar="G", help="0 switches off what interest does to gaze.")
    ] = None,
    seed: options.Seed = 0,
    data: Annotated[
        Path | None, typer.Option("--data", metavar="DATA", help="Your own data, to compare or to use.")
    ] = None,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Readers and tracker, from `gazerig fit`.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="A new file for the study's figure.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Print published or real figures beside ours."""
    with progress_bar(study) as progress:
        result = gazerig.reproduce(
            study,
            corpus=corpus,
            gain=gain,
            seed=seed,
            data=data,
            settings=settings,
            out=out,
            progress=progress,
        )
    print_study(result, as_json=json)
