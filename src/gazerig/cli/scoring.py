"""Live models: the options of the commands that run them, and `score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import gazerig
from gazerig.cli import options
from gazerig.cli.console import counted, print_values, progress_bar

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer()
LIVE = "Live models"
MODEL = typer.Option(
    "--model",
    metavar="NAME",
    help="buscher, campbell, a file from `train`, FILE.py:CLASS, run:COMMAND or tcp://127.0.0.1:PORT. Repeatable.",
    rich_help_panel=LIVE,
)
TIMEOUT = typer.Option(
    metavar="MS", help="The time that a model has for an answer.", show_default="200", rich_help_panel=LIVE
)


@app.command(rich_help_panel=options.MODELS)
@options.reads_files
def score(
    data: options.Data,
    model: Annotated[list[str], MODEL],
    reading: options.Reading,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="A new file for every value.")] = None,
    corpus: options.Corpus = None,
    timeout_ms: Annotated[float, TIMEOUT] = 200,
    trust: options.Trust = "",
    json: options.Json = False,
) -> None:
    """Try live models on recordings: each fixation gets the value that it would have had."""
    opened = gazerig.open_data(data, **reading)
    with progress_bar("Trials") as progress:
        scores = gazerig.score(
            opened,
            model,
            out,
            corpus=corpus,
            timeout_ms=timeout_ms,
            trust=trust.split(","),
            progress=progress,
        )
    if json:
        kind = "mixed" if "simulated" in scores.columns else "simulated" if opened.simulated else "real"
        print_values({"data": kind, "models": gazerig.score_summary(scores, opened).to_dicts()}, as_json=True)
        return
    print(f"Wrote {counted(len(scores), 'score')} to {out}." if out else f"{counted(len(scores), 'score')}.")
    print_scores(scores, opened)


def print_scores(scores: "pl.DataFrame", data: "gazerig.DataSet") -> None:
    for row in gazerig.score_summary(scores, data).iter_rows(named=True):
        average = f", mean {row['mean']:.2f}" if row["fixations"] else ""
        judged = (
            f", {row['accuracy']:.1%} right on the {row['labelled']:,} with a label"
            if row["labelled"]
            else ""
        )
        kind = "simulated" if row.get("simulated", data.simulated) else "real"
        print(f"{row['model']}: {counted(row['fixations'], 'fixation')}{average}{judged} ({kind} data).")
        if row["labelled"]:
            print(f"  The best without gaze is {row['baseline_accuracy']:.1%} right, by {row['baseline']}.")
