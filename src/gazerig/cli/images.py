"""The image search, and its study's results."""

from pathlib import Path
from typing import Annotated

import typer

import gazerig
from gazerig.cli import options
from gazerig.cli.console import counted, print_saved, print_study, progress_bar
from gazerig.cli.recording import SharedOptions, records

app = typer.Typer()


@app.command(rich_help_panel=options.RECORD)
@records
def images(
    shared: SharedOptions,
    collection: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Pictures with a table of tags.", show_default="the demo's"),
    ] = None,
    mode: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="baseline, gaze or megaze.", show_default="megaze; in a study, each in turn"
        ),
    ] = None,
    query: Annotated[str | None, typer.Option(metavar="TEXT", help="The first query.")] = None,
    wanted: Annotated[
        str, typer.Option(metavar="LABEL,...", help="The task: what a picture should show.")
    ] = "",
    favourites: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For their copies.", show_default="in the recording")
    ] = None,
    study: Annotated[
        bool, typer.Option("--study", help="Tutorial, practice, tasks and questionnaires.")
    ] = False,
    tasks: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="A study of your own tasks.")
    ] = None,
    group: Annotated[
        int | None,
        typer.Option(metavar="N", help="A study's order and mode.", show_default="the ID's number"),
    ] = None,
    seed: options.Seed = 0,
    x0: Annotated[float, typer.Option(metavar="X", help="megaze: a glance adds s²/X.")] = 0.1,
    glances_to_selected: Annotated[
        bool, typer.Option("--glances-to-selected", help="megaze: glances count for the open picture's tags.")
    ] = False,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Ranks the pictures: FILE.py:CLASS, run:COMMAND, tcp://127.0.0.1:PORT or a file from `train`.",
            show_default="the tag model",
        ),
    ] = None,
    timeout_ms: Annotated[
        float | None,
        typer.Option(metavar="MS", help="The time that it has for an answer.", show_default="200"),
    ] = None,
    trust: options.Trust = "",
    participant: options.Participant = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder.", show_default="image-searches/ID")
    ] = None,
    font: options.Font = None,
) -> None:
    """Search pictures, which are re-ranked by what you look at. F4 shows gaze, and Escape saves and ends."""
    with progress_bar("Collection") as progress:
        recording = gazerig.images(
            **options.arguments(
                locals(),
                wanted=[name for name in wanted.split(",") if name.strip()],
                trust=[name for name in trust.split(",") if name],
            )
        )
    (source,) = recording.sources
    settings = source.manifest.settings["images"]
    print(
        f"Mode: {settings['mode']}"
        + f". Model: {settings['model']}" * bool(settings["model"])
        + f". Wanted: {', '.join(settings['wanted'])}" * bool(settings["wanted"])
    )
    for task in gazerig.image_searches(recording).iter_rows(named=True):
        queries = ", ".join(f'"{query}"' for query in task["queries"]) or "no query"
        counts = f"{counted(task['popups'], 'pop-up')}, {counted(len(task['favourites']), 'favourite')}"
        print(f"{task['task']}: {queries}; {counts}. Top tags: {', '.join(task['tags'][:5]) or 'none'}")
    if (copies := favourites or source.path / "favourites").is_dir():
        print(f"Favourites are in {copies}.")
    print_saved("the recording", source.path, finished=source.manifest.finished)


@app.command(rich_help_panel=options.ANALYSE)
def image_metrics(
    data: options.Data,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="A new file, with a row for each person.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Compare the modes over recordings of `gazerig images`, with the person as the unit."""
    print_study(gazerig.image_metrics(data, out), as_json=json)
