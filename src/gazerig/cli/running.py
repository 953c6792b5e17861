"""Commands that make gaze."""

import re
from pathlib import Path
from typing import Annotated

import typer

import gazerig
from gazerig.cli import options
from gazerig.cli.console import counted, print_saved, progress_bar
from gazerig.cli.recording import SharedOptions, records
from gazerig.cli.scoring import LIVE, MODEL, TIMEOUT, print_scores

app = typer.Typer()


@app.command(rich_help_panel=options.RECORD)
@options.reads_text
def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder.", show_default="gazerig-demo")
    ] = None,
    seed: options.Seed = 0,
    corpus: options.Corpus = None,
    watch: Annotated[bool, typer.Option("--watch", help="First watch a reader in a window.")] = False,
) -> None:
    """Record simulated readers, infer what they were doing, and write a report."""
    from gazerig.studies.demo import unused_demo_folder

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
        print(f"Reading or skimming, on held-out readers and texts (simulated data): {accuracies}.")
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


@app.command(rich_help_panel=options.RECORD)
def init(
    file: Annotated[
        Path, typer.Argument(metavar="FILE.toml", help="A new file. Its table of items goes beside it.")
    ],
    template: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="sentences, boundary, window or passages.",
            show_default="reading and skimming a corpus",
        ),
    ] = None,
) -> None:
    """Write a commented experiment file that runs as it is, with its table of items."""
    written = gazerig.init(file, template)
    name = str(written[0]) if re.fullmatch(r"[\w./\\:-]+", str(written[0])) else f'"{written[0]}"'
    # The file's own first command names a simulated tracker that is fast enough for it.
    (tracker,) = re.findall(r"--tracker (\"?sim\S*)", written[0].read_text(encoding="utf-8")) or ["sim"]
    print(
        f"Wrote {' and '.join(map(str, written))}.\n"
        "Test it on a simulated participant:\n"
        f"  gazerig present {name} --tracker {tracker} --participant p01 --out pilot/p01 --headless\n"
        "  gazerig measures pilot --out pilot-tables\n"
        "See it yourself, with the mouse standing in for gaze:\n"
        f"  gazerig present {name} --tracker mouse --participant p01 --out try/p01 --windowed --overlay\n"
        f"Then put your own texts in {written[-1]}. The comments in {written[0]} say what can be set."
    )
    if not template and written[0] == file:
        print("For a study of another kind, add --template sentences, boundary, window or passages.")


@app.command(rich_help_panel=options.RECORD)
@records
def present(
    shared: SharedOptions,
    participant: Annotated[str, typer.Option(metavar="ID", help="Its number chooses the counterbalancing.")],
    out: options.OutFolder,
    experiment: Annotated[
        Path | None, typer.Argument(metavar="FILE.toml", help="By default, what init writes.")
    ] = None,
    corpus: options.Corpus = None,
    group: Annotated[
        int | None, typer.Option(metavar="N", help="The row of the Latin squares, from 1.")
    ] = None,
    trigger_port: Annotated[
        str | None, typer.Option(metavar="PORT", help="A serial port for trigger bytes.")
    ] = None,
    collect: Annotated[
        bool,
        typer.Option(
            "--collect",
            help="The participant picks a topic, and reads texts on and off it.",
            rich_help_panel=LIVE,
        ),
    ] = False,
    models: Annotated[list[str] | None, MODEL] = None,
    menu: Annotated[
        bool | None,
        typer.Option("--menu/--no-menu", help="Choose among the models on screen.", rich_help_panel=LIVE),
    ] = None,
    show: Annotated[
        str | None,
        typer.Option(
            metavar="HOW", help="meter, note, both or hidden.", show_default="meter", rich_help_panel=LIVE
        ),
    ] = None,
    model_chooses: Annotated[
        bool,
        typer.Option("--model-chooses", help="A model may choose the next document.", rich_help_panel=LIVE),
    ] = False,
    timeout_ms: Annotated[float | None, TIMEOUT] = None,
    allow_programs: Annotated[
        bool,
        typer.Option(
            "--allow-programs",
            help="Run the programs that the file or recording names.",
            rich_help_panel=LIVE,
        ),
    ] = False,
    trust: options.Trust = "",
) -> None:
    """Run an experiment. F2 pauses, F3 skips, F4 shows gaze, F5 calibrates, and Escape stops and saves."""
    models = [] if models == ["none"] else models or None
    with progress_bar("Trials") as progress:
        recording = gazerig.present(**options.arguments(locals(), trust=trust.split(",")))
    print_saved(
        counted(len(recording.table("trials")), "trial"), out, finished=recording.sources[0].manifest.finished
    )
    print_scores(recording.table("scores"), recording)


@app.command(rich_help_panel=options.RECORD)
@options.reads_text
def simulate(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder, or an interrupted run's, to finish it.")
    ],
    corpus: options.Corpus = None,
    words: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own layout: doc_id, word and each word's box.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="OURS=THEIRS,...", help="For --words, such as doc_id=passage.")
    ] = None,
    y_up: Annotated[bool, typer.Option("--y-up", help="In --words, y points up.")] = False,
    task: Annotated[
        list[str] | None,
        typer.Option(
            "--task",
            metavar="TASK,...",
            help="reading, skimming, scanning, mixed, search or titles. Every reader does each. Repeatable.",
            show_default="reading",
        ),
    ] = None,
    readers: Annotated[int, typer.Option(metavar="N", help="How many simulated participants.")] = 10,
    pages: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Documents, or lists of titles, for each reader and task.",
            show_default="10, or all in --words",
        ),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(metavar="PRESET", help="Such as ideal or tobii-1750.", show_default="tobii-tx300"),
    ] = None,
    seed: options.Seed = 0,
    gain: options.Gain = 1.0,
    tastes: Annotated[
        bool,
        typer.Option("--tastes", help="For titles: lasting, shared tastes, for collaborative filtering."),
    ] = False,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Readers and tracker, from `gazerig fit`.")
    ] = None,
    language: options.Language = None,
    norms: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own frequencies and predictabilities.")
    ] = None,
    language_model: options.LanguageModelName = None,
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
    given = options.arguments(locals())  # before the import adds a name
    from gazerig.generation.simulate import task_names

    given |= {"task": task_names(task or "reading"), "columns": options.column_names(columns)}
    with progress_bar("Readers") as progress:
        settled = gazerig.simulate(**given, progress=progress).sources[0].manifest.settings
    trials = readers * settled["pages"] * len(given["task"])
    print(f"Wrote {counted(trials, 'simulated trial')} to {out}.")
