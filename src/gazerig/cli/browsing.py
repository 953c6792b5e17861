"""Free browsing."""

from pathlib import Path
from typing import Annotated

import typer

import gazerig
from gazerig.cli import options
from gazerig.cli.console import counted, print_saved, progress_bar
from gazerig.cli.recording import SharedOptions, records
from gazerig.cli.scoring import MODEL, print_scores
from gazerig.core.errors import InputError

app = typer.Typer()


@app.command(rich_help_panel=options.RECORD)
@records
def browse(
    shared: SharedOptions,
    url: Annotated[str, typer.Argument(metavar="URL", help="The first page: an address, or a file.")],
    participant: options.Participant = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder.", show_default="browsing/ID")
    ] = None,
    minutes: Annotated[float | None, typer.Option(metavar="M", help="End after this long.")] = None,
    pages: Annotated[
        int | None, typer.Option(metavar="N", help="End after so many.", show_default="5 if simulated")
    ] = None,
    selectors: Annotated[
        list[str] | None, typer.Option("--selector", metavar="NAME=CSS", help="Names more areas. Repeatable.")
    ] = None,
    related: Annotated[
        bool, typer.Option("--related", help="Show the inferred query, and documents of the corpus like it.")
    ] = False,
    corpus: options.Corpus = None,
    interest: Annotated[
        str, typer.Option(metavar="TEXT", help="What a simulated participant looks for.")
    ] = "",
    language: options.Language = None,
    seed: options.Seed = 0,
    models: Annotated[list[str] | None, MODEL] = None,
    trust: options.Trust = "",
) -> None:
    """Record free browsing in a real browser. Closing its window finishes and saves.

    Passwords and other fields are never stored. All other text on a page is, even if it repeats what was typed.
    """
    with progress_bar("Pages") as progress:
        recording = gazerig.browse(
            **options.arguments(locals(), trust=trust.split(","), selectors=_named(selectors or []))
        )
    (source,) = recording.sources
    print_saved(
        counted(len(recording.table("trials")), "page"), source.path, finished=source.manifest.finished
    )
    print_scores(recording.table("scores"), recording)


def _named(selectors: list[str]) -> dict[str, str]:
    named = {name.strip(): css for name, _, css in (each.partition("=") for each in selectors)}
    if len(named) < len(selectors) or not all((*named, *named.values())):
        raise InputError('Give each --selector a name of its own, as in --selector "advert=.ad".')
    return named
