"""Programs that search by gaze."""

import re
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
def search(
    shared: SharedOptions,
    corpus: options.Corpus = None,
    query: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The first query; an empty one offers a varied sample.")
    ] = None,
    interest: Annotated[
        str, typer.Option(metavar="TEXT", help="What to look for: a topic of the corpus, or any words.")
    ] = "",
    study: Annotated[
        bool, typer.Option("--study", help="Tutorial, practice, tasks and questionnaires.")
    ] = False,
    tasks: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="A study of your own design.")
    ] = None,
    topics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A study with TREC topics as tasks.")
    ] = None,
    qrels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Judgements for the study's topics.")
    ] = None,
    retriever: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A TREC run file, FILE.py:CLASS or module:CLASS.", show_default="BM25"
        ),
    ] = None,
    condition: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="gaze, or control for no gaze feedback.",
            show_default="in a study, both in turn",
        ),
    ] = None,
    group: Annotated[
        int | None,
        typer.Option(metavar="N", help="A study's order and conditions.", show_default="the ID's number"),
    ] = None,
    hide_query: Annotated[
        bool, typer.Option("--hide-query", help="Keep the inferred query off the screen.")
    ] = False,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="From `gazerig train query`.", show_default="gazerig's own"),
    ] = None,
    participant: options.Participant = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder.", show_default="searches/ID")
    ] = None,
    language: options.Language = None,
    seed: options.Seed = 0,
    font: options.Font = None,
) -> None:
    """Search a corpus, which is re-ranked by how you read. F4 shows gaze, and Escape finishes and saves."""
    with progress_bar("Index") as progress:
        recording = gazerig.search(**options.arguments(locals()))
    (source,), trials = recording.sources, recording.table("trials")
    settings = source.manifest.settings["search"]
    # The participant may still be at the screen.
    is_discreet = settings["study"] or settings["condition"] or settings["hide_query"]
    if settings["interest"] and not is_discreet:
        print(f"Looking for: {settings['interest']}")
    for found in () if is_discreet else gazerig.searches(recording).iter_rows(named=True):
        print(f'{found["search"].capitalize()}: "{found["typed"]}"')
        for title, doc_id in (
            trials.filter(block=found["search"], kind="text").select("title", "doc_id").iter_rows()
        ):
            print("  Opened:", "".join(filter(str.isprintable, title or doc_id))[:100])
        print(f"  Inferred query: {', '.join(found['terms'][:8]) or 'none'}")
    if settings["model"]["trained_on"] == "simulated" and not is_discreet:
        print("The model was trained on simulated readers. `gazerig train query` makes your own.")
    print_saved(counted(len(trials), "trial"), source.path, finished=source.manifest.finished)


@app.command(rich_help_panel=options.ANALYSE)
def search_metrics(
    data: options.Data,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="A new file, with a row for each person and task.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Compare the conditions over recordings of `gazerig search --study`, with the person as the unit."""
    print_study(gazerig.search_metrics(data, out), as_json=json)


@app.command(rich_help_panel=options.ANALYSE)
def search_runs(
    data: options.Data,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder for the run files.")] = None,
    qrels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Judgements.", show_default="those in the recordings")
    ] = None,
    measures: Annotated[
        str, typer.Option(metavar="'NAME ...'", help="As ir-measures names them; '' only writes the runs.")
    ] = "nDCG@10 AP P@10 RR",
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Write the runs that gaze re-ranked as TREC files, and score them beside the original ones."""
    names = re.findall(r"(?:[^\s,(]|\([^)]*\)?)+", measures)  # a measure's own options are in brackets
    print_study(gazerig.search_runs(data, out, qrels=qrels, measures=names, encoding=encoding), as_json=json)
