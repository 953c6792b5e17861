"""Arguments that several commands share."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry

# The panels in which `gazerig --help` lists the commands.
RECORD, ANALYSE, MODELS, TRACKERS = "Record and simulate", "Analyse", "Models and studies", "Trackers"
_GEOMETRY, _FILES = "Screen geometry", "For a file whose columns or units are not known"
_PERIOD = "Interest period, by default from the usual messages"

Data = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A recording or data set, a tracker's file, or a folder of them."),
]
OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="A new folder to write.")]
OutFile = Annotated[Path, typer.Option(metavar="FILE", help="A new file to write.")]
Corpus = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH", help="A folder of texts, web pages or PDFs, or a CSV or JSON Lines file with `text`."
    ),
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]
Gain = Annotated[
    float, typer.Option(metavar="G", help="Scales what interest does to gaze; 0 is a true null.")
]
Detector = Annotated[
    str, typer.Option(metavar="NAME", help="adaptive, ivt, idt, or tracker for the fixations in its file.")
]
Trust = Annotated[str, typer.Option(metavar="TYPE,...", help="The types of your own in a saved model.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Language = Annotated[
    str | None, typer.Option(metavar="CODE", help="Of the text, such as it. By default it is recognised.")
]
LanguageModelName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="For surprisal: a causal model on the Hugging Face hub, or its folder."
    ),
]
Tracker = Annotated[str, typer.Option(metavar="ADDRESS", help="Such as sim, mouse, tobii or smi:COM3.")]
Participant = Annotated[
    str | None, typer.Option(metavar="ID", help="Who takes part.", show_default="p01, p02, ...")
]
Font = Annotated[
    Path | None, typer.Option(metavar="FILE", help="In place of DejaVu Sans and the installed fonts.")
]
Headless = Annotated[bool, typer.Option("--headless", help="No window; a simulation runs on virtual time.")]
RealTime = Annotated[bool, typer.Option("--real-time", help="Real time, even when headless.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the recording in --out.")]
Fullscreen = Annotated[
    bool | None,
    typer.Option("--fullscreen/--windowed", help="Full screen, unless an experiment says otherwise."),
]
Monitor = Annotated[int | None, typer.Option(metavar="N", min=0, help="Which monitor, from 0.")]
Overlay = Annotated[bool | None, typer.Option("--overlay/--no-overlay", help="Show live gaze.")]
OperatorMonitor = Annotated[
    int | None, typer.Option(metavar="N", min=0, help="Open the operator's window on this monitor.")
]
LslOut = Annotated[
    str | None, typer.Option(metavar="NAME", help="Send the LSL streams NAME-gaze and NAME-markers.")
]
LslWait = Annotated[
    float | None, typer.Option(metavar="S", help="Begin only once a recorder takes them, within this time.")
]
ScreenPx = Annotated[
    str | None,
    typer.Option("--screen", metavar="WxH", help="In pixels, such as 1920x1080.", rich_help_panel=_GEOMETRY),
]
ScreenMm = Annotated[
    str | None,
    typer.Option(metavar="WxH", help="In millimetres, such as 509x286.", rich_help_panel=_GEOMETRY),
]
DistanceMm = Annotated[
    float | None, typer.Option(metavar="MM", help="From the eyes to the screen.", rich_help_panel=_GEOMETRY)
]


def geometry(screen_px: str | None, screen_mm: str | None, distance_mm: float | None) -> Geometry:
    width_px, height_px = (
        map(int, _pair(screen_px, r"\d{1,9}", "--screen", "1920x1080")) if screen_px else (None, None)
    )
    width_mm, height_mm = (
        map(float, _pair(screen_mm, r"\d+(?:\.\d+)?", "--screen-mm", "509x286"))
        if screen_mm
        else (None, None)
    )
    return Geometry(width_px, height_px, width_mm, height_mm, distance_mm)


def arguments(values: dict[str, Any], /, **changed: Any) -> dict[str, Any]:
    """A command's `locals()` as keywords for the function that it calls, so that no option is left behind."""
    given = {name: value for name, value in values.items() if name not in ("json", "reading", "shared")}
    if "screen_mm" in given:
        given["screen"] = geometry(given["screen"], given.pop("screen_mm"), given.pop("distance_mm"))
    return given | values.get("shared", {}) | changed


