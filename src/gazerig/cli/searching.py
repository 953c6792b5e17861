"""Programs that search by gaze."""

from pathlib import Path
from typing import Annotated

import typer

import gazerig
from gazerig.cli import options
from gazerig.cli.console import counted, progress_bar

app = typer.Typer()

Tracker = Annotated[str, typer.Option(metavar="ADDRESS", help="Such as sim, mouse, tobii or smi:COM3.")]
Participant = Annotated[str | None, typer.Option(metavar="ID", show_default="p01, p02, ...")]
Font = Annotated[Path | None, typer.Option(metavar="FILE", help="For a script that DejaVu Sans lacks.")]
Headless = Annotated[bool, typer.Option("--headless", help="No window; a simulation runs on virtual time.")]
RealTime = Annotated[bool, typer.Option("--real-time", help="Real time, even when headless.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the recording in --out.")]
Fullscreen = Annotated[bool, typer.Option("--fullscreen/--windowed")]
Monitor = Annotated[int | None, typer.Option(metavar="N", min=0, help="Which monitor, from 0.")]
Overlay = Annotated[bool, typer.Option("--overlay/--no-overlay", help="Show live gaze.")]
OperatorMonitor = Annotated[
    int | None, typer.Option(metavar="N", min=0, help="Open the operator's window on this monitor.")
]


@app.command()
def search(
    tracker: Tracker,
    corpus: options.Corpus = None,
    query: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The first query; an empty one offers a varied sample.")
    ] = None,
    interest: Annotated[
        str, typer.Option(metavar="TEXT", help="What to look for: a topic of the corpus, or any words.")
    ] = "",
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="From `gazerig train query`.", show_default="trained on simulation"
        ),
    ] = None,
    participant: Participant = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder.", show_default="searches/ID")
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Of the corpus; by default recognised.")
    ] = None,
    font: Font = None,
    headless: Headless = False,
    real_time: RealTime = False,
    resume: Resume = False,
    fullscreen: Fullscreen = True,
    monitor: Monitor = None,
    overlay: Overlay = False,
    operator_monitor: OperatorMonitor = None,
    screen: options.ScreenPx = None,
    screen_mm: options.ScreenMm = None,
    distance_mm: options.DistanceMm = None,
) -> None:
    """Search a corpus, which is re-ranked by how you read. F4 shows gaze, and Escape finishes and saves."""
    with progress_bar("Index") as progress:
        recording = gazerig.search(
            corpus,
            tracker=tracker,
            participant=participant,
            out=out,
            query=query,
            model=model,
            interest=interest,
            language=language,
            font=font,
            headless=headless,
            real_time=real_time,
            resume=resume,
            screen=options.geometry(screen, screen_mm, distance_mm),
            fullscreen=fullscreen,
            monitor=monitor,
            gaze_overlay=overlay,
            operator_monitor=operator_monitor,
            progress=progress,
        )
    (source,), trials = recording.sources, recording.table("trials")
    settings = source.manifest.settings["search"]
    if settings["interest"]:
        print(f"Looking for: {settings['interest']}")
    for found in gazerig.searches(recording).iter_rows(named=True):
        print(f'{found["search"].capitalize()}: "{found["typed"]}"')
        for title, doc_id in trials.filter(block=found["search"]).select("title", "doc_id").iter_rows():
            print("  Opened:", "".join(filter(str.isprintable, title or doc_id))[:100])
        print(f"  Inferred query: {', '.join(found['terms'][:8]) or 'none'}")
    if settings["model"]["trained_on"] == "simulated":
        print("The model was trained on simulated readers. `gazerig train query` makes your own.")
    ending = "" if recording.complete else " The run was stopped early; add --resume to go on."
    print(f"Saved {counted(len(trials), 'trial')} in {source.path}.{ending}")
