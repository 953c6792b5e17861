"""`manifest.json`: how the data in a folder came to be.

While another program keeps that file from being replaced, each new manifest lies beside it under a rising
number. The highest number is always the latest manifest, whenever the run may die.
"""

import json
import math
import platform
import re
import zlib
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from gazerig.core.errors import InputError, StorageError
from gazerig.core.screen import Geometry, Screen
from gazerig.core.tracker import TrackerInfo
from gazerig.storage.held_files import HeldFileError, patiently, remove
from gazerig.storage.output import replacing

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.json"


@cache
def _package_versions() -> dict[str, str]:
    packages = ("gazerig", "numpy", "numba", "polars", "pygame-ce", "wordfreq")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


class Segment(BaseModel):
    """One session of a recording, which resuming adds to. Times are comparable only within a segment."""

    start_us: int
    end_us: int | None = None
    started_at: str | None = None
    """The date and time in UTC; None on virtual time."""
    tracker: TrackerInfo
    display: dict[str, Any] = {}
    ended: str | None = None
    """Why it ended, such as "finished" or "escape"; None until its journal has become tables."""


class Checksum(BaseModel):
    """Of one file. `size` is in bytes."""

    size: int
    crc32: str


class Damage(BaseModel):
    """A known loss in data that is still read. None for `trials` means all of them."""

    what: str
    segment: int | None = None
    trials: list[str] | None = []


class Manifest(BaseModel, defer_build=True):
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
    damage: list[Damage] = []
    parts: dict[str, Checksum] | None = None
    """By their paths within the folder. None in data of 0.2.0 and before, and in an unfinished simulation."""
    edited: bool = Field(default=False, exclude=True)
    """Whether somebody changed the file that this was read from."""

    @property
    def finished(self) -> bool:
        """Whether the run reached its end. With damage, it is still not `complete`."""
        return self.complete or any(segment.ended == "finished" for segment in self.segments[-1:])

    @property
    def screen_for_degrees(self) -> Geometry:
        """`screen`; or where that lacks its millimetres, one with the pixels per degree that the tracker stated."""
        screen, stated = self.screen, self.settings.get("px_per_deg")
        if not (stated and screen.width_px and screen.height_px and screen.missing_flags()):
            return screen
        mm_per_deg = 2 * Screen.distance_mm * math.tan(math.radians(0.5))
        width_mm, height_mm = (
            screen.width_px / stated[0] * mm_per_deg,
            screen.height_px / stated[1] * mm_per_deg,
        )
        return Geometry(screen.width_px, screen.height_px, width_mm, height_mm, Screen.distance_mm)

    @classmethod
    def read(cls, folder: Path, name: str = MANIFEST_NAME) -> "Manifest":
        path = latest_manifest(folder, name)
        try:
            values = json.loads(content := patiently(path.read_bytes))
            if (stored_version := values["format_version"]) <= FORMAT_VERSION:
                written = str(values.pop("checksum", ""))
                manifest = cls.model_validate(values)
                manifest.edited = bool(written) and not written.startswith(_crc32(values))
                if _has_garbled_key(values, manifest.model_dump(mode="json", exclude={"parts", "damage"})):
                    raise ValueError("a key is garbled")
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(
                f"{path} is damaged or is not a gazerig manifest ({str(error).splitlines()[0]}). "
                "Restore it from a copy; without one, `gazerig import --salvage` reads the tables beside it."
            ) from error
        if stored_version > FORMAT_VERSION:
            raise InputError(
                f"{folder} is in format version {stored_version}, and this gazerig reads up to "
                f"{FORMAT_VERSION}. Upgrade gazerig."
            )
        # A disk changes bytes in place. Only a person or a program leaves valid JSON of another length.
        if manifest.edited and written.endswith(f"{len(content):010d}"):
            raise InputError(
                f"{path} is damaged: it has changed since it was written. Restore it from a copy. If you changed it "
                'yourself, or have checked its "screen", delete its line "checksum".'
            )
        return manifest

    def write(self, folder: Path, name: str = MANIFEST_NAME) -> None:
        values = json.loads(self.model_dump_json())
        crc = _crc32(values)

        def content(size: int) -> bytes:
            return json.dumps(
                {"checksum": f"{crc}-{size:010d}"} | values, indent=2, ensure_ascii=False
            ).encode()

        _store(folder / name, content(len(content(0))))


def latest_manifest(folder: Path, name: str = MANIFEST_NAME) -> Path:
    newer = _newer_than(folder / name)
    return newer[max(newer)] if newer else folder / name


def _newer_than(path: Path) -> dict[int, Path]:
    pattern = re.compile(rf"{re.escape(path.stem)}\.newer-(\d+)\.json")
    others = path.parent.glob(f"{path.stem}.newer-*.json")
    return {int(match[1]): other for other in others if (match := pattern.fullmatch(other.name))}


def _store(path: Path, content: bytes) -> None:
    newer = _newer_than(path)
    if newer or not _replace_unless_held(path, content):
        number = max(newer, default=0) + 1
        newer[number] = path.with_name(f"{path.stem}.newer-{number:03d}.json")
        with replacing(newer[number]) as file:
            file.write(content)
        if number > 1 and _replace_unless_held(path, content):
            for _, other in sorted(newer.items()):
                if not remove(other):
                    break


def _replace_unless_held(path: Path, content: bytes) -> bool:
    try:
        with replacing(path) as file:
            file.write(content)
    except StorageError as error:
        if isinstance(error.__cause__, HeldFileError):
            return False
        raise
    return True


def _crc32(values: dict[str, Any]) -> str:
    """Of the values, so that other line ends or indentation change nothing."""
    return f"{zlib.crc32(json.dumps(values, sort_keys=True).encode()):08x}"


def _has_garbled_key(stored: Any, understood: Any) -> bool:
    """An unknown key in place of a known one, whose default would otherwise apply unnoticed."""
    if isinstance(stored, list) and isinstance(understood, list):
        return any(map(_has_garbled_key, stored, understood))
    if not (isinstance(stored, dict) and isinstance(understood, dict)):
        return False
    return bool(
        stored.keys() - understood.keys() - {"parts", "damage"} and understood.keys() - stored.keys()
    ) or any(_has_garbled_key(stored[key], understood[key]) for key in stored.keys() & understood.keys())
