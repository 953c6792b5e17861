"""Commands that make gaze."""

from pathlib import Path
from typing import Annotated

import typer

import gazerig
from gazerig.cli import options
from gazerig.cli.console import counted, progress_bar

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder.", show_default="gazerig-demo")
    ] = None,
    seed: options.Seed = 0,
    corpus: options.Corpus = None,
    watch: Annotated[bool, typer.Option("--watch", help="First watch a reader in a window.")] = False,
) -> None:
    """Record simulated readers, tell reading from skimming, and write a report."""
    from gazerig.workflows.demo import unused_demo_folder

    out = out or unused_demo_folder()
    with progress_bar("Recording simulated readers") as progress:
        results = gazerig.demo(out, seed=seed, corpus=corpus, watch=watch, progress=progress)
    recorded = results["recordings"]
    print(
        f"Recorded {recorded['participants']} simulated readers: {recorded['trials']} trials, "
        f"{recorded['duration_s'] / 60:.0f} minutes, {results['fixations']:,} fixations."
    )
    if scores := results["reading_mode"]:
        accuracies = ", ".join(f"{name} {model['accuracy']:.1%}" for name, model in scores["models"].items())
        print(f"Reading or skimming, on held-out readers (simulated data): {accuracies}.")
    if titles := results["title_relevance"]:
        accuracies = ", ".join(f"{name} {scores['accuracy']:.1%}" for name, scores in titles.items())
        print(f"Relevant titles, on held-out readers (simulated data): {accuracies}.")
    if search := results["search"]:
        before, after = search["average_precision"].values()
        print(
            f'Typing "{search["typed"]}" and meaning {search["meant"]} (simulated data): gaze adds '
            f"{', '.join(search['inferred'][:4]) or 'nothing'}; average precision {before:.2f}, then {after:.2f}."
        )
    print(f"Open {out / 'report.html'}")


@app.command()
def init(file: Annotated[Path, typer.Argument(metavar="FILE.toml")]) -> None:
    """Write a commented experiment file."""
    gazerig.init(file)
    print(f"Wrote {file}. Try it: gazerig present {file} --tracker mouse --participant p01 --out data/p01")


@app.command()
def present(
    tracker: Annotated[str, typer.Option(metavar="ADDRESS", help="Such as sim, mouse, tobii or smi:COM3.")],
    participant: Annotated[str, typer.Option(metavar="ID", help="Its number chooses the counterbalancing.")],
    out: options.OutFolder,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE.toml", help="By default, what init writes.")
    ] = None,
    corpus: options.Corpus = None,
    headless: Annotated[
        bool, typer.Option("--headless", help="No window; a simulation runs on virtual time.")
    ] = False,
    real_time: Annotated[bool, typer.Option("--real-time", help="Real time, even when headless.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the recording in --out.")] = False,
    group: Annotated[
        int | None, typer.Option(metavar="N", help="The row of the Latin squares, from 1.")
    ] = None,
    fullscreen: Annotated[
        bool | None, typer.Option("--fullscreen/--windowed", help="Overrides the file.")
    ] = None,
    monitor: Annotated[int | None, typer.Option(metavar="N", min=0, help="Which monitor, from 0.")] = None,
    overlay: Annotated[bool | None, typer.Option("--overlay/--no-overlay", help="Show live gaze.")] = None,
    operator_monitor: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Open the operator's window on this monitor.")
    ] = None,
    trigger_port: Annotated[
        str | None, typer.Option(metavar="PORT", help="A serial port for trigger bytes.")
    ] = None,
    screen: options.ScreenPx = None,
    screen_mm: options.ScreenMm = None,
    distance_mm: options.DistanceMm = None,
) -> None:
    """Run an experiment. F2 pauses, F3 skips, F4 shows gaze, F5 calibrates, and Escape stops and saves."""
    with progress_bar("Trials") as progress:
        recording = gazerig.present(
            file,
            tracker=tracker,
            participant=participant,
            out=out,
            corpus=corpus,
            headless=headless,
            real_time=real_time,
            resume=resume,
            group=group,
            screen=options.geometry(screen, screen_mm, distance_mm),
            fullscreen=fullscreen,
            monitor=monitor,
            gaze_overlay=overlay,
            operator_monitor=operator_monitor,
            trigger_port=trigger_port,
            progress=progress,
        )
    ending = "" if recording.complete else " The run was stopped early; add --resume to go on."
    print(f"Saved {counted(len(recording.table('trials')), 'trial')} in {out}.{ending}")


@app.command()
def simulate(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder, or an interrupted run's, to finish it.")
    ],
    corpus: options.Corpus = None,
    task: Annotated[
        str,
        typer.Option("--task", metavar="TASK", help="reading, skimming, scanning, mixed, search or titles."),
    ] = "reading",
    readers: Annotated[int, typer.Option(metavar="N")] = 10,
    pages: Annotated[
        int, typer.Option(metavar="N", help="Documents, or lists of titles, for each reader.")
    ] = 10,
    device: Annotated[
        str | None,
        typer.Option(metavar="PRESET", help="Such as ideal or tobii-1750.", show_default="tobii-tx300"),
    ] = None,
    seed: options.Seed = 0,
    gain: options.Gain = 1.0,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Readers and tracker, from `gazerig fit`.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Of the corpus; by default recognised.")
    ] = None,
    norms: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own frequencies and predictabilities.")
    ] = None,
    fixations_only: Annotated[
        bool, typer.Option("--fixations-only", help="True fixations, and no samples.")
    ] = False,
    jobs: Annotated[int, typer.Option(metavar="N", help="Processes; the result is the same.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    screen: options.ScreenPx = None,
    screen_mm: options.ScreenMm = None,
    distance_mm: options.DistanceMm = None,
) -> None:
    """Write a data set of simulated readers, with its ground truth."""
    with progress_bar("Readers") as progress:
        gazerig.simulate(
            out,
            corpus=corpus,
            task=task,
            readers=readers,
            pages=pages,
            device=device,
            seed=seed,
            gain=gain,
            settings=settings,
            language=language,
            norms=norms,
            fixations_only=fixations_only,
            screen=options.geometry(screen, screen_mm, distance_mm),
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    print(f"Wrote {counted(readers * pages, 'simulated trial')} to {out}.")
