"""Commands that read gaze."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gazerig
from gazerig.cli import options
from gazerig.cli.console import counted, print_values, progress_bar
from gazerig.core.errors import InputError

app = typer.Typer()

_TABLES = "Tables from elsewhere"
OptionalData = Annotated[
    Path | None, typer.Argument(metavar="DATA", help="Samples in any form that gazerig reads.")
]
Fixations = Annotated[
    Path | None,
    typer.Option(metavar="F.csv", help="trial,start_ms,end_ms,x_px,y_px", rich_help_panel=_TABLES),
]
Words = Annotated[
    Path | None,
    typer.Option(
        metavar="W.csv", help="trial,word,left_px,top_px,right_px,bottom_px", rich_help_panel=_TABLES
    ),
]
Areas = Annotated[
    Path | None, typer.Option(metavar="A.csv", help="The same, with area for word.", rich_help_panel=_TABLES)
]
Labels = Annotated[
    Path | None,
    typer.Option(metavar="L.csv", help="trial,label or trial,area,label", rich_help_panel=_TABLES),
]
Scroll = Annotated[
    Path | None,
    typer.Option(metavar="S.csv", help="trial,t_ms,scroll_y_px", rich_help_panel=_TABLES),
]
Participant = Annotated[
    str | None, typer.Option(metavar="ID", help="Whose gaze it is.", rich_help_panel=_TABLES)
]
CorrectDrift = Annotated[
    bool,
    typer.Option(
        "--correct-drift/--no-correct-drift", help="Without it, a word's box must hold the fixation."
    ),
]
_REVIEW = "Corrections and cleaning"
Corrections = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE", help="As the report saves them. Repeat it for more.", rich_help_panel=_REVIEW
    ),
]
LineColumn = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Take lines from this column of your fixations.", rich_help_panel=_REVIEW
    ),
]
Clean = Annotated[
    str | None,
    typer.Option(
        metavar="RULE,...",
        help="usual, which stands for merge_ms=80, merge_letters=1, second_merge_ms=40, second_merge_letters=3, "
        "min_ms=80, max_ms=800, blinks=on, loss_ms=100, beside_words=1. Change any after it, as in "
        "usual,max_ms=1200,blinks=off, or give only those that you want. "
        "Also: merge_deg, second_merge_deg, first_pass_only.",
        rich_help_panel=_REVIEW,
    ),
]
FirstLine = Annotated[
    int | None,
    typer.Option(metavar="0|1", help="What that column calls the top line.", rich_help_panel=_REVIEW),
]


@app.command(rich_help_panel=options.ANALYSE)
@options.reads_files
def info(data: options.Data, json: options.Json = False, *, reading: options.Reading) -> None:
    """Count samples and trials, and measure the rate and the loss."""
    print_values(gazerig.info(gazerig.open_data(data, **reading)), as_json=json)


@app.command(rich_help_panel=options.ANALYSE)
@options.reads_files
def fixations(
    data: options.Data,
    out: options.OutFile,
    detector: options.Detector = "adaptive",
    correct_drift: CorrectDrift = True,
    corrections: Corrections = None,
    line_column: LineColumn = None,
    first_line: FirstLine = None,
    clean: Clean = None,
    *,
    reading: options.Reading,
) -> None:
    """Detect fixations, and write them as CSV with the words that they are on."""
    with progress_bar("Trials") as progress:
        opened = gazerig.open_data(data, **reading)
        found = gazerig.fixations(
            opened,
            out,
            detector=detector,
            correct_drift=correct_drift,
            corrections=corrections,
            line_column=line_column,
            first_line=first_line,
            clean=clean,
            progress=progress,
        )
    print(f"Wrote {counted(len(found), 'fixation')} to {out}.")


@app.command(rich_help_panel=options.ANALYSE)
@options.reads_files
def measures(
    out: options.OutFolder,
    data: OptionalData = None,
    fixations: Fixations = None,
    words: Words = None,
    areas: Areas = None,
    labels: Labels = None,
    scroll: Scroll = None,
    participant: Participant = None,
    format: Annotated[
        str, typer.Option(metavar="csv|parquet", help="Parquet keeps types and text exactly.")
    ] = "csv",
    detector: options.Detector = "adaptive",
    correct_drift: CorrectDrift = True,
    corrections: Corrections = None,
    line_column: LineColumn = None,
    first_line: FirstLine = None,
    clean: Clean = None,
    language: options.Language = None,
    language_model: options.LanguageModelName = None,
    characters: Annotated[
        bool | None,
        typer.Option(help="Measure each character too. By default that is done for text without spaces."),
    ] = None,
    *,
    reading: options.Reading,
) -> None:
    """Assign lines and words, and write reading measures and data quality as tables."""
    from gazerig.analysis.cleaning.counts import methods_paragraph
    from gazerig.analysis.cleaning.preprocessing import Preprocessing
    from gazerig.analysis.measures import measures_in_parts

    if data is None and not (words or areas):
        raise InputError("Give DATA, or --fixations with --words or --areas.")
    tables: dict[str, Any] = {"fixations": fixations, "words": words, "areas": areas, "labels": labels}
    with progress_bar("Trials") as progress:
        joined = gazerig.join(data, participant=participant, scroll=scroll, **tables, **reading)
        steps = Preprocessing.of(
            detector=detector,
            correct_drift=correct_drift,
            corrections=corrections,
            line_column=line_column,
            first_line=first_line,
            clean=clean,
        )
        result = measures_in_parts(
            joined,
            out,
            steps,
            format=format,
            language=language,
            language_model=language_model,
            characters=characters,
            progress=progress,
        )
    sizes = {"character": len(result.characters or ()), "region": len(result.regions)}
    others = "".join(f", {counted(size, unit)}" for unit, size in sizes.items() if size)
    words_and_areas = f"{counted(len(result.words), 'word')}{others} and {counted(len(result.areas), 'area')}"
    print(f"Wrote the measures of {words_and_areas} to {out}.")
    flagged = result.trials["flags"].count()
    advice = f" The column `flags` of trials.{format.lower()} says why." * bool(flagged)
    print(f"{flagged:,} of {counted(len(result.trials), 'trial')} flagged.{advice}")
    if methods := methods_paragraph(result.cleaning):
        print(f"For a methods section, from cleaning.txt: {methods}")


@app.command("import", rich_help_panel=options.ANALYSE)
@options.reads_files
def import_(
    out: options.OutFolder,
    data: OptionalData = None,
    fixations: Fixations = None,
    words: Words = None,
    areas: Areas = None,
    labels: Labels = None,
    scroll: Scroll = None,
    participant: Participant = None,
    salvage: Annotated[
        bool, typer.Option("--salvage", help="Keep what can be read of a damaged recording.")
    ] = False,
    detector: Annotated[
        str | None, typer.Option(metavar="tracker", help="Use the tracker's own fixations from now on.")
    ] = None,
    *,
    reading: options.Reading,
) -> None:
    """Store outside gaze, with its stimuli and labels, as an ordinary data set."""
    tables: dict[str, Any] = {"fixations": fixations, "words": words, "areas": areas, "labels": labels}
    with progress_bar("Files") as progress:
        stored = gazerig.import_data(
            data,
            out=out,
            salvage=salvage,
            detector=detector,
            participant=participant,
            scroll=scroll,
            progress=progress,
            **tables,
            **reading,
        )
    print(f"Stored {counted(len(stored.table('trials')), 'trial')} in {out}.")


@app.command(rich_help_panel=options.ANALYSE)
@options.reads_files
def report(
    data: options.Data,
    out: options.OutFile,
    model: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="From `train`, to judge this data. Repeat it for another task."),
    ] = None,
    trust: options.Trust = "",
    detector: options.Detector = "adaptive",
    correct_drift: CorrectDrift = True,
    corrections: Corrections = None,
    line_column: LineColumn = None,
    first_line: FirstLine = None,
    clean: Clean = None,
    *,
    reading: options.Reading,
) -> None:
    """Write one offline HTML page in which to see the data, and to check and correct its lines."""
    with progress_bar("Trials") as progress:
        opened, title = gazerig.open_data(data, **reading), data.resolve().name
        gazerig.report(
            opened,
            out,
            title=title,
            models=model or (),
            trust=trust.split(","),
            detector=detector,
            correct_drift=correct_drift,
            corrections=corrections,
            line_column=line_column,
            first_line=first_line,
            clean=clean,
            progress=progress,
        )
    print(f"Open {out}")


@app.command(rich_help_panel=options.ANALYSE)
@options.reads_files
def export(
    data: options.Data,
    out: options.OutFolder,
    format: Annotated[str, typer.Option(metavar="csv|bids", help="A file for each table, or BIDS.")] = "csv",
    *,
    reading: options.Reading,
) -> None:
    """Write a recording, data set or tracker's file as CSV tables or as BIDS."""
    from gazerig.storage.output import require_unused

    require_unused(out, folder=True)  # before a long file is read
    with progress_bar("Samples") as progress:
        gazerig.export(gazerig.open_data(data, **reading), out, format=format, progress=progress)
    print(f"Wrote {out}.")


@app.command(rich_help_panel=options.ANALYSE)
@options.reads_files
def fit(
    data: options.Data,
    out: options.OutFile,
    language: options.Language = None,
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
