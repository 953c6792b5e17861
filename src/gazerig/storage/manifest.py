"""`manifest.json`: how the data in a folder came to be."""

import json
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.core.tracker import TrackerInfo
from gazerig.storage.output import replacing

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.json"


@cache
def _package_versions() -> dict[str, str]:
    packages = ("gazerig", "numpy", "numba", "polars", "pygame-ce", "wordfreq")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


class Segment(BaseModel):
    """One sitting of a recording. Times are comparable only within a segment."""

    start_us: int
    end_us: int | None = None
    started_at: str | None = None
    """The date and time in UTC; None on virtual time."""
    tracker: TrackerInfo
    display: dict[str, Any] = {}
    ended: str | None = None
    """Why it ended, such as "finished" or "escape"; None until its journal has become tables."""


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    simulated: bool
    complete: bool = False
    screen: Geometry = Geometry()
    tracker: TrackerInfo | None = None
    seed: int | None = None
    participant: str | None = None
    """Set for the recording of one person."""
    settings: dict[str, Any] = {}
    segments: list[Segment] = []
    versions: dict[str, str] = Field(default_factory=_package_versions)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST_NAME
        try:
            values = json.loads(path.read_bytes())
            if (stored_version := values["format_version"]) <= FORMAT_VERSION:
                return cls.model_validate(values)
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(
                f"{path} is damaged or is not a gazerig manifest ({str(error).splitlines()[0]}). "
                "Restore it from a copy."
            ) from error
        raise InputError(
            f"{folder} is in format version {stored_version}, and this gazerig reads up to "
            f"{FORMAT_VERSION}. Upgrade gazerig."
        )

    def write(self, folder: Path) -> None:
        with replacing(folder / MANIFEST_NAME) as file:
            file.write(self.model_dump_json(indent=2).encode())
