"""Arguments that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry

_GEOMETRY = "Screen geometry"

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A recording or data set, a folder of them, or a CSV file.")
]
OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="A new folder to write.")]
OutFile = Annotated[Path, typer.Option(metavar="FILE", help="A new file to write.")]
Corpus = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="A folder of text files, or a CSV or JSON Lines file with `text`."),
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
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


def _pair(text: str, number: str, flag: str, example: str) -> tuple[str, ...]:
    if match := re.fullmatch(rf"\s*({number})\s*[xX×]\s*({number})\s*", text):
        return match.groups()
    raise InputError(f"Cannot read {flag} {text}. Write it like {example}.")
