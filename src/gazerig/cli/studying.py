"""Commands that run studies and models."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gazerig
from gazerig.cli import options
from gazerig.cli.console import counted, print_study, progress_bar

app = typer.Typer()

Task = Annotated[str, typer.Argument(metavar="TASK", help="reading-mode, relevance or query.")]
Examples = Annotated[
    str, typer.Argument(metavar="DATA", help="Any DATA, the PASCAL table, or openml:1044 to fetch that.")
]
Order = Annotated[bool, typer.Option("--order-features", help="Let the order of viewing count.")]
Label = Annotated[
    str | None,
    typer.Option(metavar="QUESTION", help='Take the labels from its answers; "QUESTION>=4" cuts a rating.'),
]
Level = Annotated[
    str | None,
    typer.Option(
        metavar="area|trial",
        help="Judge titles, results or paragraphs; or documents.",
        show_default="what has labels",
    ),
]
Ratings = Annotated[
    Path | None, typer.Option(metavar="FILE", help="participant,doc_id,rating: what others liked.")
]
Terms = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH", help="For the task query: where terms come from, if not the data's own texts."
    ),
]


def _opened(data: str, reading: options.Reading) -> Any:
    """The PASCAL table has no gaze to open."""
    from gazerig.core.screen import Geometry
    from gazerig.storage.pascal import is_pascal

    if not is_pascal(data):
        return gazerig.open_data(data, **reading)
    if any(value and value != Geometry() for value in reading.values()):
        raise gazerig.InputError(
            "The PASCAL table has no samples, so leave out the options that say how to read them."
        )
    return data


@app.command(rich_help_panel=options.MODELS)
@options.reads_files
def train(
    task: Task,
    data: Examples,
    out: options.OutFile,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="A built-in name, or module:attribute.")
    ] = "default",
    order_features: Order = False,
    features: Annotated[
        str | None, typer.Option(metavar="SET", help="visits, areas or visits+areas.")
    ] = None,
    label: Label = None,
    level: Level = None,
    ratings: Ratings = None,
    corpus: Terms = None,
    seed: options.Seed = 0,
    detector: options.Detector = "adaptive",
    *,
    reading: options.Reading,
) -> None:
    """Fit a model to labelled data, and save it."""
    with progress_bar("Training") as progress:
        header = gazerig.train(**options.arguments(locals(), data=_opened(data, reading))).header
    examples = counted(header.examples, f"{header.trained_on} example")
    print(f"Wrote {out}, trained on {examples} with the labels {', '.join(header.label_rates)}.")


@app.command(rich_help_panel=options.MODELS)
@options.reads_files
def predict(
    model: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="From `gazerig train`; or query, for gazerig's own.",
        ),
    ],
    data: Examples,
    out: options.OutFile,
    trust: options.Trust = "",
    corpus: Terms = None,
    level: Annotated[
        str | None,
        typer.Option(
            metavar="area|trial", help="With a query model: judge passages or texts, and give no terms."
        ),
    ] = None,
    *,
    reading: options.Reading,
) -> None:
    """Write a model's predictions and their probabilities as CSV."""
    trained = gazerig.load_model(model, trust.split(","))
    with progress_bar("Trials") as progress:
        rows = gazerig.predict(
            trained, _opened(data, reading), out, corpus=corpus, level=level, progress=progress
        )
    print(f"Wrote {counted(len(rows), 'prediction')} to {out}.")


@app.command(rich_help_panel=options.MODELS)
@options.reads_files
def evaluate(
    task: Annotated[
        str, typer.Argument(metavar="TASK", help="reading-mode, relevance, query, or a trained model's file.")
    ],
    data: Examples,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="NAME,...",
            help="The models to compare: names, or files of trained ones. Repeatable.",
            show_default="default",
        ),
    ] = None,
    features: Annotated[
        str | None, typer.Option(metavar="SET,...", help="From visits, areas and visits+areas.")
    ] = None,
    order_features: Order = False,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="GROUP",
            help="Hold out only each participant, page or document.",
            show_default="participant+document",
        ),
    ] = None,
    folds: Annotated[
        int, typer.Option(metavar="N", help="How many parts of the readers are held out in turn.")
    ] = 5,
    repeats: Annotated[int, typer.Option(metavar="N", help="Average over this many different splits.")] = 1,
    label: Label = None,
    level: Level = None,
    ratings: Ratings = None,
    corpus: Terms = None,
    seed: options.Seed = 0,
    trust: options.Trust = "",
    detector: options.Detector = "adaptive",
    json: options.Json = False,
    *,
    reading: options.Reading,
) -> None:
    """Cross-validate models, or score trained ones, beside the baselines."""
    with progress_bar("Evaluating") as progress:
        result = gazerig.evaluate(
            **options.arguments(
                locals(),
                data=_opened(data, reading),
                models=models or None,
                features=features or None,
                trust=trust.split(","),
            )
        )
    print_study(result, as_json=json)


@app.command(rich_help_panel=options.MODELS)
@options.reads_text
def reproduce(
    study: Annotated[
        str,
        typer.Argument(
            metavar="STUDY",
            help="realism, reading-mode, title-relevance, implicit-query, rerank or image-search.",
        ),
    ],
    corpus: options.Corpus = None,
    collection: Annotated[
        Path | None, typer.Option(metavar="PATH", help="image-search: a collection with `labels`.")
    ] = None,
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
    ratings: Ratings = None,
    device: Annotated[
        str | None, typer.Option(metavar="PRESET", help="The simulated tracker of a search study.")
    ] = None,
    strict: Annotated[
        bool,
        typer.Option("--strict", help="implicit-query: keep a held-out topic's texts out of all training."),
    ] = False,
    average_features: Annotated[
        bool,
        typer.Option("--average-features", help="implicit-query: average a term's features, as published."),
    ] = False,
    pool: Annotated[
        int | None, typer.Option(metavar="N", help="rerank: take gaze ranks over this many unseen results.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Print published or real figures beside ours."""
    with progress_bar(study) as progress:
        result = gazerig.reproduce(**options.arguments(locals()))
    print_study(result, as_json=json)