Encoding = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Of files that are not Unicode, such as cp1250. By default it is recognised."
    ),
]
Command = Callable[..., None]
Reading = dict[str, Any]
"""The keyword arguments of `gazerig.open_data`."""


def column_names(columns: str | None) -> dict[str, str] | None:
    pairs = [[side.strip() for side in pair.split("=", 1)] for pair in columns.split(",")] if columns else []
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise InputError(f"Cannot read --columns {columns}. Write it like t=Time,x=GazeX,y=GazeY.")
    if len({pair[0] for pair in pairs}) < len(pairs):
        raise InputError(f"--columns {columns} gives one name twice. Give each once.")
    return {pair[0]: pair[1] for pair in pairs} or None


def _reading(
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="OURS=THEIRS,...", help="Such as t=Time,x=GazeX,y=GazeY.", rich_help_panel=_FILES
        ),
    ] = None,
    time_unit: Annotated[
        str | None, typer.Option(metavar="UNIT", help="s, ms, us or ns.", rich_help_panel=_FILES)
    ] = None,
    gaze_unit: Annotated[
        str | None, typer.Option(metavar="UNIT", help="px or fraction.", rich_help_panel=_FILES)
    ] = None,
    y_up: Annotated[
        bool, typer.Option("--y-up", help="In your own tables, y points up.", rich_help_panel=_FILES)
    ] = False,
    period_start: Annotated[
        str | None,
        typer.Option(metavar="MESSAGE", help="At which the text appears, or none.", rich_help_panel=_PERIOD),
    ] = None,
    period_end: Annotated[
        str | None,
        typer.Option(metavar="MESSAGE", help="At which it is gone, or none.", rich_help_panel=_PERIOD),
    ] = None,
    screen: ScreenPx = None,
    screen_mm: ScreenMm = None,
    distance_mm: DistanceMm = None,
) -> Reading:
    return {
        "columns": column_names(columns),
        "time_unit": time_unit,
        "gaze_unit": gaze_unit,
        "y_up": y_up,
        "period_start": period_start,
        "period_end": period_end,
        "screen": geometry(screen, screen_mm, distance_mm),
    }


def sharing(name: str, gather: Callable[..., Any]) -> Callable[[Command], Command]:
    """A decorator that gives a command `--encoding` and the options of `gather`, whose result it gets as `name`."""

    def decorate(command: Command) -> Command:
        own, shared = dict(inspect.signature(command).parameters), inspect.signature(gather).parameters
        del own[name]

        def run(**values: Any) -> None:
            gathered = gather(**{option: values.pop(option) for option in shared})
            command(**values, **{name: gathered})

        required_first = sorted(
            [*own.values(), *shared.values()], key=lambda each: each.default is not each.empty
        )
        return reads_text(_as_command(run, command, required_first))

    return decorate


reads_files = sharing("reading", _reading)


def reads_text(command: Command) -> Command:
    """Gives a command `--encoding`, which holds for every text file that it reads."""

    def run(encoding: Encoding = None, **values: Any) -> None:
        from gazerig.storage.text_files import text_encoding

        with text_encoding(encoding):
            command(**values)

    added = inspect.signature(run).parameters["encoding"]
    return _as_command(run, command, [*inspect.signature(command).parameters.values(), added])


def _as_command(run: Command, command: Command, parameters: list[inspect.Parameter]) -> Command:
    functools.update_wrapper(run, command)
    by_name = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(by_name)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _pair(text: str, number: str, flag: str, example: str) -> tuple[str, ...]:
    if match := re.fullmatch(rf"\s*({number})\s*[xX×]\s*({number})\s*", text):
        return match.groups()
    raise InputError(f"Cannot read {flag} {text}. Write it like {example}.")
